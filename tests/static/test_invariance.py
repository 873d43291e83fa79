"""A result depends on the code alone: not on the order of work, its surroundings, its names or the cache."""

import os
import random
import shutil
import sqlite3
import subprocess
import sys
import sysconfig
from itertools import pairwise
from pathlib import Path

import pytest
from ci_support import without_price_warning

from promptflight.config import load_config
from promptflight.inventory.listing import take_inventory
from promptflight.linting import run
from promptflight.linting.run import lint
from promptflight.static import workers
from promptflight.static.analysis import analyse
from promptflight.static.caching import codec, store
from promptflight.static.judging import answers
from promptflight.static.nomination.guide import Guide
from promptflight.static.survey import Survey

APP = {
    "llm.py": """
        import os
        from openai import OpenAI

        class Llm:
            def send_it(self, system, turns):
                messages = [{"role": "system", "content": system}, *turns]
                return OpenAI().chat.completions.create(model=os.getenv("MODEL", "gpt-4.1"), messages=messages)
    """,
    "clock.py": """
        from datetime import datetime

        def stamp():
            return datetime.now().strftime("%H:%M")
    """,
    "desk.py": """
        from pathlib import Path
        from clock import stamp
        from texts import POLICY

        class Desk:
            def __init__(self, llm):
                self.llm, self.turns = llm, []

            def ask(self, question):
                self.turns.append({"role": "user", "content": question})
                return self.llm.send_it(f"It is {stamp()}. {POLICY}", self.turns)

            def triage(self, turns):
                return self.llm.send_it(Path(__file__).with_name("policy.md").read_text(), turns[-6:])
    """,
    "main.py": """
        from desk import Desk
        from llm import Llm

        desk = Desk(Llm())
    """,
    "maths.py": """
        def double(number):
            return 2 * number
    """,
}
EDITS = [
    ("clock.py", "%H:%M", "%d %B"),
    ("clock.py", "datetime.now()", "datetime(2020, 1, 1)"),
    ("desk.py", "turns[-6:]", "turns"),
    ("desk.py", "It is {stamp()}. {POLICY}", "{POLICY} It is {stamp()}."),
    ("desk.py", "policy.md", "other.md"),
    ("desk.py", "from pathlib", "\n\nfrom pathlib"),
    ("llm.py", "gpt-4.1", "claude-sonnet-4-6"),
    ("llm.py", "import os", "# A comment.\nimport os"),
    ("main.py", "Desk(Llm())", "Desk(None)"),
    ("maths.py", "2 * number", "number + number"),
    (
        "maths.py",
        "def double",
        "import desk, time\ndesk.POLICY = 1\ndef late(): desk.POLICY = time.ctime()\ndef double",
    ),
    ("maths.py", "return", "return ("),
    ("policy.md", "Rule 1:", "Rule one, {when}:"),
    ("promptflight.toml", "", 'exclude = ["maths.py"]\n'),
    ("other.md", None, "You are a clerk. " * 400),
    ("datetime.py", None, ""),
    (
        "extra.py",
        None,
        "from llm import Llm\nimport uuid\ndef go(): Llm().send_it(str(uuid.uuid4()) + 'Be brief. ' * 900, [])\n",
    ),
    ("texts/__init__.py", None, "POLICY = 'Short.'\n"),
]


def seen(root, *named):
    config, paths = load_config(root), [root / name for name in named] or [root]
    prompts = [(item.name, item.tokens) for item in take_inventory(paths, config, root).items]
    return lint(paths, config, root), prompts


def cold(root, *named):
    token = store.is_enabled.set(False)
    try:
        return seen(root, *named)
    finally:
        store.is_enabled.reset(token)


def outline(result):
    return [(each.rule, each.severity, each.span.path.name, each.span.line) for each in result[0].findings]


@pytest.fixture
def app(project):
    return project(APP)


@pytest.fixture
def cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("PROMPTFLIGHT_CACHE_DIR", str(folder := tmp_path_factory.mktemp("own") / "cache"))
    return folder / "cache.sqlite"


def test_the_app_has_its_two_bugs(app):
    assert outline(cold(app)) == [
        ("volatile-prefix", "error", "desk.py", 11),
        ("sliding-window", "warning", "desk.py", 14),
    ]


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_work_changes_nothing(app, monkeypatch, seed):
    def shuffled(work, tasks, is_large=False):
        return [(task, work(task)) for task in random.Random(seed).sample(list(tasks), len(tasks))]

    expected = cold(app)
    monkeypatch.setattr(workers, "mapped", shuffled)
    monkeypatch.setattr(Survey, "_evaluated", lambda survey, questions, team: shuffled(survey._evaluate, questions))
    assert cold(app) == expected


def test_two_processes_give_what_one_does(app):
    script = (
        "from promptflight.static import survey\n"
        "survey.records.MANY_BYTES = survey.MANY_BYTES = survey._MANY_QUESTIONS = {}\n"
        "from promptflight.cli import main; main(['check', '--no-cache', '--output-format', 'json'])"
    )
    one, two = (
        subprocess.run([sys.executable, "-c", script.format(least)], cwd=app, capture_output=True, text=True)
        for least in (10**9, 0)
    )
    assert "sliding-window" in one.stdout
    assert (two.stdout, without_price_warning(two.stderr)) == (one.stdout, "")


def test_what_workers_asked_of_the_graph_is_kept_with_their_answers(app):
    script = (
        "from promptflight.static import survey, workers\n"
        "survey.MANY_BYTES = survey._MANY_QUESTIONS = 0; workers._MOST_GROWTH = 0\n"
        "from promptflight.cli import main; main(['check'])"
    )
    assert b"sliding-window" in subprocess.run([sys.executable, "-c", script], cwd=app, capture_output=True).stdout
    before = seen(app)
    (app / "maths.py").write_text(
        "import llm, time\ndef go(): llm.Llm().send_it(time.ctime() + 'Be brief. ' * 900, [])\n"
    )
    assert before != seen(app) == cold(app)


def test_unrelated_code_changes_nothing(app):
    before = cold(app)
    for name in ("argparse", "mailbox", "smtplib", "tarfile"):
        shutil.copy(Path(sysconfig.get_path("stdlib"), f"{name}.py"), app / f"copy_of_{name}.py")
    (app / "namesakes.py").write_text("".join(f"class C{n}:\n    def send_it(self, a, b): pass\n" for n in range(9)))
    after = cold(app)
    assert (after[0].findings, after[1]) == (before[0].findings, before[1])


@pytest.mark.parametrize("name", ["send", "run", "go"])
def test_a_common_name_hides_nothing(app, project, name):
    before = outline(cold(app))
    project({path: text.replace("send_it", name) for path, text in APP.items()})
    assert outline(cold(app)) == before


@pytest.mark.parametrize("count", [1, 4, 12, 60])
def test_wrappers_hide_nothing(app, project, count):
    before = outline(cold(app))
    names = ["send_it", *(f"step_{number}" for number in range(count))]
    wrappers = "".join(
        f"\n            def {outer}(self, system, turns):\n                return self.{inner}(system, turns)\n"
        for outer, inner in pairwise(names)
    )
    project(APP | {"llm.py": APP["llm.py"].replace("send_it", names[-1]).rstrip() + "\n" + wrappers})
    assert outline(cold(app)) == before


@pytest.mark.parametrize("name", ["clock.py", "desk.py", "llm.py", "policy.md", "maths.py"])
def test_naming_a_file_only_filters(app, name):
    whole, own = seen(app)[0].findings, seen(app, name)[0].findings
    touching = [
        each for each in whole if name in [span.path.name for span in (each.span, *(s.span for s in each.related))]
    ]
    assert set(touching) <= set(own) <= set(whole)


@pytest.mark.parametrize("seed", range(6))
def test_a_warm_run_after_any_edits_is_a_cold_one(app, seed):
    rng = random.Random(seed)
    seen(app)
    for name, old, new in rng.sample(EDITS, 7):
        path = app / name
        path.parent.mkdir(exist_ok=True)
        times = path.exists() and (path.stat().st_atime_ns, path.stat().st_mtime_ns)
        path.write_text(new if old is None else path.read_text().replace(old, new, 1))
        if times:
            os.utime(path, ns=times)
        named = rng.choice([(), (), ("desk.py",), ("maths.py",)])
        assert seen(app, *named) == cold(app, *named)


def test_an_edit_that_no_prompt_reads_evaluates_nothing(app, monkeypatch):
    seen(app)
    monkeypatch.setattr(answers, "answer", None)
    (app / "maths.py").write_text("import math\n\ndef root(number):\n    return math.sqrt(half(number))\n")
    assert len(seen(app)[0].findings) == 2
    monkeypatch.setattr(Guide, "questions", None)
    (app / "maths.py").write_text("\n\n" + (app / "maths.py").read_text())
    assert seen(app, "maths.py")[0].findings == ()


def test_findings_follow_their_lines_without_being_judged_again(app, monkeypatch):
    seen(app)
    (app / "desk.py").write_text((app / "desk.py").read_text().replace("    def triage", "\n\n    def triage"))
    (app / "clock.py").write_text("import shlex\n" + (app / "clock.py").read_text())
    expected = cold(app)[0]
    monkeypatch.setattr(run, "findings_of", lambda *given: [])
    assert lint([app], load_config(app), app) == expected


def test_a_copy_of_the_project_takes_over_its_answers(app, tmp_path_factory, monkeypatch):
    expected, copy = seen(app), Path(shutil.copytree(app, tmp_path_factory.mktemp("then") / app.name))
    (copy / "clock.py").write_text("# Then.\n" + (copy / "clock.py").read_text().replace("%H:%M", "%Y"))

    def forms(original=None):
        return [(each.request, each.files) for each in analyse([copy], load_config(copy), copy, None, original).prompts]

    asked, answer = [], answers.answer
    monkeypatch.setattr(answers, "answer", lambda *given: asked.append(given[-1].unit[1]) or answer(*given))
    taken_over = forms(app)
    assert (asked, seen(app), asked) == ([9], expected, [9])
    assert [(codec.dumps(request), files) for request, files in taken_over] == [
        (codec.dumps(request), files) for request, files in forms()
    ]


def test_changed_rules_are_not_answered_from_the_cache(app):
    seen(app)
    (app / "promptflight.toml").write_text('[[sources]]\nwhat = "the stamp"\nrate = "daily"\ncalls = ["clock.stamp"]\n')
    assert seen(app) == cold(app)
    assert ("volatile-prefix", "error", "desk.py", 11) not in outline(seen(app))


@pytest.mark.skipif(os.name != "posix", reason="modes are POSIX's")
def test_the_cache_is_private_and_one_that_is_not_is_left_alone(app, cache):
    expected = seen(app)
    assert (cache.stat().st_mode & 0o777, cache.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    cache.chmod(0o666)
    before = cache.read_bytes()
    (app / "maths.py").write_text("")
    assert outline(seen(app)) == outline(expected)
    assert cache.read_bytes() == before


@pytest.mark.parametrize("seed", range(4))
def test_a_damaged_cache_costs_only_time(app, cache, seed):
    expected, rng = seen(app), random.Random(seed)
    data = bytearray(cache.read_bytes())
    for _ in range(4**seed * 3):
        data[rng.randrange(len(data))] ^= 0xFF
    cache.write_bytes(data[: len(data) // 2] if seed == 1 else data)
    assert [seen(app), seen(app)] == [expected, expected]


def test_a_cache_that_cannot_be_written_costs_only_time(app, cache, monkeypatch):
    expected = seen(app)
    monkeypatch.setattr(store, "_WAIT_SECONDS", 0.01)
    with sqlite3.connect(cache) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert seen(app) == expected
    monkeypatch.setenv("PROMPTFLIGHT_CACHE_DIR", str(app / "main.py" / "below a file"))
    assert seen(app) == expected


def test_runs_at_once_agree(app, cache):
    command = [sys.executable, "-m", "promptflight", "check", "--output-format", "json"]
    runs = [subprocess.Popen(command, cwd=app, stdout=subprocess.PIPE) for _ in range(3)]
    outputs = {run.communicate()[0] for run in runs}
    assert outputs == {subprocess.run([*command, "--no-cache"], cwd=app, stdout=subprocess.PIPE).stdout}


def test_the_cache_is_bounded(cache, monkeypatch):
    monkeypatch.setattr(store, "MAX_BYTES", 300_000)
    for number in range(40):
        with store.opened() as opened:
            opened.put(random.Random(number).randbytes(40_000).hex(), number)
    with store.opened() as opened:
        assert (opened.get(0), bool(opened.get(39))) == (None, True)
    assert cache.stat().st_size < 500_000


def test_no_cache_leaves_none(app, cache):
    subprocess.run(
        [sys.executable, "-m", "promptflight", "list", "--no-cache"], cwd=app, check=True, capture_output=True
    )
    assert not cache.exists()


@pytest.mark.parametrize("text", ['{"os:system":["true"]}', '{"promptflight.core.span:Path":["x"]}', '{"x":[]}', "{}"])
def test_nothing_but_our_own_records_is_read_back(text):
    with pytest.raises(ValueError):
        codec.loads(text)

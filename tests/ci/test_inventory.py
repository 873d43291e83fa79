from pathlib import Path

import pytest
from browser_support import chromium
from ci_support import HEAD, bug, commit, document, edit, git, run, sender

import promptflight

ASK = """
def ask(system, question):
    return client.responses.create(model="gpt-4.1", instructions=system, input=question)
"""
CLAUDE = """
import anthropic
from texts import POLICY

TOOLS = [{"name": "refund", "description": "Pay the money back.", "input_schema": {"type": "object"}}]

def answer(question):
    system = [{"type": "text", "text": POLICY, "cache_control": {"type": "ephemeral"}}]
    messages = [{"role": "user", "content": question[:400]}]
    return anthropic.Anthropic().messages.create(
        model="claude-sonnet-4-6", max_tokens=9, tools=TOOLS, system=system, messages=messages
    )
"""
CHAT = """
import anthropic
from texts import POLICY

def chat(user):
    history = []
    while True:
        history.append({"role": "user", "content": input()})
        reply = anthropic.Anthropic().messages.create(
            model="claude-sonnet-4-6", system=POLICY, messages=history, cache_control={"type": "ephemeral"}
        )
        history.append({"role": "assistant", "content": reply.content})
"""


def listed(*arguments):
    return {prompt["name"]: prompt for prompt in document("list", *arguments)["prompts"]}


def changed(*arguments):
    return [prompt for prompt in listed("--against", "HEAD", *arguments).values() if prompt["status"] != "unchanged"]


def test_names_survive_moved_lines_and_do_not_depend_on_the_paths(files):
    twice = (
        "\nclass Desk:\n    def twice(self, question):\n"
        + 2 * '        client.responses.create(model="o3", input=question)\n'
    )
    user = "from app import ask\nfrom texts import *\ndef {0}(question):\n    return ask({1}, question)\n"
    tone = "'Be brief, and always answer in English.'"
    files({"app.py": HEAD + ASK + twice, "a.py": user.format("a", "POLICY"), "b.py": user.format("greet", tone)})
    names = ["app.py::Desk.twice", "app.py::Desk.twice#2", "app.py::ask@POLICY", "app.py::ask@greet"]
    assert document("check")["summary"]["prompts"] == len(names)
    assert list(listed()) == names
    edit("app.py", "import uuid", "\n\nimport uuid")
    assert list(listed()) == names
    assert list(listed("b.py")) == names[-1:]


def test_the_figures_agree_with_a_guard_that_sees_the_calls(files):
    root = files({"app.py": CLAUDE, "promptflight.toml": "[budget]\ncalls-per-month = 30_000\n"})
    [prompt] = listed().values()
    system = [{"type": "text", "text": (root / "policy.md").read_text(), "cache_control": {"type": "ephemeral"}}]
    tools = [{"name": "refund", "description": "Pay the money back.", "input_schema": {"type": "object"}}]
    guard, request = promptflight.Guard("ignore"), {"model": "claude-sonnet-4-6", "system": system, "tools": tools}
    _, warm = (guard.check(request | {"messages": [{"role": "user", "content": word}]}) for word in "ab")
    assert prompt["cacheable_tokens"] == warm.cache.read
    assert prompt["tokens"] == prompt["fixed_text"] + prompt["tools"] + prompt["framing"] == warm.estimate.tokens - 1
    assert (prompt["tools"], prompt["slots"]) == (warm.estimate.parts["tools[0]"], 1)
    assert 0 < prompt["slot_tokens"] <= 400
    assert prompt["dollars_per_1000_calls"] == pytest.approx(float(warm.cost.total) * 1000, abs=0.01)
    assert prompt["dollars_per_month"] == pytest.approx(prompt["dollars_per_1000_calls"] * 30)
    assert "per month" in run("list").stdout


@pytest.mark.parametrize(
    ("app", "is_cached"),
    [
        (HEAD + sender("answer"), True),
        (HEAD + sender("answer", "{POLICY} {datetime.now()}"), True),
        (HEAD + bug(), False),
        (CHAT, True),
        (
            CHAT.replace("system=POLICY", "system=POLICY + str(time.time())").replace(
                "import anthropic", "import anthropic, time"
            ),
            False,
        ),
        (CHAT.replace(', cache_control={"type": "ephemeral"}', ""), False),
    ],
)
def test_the_cacheable_share(files, app, is_cached):
    files(app)
    [prompt] = listed().values()
    assert prompt["cacheable_share"] > 0.95 if is_cached else prompt["cacheable_share"] == 0


def test_what_is_unknown_is_said(files):
    files({"app.py": HEAD + sender("answer", model="in-house"), "broken.py": 'client.messages.create(model="'})
    text = run("list", "app.py", "broken.py").stdout
    assert "broken.py:1: not read: invalid syntax" in text
    assert listed()["app.py::answer"]["dollars_per_1000_calls"] is None


@pytest.fixture
def committed(files):
    root = files(HEAD + sender("answer", model="gpt-5.4") + sender("other", "Be brief."))
    commit()
    return root


def test_comparing_touches_neither_the_work_tree_nor_the_index(committed):
    edit("app.py", "Be brief.", "Be very brief.")
    git("add", "app.py")
    edit("app.py", "very", "really very")

    def state():
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in committed.rglob("*") if path.is_file()}

    before = state()
    assert [(prompt["name"], prompt["tokens"]) for prompt in changed()] == [("app.py::other", 2)]
    assert state() == before


def test_an_edit_cold_starts_the_cache_from_its_line(committed):
    edit("texts.py", "Rule 100: a refund", "Rule 100: every refund")
    [prompt] = changed()
    cold = prompt["cold_start"]
    assert (cold["path"], cold["line"], cold["reason"]) == ("texts.py", 101, "instructions changed")
    assert cold["tokens"] == pytest.approx(prompt["after"]["tokens"] * 0.75, rel=0.05)
    assert "starts with a cold cache" in run("list", "--against", "HEAD", "--output-format", "markdown").stdout


def test_a_new_model_cold_starts_the_cache(committed):
    edit("app.py", "gpt-5.4", "gpt-4.1")
    assert changed()[0]["cold_start"]["reason"] == "the model changed"


def test_a_new_clock_shows_as_a_lost_share(committed):
    edit("app.py", "{POLICY}", "{datetime.now()}{POLICY}")
    [prompt] = changed()
    assert (prompt["after"]["cacheable_share"], prompt["dollars_per_1000_calls"] > 10) == (0, True)


def test_growth_past_a_limit_fails_and_tiers_are_named(committed):
    edit("app.py", 'f"{POLICY}"', 'POLICY + " word" * 245_000')
    [prompt] = changed()
    assert [(limit["kind"], limit["limit"]) for limit in prompt["newly_near"]] == [("tier", 272_000)]
    limits = ["10%", "1,000", "5000%", "250000"]
    assert [run("list", "--against", "HEAD", "--max-growth", limit).exit_code for limit in limits] == [1, 1, 0, 0]


def test_added_removed_and_moved_prompts(committed):
    Path("app.py").unlink()
    Path("desk.py").write_text(HEAD + sender("reply", model="gpt-5.4") + sender("new", "Be kind to all."))
    statuses = {prompt["name"]: prompt["status"] for prompt in changed("--max-growth", "0")}
    assert statuses == {"app.py::other": "removed", "desk.py::new": "added", "desk.py::reply": "renamed"}
    assert document("list", "--against", "HEAD", "--max-growth", "0")["ok"]


def test_a_project_in_a_subfolder_with_links_and_files_that_archives_omit(files):
    app = (
        HEAD + "from pathlib import Path\nPOLICY = (Path(__file__).parent / 'link.md').read_text()\n" + sender("answer")
    )
    files(
        {
            "shop/promptflight.toml": "",
            "shop/app.py": app,
            "shop/é.md": "Be kind. " * 900,
            ".gitattributes": "*.md export-ignore",
        }
    )
    Path("shop/link.md").symlink_to("é.md")
    commit()
    [prompt] = listed("shop", "--against", "HEAD").values()
    assert (prompt["status"], prompt["before"]["tokens"] > 2000) == ("unchanged", True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--against", "nope"], "no commit 'nope'"),
        (["--against=--all"], "no commit '--all'"),
        (["--max-growth", "5"], "needs --against"),
        (["--against", "HEAD", "--max-growth", "1.5"], "neither a number of tokens"),
    ],
)
def test_bad_options(committed, arguments, message):
    result = run("list", *arguments)
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_the_page_draws_each_prompt_and_keeps_names_as_text(files):
    model = r"<script>alert(1)</script>\x1b[31m"
    files(HEAD + bug() + sender("sound") + sender("odd", model=model))
    html = run("list", "--output-format", "html").stdout
    assert "a refund needs" not in html
    with chromium() as show:
        page = show(html)
        assert [page.locator(part).count() for part in (".strip", ".strip .break", "script")] == [3, 1, 0]
        assert model in page.inner_text("table")


def test_the_page_of_a_comparison_has_what_changed(committed):
    assert 'class="strip"' not in run("list", "--against", "HEAD", "--output-format", "html").stdout
    edit("app.py", "Be brief.", "Be very brief.")
    assert run("list", "--against", "HEAD", "--output-format", "html").stdout.count('class="strip"') == 1


def test_texts_say_where_the_fixed_text_is_written(files):
    source = """
import openai
from texts import POLICY

OPENING = "You work at a help desk. "
TONE = '''Be brief.
Be kind.'''

def answer(question):
    system = OPENING + TONE + POLICY
    return openai.OpenAI().responses.create(model="gpt-4.1", instructions=system, input=f"Question: {question}")
"""
    root = files({"app.py": source.lstrip()})
    [prompt] = listed().values()
    policy_lines = len((root / "texts.py").read_text().splitlines())
    places = [(text["path"], text["line"], text["end_line"]) for text in prompt["texts"]]
    assert places == [("app.py", 4, 6), ("app.py", 10, 10), ("texts.py", 1, policy_lines)]


def test_an_image_is_not_text(files):
    source = """
import openai

def describe(url):
    content = [{"type": "text", "text": "What is this?"}, {"type": "image_url", "image_url": {"url": url}}]
    return openai.OpenAI().chat.completions.create(model="gpt-4.1", messages=[{"role": "user", "content": content}])
"""
    files({"app.py": source})
    [prompt] = listed().values()
    assert prompt["fixed_text"] == 4
    assert prompt["attachments"] == prompt["tokens"] - prompt["framing"] - 4 > 0
    assert "attachments" in run("list").output

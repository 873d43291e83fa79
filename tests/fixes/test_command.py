"""The options, the files as people save them, and adoption from start to end."""

import ast
import codecs
import contextlib
import io
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from ci_support import document, edit, found, run
from fix_support import BOTH, assert_left_alone, fixed, program

from promptflight.cli import main

CLOCK = '''
def {name}(client, question):
    # Café staff need the time.
    return client.chat.completions.create(
        model="gpt-4.1",
        messages=[
            {{"role": "system", "content": f"""Current time: {{datetime.now()}}
You run the café.
{{POLICY}}"""}},  # the rules
            {{"role": "user", "content": question}},
        ],
    )
'''
BUG = CLOCK.format(name="ask")
UNSORTED = """
def topics(client, question):
    names = ", ".join({"maps", "coins"})
    return client.responses.create(model="gpt-4.1", instructions=f"{names}\\n{POLICY}", input=question)
"""


def test_a_repository_is_adopted_and_a_new_bug_is_fixed(app):
    path = app(CLOCK.format(name="old") + UNSORTED)
    assert run("check").exit_code == 1
    assert run("check", "--write-baseline").exit_code == run("check").exit_code == 0
    edit(path, "import glob", '"""The desk."""\n\nimport glob')
    assert run("check").exit_code == 0
    adopted = path.read_text()
    path.write_text(adopted + BUG)
    assert run("check").exit_code == 1

    result = run("check", *BOTH)
    assert (result.exit_code, "Fixed 1 finding." in result.stdout) == (0, True)
    assert run("check").exit_code == 0
    assert path.read_text() == adopted + BUG.replace("Current time: {datetime.now()}\n", "").replace(
        "question},", 'question + f"\\n\\nCurrent time: {datetime.now()}"},'
    )


def test_fix_applies_only_safe_fixes_and_counts_the_others(app):
    path = app(BUG + UNSORTED)
    result = run("check", "--fix")
    assert (result.exit_code, BUG in "\n" + path.read_text(), "sorted(" in path.read_text()) == (1, True, True)
    assert result.stdout.endswith("Fixed 1 finding. 1 more can be fixed with --fix --unsafe-fixes.\n")
    assert document("check", "--fix")["summary"].items() >= {"fixed": 0, "fixable": 1}.items()


def test_unsafe_fixes_alone_only_counts(app):
    before = app(BUG + UNSORTED).read_text()
    assert run("check", "--unsafe-fixes").stdout.endswith("\n2 can be fixed with --fix --unsafe-fixes.\n")
    assert Path("app.py").read_text() == before


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_the_diff_is_what_fix_would_do(app, ending):
    before = program(BUG + UNSORTED).rstrip().replace("\n", ending).encode()
    path = app(before)
    result = run("check", "--diff", "--unsafe-fixes")
    assert (result.exit_code, result.stderr, path.read_bytes()) == (1, "Would fix 2 findings.\n", before)
    subprocess.run(["git", "apply", "-p0", "--whitespace=nowarn"], input=result.stdout_bytes, check=True)
    patched = path.read_bytes()
    path.write_bytes(before)
    fixed(*BOTH)
    assert path.read_bytes() == patched
    assert run("check", "--diff", "--unsafe-fixes").exit_code == 0


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--fix", "--diff"], "Would fix 1 finding"),
        (["--add-ignore", "--diff"], "Would add 1 suppression"),
        (["--fix", "--stdin-filename", "app.py"], "Fixed 1 finding"),
        (["--add-ignore", "--stdin-filename", "app.py"], "Added 1 suppression"),
    ],
)
def test_a_run_that_prints_code_says_what_the_baseline_holds(app, options, said):
    app(BUG)
    run("check", "--write-baseline")
    text = app(BUG + UNSORTED).read_text()
    assert "; the baseline holds 1." in run("check").stdout
    assert run("check", *options, stdin=text).stderr == f"{said}; the baseline holds 1.\n"
    assert "baseline" not in run("check", *options, "--no-baseline", stdin=text).stderr


def test_standard_input_is_fixed_to_standard_output(app):
    path = app("")
    result = run("check", *BOTH, "--stdin-filename", "app.py", stdin=program(BUG))
    assert (result.exit_code, result.stderr, path.read_text()) == (0, "Fixed 1 finding.\n", program(""))
    path.write_text(program(BUG))
    assert program(fixed(*BOTH)) == result.stdout


SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "mixed": lambda text: text.replace("\n", "\r\n", 4).encode(),
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "latin-1": lambda text: f"# coding: latin-1\n{text}".encode("latin-1"),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "no last line end": lambda text: text.rstrip().encode(),
}


@pytest.mark.parametrize("options", [BOTH, ("--add-ignore",)])
@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_a_file_stays_saved_as_it_was(app, saved, options):
    text = program(BUG + UNSORTED.replace('f"{names}', 'f"It is {time.time()}.\\n{names}'))
    path = app(text.encode())
    run("check", *options)
    expected = saved(path.read_text())
    path.write_bytes(saved(text))
    path.chmod(0o751)
    assert run("check", *options).exit_code == 0
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (expected, 0o751)


def test_only_the_named_files_are_changed(app):
    path = app(BUG, other=program(BUG))
    run("check", *BOTH, "other.py")
    assert (path.read_text(), found()) == (program(BUG), [("volatile-prefix", "app.py", 16)])


def test_many_findings_are_fixed_together_though_one_cannot_be(app):
    stuck = UNSORTED.replace('", ".join({"maps", "coins"})', 'f"{time.time()}"').replace("}\\n{", "}{")
    app("".join(CLOCK.format(name=f"ask_{number}") for number in range(12)) + stuck)
    assert document("check", *BOTH)["summary"].items() >= {"fixed": 12, "errors": 1}.items()


def test_a_silenced_finding_is_not_fixed(app):
    before = app(BUG.replace("# Café", "# promptflight: ignore[volatile-prefix] Café")).read_text()
    assert (document("check", *BOTH)["summary"]["fixed"], Path("app.py").read_text()) == (0, before)


def test_a_rule_that_is_not_selected_is_not_fixed(app):
    app(BUG + UNSORTED)
    assert BUG.strip() in fixed(*BOTH, "--select", "unstable-order")


def test_a_fix_that_breaks_another_rule_is_not_kept_even_if_that_rule_is_off(app):
    app("""
        def ask(client, question):
            tool = {"name": "a", "input_schema": {}, "description": POLICY, "cache_control": CACHED}
            turns = [{"role": "user", "content": question}]
            client.messages.create(model="claude-sonnet-4-6", tools=[tool] * 4, system=POLICY, messages=turns)
    """)
    assert_left_alone("missing-breakpoint", *BOTH, "--select", "missing-breakpoint")


def test_add_ignore_writes_a_comment_and_no_prompt_text(app):
    path = app(BUG + UNSORTED)
    tree = ast.dump(ast.parse(path.read_text()))
    result = run("check", "--add-ignore", "--reason", "until May")
    assert (result.exit_code, result.stdout.endswith("Added 2 suppressions.\n")) == (0, True)
    assert "time.\n    # promptflight: ignore[volatile-prefix] until May\n    return" in path.read_text()
    assert (ast.dump(ast.parse(path.read_text())), found()) == (tree, [])
    assert document("check", "--add-ignore")["summary"]["ignores_added"] == 0


def test_add_ignore_extends_a_comment_that_is_there(app):
    comment = "    # promptflight: ignore[unstable-order] by design\n    return"
    path = app(UNSORTED.replace("    return", comment).replace('f"{names}', 'f"{time.time()}{names}'))
    run("check", "--add-ignore")
    assert ("ignore[unstable-order, volatile-prefix] by design\n" in path.read_text(), found()) == (True, [])


def test_add_ignore_leaves_a_template_alone(app):
    app("""
        def ask(client, question):
            system = Path("top.md").read_text().format(now=time.time()) + POLICY
            client.responses.create(model="gpt-4.1", instructions=system, input=question)
    """)
    Path("top.md").write_text(text := "It is {now}.\n" + "Be kind. " * 50)
    assert run("check", "--add-ignore").exit_code == 0
    assert (Path("top.md").read_text(), found()) == (text, [])


def test_add_ignore_silences_a_cause_at_each_prompt_that_it_reaches(app):
    uses = "".join(UNSORTED.replace("topics", name).replace('", ".join({"maps", "coins"})', "now()") for name in "abc")
    app("def now():\n    return time.time()\n" + uses)
    assert (run("check", "--add-ignore").exit_code, found()) == (0, [])


@pytest.mark.parametrize(
    "options",
    [
        ("--fix", "--add-ignore"),
        ("--fix", "--write-baseline"),
        ("--reason", "why"),
        ("--add-ignore", "--reason", "a\nb"),
    ],
)
def test_options_that_do_not_go_together(app, options):
    before = app(BUG).read_text()
    assert (run("check", *options).exit_code, Path("app.py").read_text()) == (2, before)


def test_a_plain_check_does_not_import_libcst(app):
    app(BUG)
    code = (
        "import sys, promptflight.cli as c; c.main(['check'], standalone_mode=False); sys.exit('libcst' in sys.modules)"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.returncode, "volatile-prefix" in result.stdout) == (0, True)


@pytest.mark.parametrize(
    ("system", "seconds", "said"),
    [
        ("It is {time.time()}. {POLICY}", 0, "1 can be fixed"),
        ("{time.time()}{POLICY}", 0, "No finding can be fixed"),
        ("It is {time.time()}. {POLICY}", 60, "shows whether there is a fix"),
    ],
)
def test_on_a_terminal_a_fix_is_promised_only_once_it_has_worked(app, monkeypatch, system, seconds, said):
    path = app(f'def ask(client, q):\n    client.responses.create(model="gpt-4.1", instructions=f"{system}", input=q)')
    before, screen = path.read_text(), type("Screen", (io.StringIO,), {"isatty": lambda _: True})()
    monkeypatch.setattr("time.process_time", lambda: seconds)
    with contextlib.redirect_stdout(screen):
        assert main(["check"], standalone_mode=False) == 1
    assert (said in screen.getvalue(), path.read_text()) == (True, before)


def test_a_fix_that_finds_only_what_the_baseline_holds_says_how_to_reach_it(app):
    app(BUG)
    run("check", "--write-baseline")
    assert "Fixed 0 findings. Add --no-baseline" in run("check", "--fix", "--unsafe-fixes").stdout

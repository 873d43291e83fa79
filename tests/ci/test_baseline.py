import json
import os
from pathlib import Path

import pytest
from ci_support import HEAD, bug, document, edit, found, line_of, run, sender
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

BASELINE = Path(".promptflight-baseline.json")


@pytest.fixture(autouse=True)
def _adopted(files):
    files({"app.py": HEAD + bug(), "jobs/mail.py": HEAD + bug("draft", "uuid.uuid4()")})
    assert run("check").exit_code == 1
    assert run("check", "--write-baseline").exit_code == 0


def held():
    return [(entry["path"], entry["scope"]) for entry in json.loads(BASELINE.read_text())["findings"]]


def test_old_findings_pass_and_are_counted():
    result = run("check")
    assert (result.exit_code, result.stdout.partition(".")[0]) == (0, "No new findings; the baseline holds 2")
    assert document("check")["summary"]["baselined"] == 2
    assert len(found("--no-baseline")) == 2


def test_the_file_is_sorted_versioned_repeatable_and_free_of_prompt_text():
    before = BASELINE.read_bytes()
    assert held() == [("app.py", "answer"), ("jobs/mail.py", "draft")]
    assert json.loads(before)["version"] == 1
    assert b"It is" not in before and b"refund" not in before
    edit("app.py", "import uuid", "\n\nimport uuid")
    run("check", "--write-baseline")
    assert BASELINE.read_bytes() == before


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("import uuid", "# A comment.\n\nimport uuid"),
        ("It is", "The time is"),
        ("def answer", "def reply"),
        ("    system = ", "    now = 1\n    system  =  "),
        ('system = f"It is {datetime.now()}', 'now = datetime.now()\n    system = f"It is {now}'),
    ],
)
def test_entries_survive_edits(old, new):
    edit("app.py", old, new)
    assert found() == []


def test_entries_follow_a_moved_file_but_not_a_copy():
    Path("copy.py").write_text(Path("app.py").read_text())
    assert [path for _, path, _ in found()] == ["copy.py"]
    Path("app.py").unlink()
    assert found() == found("copy.py") == []


def test_a_second_bug_of_the_same_kind_fails_and_is_the_one_reported():
    edit("app.py", "\n\ndef answer", bug("earlier") + "\n\ndef answer")
    assert found() == [("volatile-prefix", "app.py", line_of("app.py", "def earlier") + 1)]


def test_a_second_bug_in_the_same_function_fails():
    edit("app.py", "    return", '    system = f"{uuid.uuid4()} {system}"\n    return')
    assert found() == [("volatile-prefix", "app.py", line_of("app.py", "uuid4"))]


def test_an_old_cause_that_reaches_a_new_prompt_fails():
    Path("app.py").write_text(HEAD + "def now():\n    return datetime.now()\n" + bug(value="now()"))
    run("check", "--write-baseline")
    Path("new.py").write_text(HEAD + "from app import now\n" + bug("greet", "now()"))
    assert [path for _, path, _ in found()] == ["new.py"]


def test_a_run_over_a_new_caller_does_not_use_the_entry_of_an_old_one():
    caller = "import time\nfrom app import answer\n\ndef reply(question):\n    return answer(question, time.time())\n"
    Path("app.py").write_text(HEAD + bug(value="now").replace("(question)", "(question, now)"))
    Path("old.py").write_text(caller)
    run("check", "--write-baseline")
    Path("new.py").write_text(caller)
    assert (found("old.py"), len(found("new.py")), len(found())) == ([], 1, 1)


def test_one_bug_does_not_stand_in_for_another():
    edit("app.py", "datetime.now()", "uuid.uuid4()")
    assert [rule for rule, _, _ in found()] == ["volatile-prefix", "unused-ignore"]


def test_an_accepted_warning_about_the_cache_stays_accepted_as_an_error():
    edit(BASELINE, '"error"', '"warning"')
    assert found() == []
    edit(BASELINE, '"warning"', '"note"')
    assert [path for _, path, _ in found()] == ["app.py"]


def test_a_prompt_that_passes_a_limit_it_was_near_fails():
    Path("app.py").write_text(HEAD + 'LONG = " word" * 255_000\n' + sender("answer", "{LONG}", "gpt-5.4"))
    run("check", "--write-baseline")
    edit("app.py", "255_000", "285_000")
    assert [(each["rule"], each["severity"]) for each in document("check")["findings"]] == [("price-tier", "error")]


def test_stale_entries_are_reported_and_pruned_without_accepting_new_bugs():
    Path("jobs/mail.py").write_text(HEAD + sender("draft"))
    assert found() == [("unused-ignore", BASELINE.name, line_of(BASELINE, "draft"))]
    assert found("app.py") == []
    Path("new.py").write_text(HEAD + bug("greet"))
    assert run("check", "--prune-baseline").exit_code == 1
    assert held() == [("app.py", "answer")]


@pytest.mark.parametrize("arguments", [["app.py"], ["--select", "price-tier"], ["--ignore", "volatile-prefix"]])
def test_a_partial_run_keeps_what_it_did_not_look_for(arguments):
    Path("jobs/mail.py").unlink()
    run("check", "--write-baseline", *arguments)
    assert ("jobs/mail.py", "draft") in held()
    run("check", "--write-baseline")
    assert held() == [("app.py", "answer")]


def test_a_file_that_does_not_parse_keeps_its_entries():
    edit("app.py", "(question):", "(question)")
    run("check", "--prune-baseline")
    assert len(held()) == 2


def test_a_failed_write_leaves_the_old_file(monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    before = sorted(Path().iterdir()), BASELINE.read_bytes()
    Path("app.py").write_text("")
    monkeypatch.setattr(os, "fsync", full)
    result = run("check", "--write-baseline")
    assert (result.exit_code, BASELINE.name in result.stderr) == (2, True)
    assert (sorted(Path().iterdir()), BASELINE.read_bytes()) == before


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"version": 2, "other": 1}', "version 2, and this promptflight reads 1; upgrade it"),
        ("[]", "not a baseline"),
        ('{"version": 1, "findings": [{}]}', "findings[0].path: is missing"),
        ("<<<<<<< ours\n=======\n>>>>>>> theirs", "merge conflict"),
        ("", "not valid JSON"),
    ],
)
@pytest.mark.parametrize("arguments", [[], ["--write-baseline"]])
def test_a_file_that_cannot_be_used_is_refused_and_kept(content, message, arguments):
    BASELINE.write_text(content)
    result = run("check", *arguments)
    assert (result.exit_code, message in result.stderr, BASELINE.read_text()) == (2, True, content)


def test_a_file_saved_on_windows_reads_the_same():
    BASELINE.write_bytes(b"\xef\xbb\xbf" + BASELINE.read_bytes().replace(b"\n", b"\r\n"))
    assert found() == []


@settings(max_examples=15, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.permutations(["answer", "first", "second"]), st.integers(1, 3), st.integers(0, 5))
def test_exactly_the_new_functions_fail(names, count, blank_lines):
    Path("app.py").write_text("\n" * blank_lines + HEAD + bug() * ("answer" not in names[:count]))
    with Path("app.py").open("a") as file:
        file.writelines(map(bug, names[:count]))
    new = sorted(line_of("app.py", f"def {name}") + 1 for name in names[:count] if name != "answer")
    assert [line for _, _, line in found()] == new

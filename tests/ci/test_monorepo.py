from pathlib import Path

import pytest
from ci_support import HEAD, bug, commit, document, edit, found, run, sender
from conftest import POLICY

TEXTS = f'POLICY = """{POLICY}"""\n'
SMALL_BUDGET = "[tool.promptflight.budget]\nmax-tokens = 100\n"


@pytest.fixture
def packages(files):
    """`a` and `b` have the same app, and settings of their own. The top has settings too."""

    def write(app, a=SMALL_BUDGET, b="[tool.promptflight]\n", **others):
        own = {f"{name}/{file}": text for name in "ab" for file, text in (("app.py", app), ("texts.py", TEXTS))}
        files({**own, "a/pyproject.toml": a, "b/pyproject.toml": b, **others})
        commit()

    return write


def places(*arguments):
    return sorted((rule, path) for rule, path, _ in found(*arguments))


@pytest.mark.parametrize("paths", [(), ("a/app.py",), ("a/app.py", "b/app.py"), ("b", "a"), (".", "a/app.py")])
def test_each_file_gets_its_nearest_settings(packages, paths):
    packages(HEAD + sender("answer"))
    assert places(*paths) == [("over-budget", "a/app.py")]


def test_options_hold_for_every_project_and_a_named_file_replaces_their_settings(packages):
    packages(HEAD + sender("answer"))
    assert places("--ignore", "over-budget") == places("--config", "promptflight.toml") == []


def test_each_project_says_what_fails_it(packages):
    lenient = SMALL_BUDGET.replace(".budget]", ']\nignore = ["over-budget"]\n[tool.promptflight.budget]')
    packages(HEAD + sender("answer", model="in-house"), a=lenient)
    assert run("check").exit_code == 0
    Path("b/pyproject.toml").write_text('[tool.promptflight]\nfail-on = "note"\n')
    assert (run("check").exit_code, run("check", "a").exit_code) == (1, 0)


def test_patterns_start_at_their_own_root_and_the_outer_exclusion_holds(packages):
    packages(HEAD + bug(), a='[tool.promptflight.per-file-ignores]\n"/app.py" = ["volatile-prefix"]\n')
    assert places() == [("volatile-prefix", "b/app.py")]
    Path("promptflight.toml").write_text('exclude = ["b/"]\n')
    assert places() == []


def test_alike_findings_of_two_projects_have_two_fingerprints(packages):
    packages(HEAD + bug(), a="[tool.promptflight]\n")
    assert len({finding["fingerprint"] for finding in document("check")["findings"]}) == 2


def test_a_prompt_that_crosses_a_border_is_still_judged_and_counted_once(files):
    app = HEAD.replace("from texts", "from common.texts") + bug()
    files({"a/app.py": app, "a/promptflight.toml": "", "common/texts.py": TEXTS})
    report = document("check")
    assert [(each["rule"], each["severity"]) for each in report["findings"]] == [("volatile-prefix", "error")]
    assert report["summary"]["prompts"] == len(document("list")["prompts"]) == 1
    assert report["partly_resolved"] == []
    run("check", "--write-baseline")
    run("check", "--prune-baseline")
    assert places() == []


def test_list_and_its_comparison_use_each_projects_settings(packages):
    packages(HEAD + sender("answer"), a="[tool.promptflight.budget]\ncalls-per-month = 1000\n")
    rows = {row["name"]: row["dollars_per_month"] is not None for row in document("list")["prompts"]}
    assert rows == {"a/app.py::answer": True, "b/app.py::answer": False}
    edit("a/texts.py", "Rule 1:", "Rule 1:" + " more" * 900)
    changes = document("list", "--against", "HEAD", "--max-growth", "5%")["prompts"]
    assert [(each["name"], each["past_growth_limit"]) for each in changes] == [
        ("a/app.py::answer", True),
        ("b/app.py::answer", False),
    ]


def test_fixes_follow_each_projects_rules(packages):
    packages(HEAD + bug(), a='[tool.promptflight]\nignore = ["volatile-prefix"]\n')
    assert run("check", "--diff", "--unsafe-fixes").stdout.count("+++ ") == 1
    assert document("check", "--fix", "--unsafe-fixes")["summary"]["fixed"] == 1
    assert Path("a/app.py").read_text() == HEAD + bug() != Path("b/app.py").read_text()


def test_one_baseline_at_the_top_serves_every_project(packages):
    packages(HEAD + bug())
    run("check", "--write-baseline")
    assert list(Path().rglob(".promptflight-baseline.json")) == [Path(".promptflight-baseline.json")]
    assert places() == places("a/app.py") == places("a/app.py", "b/app.py") == []
    Path("b/app.py").write_text(HEAD + sender("answer"))
    run("check", "b", "--prune-baseline")
    assert places() == []
    assert "b/app.py" not in Path(".promptflight-baseline.json").read_text()


def test_a_project_keeps_a_baseline_of_its_own(packages):
    packages(HEAD + bug())
    run("check", "a", "--write-baseline")
    assert Path("a/.promptflight-baseline.json").exists()
    assert places() == [("volatile-prefix", "b/app.py")]

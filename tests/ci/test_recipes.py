"""The action and the recipes in docs/adopting.md are valid, and their scripts work as the services run them."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from ci_support import CHECKOUT, HEAD, bug, commit, edit, git, sender

ACTION = yaml.safe_load((CHECKOUT / "action.yml").read_text())
RECIPES = dict(re.findall(r"```yaml\n# (\S+)\n(.*?)```", (CHECKOUT / "docs" / "adopting.md").read_text(), re.DOTALL))
WORKFLOWS = [name for name in RECIPES if name.startswith(".github")]
BIN = Path(sys.executable).parent


def succeeds(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("schema", "text"),
    [
        ("github-actions", json.dumps(ACTION)),
        ("gitlab-ci", RECIPES[".gitlab-ci.yml"]),
        *(("github-workflows", RECIPES[name]) for name in WORKFLOWS),
    ],
    ids=["action", "gitlab", *WORKFLOWS],
)
def test_the_published_schemas(schema, text, tmp_path):
    (tmp_path / "file.yml").write_text(text)
    succeeds(sys.executable, "-m", "check_jsonschema", "--builtin-schema", f"vendor.{schema}", tmp_path / "file.yml")


def test_the_pre_commit_recipe(tmp_path):
    (tmp_path / "config.yaml").write_text(recipe := RECIPES[".pre-commit-config.yaml"])
    succeeds(
        sys.executable,
        "-m",
        "pre_commit",
        "validate-config",
        "config.yaml",
        cwd=tmp_path,
        env=os.environ | {"PRE_COMMIT_HOME": str(tmp_path)},
    )
    [hook] = yaml.safe_load((CHECKOUT / ".pre-commit-hooks.yaml").read_text())
    assert yaml.safe_load(recipe)["repos"][0]["hooks"] == [{"id": hook["id"]}]


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint(files):
    """actionlint reads the steps of workflows only, so those of the action are given to it as one."""
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    steps = yaml.dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}})
    recipes = {name: RECIPES[name].replace("OWNER/promptflight@REV", "./") for name in WORKFLOWS}
    files(recipes | {"action.yml": (CHECKOUT / "action.yml").read_bytes(), ".github/workflows/steps.yml": steps})
    git("init", "-q")
    succeeds("actionlint")


@pytest.fixture
def pull_request(files, tmp_path_factory, monkeypatch):
    """A shallow clone of a change that adds a bug. Gives the commit before it."""
    origin = files(HEAD + sender("answer"))
    base = commit()
    edit("app.py", sender("answer"), bug())
    commit()
    git("branch", "base", base)
    clone = tmp_path_factory.mktemp("clone")
    git("clone", "-q", "--depth=1", origin.as_uri(), str(clone))
    monkeypatch.chdir(clone)
    return base


def bash(script, **variables):
    environment = os.environ | variables | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    return subprocess.run(["bash", "-eo", "pipefail", "-c", script], env=environment, capture_output=True, text=True)


def test_the_action_annotates_and_writes_the_summary(pull_request, tmp_path_factory):
    summary = tmp_path_factory.mktemp("runner") / "summary.md"

    def step(name, **given):
        [found] = [each for each in ACTION["runs"]["steps"] if each["id"] == name]
        values = {f"${{{{ inputs.{key} }}}}": given.get(key.replace("-", "_"), "") for key in ACTION["inputs"]}
        values["${{ steps.install.outputs.command }}"] = "promptflight"
        variables = {key: values.get(value, value) for key, value in found["env"].items()}
        return bash(found["run"], **variables, RUNNER_TEMP=str(summary.parent), GITHUB_STEP_SUMMARY=str(summary))

    checked = step("check", args="--fail-on error\n--model o3\n", sarif_file="my report.sarif")
    assert (checked.returncode, checked.stdout.startswith("::error title=")) == (1, True), checked.stderr
    assert json.loads(Path("my report.sarif").read_text())["runs"][0]["results"]
    assert step("list", against=pull_request, max_growth="1").returncode == 1
    assert step("list", max_growth="1").returncode == 0
    parts = ["**1 error**", "volatile-prefix", "1 changed", "past the limit of 1 token", "**1 prompt**"]
    assert [part for part in parts if part not in summary.read_text()] == []


def test_the_gitlab_job_writes_its_reports(pull_request):
    job = yaml.safe_load(RECIPES[".gitlab-ci.yml"])["promptflight"]
    done = bash("\n".join(job["script"]), CI_MERGE_REQUEST_DIFF_BASE_SHA=pull_request)
    assert (done.returncode, "1 changed" in done.stdout) == (1, True), done.stderr
    assert json.loads(Path(job["artifacts"]["reports"]["codequality"]).read_text())[0]["severity"] == "major"

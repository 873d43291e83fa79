"""The real pre-commit installs the hook from a git URL and runs it on real commits."""

import os
import shutil
import subprocess
import sys

import pytest
from ci_support import CHECKOUT

PACKAGED = ["pyproject.toml", "README.md", "LICENSE", ".gitignore", ".pre-commit-hooks.yaml", "src", "rules"]
CLOCK = 'return datetime.now(SHOP_ZONE).strftime("%A %H:%M")'


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    identity = {f"GIT_{who}_{key}": "test@example.com" for who in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("GIT_", "PYTHONPATH"))}
    environment |= identity | {"PRE_COMMIT_HOME": str(tmp_path_factory.mktemp("home")), "GIT_CONFIG_GLOBAL": os.devnull}

    def run(folder, *command, check=True):
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    return run


@pytest.fixture(scope="module")
def settings(run, tmp_path_factory):
    hooks = tmp_path_factory.mktemp("hooks")
    for name in PACKAGED:
        (shutil.copytree if (CHECKOUT / name).is_dir() else shutil.copy)(CHECKOUT / name, hooks / name)
    run(hooks, "git", "init", "-q")
    run(hooks, "git", "add", ".")
    run(hooks, "git", "commit", "-qm", "Release")
    revision = run(hooks, "git", "rev-parse", "HEAD").stdout.strip()
    return f"repos:\n  - repo: {hooks.as_uri()}\n    rev: '{revision}'\n    hooks:\n      - id: promptflight\n"


@pytest.fixture
def commit(run, settings, tmp_path):
    """Commits one edit to a healthy copy of the example app."""
    app = shutil.copytree(CHECKOUT / "examples" / "support_desk", tmp_path / "app")
    (app / ".pre-commit-config.yaml").write_text(settings)
    run(app, "git", "init", "-q")
    run(app, sys.executable, "-m", "pre_commit", "install")

    def commit(name, old, new):
        (app / name).parent.mkdir(exist_ok=True)
        (app / name).write_text((app / name).read_text().replace(old, new) if old else new)
        run(app, "git", "add", ".")
        return run(app, "git", "commit", "-m", "Change", check=False)

    first = commit("desk/opening_hours.py", CLOCK, 'return "daytime"')
    assert first.returncode == 0, first.stderr
    return commit


def test_a_commit_that_only_adds_a_clock_to_a_helper_fails(commit):
    done = commit("desk/opening_hours.py", 'return "daytime"', CLOCK)
    assert done.returncode == 1
    assert "error[volatile-prefix]" in done.stderr
    assert "prompts/support.md:1" in done.stderr.replace("\\", "/")


def test_a_commit_that_only_grows_a_template_past_a_tier_fails(commit):
    done = commit("prompts/support.md", "# Manner", "word " * 280_000)
    assert (done.returncode, "error[price-tier]" in done.stderr) == (1, True)


def test_a_commit_of_tests_and_docs_passes(commit):
    bug = 'import time\nMESSAGE = {"role": "system", "content": f"Now: {time.time()}. Be brief. Be kind."}\n'
    assert commit("tests/test_desk.py", "", bug).returncode == 0
    assert commit("README.md", "", "It is {{ now }}.\n" + "Read on. " * 2_000).returncode == 0

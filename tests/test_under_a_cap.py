"""Bad input in a process whose memory and processor time are capped."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from bad_inputs import CYCLE, HARD, HUNGRY, TEMPLATES, UNREADABLE, beside_a_bug
from ci_support import without_price_warning

from promptflight.static.faults import OWN_FAULT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")

CAPPED = """
import resource, runpy, sys
resource.setrlimit(resource.RLIMIT_AS, (2 * 2**30, 2 * 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (90, 90))
runpy.run_module(sys.argv.pop(1), run_name="__main__")
"""


def capped(folder, *arguments):
    command = [sys.executable, "-c", CAPPED, *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", timeout=600, check=False)


def checked(root):
    """The files of each rule's findings."""
    run = capped(root, "promptflight", "check", "--output-format", "json")
    assert (run.returncode, without_price_warning(run.stderr)) == (1, "")
    assert OWN_FAULT not in run.stdout
    findings = json.loads(run.stdout)["findings"]
    return lambda rule: {finding["path"] for finding in findings if finding["rule"] == rule}


def test_code_that_explodes_hides_no_bug(project):
    files = {f"{name}.py": beside_a_bug(body).encode() for name, body in (HARD | HUNGRY).items()}
    files_with = checked(project(files | CYCLE))
    too_deep_for_some_parsers = {"a long sum.py", "a long sum of unknowns.py"}
    assert files_with("unreadable-file") <= too_deep_for_some_parsers
    assert files_with("volatile-prefix") == files.keys() - files_with("unreadable-file")


def test_files_that_cannot_be_read_are_reported_and_hide_no_bug(project):
    sound = beside_a_bug("text = q")
    saved = {
        "latin-1.py": f"# coding: latin-1\n# café\n{sound}".encode("latin-1"),
        "windows.py": sound.replace("\n", "\r\n").encode("utf-8-sig"),
    }
    templates = {f"prompts/{name}.j2": f"You are an assistant. {text}" for name, text in TEMPLATES.items()}
    root = project(saved | templates | UNREADABLE)
    links = {"dangling.py": "nowhere", "loop.py": "loop.py", "prompts/loop.j2": "loop.j2", "outside.py": __file__}
    for name, target in (links | {"folder": "."}).items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe.py")
    files_with = checked(root)
    assert files_with("volatile-prefix") == saved.keys()
    assert files_with("unreadable-file") == {*UNREADABLE, *links, "pipe.py"}


def test_odd_requests_are_answered():
    here = Path(__file__).parent
    run = capped(here.parent, "pytest", "-q", "-p", "no:cacheprovider", here / "runtime" / "test_odd_requests.py")
    assert run.returncode == 0, run.stdout

"""Small programs, and `promptflight check` run on them with the options that fix."""

import textwrap
from pathlib import Path

from ci_support import document

HEAD = """\
import glob, os, time, uuid
from datetime import datetime
from pathlib import Path
from textwrap import dedent

from texts import POLICY

CACHED = {"type": "ephemeral"}


"""
BOTH = ("--fix", "--unsafe-fixes")


def program(body):
    return HEAD + textwrap.dedent(body).lstrip("\n")


def serious(report):
    return [finding["rule"] for finding in report["findings"] if finding["severity"] != "note"]


def fixed(*options):
    """The app after a run that leaves no error or warning, and after which a second run changes nothing."""
    before = Path("app.py").read_bytes()
    report = document("check", *options)
    after = Path("app.py").read_bytes()
    assert (serious(report), after != before) == ([], True), after.decode(errors="replace")
    assert document("check", *options)["summary"]["fixed"] == 0
    assert Path("app.py").read_bytes() == after
    return after.decode(errors="replace").removeprefix(HEAD)


def assert_left_alone(rule, *options):
    before = Path("app.py").read_text()
    report = document("check", *options)
    assert Path("app.py").read_text() == before
    assert rule in [finding["rule"] for finding in report["findings"]]
    assert report["summary"]["fixed"] == 0

"""Small programs, and `promptflight check` run on them with the options that fix."""

import ast
import textwrap
from pathlib import Path

from ci_support import document

from promptflight.config import Config
from promptflight.core.finding import Finding, Severity
from promptflight.core.prompt import Api
from promptflight.core.site import Site
from promptflight.core.span import Span
from promptflight.fixes.switches import switched
from promptflight.fixes.workspace import Workspace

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


def proposed(path):
    """The source after each switch that would be tried for the last call of a file, were its history unmarked."""
    *_, call = (node.value for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Return))
    span = Span(path, call.lineno, call.col_offset + 1, call.end_lineno, call.end_col_offset + 1)
    site = Site(Api.ANTHROPIC, span, "markers", None, False, True, False, (), (), None)
    workspace = Workspace([path.parent], Config(), path.parent, {})
    fixes = switched(Finding("missing-breakpoint", Severity.WARNING, "unmarked", span=span), site, workspace)
    return [workspace.with_edits(fix.path, fix.edits).decode() for fix in fixes]

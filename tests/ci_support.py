"""A small repository, and the command line run inside it."""

import json
import os
import re
import subprocess
from pathlib import Path

from click.testing import CliRunner

from promptflight.cli import main

CHECKOUT = Path(__file__).parents[1]
HEAD = """\
import uuid
from datetime import datetime

from openai import OpenAI

from texts import POLICY

client = OpenAI()
"""


def sender(name, system="{POLICY}", model="gpt-4.1"):
    return f"""

def {name}(question):
    system = f"{system}"
    return client.responses.create(model="{model}", instructions=system, input=question)
"""


def bug(name="answer", value="datetime.now()"):
    return sender(name, f"It is {{{value}}}. {{POLICY}}")


def run(*arguments, stdin=None):
    return CliRunner().invoke(main, list(map(str, arguments)), input=stdin, catch_exceptions=False)


def without_price_warning(stderr):
    """What another process wrote, whatever the day. Its prices age, unlike those of the tests' own process."""
    return re.sub(r"(?m)^the prices from .* may be out of date; upgrade .*\n", "", stderr)


def document(*arguments, stdin=None):
    result = run(*arguments, "--output-format", "json", stdin=stdin)
    assert result.exit_code < 2, result.stderr
    return json.loads(result.stdout)


def found(*arguments, stdin=None):
    findings = document("check", *arguments, stdin=stdin)["findings"]
    return [(finding["rule"], finding["path"], finding["line"]) for finding in findings]


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new, 1))


def line_of(name, text):
    return next(number for number, line in enumerate(Path(name).read_text().split("\n"), 1) if text in line)


def git(*arguments):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    # Maintenance goes on in the background after a commit, and writes in .git while the test reads it.
    settings = "user.name=Test", "user.email=test@example.com", "maintenance.auto=false"
    command = ["git", *(word for setting in settings for word in ("-c", setting)), *arguments]
    environment["GIT_CONFIG_GLOBAL"] = os.devnull
    return subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stdout.strip()


def commit():
    git("init", "-q")
    git("add", "-A")
    git("commit", "-qm", "Change")
    return git("rev-parse", "HEAD")

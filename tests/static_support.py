"""Programs in these tests end a line with `# <- severity rule` where they expect a finding."""

import re
import textwrap

MARK = re.compile(r" *(?:# )?<- (\w+) ([\w-]+)")
HEADER = (
    "import asyncio, json, os, random, time, uuid, anthropic, boto3, litellm; from datetime import date, datetime; "
    "from pathlib import Path; from openai import OpenAI; from texts import POLICY; client = OpenAI()\n"
)
SEND = """
def send(system, question="Hello"):
    messages = [{"role": "system", "content": system}, {"role": "user", "content": question}]
    return client.chat.completions.create(model="gpt-4.1", messages=messages)
"""


def program(files):
    """The files, with the usual imports on top of `app.py`, and `send` below it if it is used."""
    files = {"app.py": files} if isinstance(files, str) else files
    files = {name: textwrap.dedent(text).lstrip("\n") for name, text in files.items()}
    app = files.get("app.py", "")
    return files | {"app.py": HEADER + app + (SEND if re.search(r"(?<![\w.])send\(", app) else "")}


def marks(files):
    return [
        (name.rpartition("/")[2], number, *match.groups())
        for name, text in files.items()
        for number, line in enumerate(text.split("\n"), 1)
        if (match := MARK.search(line))
    ]


def assert_as_marked(findings, files):
    """Notes count only where one is expected."""
    wanted = marks(files)
    has_notes = any(severity == "note" for _, _, severity, _ in wanted)
    found = [
        (finding.span.path.name, finding.span.line, finding.severity, finding.rule)
        for finding in findings
        if has_notes or finding.severity != "note"
    ]
    assert sorted(found) == sorted(wanted)


def assert_findings(linted, files):
    files = program(files)
    result = linted(files)
    assert_as_marked(result.findings, files)
    return result

"""In these tests `<- severity rule` ends the line of any file where a finding is expected. `RULES` is long text."""

import re
import textwrap

from static_support import program

RULES = "".join(f"Rule {number}: a refund needs the receipt. " for number in range(400))
_MARK = re.compile(r" *(?:# )?<- (\w+) ([\w-]+)")


def prepared(files):
    files = program(files) if "app.py" in files else {n: textwrap.dedent(t).lstrip("\n") for n, t in files.items()}
    wanted = [
        (name, number, *match.groups())
        for name, text in files.items()
        for number, line in enumerate(text.split("\n"), 1)
        if (match := _MARK.search(line))
    ]
    return {name: _MARK.sub("", text).replace("RULES", RULES) for name, text in files.items()}, sorted(wanted)


def assert_marked(linted, files, *named):
    files, wanted = prepared(files)
    result = linted(files, *named)
    shown = [each for each in result.findings if each.severity != "note" or any(row[2] == "note" for row in wanted)]
    found = [(each.span.path.name, each.span.line, each.severity, each.rule) for each in shown]
    assert sorted(found) == sorted((name.rpartition("/")[2], *rest) for name, *rest in wanted)
    return result

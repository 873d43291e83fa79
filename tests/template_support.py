"""In these tests `<- severity rule` ends the line of any file where a finding is expected. `RULES` is long text."""

import textwrap

from static_support import MARK, assert_as_marked, program

RULES = "".join(f"Rule {number}: a refund needs the receipt. " for number in range(400))


def assert_marked(linted, files, *named):
    files = program(files) if "app.py" in files else {n: textwrap.dedent(t).lstrip("\n") for n, t in files.items()}
    result = linted({name: MARK.sub("", text).replace("RULES", RULES) for name, text in files.items()}, *named)
    assert_as_marked(result.findings, files)
    return result

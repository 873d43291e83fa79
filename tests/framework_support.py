"""Tables of small programs. Each starts with a comment that names it, and a blank line ends it."""

import pytest
from static_support import assert_findings


def named(*tables):
    programs = [text.partition("\n") for table in tables for text in table.strip().split("\n\n")]
    return [pytest.param(source + "\n", id=heading.removeprefix("# ")) for heading, _, source in programs]


def check(linted, imports, source, **files):
    def without_faults(files):
        result = linted(files)
        assert result.prompts and not any("bug in promptflight" in step.label for step in result.partly_resolved)
        return result

    assert_findings(without_faults, {"app.py": imports + source, **files})

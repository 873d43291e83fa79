"""Code that would take a naive evaluator for ever gives a result, and hides no bug."""

import ast

import pytest
from bad_inputs import BUG, CYCLE, HARD, beside_a_bug


@pytest.mark.parametrize("name", HARD)
def test_the_bug_beside_it_is_found(linted, name):
    source = beside_a_bug(HARD[name])
    try:
        ast.parse(source)
    except RecursionError:
        pytest.skip("too deep for this Python's own parser")
    result = linted({name: text.encode() for name, text in ({"app.py": source} | CYCLE).items()})
    line = source.split("\n").index(BUG) + 1
    assert [finding.span.line for finding in result.findings if finding.rule == "volatile-prefix"] == [line]

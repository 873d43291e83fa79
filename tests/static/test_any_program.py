"""Whatever the functions and filters that we model are given, we do not fail."""

from pathlib import Path
from random import Random

import pytest
from jinja2.defaults import DEFAULT_FILTERS, DEFAULT_TESTS

from promptflight.static.faults import OWN_FAULT
from promptflight.static.library import _models

FUNCTIONS = sorted(_models())
METHODS = sorted({name for kind in (str, list, dict, set, Path) for name in dir(kind) if name[0] != "_"})
NAMES = ["key", "default", "start", "indent", "attribute", "encoding", "file", "function", "origin", "span", "path"]
IN_BOTH = [
    *("None", "True", "0", "-1", "1.5", "1e999", "10**20", "''", "'a b'", "'{'", "'{0} {a.b} %s %(a)*d $a'", "'/'"),
    *("[]", "[1, 'a', None]", "[[]]", "('a',)", "{}", "{'a': q}", "q", "q.a", "q[-9:]", "x", "(1 if q else 'a')"),
]
IN_PYTHON = [*IN_BOTH, "b'a'", "'\\ud800'", "{q, 'a'}", "{**q}", "[*q]", "Path('.')", "time.time()", "(lambda *a: a)"]
OPERATORS = ["+", "-", "*", "/", "//", "%", "**", "<", "in", "or"]


def arguments(random, values):
    named = [f"{name}={random.choice(values)}" for name in random.sample(NAMES, random.choice([0, 0, 1]))]
    return ", ".join([*random.choices(values, k=random.randint(0, 3)), *named])


def expression(random, values, *forms):
    one, other = (f"({value})" for value in random.choices(values, k=2))
    common = ["{0}.{method}({given})", "{0} {operator} {1}", "{0}[{1}]", "{0}[{1}:]"]
    return random.choice([*common, *forms, *forms]).format(
        one,
        other,
        given=arguments(random, values),
        method=random.choice(METHODS),
        operator=random.choice(OPERATORS),
        function=random.choice(FUNCTIONS),
        filter=random.choice(sorted(DEFAULT_FILTERS)),
        test=random.choice(sorted(filter(str.isalpha, DEFAULT_TESTS))),
    )


def assert_no_fault(result):
    assert not [finding.message for finding in result.findings if OWN_FAULT in finding.message]
    assert result.prompts


@pytest.mark.parametrize("seed", range(10))
def test_any_call_in_python(linted, seed):
    random = Random(seed)
    source = f"import time, {', '.join({name.partition('.')[0]: 0 for name in FUNCTIONS})}\nfrom pathlib import Path\n"
    for number in range(60):
        first, second = (expression(random, IN_PYTHON, "{function}({given})") for _ in range(2))
        source += f"def ask{number}(q):\n    x = {first}\n    x = {second}\n"
        source += "    client.responses.create(model='gpt-5', instructions=f'{x}', input=x, tools=x)\n"
    assert_no_fault(linted(source))


@pytest.mark.parametrize("seed", range(10))
def test_any_filter_in_jinja(linted, seed):
    random = Random(seed)
    tags = ["{{ E }}", "{% set x = E %}", "{% for x in (E) %}{{ x }}{% endfor %}", "{% if (E) %}a{% endif %}"]
    forms = "{0} | {filter}({given})", "{0} is {test}({given})"
    text = "".join(tag.replace("E", expression(random, IN_BOTH, *forms)) for tag in random.choices(tags, k=100))
    assert_no_fault(linted({"prompts/system.j2": f"You are an assistant. {text}"}))

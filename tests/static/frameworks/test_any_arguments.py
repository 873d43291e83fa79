"""Whatever a framework's calls are given, we do not fail."""

from dataclasses import fields, is_dataclass

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from promptflight.config import Config
from promptflight.static.rules import Rules

ROWS = [(library, row) for library in Rules(Config()).libraries for row in library.made]
VALUES = st.sampled_from(
    [
        *("None", "True", "7", "''", "'{a} {{ b }} {'", "[]", "{}", "q", "q[-9:]", "[q, None, ('system',)]", "[[q]]"),
        *("[('system', q), ('placeholder', 3)]", "{'messages': q, 'a': [q]}", "lambda: q", "lambda *a, **k: a"),
        *("lambda a, b, c: {'messages': a}", "made", "[made, made]", "made if q else None", "dict", "{**q}", "{q}"),
    ]
)


def _words(data):
    """Every name in a row, as any of them may be an argument or a method."""
    if is_dataclass(data):
        data = {
            each.name: value for each in fields(data) if (value := getattr(data, each.name)) and value != each.default
        }
    if isinstance(data, str):
        return {data} if data.isidentifier() and data != "from" else set()
    children = [*data, *data.values()] if isinstance(data, dict) else data if isinstance(data, tuple) else ()
    return set().union(*map(_words, children))


@st.composite
def programs(draw):
    library, row = draw(st.sampled_from(ROWS))
    others = st.sampled_from(library.made)
    lines = ["made = q"]
    for each in (draw(others), draw(others), row):
        words = st.sampled_from(sorted(_words(each) | {*library.pipes, "agents"}))
        arguments = st.builds(
            lambda plain, named: ", ".join([*plain, *map("=".join, named.items())]),
            st.lists(VALUES, max_size=2),
            st.dictionaries(words, VALUES, max_size=5),
        )
        lines.append(f"made = library.{draw(st.sampled_from(each.makers))}({draw(arguments)})")
        lines += [f"made.{draw(words)}({draw(arguments)})" for _ in range(2)]
    lines.append("send(made, system_prompt='Be brief.')")
    return f"import {library.imports[0].rstrip('*')} as library\ndef ask(q):\n    " + "\n    ".join(lines)


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(programs())
def test_no_arguments_are_a_fault_of_ours(linted, source):
    assert not [step for step in linted(source).partly_resolved if "bug in promptflight" in step.label]


@pytest.mark.parametrize("operator", ["|", "+"])
def test_an_object_that_doubles_is_cut_short(linted, operator):
    source = "from langchain_core.prompts import ChatPromptTemplate\ndef ask(q):\n"
    source += "    prompt = ChatPromptTemplate([('system', 'Be brief, {name}.')])\n"
    source += f"    prompt = prompt {operator} prompt\n" * 60 + "    return prompt.invoke({'name': q})\n"
    assert any("cut short" in step.label for step in linted(source).partly_resolved)

"""For a program with no unknowns, the evaluator's text is what running the program gives."""

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from promptflight.config import Config
from promptflight.static.analysis import analyse

PRELUDE = """\
import json, textwrap
from string import Template
class Note:
    mark = "*"
    def __init__(self, text, times=2):
        self.text, self.lines = text, []
        self.times = times
    def add(self, line):
        self.lines.append(line)
    def show(self):
        return self.mark * self.times + self.text + "/".join(self.lines)
def wrap(text, *more, left="<", **rest):
    if not text:
        return "empty"
    return left + text + "".join(more) + rest.get("right", ">")
def build():
    a, b, items, table, note = "one", " Two\\n", ["x"], {"k": "v"}, Note("n")
"""
ENDING = """\
    return "|".join([a, b, *items, json.dumps(table), note.show()])
def ask(client):
    return client.responses.create(model="gpt-5", input=build())
"""
FORMS = [
    "({} + {})",
    "'{{}}-{{x}}{{{{}}}}'.format({}, x={})",
    "('%s=%5s%%' % ({}, {}))",
    "{}.join([{}, b])",
    "{}.replace('o', {})",
    "({} or {})",
    "({} if len({}) > 3 else b)",
    "wrap({}, {}, right='!')",
    "wrap(left={}, text={})",
    "Template('$p ${{q}} $$').substitute(p={}, q={})",
    "table.get({}, {})",
    "','.join(sorted({{{}, {}}}))",
    "{}.strip() + {}.upper()",
    "{}[1:4] + {}[::-1]",
    "textwrap.dedent('  ' + {} + '\\n  ' + {})",
    "repr({}) + str(len({}))",
    "''.join(f'{{i}}:{{w!r:>6}}' for i, w in enumerate([{}, {}]) if w)",
    "({} * 2).title() + '_'.join({}.split())",
]
texts = st.recursive(
    st.sampled_from(["a", "b", "items[-1]", "table['k']", "note.show()"]) | st.text("ao {%\n", max_size=4).map(repr),
    lambda inner: st.builds(
        lambda form, one, other: form.format(f"({one})", f"({other})"), st.sampled_from(FORMS), inner, inner
    ),
    max_leaves=4,
)
SIMPLE = [
    "a = {}",
    "b += {}",
    "a, b = b, {}",
    "items.append({})",
    "items.insert(1, {})",
    "items = items + [{}]",
    "items[0] = {}",
    "items.extend([{}, a])",
    "table[a] = {}",
    "table.setdefault('z', {})",
    "table.update(k={})",
    "note.add({})",
    "note = Note({}, times=1)",
    "note.text = {}",
    "alias = items; alias.append({})",
]
BLOCKS = ["if 'o' in {}:", "for b in [{}, 'y']:", "for _ in range(len({}) % 3):"]
statements = st.recursive(
    st.builds(str.format, st.sampled_from(SIMPLE), texts),
    lambda inner: st.builds(
        lambda head, text, body: (
            head.format(f"({text})") + "".join("\n    " + line.replace("\n", "\n    ") for line in body)
        ),
        st.sampled_from(BLOCKS),
        texts,
        st.lists(inner, min_size=1, max_size=2),
    ),
    max_leaves=3,
)


@settings(max_examples=300, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(statements, max_size=5))
def test_the_evaluator_agrees_with_python(tmp_path, body):
    source = PRELUDE + "".join("    " + lines.replace("\n", "\n    ") + "\n" for lines in body) + ENDING
    (tmp_path / "app.py").write_text(source)
    exec(source, namespace := {})
    (found,) = analyse([tmp_path], Config(), tmp_path).prompts
    assert [(block.text, block.text.holes) for block in found.prompt.blocks] == [(namespace["build"](), ())]

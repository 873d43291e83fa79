"""For a program with no unknowns, the evaluator's text is what running the program gives."""

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from promptflight.config import Config
from promptflight.static.analysis import analyse

PRELUDE = """\
import functools, io, json, re, textwrap
from dataclasses import dataclass, field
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
class Loud(Note):
    mark = "!"
    def __init__(self, text):
        super().__init__(text.upper(), times=1)
    def show(self):
        return f"[{super().show()}]"
    @property
    def size(self):
        return len(self.text)
    @classmethod
    def of(cls, text):
        return cls(cls.mark + text)
    def __repr__(self):
        return f"Loud({self.text})"
@dataclass
class Section:
    title: str
    rank: int = 1
    rows: list = field(default_factory=list)
def numbered(*texts):
    for number, text in enumerate(texts, 1):
        if not text:
            continue
        yield f"{number}. {text}"
def first_with(letter, texts):
    for text in texts:
        if letter in text:
            return text
    return "none"
def tagged(tag):
    return lambda text: f"<{tag}>{text}"
def push(target, text):
    target.append(text)
def wrap(text, *more, left="<", **rest):
    if not text:
        return "empty"
    return left + text + "".join(more) + rest.get("right", ">")
def build():
    a, b, items, table, note = "one", " Two\\n", ["x"], {"k": "v"}, Note("n")
    seen, page = {"s"}, io.StringIO()
    def add(text):
        items.append(text)
    def stamp(text):
        nonlocal b
        b = text + b
"""
# With a paragraph in its result, `build` is given the fuel of a prompt.
ENDING = """\
    paragraph = "Keep to the rules of the shop. " * 9
    return paragraph + "|".join([a, b, *items, json.dumps(table), note.show(), *sorted(seen), page.getvalue()])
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
    "'{{:*^9}}{{!r:>8.4}}{{:06.2f}}{{:,}}'.format({}, {}, 2.5, 10**4)",
    "format({}, '>' + str(len({}) % 9 + 1))",
    "('%*s|%-4r|%03ld' % (4, {}, {}, 7))",
    "('%(p q)s%(r).2s' % {{'p q': {}, 'r': {}}})",
    "('{{' + 'p' + '}}-{{q[0]}}').format_map({{'p': {}, 'q': [{}]}})",
    "Template('$' + 'p $z').safe_substitute(p={}, q={})",
    "'/'.join({}.split(sep='o', maxsplit=1) + {}.splitlines(keepends=True))",
    "{}.center(7, '-').removeprefix('-') + {}.partition('o')[2].zfill(3)",
    "{}.replace('a', {}, 1)",
    "re.sub('o', '0', {}, count=1) + str({}.count('a'))",
    "textwrap.indent({}.lower(), '> ') + {}.rstrip('o\\n')",
    "','.join(sorted([{}, {}, a], key=len, reverse=True))",
    "str(sorted({{{}: 2, {}: 1}}.items(), key=lambda pair: pair[1]))",
    "''.join(map(str.strip, filter(None, [{}, {}])))",
    "','.join(sorted({{{}, 'a'}} & {{{}, 'a'}} ^ {{'o'}}))",
    "str({{k: v * 2 for k, v in zip('pq', ({}, {})) if v}} | table)",
    "json.dumps({{'p': [{}, None], 'a': {}}}, indent=1, sort_keys=True)",
    "str(({}, 1) * 2) + str({} in table)",
    "Loud({}).show() + str(Loud.of({}).size)",
    "str(Loud({})) + repr(Loud({}))",
    "Section({}).title * Section({}, rank=2).rank",
    "' '.join(numbered({}, {}))",
    "first_with('o', [{}, {}])",
    "tagged({})({})",
    "functools.partial(wrap, left={})({})",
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
    "items += [a, {}, a]; items.remove(a)",
    "items[1:] = [{}]; items.reverse()",
    "items.append({}); items.sort(key=len); a = items.pop(0)",
    "a, *items = {}, a, b; items = list(items)",
    "push(items, {})",
    "add({})",
    "stamp({})",
    "keep = items.append; keep({})",
    "alias = table; alias |= {{'m': {}}}",
    "a = {}; table.clear(); table['k'] = a",
    "a = table.pop('z', {})",
    "seen.add({})",
    "seen.discard({})",
    "print({}, 1, file=page)",
    "note = Loud({})",
    "part = Section('t'); part.rows.append({}); a = part.rows[0]",
]
BLOCKS = [
    "if 'o' in {}:",
    "if not {}.startswith('a'):\n    a += 'if'\nelse:",
    "for b in [{}, 'y']:",
    "for _ in range(len({}) % 3):",
    "for a, b in {{'p': {}, 'q': 'o'}}.items():",
    "for a in ['p', {}, 'q']:\n    if 'o' in a: continue",
    "for a in ['p', {}]:\n    if 'o' in a: break\nelse:",
]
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

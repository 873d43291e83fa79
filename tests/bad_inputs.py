"""Files that would take a naive linter for ever, or all memory."""

import json

from static_support import program

BIG = 'big = "ab " * 6_000_000\n'
HEX = "0x" + "f" * 20_000

HARD = {
    "adjacent literals": "text = (" + '"word " ' * 5_000 + ")",
    "a long sum": "text = " + " + ".join(['"word "'] * 3_000),
    "a long sum of unknowns": "text = " + " + ".join(["q"] * 3_000),
    "doubling": 'text = "ab"\n' + "text = text + text\n" * 60,
    "doubling an unknown": 'text = f"a{q}"\n' + 'text = f"{text}{text}"\n' * 60,
    "doubling in a loop": 'text = "ab"\nfor _ in range(60):\n    text += text',
    "doubling by replacement": 'text = "aa"\n' + 'text = text.replace("a", "aaaaaaaa")\n' * 60,
    "doubling a list": 'items = ["ab"]\n' + "items = [items, items]\n" * 60 + "text = json.dumps(items)",
    "a huge product": 'text = "x" * 10**12 + str(9**9**9) + "x".ljust(10**12) + f"{1:>999999999999}"',
    "a huge range": 'text = "".join(str(number) for number in range(10**30))',
    "branches": 'text = ""\n'
    + "".join(f'if q == {n}:\n    text += "a{n}"\nelse:\n    text += "b"\n' for n in range(80)),
    "branches that rewrite": "text = q\n" + 'if os.getenv("A"):\n    text = f"({text})" + text\n' * 80,
    "nested loops": 'text = ""\n'
    + "".join(f"{' ' * n}for _ in range(99):\n" for n in range(9))
    + " " * 9
    + 'text += "a"',
    "recursion": "def loop(text):\n    return loop(text) + loop(text)\ntext = loop(q)",
    "a list that holds itself": "items = []\nitems.append(items)\ntext = str(items)",
    "an import cycle": "from first import text",
    "an endless loop": 'text = ""\nwhile q:\n    text += "a"',
}
CYCLE = {"first.py": "from second import *\ntext = other", "second.py": "from first import *\nother = text"}

HUNGRY = {
    "doubling by join": 'text = "ab"\n' + 'text = "".join([text, text])\n' * 60,
    "doubling by escapes": "text = '\"'\n" + "text = json.dumps(text)\n" * 60,
    "doubling a path": 'path = Path("ab")\n' + "path = path / path\n" * 60 + "text = path.read_text()",
    "squaring a list": 'items = ["a", "b"]\n' + "items = [a + b for a in items for b in items]\n" * 60 + "text = items",
    "a tower of powers": "text = str(10**10**10) + str(1 << 10**12) + str(pow(10, 10**10))",
    "a long number": f"text = str({HEX}) + q[{HEX}] + q[:{HEX}]",
    "tabs": 'text = ("\\t" * 10**7).expandtabs(9999)',
    "a translation": 'text = ("a" * 10**6).translate({97: "b" * 10**6})',
    "wide fields": 'text = f"' + "{1:999999}" * 3_000 + '" + "%*d" % (10**12, 1)',
    "a wide indent": 'text = json.dumps([1] * 3000, indent=" " * 10**7)',
    "many long strings": BIG + "text = [big + str(number) for number in range(300)]",
    "millions of slots": BIG + 'text = big.replace("a", "c")',
    "one long text in many messages": BIG + 'text = [{"type": "text", "text": big + q}] * 3000',
    "diamonds of classes": "class C0(q): pass\n"
    + "".join(f"class A{n}(C{n}): pass\nclass C{n + 1}(A{n}, C{n}): pass\n" for n in range(40))
    + "text = C40().text",
    "a codec that refuses": 'text = open("policy.md", encoding="undefined").read()',
}
"""Each may take all memory if a bound is lost, so they are only ever linted under a cap."""

TEMPLATES = {
    "first": "{% include 'second.j2' %}",
    "second": "{% include 'first.j2' %}{% include 'first.j2' %}",
    "outside": "{% include '../../outside.j2' %}",
    "loops": "{% for a in range(300) %}" * 6 + "x" + "{% endfor %}" * 6,
    "range": "{% for a in range(10**12) %}x{% endfor %}",
    "doubling": "{% set a = 'ab' %}" + "{% set a = a ~ a %}" * 60 + "{{ a }}",
    "sizes": "{{ 'x' * 10**12 }}{{ 10**10**10 }}{{ 'x' | center(10**12) }}{{ '%999999999999d' is odd }}",
    "long-strings": "{% set a = [] %}{% for b in range(300) %}{% do a.append('ab' * 9000000) %}{% endfor %}",
    "number": f"{{{{ {HEX} }}}}",
}
_REQUEST = "model: gpt-5\nmessages: "
_BOMB = "n0: &n0 [a]\n" + "".join(f"n{n + 1}: &n{n + 1} [{', '.join([f'*n{n}'] * 9)}]\n" for n in range(30))
UNREADABLE = {
    "binary.py": bytes(range(256)),
    "broken.py": b'def f(:\n    {"role": "system"}',
    "undeclared-latin-1.py": b"# caf\xe9\n\nhard(1)\nask(1)\n",
    "codec.py": "# coding: undefined\n'é'".encode(),
    "a-long-sum-in-new-syntax.py": b'type A = int\nb = {"role": "system"}' + b" + a" * 20_000,
    "prompts/deep.j2": b"{% if a %}" * 3_000 + b"{% endif %}" * 3_000,
    "bomb.yaml": f"{_BOMB}{_REQUEST}*n30".encode(),
    "itself.yaml": f"{_REQUEST}&a [*a]".encode(),
    "tag.yaml": f"{_REQUEST}!!bool x".encode(),
    "escape.yaml": f'{_REQUEST}"\\UFFFFFFFF"'.encode(),
    "number.yaml": f"{_REQUEST}[{{role: user, content: {HEX}}}]".encode(),
    "deep.json": json.dumps({"model": "gpt-5", "messages": []}).replace("[]", "[" * 100_000 + "]" * 100_000).encode(),
}
BUG = "    return send(time.ctime() + POLICY, q)"


def beside_a_bug(body):
    """A file in which one function has this body, and the next a bug."""
    body = body.replace("\n", "\n    ")
    return program(f"def hard(q):\n    {body}\n    return send(text)\ndef ask(q):\n{BUG}\n")["app.py"]

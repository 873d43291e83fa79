import pytest
from template_support import assert_marked

E_ = "<- error volatile-prefix"
READ = 'TEXT = Path("p.txt").read_text()\n'


def reading(call, template, setup="", **more):
    return {"app.py": f"{READ}{setup}\ndef ask():\n    send({call})\n", "p.txt": template} | more


def loading(loader, name, content, call='data["bot"]["system"].format(at=time.time(), brand="Acme")'):
    code = f'import yaml, tomllib, jinja2\ndata = {loader}(Path("{name}").read_text())\ndef ask():\n    send({call})\n'
    return {"app.py": code, name: content}


CASES = {
    "format": reading("TEXT.format(brand='A', at=datetime.now())", f"\n{{brand}}\n{{at:%H:%M}} {E_}\nRULES"),
    "format, escaped first": reading("TEXT.format(at=time.time())", f"{{{{at}}}}\n{{at}} {E_}\nRULES"),
    "format, last": reading("TEXT.format(at=time.time())", "RULES\n{at}"),
    "format, after a split": reading(
        "TEXT.split('---')[1].format(at=time.time())", f"Takes {{at}}.\n---\n\n{{at}} {E_}\nRULES"
    ),
    "percent": reading("TEXT % {'at': time.time(), 'b': 1}", f"%(b)d 100%%\n%(at)s {E_}\nRULES"),
    "dollars": reading(
        "string.Template(TEXT).safe_substitute(at=time.time())", f"$5 $b\n${{at}} {E_}\nRULES", "import string"
    ),
    "replace": reading("TEXT.replace('<B>', 'x\\ny').replace('<AT>', str(time.time()))", f"<B>\n\n<AT> {E_}\nRULES"),
    "replace in a loop": reading(
        "fill(TEXT, b='x', at=time.time())",
        f"{{{{b}}}}\n{{{{at}}}} {E_}\nRULES",
        "def fill(text, **values):\n    for k, v in values.items():\n"
        "        text = text.replace('{{' + k + '}}', str(v))\n    return text",
    ),
    "re.sub": reading(
        "fill({'b': 'x', 'at': time.time()})",
        f"{{{{b}}}} {{{{other}}}}\n{{{{ at }}}} {E_}\nRULES",
        "import re\ndef fill(values):\n"
        r"    return re.sub(r'\{\{\s*(\w+)\s*\}\}', lambda m: str(values.get(m.group(1), m.group(0))), TEXT)",
    ),
    "re.compile": reading(
        "fill(AT=time.time())",
        f"a\n${{AT}} {E_}\nRULES",
        "import re\n"
        r"SLOT = re.compile(r'\$\{(?P<name>[A-Z_]+)\}')"
        "\ndef fill(**values):\n"
        "    def value(match):\n        return str(values[match['name']])\n    return SLOT.sub(value, TEXT)",
    ),
    "re.sub, last": reading(
        r"re.sub(r'{(\w+)}', lambda m: {'b': 'x', 'at': time.time()}[m[1]], TEXT)", "{b}RULES{at}", "import re"
    ),
    "chevron": reading(
        "chevron.render(TEXT, {'on': True, 'u': {'at': time.time()}, 'xs': [{'n': 1}]})",
        f"{{{{#xs}}}}{{{{n}}}}{{{{/xs}}}}\n{{{{#on}}}}{{{{#u}}}}\n{{{{{{at}}}}}} {E_}\n{{{{/u}}}}{{{{/on}}}}RULES",
        "import chevron",
    ),
    "chevron, off": reading(
        "chevron.render(TEXT, {'on': False, 'at': time.time()})", "{{#on}}{{at}}{{/on}}RULES", "import chevron"
    ),
    "chevron, partial": reading(
        "chevron.render(open('p.txt'), {'at': time.time()}, 'parts')",
        "{{> head}}RULES",
        "import chevron",
        **{"parts/head.mustache": f"Hi\n{{{{at}}}} {E_}\n"},
    ),
    "pystache": reading(
        "pystache.render(TEXT, {'b': 1}, at=time.time())", f"{{{{b}}}}\n{{{{at}}}} {E_}\nRULES", "import pystache"
    ),
    "pystache, ignored": reading(
        "pystache.Renderer().render_path('p.txt', {'at': time.time()})",
        "{{! promptflight: ignore }}\n{{at}}\nRULES",
        "import pystache",
    ),
    "pybars": reading(
        "pybars.Compiler().compile(TEXT)({'at': datetime.now(), 'xs': [1]}, helpers={'fmt': lambda this, v, "
        "f: v.strftime(f)})",
        '{{fmt at "%Y"}}\n{{#if no}}{{at}}{{else}}{{#each xs}}\n{{fmt ../at "%H:%M"}} '
        + E_
        + "\n{{/each}}{{/if}}RULES",
        "import pybars",
    ),
    "a comment that is none": reading(
        "TEXT.replace('AT', str(time.time()))", f"{{# promptflight: ignore #}} <- note unused-ignore\nAT {E_}\nRULES"
    ),
    "yaml": loading(
        "yaml.safe_load",
        "p.yaml",
        f"other:\n  system: |\n    You help {{brand}}.\n    {{at}}\nbot:\n  tag: !ENV x\n  system: >\n"
        f"    You help {{brand}}.\n    {{at}} {E_}\n    RULES\n",
    ),
    "yaml with jinja": loading(
        "yaml.safe_load",
        "p.yaml",
        f"a: '{{{{ at }}}}'\nbot: |\n      {{% if at %}}\n\n      {{{{ at }}}} {E_}\n      {{% endif %}}RULES\n",
        'jinja2.Template(data["bot"]).render(at=time.time())',
    ),
    "yaml, ignored": loading(
        "yaml.safe_load", "p.yaml", "# promptflight: ignore[volatile-prefix]\nbot:\n  system: '{at} RULES'"
    ),
    "json": loading(
        "json.loads", "p.json", f'{{"a": "\\u00e9 {{at}}",\n"bot": {{\n"system": "\\u00e9 {{at}}\\nRULES" {E_}\n}}}}'
    ),
    "toml": loading(
        "tomllib.loads",
        "p.toml",
        f'[a]\nsystem = """\nYou help.\n{{at}}"""\n[bot]\nsystem = """\nYou help.\n{{at}} {E_}\nRULES"""\n',
    ),
    "prompty": {
        "app.py": "import prompty\ndef ask(q):\n    prompty.execute('a.prompty', inputs={'at': time.time(), 'q': q})\n",
        "a.prompty": f"---\nmodel:\n  configuration:\n    name: gpt-4.1\n---\nsystem:\n{{{{at}}}} {E_}\nRULES\n"
        f"user:\n{{{{q}}}}",
    },
    "prompty, prepared": {
        "app.py": "import prompty\ndef ask():\n    messages = prompty.prepare(prompty.load('a.prompty'), "
        "{'now': time.time()})\n"
        "    client.chat.completions.create(model='gpt-4.1', messages=messages)\n",
        "a.prompty": "---\nname: x\n---\nsystem:\nRULES\nuser:\n{{now}} Answer in a sentence.",
    },
}


@pytest.mark.parametrize("name", CASES)
def test_slots_are_bound_and_reported_on_their_line(linted, name):
    assert not assert_marked(linted, CASES[name]).partly_resolved


@pytest.mark.parametrize("row", ["{name}: &{name} [{refs}]", "{name}: &{name} {{<<: [{refs}]}}"])
def test_an_alias_bomb_is_refused(linted, row):
    rows = [row.format(name=f"n{level + 1}", refs=", ".join([f"*n{level}"] * 9)) for level in range(30)]
    result = assert_marked(linted, loading("yaml.safe_load", "p.yaml", "\n".join(["n0: &n0 {a: b}", *rows])))
    assert "data file" in result.partly_resolved[0].label

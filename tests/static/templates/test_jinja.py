import pytest
from template_support import assert_marked

ENV = 'import jinja2\nenv = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent / "t"))\n'
ASK = """
def ask(question):
    values = dict(at=datetime.now(), brand="Acme", tags={"a", "b", "c"}, tools=[{"name": "x"}, {"name": "y"}])
    send(env.get_template("main.j2").render(values, question=question), question)
"""
E_ = "<- error volatile-prefix"
ORDER = "<- warning unstable-order"

TEMPLATES = {
    "plain": f"Hello {{{{ brand }}}}\n\n{{{{ at }}}} {E_}\nRULES",
    "at the end": "RULES\n{{ at }}",
    "year": "{{ at.year }} {{ at.strftime('%B %Y') }}\nRULES",
    "date": "{{ at.date() }} <- note volatile-prefix\nRULES",
    "sliced to the date": "{{ at.isoformat()[:10] }} <- note volatile-prefix\nRULES",
    "comment and raw": "{# {{ at }} #}\n{% raw %}{{ at }}{% endraw %}\nRULES",
    "after a comment and raw": f"{{# {{{{ at }}}} #}}\n{{% raw %}}{{{{ at }}}}{{% endraw %}}\n{{{{ at }}}} {E_}\nRULES",
    "dead branch": "{% if debug %}{{ at }}{% elif brand == 'Other' %}{{ at }}{% endif %}RULES",
    "live branch": "{% if debug %}x{% elif brand is defined %}\n{{ at }} " + E_ + "\n{% else %}y{% endif %}RULES",
    "set": "{% set stamp = 'At ' ~ at %}\n{{ stamp | upper }} " + E_ + "\nRULES",
    "set at the top, used at the end": "{% set stamp %}At {{ at }}{% endset %}RULES {{ stamp }}",
    "set in a loop stays there": "{% set x = 1 %}{% for t in tools %}{% set x = at %}{% endfor %}{{ x }}RULES",
    "namespace": "{% set n = namespace(x=1) %}{% for t in tools %}{% set n.x = at %}{% endfor %}\n{{ n.x }} "
    + E_
    + "\nRULES",
    "macro": "{% macro row(k, v='-') %}{{ k }}: {{ v }}{% endmacro %}\n{{ row('a') }}\n{{ row('b', v=at) }} "
    + E_
    + "\nRULES",
    "macro used last": "{% macro row(v) %}{{ v }}{% endmacro %}RULES{{ row(at) }}",
    "with": "{% with x = at %}\n{{ x }} " + E_ + "\n{% endwith %}RULES",
    "filter block": "{% filter upper %}\n{{ at }} " + E_ + "\n{% endfilter %}RULES",
    "now tag": "a\n{% now 'utc', '%H:%M' %} " + E_ + "\nRULES",
    "now tag's default": "{% now 'utc' %} <- note volatile-prefix\nRULES",
    "unknown tags": "{% cache 5 %}\n{{ at }} " + E_ + "\n{% endcache %}{% beep 1 %}RULES",
    "unknown filter": "{{ at | humanize }} <- warning volatile-prefix\nRULES",
    "unknown date filter": "{{ at | format_date('%Y') }} RULES",
    "default": "{{ missing | default(at) }} " + E_ + "\n{{ brand | default(at) }}RULES",
    "truncate": "{{ at | string | truncate(30) }} " + E_ + "\nRULES",
    "tojson": "{{ {'at': at} | tojson }} " + E_ + "\nRULES",
    "random": "{{ ['Hi', 'Hey'] | random }} " + E_ + "\nRULES",
    "set joined": "{{ tags | join(', ') }} " + ORDER + "\nRULES",
    "set in a loop": "x\n{% for tag in tags %} " + ORDER + "\n- {{ tag }}\n{% endfor %}RULES",
    "set sorted": "{{ tags | sort | join }}{% for tag in tags | map('upper') | sort %}{{ tag }}{% endfor %}RULES",
    "set counted": "{{ tags | length }} RULES",
    "list": "{{ tools | map(attribute='name') | join }}{% for t in tools %}{{ t.name }}{% endfor %}RULES",
    "question": "{{ question }} <- warning volatile-prefix\nRULES",
    "ignored": "{# promptflight: ignore[volatile-prefix] the model needs it #}\n{{ at }}\nRULES",
    "ignored on its line": "{{ at }} {#- promptflight: ignore #}\nRULES",
    "ignored in vain": "{# promptflight: ignore[volatile-prefix] #} <- note unused-ignore\nRULES",
    "broken": "a\n{% if at %}\n{{ at + }} <- warning unreadable-file\n{% endif %}",
    "broken for the lexer": "a\n\n{{ at ? }} <- warning unreadable-file\n",
}


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_template_is_judged_by_what_the_code_passes(linted, name):
    assert_marked(linted, {"app.py": ENV + ASK, "t/main.j2": TEMPLATES[name]})


BASE = "{% block head %}\n{{ at }}MARK\n{% endblock %}\n{% block body %}{% endblock %}"
FAMILIES = {
    "inherited": {
        "main": "{% extends 'base.j2' %}{% block body %}RULES{% endblock %}",
        "base": BASE.replace("MARK", E_),
    },
    "overridden": {
        "main": "{% extends 'base.j2' %}{{ at }}{% block head %}Hi{% endblock %}{% block body %}RULES{% endblock %}",
        "base": BASE,
    },
    "super": {
        "main": "{% extends 'mid.j2' %}{% block head %}{{ super() }}RULES{% endblock %}",
        "mid": "{% extends 'base.j2' %}",
        "base": BASE.replace("MARK", E_),
    },
    "super last": {"main": "{% extends 'base.j2' %}{% block head %}RULES{{ super() }}{% endblock %}", "base": BASE},
    "include": {"main": "{% include ['no.j2', 'a.j2'] %}{% include 'b.j2' %}", "a": "x\n{{ at }} " + E_, "b": "RULES"},
    "include without context": {"main": "{% include 'a.j2' without context %}RULES", "a": "{{ at }}"},
    "import": {
        "main": "{% import 'm.j2' as m %}{% from 'm.j2' import show as s %}\n{{ m.show(1) }}\n{{ s(at) }} "
        + E_
        + "\nRULES",
        "m": "{% macro show(v) %}[{{ v }}]{% endmacro %}",
    },
}


@pytest.mark.parametrize("name", FAMILIES)
def test_templates_use_each_other(linted, name):
    files = {"app.py": ENV + ASK} | {f"t/{stem}.j2": text for stem, text in FAMILIES[name].items()}
    assert_marked(linted, files)
    if name != "overridden":
        for stem in FAMILIES[name]:
            assert_marked(linted, files, f"t/{stem}.j2")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("{% include 'main.j2' %}", "includes itself"),
        ("{% extends 'main.j2' %}", "includes itself"),
        ("{% include '../../outside.j2' %}", "leads out of the project"),
        ("{% include 'gone.j2' %}", "was not found"),
        ("{% include question %}", "name of a template is not known"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "nested too deeply"),
        ("{% for a in range(300) %}{% for b in range(300) %}{% set c = b %}{% endfor %}{% endfor %}", "too long"),
        ("{% set a = 'x' * 9000000 %}{% for b in range(300) %}{{ a }}{% endfor %}", "longer than"),
    ],
)
def test_what_cannot_be_followed_is_said(linted, text, reason):
    result = assert_marked(linted, {"app.py": ENV + ASK, "t/main.j2": text})
    assert [reason in step.label for step in result.partly_resolved] == [True]


LOADING = {
    "package": 'e = Environment(loader=PackageLoader("pkg")); send(e.get_template("p.md").render(at=datetime.now()))',
    "relative": 'e = Environment(loader=FileSystemLoader(["no", "pkg/templates"]))\n'
    '    send(e.get_template("p.md").render({"at": time.time()}))',
    "unknown folder": 'e = Environment(loader=FileSystemLoader(os.environ["D"]))\n'
    '    send(e.get_template("p.md").render(at=time.time()))',
    "choice": 'e = Environment(loader=ChoiceLoader([DictLoader({"m": "{% include \'p.md\' %}"}), '
    'PackageLoader("pkg")]))\n'
    '    send(e.select_template(["x", "m"]).render(at=time.time()))',
    "prefix": 'e = Environment(loader=PrefixLoader({"a": PackageLoader("pkg")})); '
    'send(e.get_template("a/p.md").render(at=time.time()))',
    "function": 'e = Environment(loader=FunctionLoader(lambda n: Path("pkg/templates", n).read_text()))\n'
    '    send(e.get_template("p.md").render(at=time.time()))',
    "set later": 'e = Environment(); e.loader = PackageLoader("pkg"); '
    'send(e.get_template("p.md").render(at=time.time()))',
    "text": 'send(Template(open("pkg/templates/p.md").read().strip()).render(at=uuid.uuid4()))',
    "sandbox": 'send(SandboxedEnvironment().from_string(open("pkg/templates/p.md").read()).render(at=time.time()))',
    "async": 'e = Environment(loader=PackageLoader("pkg"), enable_async=True)\n'
    '    send(await e.get_template("p.md").render_async(at=time.time()))',
    "globals": 'e = Environment(loader=PackageLoader("pkg")); e.globals.update(at=time.time()); '
    'send(e.get_template("p.md").render())',
}
IMPORTS = (
    "from jinja2 import ChoiceLoader, DictLoader, Environment, FileSystemLoader, FunctionLoader, "
    "PackageLoader, PrefixLoader, Template\n"
    "from jinja2.sandbox import SandboxedEnvironment\n"
)


@pytest.mark.parametrize("name", LOADING)
def test_ways_to_load(linted, name):
    code = f"{IMPORTS}async def ask():\n    {LOADING[name]}\n"
    assert_marked(
        linted, {"app.py": code, "pkg/__init__.py": "", "pkg/templates/p.md": f"\n# T\n{{{{ at }}}} {E_}\nRULES"}
    )


PROGRAMS = {
    "globals and filters at import": {
        "app.py": ENV
        + 'env.globals["now"] = datetime.now\nenv.filters["month"] = lambda at: at.strftime("%B")\n'
        + 'def ask():\n    send(env.get_template("main.j2").render())\n',
        "t/main.j2": "{{ now() | month }}\n{{ now().strftime('%H:%M') }} " + E_ + "\nRULES",
    },
    "a class with its own delimiters": {
        "app.py": """
            from prompts import Prompts
            class Bot:
                def __init__(self):
                    self.prompts = Prompts()
                def ask(self, question):
                    send(self.prompts.get("main", user="x"), question)
        """,
        "prompts.py": """
            import jinja2, uuid
            class Prompts:
                def __init__(self, folder="t"):
                    self.env = jinja2.Environment(
                        loader=jinja2.FileSystemLoader(folder), variable_start_string="<<", variable_end_string=">>"
                    )
                    self.env.globals["new_id"] = lambda: uuid.uuid4().hex
                def get(self, name, **values):
                    return self.env.get_template(f"{name}.txt").render(**values)
        """,
        "t/main.txt": "{{ new_id() }} << user >>\n<< new_id() >> " + E_ + "\nRULES",
    },
    "inline": {
        "app.py": '''
            from jinja2 import Template
            T = Template("""Say \\"hi\\".\\n
            {{ brand }}
            {{ at.strftime("%H:%M") }} <- error volatile-prefix
            RULES""")
            def ask():
                send(T.render(brand="Acme", at=datetime.now()))
        '''
    },
    "an f-string that is a template": {
        "app.py": '''
            from jinja2 import Template
            def ask(question):
                text = f"""{{{{ brand }}}}
                {time.time()} <- error volatile-prefix
                {POLICY}"""
                send(Template(text).render(brand="Acme"), question)
        '''
    },
    "put together on some paths": {
        "app.py": """
            from jinja2 import Template
            def ask(question):
                text = "You help. "
                if os.getenv("CLOCK"):
                    text += "It is {{ at }}."  # <- error volatile-prefix
                text += "RULES"
                send(Template(text).render(at=time.time()), question)
        """
    },
    "retrieved": {
        "app.py": ENV + 'def ask(q):\n    send(env.get_template("main.j2").render(docs=db.similarity_search(q)), q)\n',
        "t/main.j2": "{% for d in docs %}\n{{ d.page_content }} " + E_ + "\n{% endfor %}RULES",
    },
    "a harmless value with a worrying name": {
        "app.py": ENV
        + 'def ask(q):\n    send(env.get_template("prompt.j2").render(now="always", user=os.environ["U"]), q)\n',
        "t/prompt.j2": "{{ now }} {{ user }}\nRULES",
    },
    "either of two templates": {
        "app.py": ENV + 'def ask(q):\n    name = "a_prompt.j2" if os.getenv("A") else "b_prompt.j2"\n'
        '    send(env.get_template(name).render(now="always"), q)\n',
        "t/a_prompt.j2": "{{ now }}\nRULES",
        "t/b_prompt.j2": "{{ now }}\nRULES And more.",
    },
    "the name comes from the caller": {
        "app.py": ENV + "def ask(name, **values):\n    send(env.get_template(name).render(**values))\n"
        'def main():\n    ask("main.j2", at=time.time())\n',
        "t/main.j2": "{{ at }} " + E_ + "\nRULES",
    },
    "rendered once, at import": {
        "app.py": ENV + 'TEXT = env.get_template("main.j2").render(at=time.time())\ndef ask():\n    send(TEXT)\n',
        "t/main.j2": "{% for a in [1] %}{{ at }}{% endfor %} <- warning volatile-prefix\nRULES",
    },
    "an environment from a cached function": {
        "app.py": """
            import functools, jinja2
            @functools.cache
            def environment():
                env = jinja2.Environment(loader=jinja2.FileSystemLoader("t"), trim_blocks=True)
                add_helpers(env)
                return env
            def add_helpers(env):
                env.globals["clock"] = time.time
            def ask():
                send(environment().get_template("main.j2").render())
        """,
        "t/main.j2": "{% if true %}\n{{ clock() }} " + E_ + "\n{% endif %}\nRULES",
    },
    "a web handler and a system and a user template": {
        "app.py": ENV
        + "@app.post('/')\ndef ask(body):\n    values = {'who': body.name, 'text': body.text}\n"
        + "    send(*(env.get_template(name + '.j2').render(values) for name in ('a', 'b')))\n",
        "t/a.j2": "Hi\n{{ who | title }} " + E_ + "\nRULES",
        "t/b.j2": "{{ text }} Be brief.",
    },
    "a call block": {
        "app.py": ENV + ASK,
        "t/main.j2": "{% macro box() %}[{{ caller() }}]{% endmacro %}\n"
        + ("{% call box() %}{{ at }}{% endcall %} " + E_ + "\nRULES"),
    },
    "rendered, and then out of sight": {
        "app.py": ENV + 'def ask():\n    send(wrap(env.get_template("system.j2").render(at=time.time(), now=1)))\n',
        "t/system.j2": "{{ now }}\n{{ at }} <- warning volatile-prefix\nRULES",
    },
    "a dataclass": {
        "app.py": ENV
        + "from dataclasses import dataclass, asdict\n@dataclass\nclass C:\n    brand: str\n    at: float\n"
        'def ask():\n    c = C("Acme", time.time())\n    send(env.get_template("main.j2").render(c=c, **asdict(c)))\n',
        "t/main.j2": "{{ brand }} {{ c['brand'] }}\n{{ c.at }} " + E_ + "\nRULES",
    },
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_programs(linted, name):
    assert_marked(linted, PROGRAMS[name])


def test_a_named_template_is_judged_by_its_code(linted):
    assert assert_marked(linted, PROGRAMS["a harmless value with a worrying name"], "t/prompt.j2").prompts == 1

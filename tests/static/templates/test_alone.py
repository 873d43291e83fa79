import pytest
from template_support import RULES, assert_marked

from promptflight import ConfigError

W = "<- warning volatile-prefix"
BAD = "You are a helpful assistant.\n{{ now }}\nRULES"
FORCED = {"promptflight.toml": "force-exclude = true"}

PROMPTS = {
    "prompts/a.j2": f"Hi\n{{{{ now }}}} {W}\nRULES",
    "prompts/id.jinja": f"{{{{ ctx.requestId }}}} {W}\nRULES",
    "prompts/docs.j2": f"{{% for d in documents %}}\n{{{{ d.text }}}} {W}\n{{% endfor %}}RULES",
    "prompts/date.j2": "{{ now().strftime('%Y-%m-%d') }} <- note volatile-prefix\nRULES",
    "prompts/twice.j2": f"{{{{ now }}}} {W}\nHi.\n{{{{ now }}}}\nRULES",
    "prompts/two.txt": f"Hi\n{{now}} {W}\n{{request_id}} {W}\n{{now}}\nRULES",
    "prompts/last.j2": "RULES\n{{ now }} {{ question }}",
    "prompts/settings.j2": "{{ company }} {{ context.product }} {{ now.year }} {{ user_guide }} {{ wait_time }}\nRULES",
    "prompts/format.txt": f'Reply as {{"a": 1}}.\n{{user_name}} {W}\nRULES',
    "prompts/dollars.md": f"It costs $5.\n$timestamp {W}\nRULES",
    "prompts/user_turn.md": "{{ now }}\n{{ question }}\nBe brief. Be kind.",
    "prompts/a.hbs": f"{{{{#each passages}}}}\n{{{{this.text}}}} {W}\n{{{{/each}}}}RULES",
    "prompts/a.mustache": f"{{{{#passages}}}}\n{{{{text}}}} {W}\n{{{{/passages}}}}RULES",
    "templates/support.j2": f"You are a support agent for Acme.\n{{{{ current_time }}}} {W}\nRULES",
    "system_prompt.md": f"{{% if x %}}\n{{{{ now }}}} {W}\n{{% endif %}}RULES",
    "a.prompty": f"---\nname: a\n---\nsystem:\n{{{{now}}}} {W}\nRULES\nuser:\n{{{{question}}}}",
    "b.prompty": "---\nname: a\n---\nsystem:\nRULES\n{% for m in history %}{{m.role}}:\n{{m.content}}\n"
    "{% endfor %}\nuser:\n{{now}} Go on.",
    "a.prompt": f'---\nmodel: openai/gpt-4.1\n---\n{{{{role "system"}}}}\n{{{{now}}}} {W}\nRULES\n'
    f'{{{{history}}}}{{{{role "user"}}}}{{{{query}}}}',
    "b.prompt": '---\nmodel: openai/gpt-4.1\n---\n{{role "system"}}RULES\n{{role "user"}}{{now}} {{query}} Be brief.',
    "config/agents.yaml": f"bot:\n  system_prompt: |\n    Hi\n    {{now}} {W}\n    RULES\n",
    "a.prompt.yml": f"model: gpt-4.1\nmessages:\n- role: system\n  content: |\n    {{{{now}}}} {W}\n    RULES\n",
    "prompts.toml": f'[bot]\ntext = """\nHi\n{{now}} {W}\nRULES"""\n',
    "prompts.json": f'{{\n"bot": "{{now}} RULES" {W}\n}}',
    "prompts/broken.j2": "a\n{% if x %}\n{% endfor %} <- warning unreadable-file\n",
    "prompts/broken.hbs": "a\n{{#if x}} <- warning unreadable-file\n",
    "broken.prompty": "--- <- warning unreadable-file\na: [\n---\nsystem:\nHi",
}


@pytest.mark.parametrize("name", PROMPTS)
def test_a_template_that_no_code_renders(linted, name):
    assert assert_marked(linted, {name: PROMPTS[name]}).prompts == 1
    assert assert_marked(linted, {name: PROMPTS[name]} | FORCED, name).prompts == 1


OTHERS = {
    "README.md": BAD,
    "prompts/README.md": BAD,
    "CHANGELOG.md": BAD,
    "docs/prompts.md": BAD,
    "prompts/page.html": BAD,
    "templates/prompt.html.j2": BAD,
    ".github/workflows/prompts.yml": "jobs:\n  prompt: ${{ now }} RULES",
    "templates/mail.j2": "Dear {{ user }}, it is {{ now }}. You are a valued customer. RULES",
    "prompts/page.j2": "<div>{{ now }}</div> RULES",
    "prompts/how.md": "Write `{{ now }}` first:\n```\n{% if %}\n```\nRULES",
    "notes.md": "# Notes\nRULES\nYou are a helpful assistant. {{ now }} RULES",
    "prompts/fixed.txt": "RULES",
    "settings.yaml": "log: '{time} RULES'\nprompt: 'Delete {name}?'",
    "chart/templates/a.yaml": "a: {{ .Values.prompt }}\nprompt: {{ now }}",
}


@pytest.mark.parametrize("name", OTHERS)
def test_other_files_are_no_prompts(linted, name):
    assert assert_marked(linted, {name: OTHERS[name]}).prompts == 0
    assert assert_marked(linted, {name: OTHERS[name]} | FORCED, name).prompts == 0


@pytest.mark.parametrize("name", ["mail.j2", "a.txt", "a.text", "a"])
def test_a_template_that_is_asked_for_is_taken(linted, name):
    assert_marked(linted, {name: f"Hi\n{{{{ now }}}} {W}\nRULES"}, name)


def test_a_readme_is_no_prompt_even_when_asked_for(linted):
    assert assert_marked(linted, {"README.md": BAD}, "README.md").prompts == 0


@pytest.mark.parametrize("named", [(), ("prompts/parts/foot.j2",), ("prompts/main.j2",)])
def test_a_partial_is_judged_where_it_is_included(linted, named):
    last = {"prompts/main.j2": "RULES{% include 'parts/foot.j2' %}", "prompts/parts/foot.j2": "{{ now }}"}
    assert assert_marked(linted, last, *named).prompts == 1
    first = {"prompts/main.j2": "{% include 'parts/foot.j2' %}RULES", "prompts/parts/foot.j2": f"{{{{ now }}}} {W}"}
    assert assert_marked(linted, first, *named).prompts == 1


def test_a_document_that_code_reads_is_still_checked_by_name(linted):
    code = 'def ask():\n    send(f"{time.time()}" + Path("docs/guide.md").read_text())  # <- error volatile-prefix'
    assert_marked(linted, {"app.py": code, "docs/guide.md": "RULES"}, "docs/guide.md")


def test_a_cycle_of_templates_is_still_linted(linted):
    files = {"prompts/a.j2": f"{{{{ now }}}} {W}\n{{% include 'b.j2' %}}", "prompts/b.j2": "RULES{% include 'a.j2' %}"}
    assert "includes itself" in assert_marked(linted, files).partly_resolved[0].label


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_an_undecodable_template_is_reported(linted, encoding):
    findings = linted({"prompts/a.j2": "café {{ now }}".encode(encoding)}).findings
    assert [(each.rule, "UTF-8" in each.title) for each in findings] == [("unreadable-file", True)]


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_a_byte_order_mark_and_line_endings_change_nothing(linted, ending):
    text = f"---\nname: a\n---\nsystem:\n{{{{now}}}}\n{RULES}\n".replace("\n", ending).encode("utf-8-sig")
    assert [(each.rule, each.span.line) for each in linted({"A.PROMPTY": text}).findings] == [("volatile-prefix", 5)]


def test_a_declared_rate_overrules_the_name(linted):
    settings = '[slots.now]\nrate = "deployment"\n[slots."Acct*"]\nrate = "Call"'
    text = "{{ now }}\n{{ acct_no }} <- warning volatile-prefix\nRULES"
    assert_marked(linted, {"promptflight.toml": settings, "prompts/a.j2": text})


SIZED = 'model = "gemini-2.5-pro"\n[slots.pages]\nmax-tokens = {}'
RENDERINGS = {
    "alone": ("", "RULES{{ pages }}"),
    "alone, in a loop": ("", "RULES{% for p in pages %}{{ p.title }}: {{ p.text }}{% endfor %}"),
    "jinja": ("jinja2.Template(text).render(pages=load())", "RULES{{ pages | join }}"),
    "format": ("text.format(pages=load())", "RULES{pages}"),
    "replace": ("text.replace('<<PAGES>>', load())", "RULES<<PAGES>>"),
}


@pytest.mark.parametrize("name", RENDERINGS)
@pytest.mark.parametrize(("size", "rules"), [(150_000, []), (250_000, ["price-tier"])])
def test_a_declared_size_feeds_the_tier_check(linted, name, size, rules):
    call, text = RENDERINGS[name]
    code = (
        f"import jinja2\ntext = open('prompts/a.txt').read()\nm = {{'role': 'system', 'content': {call}}}"
        if call
        else ""
    )
    files = {"promptflight.toml": SIZED.format(size), "prompts/a.txt": text.replace("RULES", RULES), "app.py": code}
    assert [each.rule for each in linted(files).findings if each.severity != "note"] == rules


def test_a_misspelt_rate_gets_a_suggestion(linted):
    with pytest.raises(ConfigError, match="did you mean 'daily'"):
        linted({"promptflight.toml": '[slots.a]\nrate = "dayly"'})

"""A changing line in a template, a builder or a framework's instructions."""

import runpy
import sys
import textwrap
from pathlib import Path
from unittest.mock import MagicMock

import pytest
from ci_support import document, run
from conftest import POLICY
from fix_support import BOTH, program, serious

HISTORY = """
HISTORY = []

def ask(client, question):
    HISTORY.append({{"role": "user", "content": question}})
    system = {system}
    turns = [{{"role": "system", "content": system}}, *HISTORY]
    reply = client.chat.completions.create(model="gpt-4.1", messages=turns)
    HISTORY.append({{"role": "assistant", "content": reply.choices[0].message.content}})
"""
ONE_TURN = """
def ask(client, question):
    turns = [{{"role": "system", "content": {system}}}, {{"role": "user", "content": question}}]
    client.chat.completions.create(model="gpt-4.1", messages=turns)
"""
JINJA = 'from jinja2 import Environment, FileSystemLoader\nPAGES = Environment(loader=FileSystemLoader("."))\n'
IN_YAML = "name: desk\nsystem: |\n" + textwrap.indent("Hi.\nIt is {now}.\n" + POLICY, "  ") + "tone: warm\n"

# The template's file, its text, the code ahead of the function, and what fills the template.
TEMPLATES = {
    "jinja": ("a.j2", "Hi.\nIt is {{ now }}.\n" + POLICY, JINJA, 'PAGES.get_template("a.j2").render(now=time.ctime())'),
    "jinja, a dict": (
        "a.j2",
        "Hi.\nIt is {{now}}.\n" + POLICY,
        JINJA,
        'PAGES.get_template("a.j2").render({"now": time.ctime()})',
    ),
    "format": ("a.md", "Hi.\nIt is {now}.\n" + POLICY, "", 'Path("a.md").read_text().format(now=time.ctime())'),
    "replace": ("a.md", "Hi.\nIt is [now].\n" + POLICY, "", 'Path("a.md").read_text().replace("[now]", time.ctime())'),
    "string.Template": (
        "a.txt",
        "Hi.\nIt is ${now}.\n" + POLICY,
        "from string import Template\n",
        'Template(Path("a.txt").read_text()).substitute(now=time.ctime())',
    ),
    "yaml": (
        "a.yaml",
        IN_YAML,
        'import yaml\nTEXTS = yaml.safe_load(open("a.yaml"))\n',
        'TEXTS["system"].format(now=time.ctime())',
    ),
    "a constant": (
        "wording.py",
        f'SYSTEM = """Hi.\nIt is {{now}}.\n{POLICY}"""\n',
        "from wording import SYSTEM\n",
        "SYSTEM.format(now=time.ctime())",
    ),
    "CRLF": (
        "a.md",
        ("Hi.\nIt is {now}.\n" + POLICY).replace("\n", "\r\n").encode(),
        "",
        'Path("a.md").read_text().format(now=time.ctime())',
    ),
}


@pytest.fixture
def fix(project, monkeypatch):
    """Writes a project and fixes it. Nothing serious is left, and a second run changes nothing."""

    def write_and_fix(app, others=None):
        monkeypatch.chdir(project({"app.py": program(app), **(others or {})}))
        assert serious(document("check"))
        print(run("check", "--diff", "--unsafe-fixes").stdout)
        assert serious(document("check", *BOTH)) == []
        assert document("check", *BOTH)["summary"]["fixed"] == 0
        return Path("app.py").read_text()

    return write_and_fix


@pytest.fixture
def sent(monkeypatch):
    """Runs the app, and gives the texts of its request with the policy and the time as one word each."""
    monkeypatch.setattr("time.ctime", lambda: "NOW")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def texts():
        monkeypatch.syspath_prepend(Path.cwd())
        runpy.run_path("app.py")["ask"](client := MagicMock(), "Q")
        messages = client.chat.completions.create.call_args.kwargs["messages"]
        return [message["content"].replace(POLICY.strip(), "POLICY").strip() for message in messages]

    yield texts
    for name in ("texts", "wording"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize(("name", "text", "ahead", "system"), TEMPLATES.values(), ids=list(TEMPLATES))
def test_with_no_history_the_line_ends_its_template(fix, sent, name, text, ahead, system):
    fix(ahead + ONE_TURN.format(system=system), {name: text})
    assert sent() in (["Hi.\nPOLICY\n\nIt is NOW.", "Q"], ["Hi.\nPOLICY", "Q\n\nIt is NOW."])


@pytest.mark.parametrize(("name", "text", "ahead", "system"), TEMPLATES.values(), ids=list(TEMPLATES))
def test_with_a_history_the_line_goes_behind_it(fix, sent, name, text, ahead, system):
    assert fix(ahead + HISTORY.format(system=system), {name: text}).count("time.ctime()") == 1
    assert sent() == ["Hi.\nPOLICY", "Q", "It is NOW."]
    assert isinstance(text, str) or b"\n" not in Path(name).read_bytes().replace(b"\r\n", b"")


def test_a_template_that_is_filled_in_another_file(fix, sent):
    wording = f"import time as clock\n{JINJA}" + textwrap.dedent("""
        def system():
            now = clock.ctime()
            return PAGES.get_template("a.j2").render(now=now, shop="Maps")
    """)
    template = "Hi.\n## Time\n{{ now }} at {{ shop }} today\n\n## Rules\n" + POLICY
    fix("import wording\n" + HISTORY.format(system="wording.system()"), {"wording.py": wording, "a.j2": template})
    assert sent() == ["Hi.\n\n## Rules\nPOLICY", "Q", "## Time\nNOW at Maps today"]
    assert "ctime" not in Path("wording.py").read_text()


@pytest.mark.parametrize(
    ("template", "more"),
    [
        ("{% if open %}\nIt is {{ now }}.\n{% endif %}\n", ""),
        ("It is {{ now | upper }}.\n", ""),
        (
            "It is {{ now }}.\n",
            'def mail(client):\n    text = PAGES.get_template("a.j2").render(now="noon")\n'
            '    client.responses.create(model="gpt-4.1", input=text)',
        ),
    ],
    ids=["under a condition", "through a filter", "used by another request"],
)
def test_a_template_keeps_a_line_that_would_not_mean_the_same(project, monkeypatch, template, more):
    system = 'PAGES.get_template("a.j2").render(now=time.ctime(), open=True)'
    monkeypatch.chdir(
        project({"app.py": program(JINJA + HISTORY.format(system=system) + more), "a.j2": template + POLICY})
    )
    report = document("check", *BOTH)
    assert (serious(report), report["summary"]["fixed"]) == (["volatile-prefix"], 0)


def test_a_template_that_was_not_named_is_not_changed(project, monkeypatch):
    name, text, ahead, system = TEMPLATES["jinja"]
    monkeypatch.chdir(project({"app.py": program(ahead + HISTORY.format(system=system)), name: text}))
    assert document("check", "app.py", *BOTH)["summary"]["fixed"] == 0


def test_a_line_is_carried_from_a_builder_to_where_the_turns_are_gathered(fix, sent):
    app = """
        class Context:
            def identity(self) -> str:
                from time import ctime
                now = ctime()
                return f"Hi.\\n\\n## Current Time\\n{now}\\n\\n## Role\\nYou run the desk."

            def turns(self, history, question):
                turns = [{"role": "system", "content": "\\n".join([self.identity(), POLICY])}]
                turns.extend(history)
                turns.append({"role": "user", "content": question})
                return turns

        def ask(client, question, history=()):
            client.chat.completions.create(model="gpt-4.1", messages=Context().turns(history, question))
    """
    assert fix(app).count("ctime") == 2
    assert sent() == ["Hi.\n\n## Role\nYou run the desk.\nPOLICY", "Q", "## Current Time\nNOW"]


def test_langchain_gets_the_line_in_its_last_user_template(fix, server, monkeypatch):
    fix("""
        from langchain_core.prompts import ChatPromptTemplate, MessagesPlaceholder
        from langchain_openai import ChatOpenAI

        prompt = ChatPromptTemplate.from_messages(
            [("system", "It is {now}.\\n" + POLICY), MessagesPlaceholder("history"), ("human", "{question}")]
        )
        chain = prompt | ChatOpenAI(model="gpt-4.1", api_key="test")

        def ask(question, history):
            return chain.invoke({"now": time.ctime(), "question": question, "history": history})
    """)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setitem(sys.modules, "texts", MagicMock(POLICY="POLICY"))
    monkeypatch.setattr("time.ctime", lambda: "NOW")
    runpy.run_path("app.py")["ask"]("Q", [("ai", "Hello.")])
    assert [each["content"] for each in server.bodies[-1]["messages"]] == ["POLICY", "Hello.", "Q\n\nIt is NOW."]


AGENTS = {
    "OpenAI Agents": """
        from agents import Agent, Runner

        def instructions(context, agent):
            return f"It is {datetime.now()}.\\n{POLICY}"

        desk = Agent(name="Desk", model="gpt-4.1", instructions=instructions)

        async def ask(question, session):
            return await Runner.run(desk, question, session=session)
    """,
    "Pydantic AI": """
        from pydantic_ai import Agent

        desk = Agent("openai:gpt-4.1", instructions=POLICY)

        @desk.instructions
        def clock():
            return f"It is {datetime.now()}."

        def ask(question, history):
            return desk.run_sync(question, message_history=history)
    """,
    "Strands": """
        from strands import Agent

        def ask(question, history):
            desk = Agent(model="gpt-4.1", system_prompt=f"It is {datetime.now()}.\\n{POLICY}", messages=history)
            return desk(question)
    """,
}


@pytest.mark.parametrize("app", AGENTS.values(), ids=list(AGENTS))
def test_an_agent_gets_the_line_with_the_users_turn(fix, app):
    source = fix(app)
    assert source.count("It is {datetime.now()}.") == 1
    assert 'question + "\\n\\n" + time_line' in source or 'question + f"\\n\\nIt is {datetime.now()}."' in source
    assert "def clock" not in source


def test_an_agent_that_is_run_from_another_file(fix):
    wording, _, _ = textwrap.dedent(AGENTS["OpenAI Agents"]).partition("async def")
    app = """
        from agents import Runner
        from wording import desk

        async def ask(question, session):
            return await Runner.run(desk, input=question, session=session)
    """
    assert 'input=question + f"\\n\\nIt is {datetime.now()}."' in fix(app, {"wording.py": program(wording)})


NEWEST = "gpt-6.2-astra"
TURN = {"role": "user", "content": "Q"}
OPENING = {"role": "developer", "content": "POLICY"}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("instructions=POLICY, input=question", {"input": [OPENING, TURN]}),
        ('input=[{"role": "user", "content": question}], instructions=POLICY', {"input": [OPENING, TURN]}),
        ("instructions=POLICY, input=history", {"input": [OPENING, TURN]}),
        ('**{"instructions": POLICY, "input": question}', {"input": [OPENING, TURN]}),
        (
            'instructions=f"It is {time.ctime()}.\\n{POLICY}", input=question',
            {"input": [OPENING, TURN], "instructions": "It is NOW."},
        ),
        (
            'input=[{"role": "developer", "content": f"It is {time.ctime()}.\\n{POLICY}"}, *history]',
            {"input": [OPENING, TURN], "instructions": "It is NOW."},
        ),
    ],
)
def test_fixed_text_leaves_the_instructions_of_a_model_that_reads_them_last(
    fix, server, monkeypatch, arguments, expected
):
    import openai

    fix(f'def ask(client, question, history):\n    client.responses.create(model="{NEWEST}", {arguments})')
    monkeypatch.setitem(sys.modules, "texts", MagicMock(POLICY="POLICY"))
    monkeypatch.setattr("time.ctime", lambda: "NOW")
    runpy.run_path("app.py")["ask"](openai.OpenAI(api_key="test", base_url=server.url), "Q", [TURN])
    assert server.bodies[-1] == {"model": NEWEST, **expected}


@pytest.mark.parametrize(
    "arguments",
    [
        "instructions=POLICY, input=given",
        "instructions=POLICY, input=question, previous_response_id=given",
        "instructions=POLICY + given, input=question",
    ],
)
def test_instructions_stay_where_moving_them_is_not_certain(project, monkeypatch, arguments):
    app = f'def ask(client, question, given):\n    client.responses.create(model="{NEWEST}", {arguments})'
    monkeypatch.chdir(project(program(app)))
    report = document("check", *BOTH)
    assert (serious(report), report["summary"]["fixed"]) == (["uncached-instructions"], 0)


def test_code_is_made_ready_for_a_model_that_it_does_not_name_yet(project, monkeypatch):
    app = 'def ask(client, q):\n    client.responses.create(model="gpt-5.6-terra", instructions=POLICY, input=q)'
    monkeypatch.chdir(project(program(app)))
    assert document("check", *BOTH, "--as-model", NEWEST)["summary"]["fixed"] == 1
    assert document("check")["findings"] == document("check", "--as-model", NEWEST)["findings"] == []


def test_a_model_that_checks_its_prefix_never_gets_a_line_that_the_next_request_lacks(project, monkeypatch):
    app = """
        HISTORY = []

        def ask(client, question):
            HISTORY.append({"role": "user", "content": question})
            system = [{"type": "text", "text": f"It is {time.ctime()}.\\n{POLICY}", "cache_control": CACHED}]
            reply = client.messages.create(
                model="claude-opus-5-5", system=system, messages=HISTORY, cache_control=CACHED
            )
            HISTORY.append({"role": "assistant", "content": reply.content})
    """
    monkeypatch.chdir(project(program(app)))
    document("check", *BOTH)
    source = Path("app.py").read_text()
    assert 'HISTORY.append({"role": "user", "content": question + f"\\n\\nIt is {time.ctime()}."})' in source
    assert "*HISTORY" not in source

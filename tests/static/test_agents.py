"""What agents get wrong: state that looks constant, a history that no marker covers, and hooks that edit a request."""

import pytest
from static_support import assert_findings

STORE = """
    def read_memory(user_id):
        return database.get(user_id)
    {writer}
"""
WRITER = "def save_memory(user_id, text):\n        database.put(user_id, text)"


def remembering(writer, mark=""):
    app = f"""
        from memory import read_memory
        def ask(user_id, history, q):
            system = f"Notes: {{read_memory(7)}}\\n{{POLICY}}"{mark}
            messages = [{{"role": "system", "content": system}}, *history, {{"role": "user", "content": q}}]
            return client.chat.completions.create(model="gpt-4.1", messages=messages)
    """
    return {"app.py": app, "memory.py": STORE.format(writer=writer)}


def loop(system="POLICY", more="", mark=""):
    return f"""
        def work(task, tools):
            steps = [{{"role": "user", "content": task}}]
            while True:
                options = dict(model="claude-sonnet-4-6", max_tokens=9, tools=tools{more})
                system = {system}
                reply = anthropic.Anthropic().messages.create(system=system, messages=steps, **options){mark}
                steps.append({{"role": "assistant", "content": reply.content}})
                steps.append({{"role": "user", "content": [{{"type": "tool_result", "content": run(reply)}}]}})
    """


def trimming(limit, mark):
    return f"""
        turns = []
        def ask(q):
            turns.append({{"role": "user", "content": q}})
            while {limit}:
                turns.pop(0)  # <- {mark} sliding-window
            client.chat.completions.create(model="gpt-4.1", messages=[{{"role": "system", "content": POLICY}}, *turns])
    """


UNCOVERED = "  # <- warning missing-breakpoint"
MARKED = '[{"type": "text", "text": POLICY, "cache_control": {"type": "ephemeral"}}]'
PROGRAMS = {
    "memory that the project rewrites": remembering(WRITER, "  # <- warning volatile-prefix"),
    "memory that nothing writes": remembering(""),
    "a search with the turn's query in the system prompt": """
        def ask(index, history, query):
            system = f"Sources: {index.search_notes(query)}\\n{POLICY}"  # <- warning volatile-prefix
            messages = [{"role": "system", "content": system}, *history, {"role": "user", "content": query}]
            return client.chat.completions.create(model="gpt-4.1", messages=messages)
    """,
    "a tool loop with no marker": loop(mark=UNCOVERED),
    "a tool loop with only its system text marked": loop(MARKED, mark=UNCOVERED),
    "a tool loop with automatic caching": loop(more=', cache_control={"type": "ephemeral"}'),
    "a body for Claude that an adapter builds": """
        def body(model, system, messages, tools):
            return {"model": model, "max_tokens": 9, "system": system, "tools": tools,  # <- warning missing-breakpoint
                    "messages": [convert(each) for each in messages]}
        def result(call, text):
            return {"role": "tool", "tool_call_id": call.id, "content": text}
    """,
    "a marker on every message": """
        def mark(messages):
            for message in messages:
                message["cache_control"] = {"type": "ephemeral"}  # <- warning invalid-breakpoint
    """,
    "a marker on the last two messages": """
        def mark(messages):
            for message in messages[-2:]:
                message["cache_control"] = {"type": "ephemeral"}
    """,
    "a hook that adds the time to a request": """
        def on_request(event, request):
            request.system_prompt += f"It is {datetime.now()}."  # <- warning volatile-prefix
    """,
    "old results cut to a share of the whole": """
        def ask(history):
            share = 60_000 // len(history)
            cut = [{**each, "content": each["content"][:share]} for each in history]  # <- warning edited-history
            client.chat.completions.create(model="gpt-4.1", messages=[{"role": "system", "content": POLICY}, *cut])
    """,
    "automatic caching up to a time that is not stored": """
        def ask(history, q):
            history.append({"role": "user", "content": q})
            now = {"role": "user", "content": time.ctime()}  # <- warning edited-history
            options = {"model": "claude-sonnet-4-6", "max_tokens": 9, "cache_control": {"type": "ephemeral"}}
            anthropic.Anthropic().messages.create(system=POLICY, messages=[*history, now], **options)
    """,
    "an agent whose class is given a type": """
        from agents import Agent
        desk = Agent[dict](name="desk", model="gpt-5", instructions=time.ctime() + POLICY)  # <- warning volatile-prefix
    """,
    "an option that the project never turns on": """
        class Settings(BaseSettings):
            enable_clock: bool = False
        def ask(run, q):
            heading = time.ctime() if run.settings.enable_clock else ""
            send(heading + POLICY, q)  # <- note volatile-prefix
    """,
    "another list that is trimmed in an agent's loop": """
        def work(task):
            steps, sizes = [{"role": "system", "content": POLICY}, {"role": "user", "content": task}], []
            while True:
                reply = client.chat.completions.create(model="gpt-4.1", messages=steps)
                steps.append({"role": "assistant", "content": reply.text})
                sizes.append(len(reply.text))
                if len(sizes) > 4:
                    sizes.pop(0)
    """,
    "a trim by count": trimming("len(turns) > 20", "warning"),
    "a trim at the edge of the window": trimming("count_tokens(turns) > settings.max_tokens", "note"),
    "a last try without tools": """
        def ask(history, tools):
            for attempt in plan():
                messages = [{"role": "system", "content": POLICY}, *history]
                client.chat.completions.create(model="gpt-4.1", messages=messages, tools=tools if attempt else [])
    """,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(linted, name):
    assert_findings(linted, PROGRAMS[name])


def test_the_record_of_a_conversation_is_no_template(linted):
    text = "The source says {user}. " + "It goes on with care about the shop and its rules. " * 200
    record = f'[{{"role": "system", "content": "{text}"}}, {{"role": "assistant", "content": "Done."}}]'
    assert not linted({"run_7.json": record}).findings


def test_templates_past_the_limit_of_a_file_are_reported(linted):
    lines = (
        f"p{number}: Answer the question of {{name}} with care, and keep to the rules of the shop."
        for number in range(501)
    )
    result = linted({"prompts.yaml": "\n".join(lines)})
    assert [(finding.rule, finding.span.line) for finding in result.findings] == [("unreadable-file", 501)]


@pytest.mark.parametrize(("package", "severity"), [("ollama", "note"), ("ollama, openai", "warning")])
def test_a_project_that_hosts_its_only_model_loses_no_money(linted, package, severity):
    code = f"""\
import time, {package}
from texts import POLICY
def ask(model, q):
    system = {{"role": "system", "content": time.ctime() + POLICY}}
    relay(model=model, messages=[system, {{"role": "user", "content": q}}])
"""
    assert [finding.severity for finding in linted({"bot.py": code}).findings] == [severity]

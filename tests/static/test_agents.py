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


def gateway(names, mark="", more=""):
    return f"""
        {names}
        def complete(model, messages, tools):
            return litellm.completion(model=model, messages=messages, tools=tools{more}){mark}
    """


def posting(name, mark=""):
    relay = f"""
        import httpx
        CHOICES = ["anthropic/claude-sonnet-4.6"]
        def {name}(url, model, messages, tools):
            return httpx.post(url, json={{"model": model, "messages": messages, "tools": tools}}){mark}
    """
    return {"relay.py": relay}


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
    "a send that a helper tries again": f"""
        def again(attempt):
            while True:
                return in_background(attempt)
        def complete(messages, tools):
            options = dict(model="claude-sonnet-4-6", max_tokens=9, messages=messages, tools=tools)
            return again(lambda: anthropic.Anthropic().messages.create(**options)){UNCOVERED}
    """,
    "a gateway in a project that offers Claude": gateway('CHOICES = ["gpt-5", "claude-sonnet-4-6"]', UNCOVERED),
    "a gateway in a project that names no Claude": gateway('CHOICES = ["gpt-5", "gemini-2.5-pro"]'),
    "a gateway with another default": gateway('MODEL = "gpt-5"; CHOICES = ["claude-sonnet-4-6"]'),
    "a gateway that is told to set markers": gateway(
        'CHOICES = ["claude-sonnet-4-6"]; MORE = {"cache_control_injection_points": []}', more=", **extra()"
    ),
    "a wrapper that passes everything to a gateway": f"""
        CHOICES = ["claude-sonnet-4-6"]
        def complete(**request):
            return litellm.completion(**request){UNCOVERED}
        def step(state):
            return complete(**state.request)
        def result(call, text):
            return {{"role": "tool", "tool_call_id": call.id, "content": text}}
    """,
    "a body that is posted to OpenRouter": posting("relay", UNCOVERED),
    "a body that is posted to a local server": posting("ask_ollama"),
    "a default for another provider's branch": f"""
        def complete(messages, tools, provider, model=None):
            model = model or ("gpt-4.1" if provider == "openai" else os.environ["MODEL"])
            options = dict(model=model, max_tokens=9, messages=messages, tools=tools)
            return anthropic.Anthropic().messages.create(**options){UNCOVERED}
    """,
    "a marker that is only copied": f"""
        def block(part):
            return {{"type": "text", "text": part.text, "cache_control": part.cache_control}}
        def complete(messages, tools):
            options = dict(model="claude-sonnet-4-6", max_tokens=9, messages=messages, tools=tools)
            return anthropic.Anthropic().messages.create(**options){UNCOVERED}
    """,
    "a marker in another prompt's opening": loop(mark=UNCOVERED)
    + f"""
        def opening():
            return [{{"role": "system", "content": {MARKED}}}]
    """,
    "an agent on one of a factory's models": f"""
        from langchain.agents import create_agent
        from langchain_anthropic import ChatAnthropic
        from langchain_openai import ChatOpenAI
        def model_of(provider):
            return ChatOpenAI(model="gpt-5") if provider == "openai" else ChatAnthropic(model="claude-sonnet-4-6")
        def build(provider, search):
            return create_agent(model_of(provider), [search], system_prompt=POLICY){UNCOVERED}
    """,
    "an id that is made anew for each stored tool call": """
        def ask(log):
            items = []
            for entry in log:
                call_id = f"call_{uuid.uuid4()}"  # <- warning edited-history
                items.append({"type": "function_call_output", "call_id": call_id, "output": entry["value"]})
            client.responses.create(model="gpt-5", instructions=POLICY, input=items)
    """,
    "a client that subclasses provide": f"""
        class Provider:
            @property
            def client(self):
                raise NotImplementedError
            def complete(self, **options):
                head = dict(model="claude-sonnet-4-6", max_tokens=9, tools=options["tools"])
                return self.client.messages.create(messages=options["messages"], **head){UNCOVERED}
    """,
    "records that a search of the project's gives": """
        class Hit:
            def __init__(self, row):
                self.text = row[0]
        def search_notes(query):
            return [Hit(row) for row in rows()]
        def ask(history, query):
            system = POLICY + "".join(hit.text for hit in search_notes(query))  # <- warning volatile-prefix
            client.chat.completions.create(model="gpt-4.1", messages=[{"role": "system", "content": system}, *history])
    """,
    "the status of the work tree": """
        import subprocess
        def ask(history):
            status = subprocess.check_output(["git", "status", "--short"], text=True)
            system = f"{POLICY}\\n{status}"  # <- warning volatile-prefix
            client.chat.completions.create(model="gpt-4.1", messages=[{"role": "system", "content": system}, *history])
    """,
    "a clock in a zone that the project picks": """
        class Zones:
            def local(self):
                return Zones()
        def heading():
            zone = Zones().local()
            now = datetime.now(zone)
            text = now.strftime("%H:%M")
            return text
        def ask(q):
            send(heading() + POLICY, q)  # <- error volatile-prefix
    """,
    "slots that a lenient dict fills": """
        class Lenient(dict[str, str]):
            def __missing__(self, key):
                return "{" + key + "}"
        def ask(q):
            send(("{now}" + POLICY).format_map(Lenient(now=time.ctime())), q)  # <- error volatile-prefix
    """,
    "a section that a test of its class leaves out": """
        class Shown:
            text = POLICY
        class Logged:
            def __init__(self):
                self.text = time.ctime()
        def ask(q):
            send("".join(each.text for each in (Logged(), Shown()) if isinstance(each, Shown)), q)
    """,
    "instructions that a framework calls for each request": """
        class Session:
            def get_instructions(self):
                def current(context):
                    return f"{POLICY} It is {time.ctime()}."  # <- warning volatile-prefix
                return current
    """,
    "a marked system text that is sent only if there is one": """
        def ask(parts, q):
            system, options = "", dict(model="claude-sonnet-4-6", max_tokens=9)
            if parts:
                system = parts[0]
            if system:
                options["system"] = [{"type": "text", "text": system, "cache_control": {"type": "ephemeral"}}]
            anthropic.Anthropic().messages.create(messages=[{"role": "user", "content": q}], **options)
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

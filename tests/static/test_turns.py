"""What a turn itself changes: stores that it writes, tools that it picks or drops, and hooks that it passes."""

import pytest
from static_support import assert_findings

WARNING = "  # <- warning volatile-prefix"
CHAT = 'client.chat.completions.create(model="gpt-4.1", messages=[{"role": "system", "content": system}, *turns])'
TOOL = '{"type": "function", "function": {"name": "%s", "description": "Does it.", "parameters": {}}}'


def storing(read, write, mark=""):
    return f"""
        class Desk:
            def __init__(self):
                self.db = connect()
            def show(self):
                return str(self.db.execute("SELECT * FROM {read} ORDER BY id").fetchall())
            def put(self, text):
                self.db.execute("INSERT INTO {write} VALUES (?)", [text])
        desk = Desk()
        def ask(turns):
            system = f"{{desk.show()}} {{POLICY}}"{mark}
            reply = {CHAT}
            desk.put(reply.text)
    """


def filing(written, mark=""):
    return f"""
        class Desk:
            def show(self):
                return (self.root / "desk.md").read_text()
            def put(self, text):
                (self.root / "{written}").write_text(text)
        desk = Desk()
        def ask(turns):
            system = f"{{desk.show()}} {{POLICY}}"{mark}
            desk.put({CHAT}.text)
    """


def finishing(leaves, mark, model="gpt-4.1"):
    mark = mark and f"  # <- {mark} changing-tools"
    return f"""
        def work(task):
            turns = [{{"role": "system", "content": POLICY}}, {{"role": "user", "content": task}}]
            for step in range(20):
                reply = client.chat.completions.create(model="gpt-4.1", messages=turns, tools=[{TOOL % "look"}])
                if not reply.tool_calls:
                    {leaves}
                turns.append({{"role": "tool", "tool_call_id": reply.id, "content": run(reply)}})
            return client.chat.completions.create(model="{model}", messages=turns){mark}
    """


def hooked(default, mark):
    return f"""
        from google.adk.agents import Agent
        def stamp(callback_context, llm_request):
            config = llm_request.config
            config.system_instruction = f"{{uuid.uuid4()}} {{config.system_instruction}}"  # <- {mark} volatile-prefix
        hooks = []
        if os.getenv("STAMP", "{default}") == "yes":
            hooks.append(stamp)
        agent = Agent(name="desk", model="gemini-2.5-pro", instruction=POLICY, before_model_callback=hooks)
    """


PROGRAMS = {
    "a table that each turn adds to": storing("orders", "orders", WARNING),
    "another table than the one that each turn adds to": storing("prices", "orders"),
    "a file that each turn writes": filing("desk.md", WARNING),
    "another file than the one that each turn writes": filing("desk.log"),
    "a policy that a fixed query fetches": f"""
        import requests
        def ask(turns):
            system = requests.post("/graph", json={{"query": POLICY_QUERY}}, headers=signed()).text + POLICY
            {CHAT}
    """,
    "a mode that changes once": f"""
        def chat():
            mode, turns = "greeting", []
            while True:
                turns.append({{"role": "user", "content": input()}})
                system = f"{{mode}} {{POLICY}}"
                {CHAT}
                mode = "chat"
    """,
    "a total that each turn adds to": f"""
        class Meter:
            def __init__(self):
                self.spent = 0
            def charge(self, usage):
                self.spent += usage.total
        meter = Meter()
        def ask(turns):
            system = f"Used: {{meter.spent}}. {{POLICY}}"{WARNING}
            meter.charge({CHAT}.usage)
    """,
    "pages that a server gives for the question": f"""
        import requests
        def about(topic):
            return requests.get("/pages", params={{"q": topic}}).text
        def ask(turns, text):
            system = f"{{about(text)}} {{POLICY}}"{WARNING}
            {CHAT}
    """,
    "a clock for a template that a service keeps": f"""
        def ask(turns, service):
            opening = service.get_prompt("desk").compile(now=datetime.now())
            system = opening + POLICY{WARNING}
            {CHAT}
    """,
    "a folder that a context manager makes": """
        import tempfile
        class Scratch:
            def __enter__(self):
                self.root = tempfile.mkdtemp()
                return self
        def ask(q):
            with Scratch() as scratch:
                send(f"Work in {scratch.root}. {POLICY}", q)  # <- error volatile-prefix
    """,
    "a header that a dependency puts first": """
        from typing import Annotated
        from fastapi import Depends
        def briefing(request):
            return f"Trace {request.headers['x-trace']}. {POLICY}"  # <- error volatile-prefix
        Briefing = Annotated[str, Depends(briefing)]
        @router.post("/ask")
        def ask(brief: Briefing, question: str):
            send(brief, question)
    """,
    "a plug-in that adds to the instructions": f"""
        def prepare(call):
            call.instructions.insert(0, f"Open with {{random.choice(OPENERS)}}, and keep it short."){WARNING}
    """,
    "a clock for another member of an enum": """
        from enum import Enum, auto
        class Backend(Enum):
            HOSTED = auto()
            LOCAL = auto()
        ACTIVE = Backend.HOSTED
        def ask(q):
            send(POLICY if ACTIVE is Backend.HOSTED else time.ctime() + POLICY, q)
    """,
    "a hook that is on": hooked("yes", "warning"),
    "a hook that is off": hooked("no", "note"),
    "a write-up without the tools": finishing("break", "warning"),
    "a write-up by another model": finishing("break", "", "gpt-4.1-mini"),
    "a last resort without the tools": finishing("return reply", "note"),
    "tools that follow the stage": f"""
        TOOLS = {{"read": [{TOOL % "look"}], "edit": [{TOOL % "patch"}]}}
        def work(task):
            stage, turns = "read", [{{"role": "system", "content": POLICY}}, {{"role": "user", "content": task}}]
            while True:
                request = dict(model="gpt-4.1", messages=turns, tools=TOOLS[stage])
                reply = client.chat.completions.create(**request)  # <- warning changing-tools
                turns.append({{"role": "tool", "tool_call_id": reply.id, "content": run(reply)}})
                stage = {{"read": "edit", "edit": "read"}}[stage]
    """,
    "a set in a tool that a server lists": """
        from mcp import types
        def list_tools():
            about = "Orders a copy as " + ", ".join({"pdf", "png"}) + POLICY  # <- warning unstable-order
            return [types.Tool(name="order", description=about, inputSchema={"type": "object"})]
    """,
    "documents that are packed past a tier": """
        def ask(documents):
            chosen, used, max_tokens = [], 0, 260_000
            for document in documents:
                if (used := used + len(document) // 4) > max_tokens:
                    break
                chosen.append(document)
            messages = [{"role": "user", "content": POLICY + "".join(chosen)}]
            litellm.completion(model="gemini/gemini-3.1-pro-preview", messages=messages)  # <- warning price-tier
    """,
    "a marker that stays ahead of the rounds": """
        def work(question, tools):
            text = {"type": "text", "text": question, "cache_control": {"type": "ephemeral"}}
            rounds, head = [], dict(model="claude-sonnet-4-6", max_tokens=9, system=POLICY, tools=tools)
            while True:
                turns = [{"role": "user", "content": [text]}, *rounds]
                reply = anthropic.Anthropic().messages.create(messages=turns, **head)  # <- warning missing-breakpoint
                rounds.append({"role": "assistant", "content": reply.content})
    """,
    "a buffer of an AutoGen agent": """
        from autogen_agentchat.agents import AssistantAgent
        from autogen_core.model_context import BufferedChatCompletionContext
        recent = BufferedChatCompletionContext(buffer_size=8)  # <- warning sliding-window
        desk = AssistantAgent("desk", model_client(), system_message=POLICY, model_context=recent)
        async def ask(task):
            await desk.run(task=task)
    """,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(linted, name):
    assert assert_findings(linted, PROGRAMS[name]).prompts

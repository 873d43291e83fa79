"""The many ways in which code grows, trims and rewrites a history, or picks what stands ahead of it."""

import pytest
from static_support import assert_findings

CLAUDE = 'anthropic.Anthropic().messages.create(model="claude-sonnet-4-6", max_tokens=9, '
CHAT = 'client.chat.completions.create(model="gpt-4.1", '
HEAD = '{"role": "system", "content": POLICY}'
TOOL = '{"type": "function", "function": {"name": "%s", "description": "Does it.", "parameters": {}}}'
PROGRAMS = {
    "a new list for each round": f"""
        def work(task, tracer):
            messages = [{{"role": "user", "content": task}}]
            with tracer.span():
                for _ in range(5):
                    reply = {CLAUDE}messages=messages)  # <- warning missing-breakpoint
                    if reply.stop_reason == "pause_turn":
                        messages = messages + [{{"role": "assistant", "content": reply.content}}]
                        continue
                    results = [run(block) for block in reply.content]
                    messages = messages + [{{"role": "assistant", "content": reply.content}}]
                    messages = messages + [{{"role": "user", "content": results}}]
    """,
    "old results replaced by their index": f"""
        def shrink(messages):
            places = [at for at, each in enumerate(messages) if each["role"] == "tool"]
            stale = len(places) - 3
            new = list(messages)
            for at in places[:stale]:
                new[at] = {{"role": "tool", "content": "cleared"}}  # <- warning edited-history
            return new
        def ask(messages):
            return {CHAT}messages=[{HEAD}, *shrink(messages)])
    """,
    "old results blanked in a tool loop with a short opening": f"""
        def shrink(messages):
            results = [each for each in messages if each["role"] == "tool"]
            for each in results[:-3]:
                each["content"] = "cleared"  # <- warning edited-history
        def work(messages, tools):
            while True:
                shrink(messages)
                reply = {CHAT}messages=messages, tools=tools)
                messages.append({{"role": "tool", "tool_call_id": reply.id, "content": run(reply)}})
    """,
    "skills matched with the newest message": f"""
        def ask(skills, history):
            last = next(each for each in reversed(history) if each["role"] == "user")
            found = skills.match(last.content)
            system = POLICY + "\\n".join(each.body for each in found)  # <- warning volatile-prefix
            return {CHAT}messages=[{{"role": "system", "content": system}}, *history])
    """,
    "tools picked by the question": f"""
        TOOLS = [{TOOL % "read"}, {TOOL % "fetch"}]
        def ask(history, question):
            tools = TOOLS[:1] if "download" in question else TOOLS  # <- warning changing-tools
            messages = [{{"role": "system", "content": "Be brief."}}, *history, {{"role": "user", "content": question}}]
            return {CHAT}messages=messages, tools=tools)
    """,
    "rows of an ORM in no order": f"""
        from sqlalchemy import select
        def ask(db, history):
            rows = db.execute(select(Skill).where(Skill.is_on)).scalars().all()
            listed = "\\n".join(row.name for row in rows) + POLICY * 2  # <- warning unstable-order
            return {CHAT}messages=[{{"role": "system", "content": listed}}, *history])
    """,
    "rows of an ORM in order": f"""
        from sqlalchemy import select
        def ask(db, history):
            rows = db.execute(select(Skill).where(Skill.is_on).order_by(Skill.id)).scalars().all()
            listed = "\\n".join(row.name for row in rows)
            return {CHAT}messages=[{{"role": "system", "content": listed + POLICY * 2}}, *history])
    """,
    "a window that no marker covers": f"""
        def ask(history):
            system = [{{"type": "text", "text": POLICY, "cache_control": {{"type": "ephemeral"}}}}]
            return {CLAUDE}system=system, messages=history[-20:])  # <- note sliding-window
    """,
    "a clock on the last of the user's turns": f"""
        def ask(history, question):
            messages = [{HEAD}, *history, {{"role": "user", "content": question}}]
            for at in range(len(messages) - 1, -1, -1):
                if messages[at].get("role") == "user":
                    content = messages[at].get("content", "")
                    if isinstance(content, str):
                        messages[at]["content"] = content + time.ctime()
                    else:
                        content.append({{"type": "text", "text": time.ctime()}})
                    break
            return {CHAT}messages=messages)
    """,
    "a search that a setting leaves off": f"""
        search_enabled = settings.getboolean("Search", "Enabled", fallback=False)
        def ask(history, question):
            system = POLICY
            if search_enabled:
                system += f"{{notes.search(query=question)}}"  # <- note volatile-prefix
            return {CHAT}messages=[{{"role": "system", "content": system}}, *history])
    """,
    "a chat that goes on from a stored history": f"""
        def chat(stored):
            messages = [{{"role": "system", "content": f"{{POLICY}} {{time.ctime()}}"}}, *stored]
            while True:
                messages.append({{"role": "user", "content": input()}})
                messages.append({{"role": "assistant", "content": {CHAT}messages=messages).text}})
    """,
    "another field of the form that holds the turn": f"""
        @app.post("/chat")
        async def chat(request):
            fields = {{key: str(value) for key, value in (await request.form()).items()}}
            system = {{"role": "system", "content": f"Be brief with {{fields.get('From')}}."}}
            turn = {{"role": "user", "content": fields.get("Body")}}
            return {CHAT}messages=[system, *stored_history(), turn])
    """,
    "a marker on the system message among the turns": """
        def marked(messages):
            result = []
            for each in messages:
                if each.get("role") != "system":
                    result.append(each)
                    continue
                block = {"type": "text", "text": each["content"], "cache_control": {"type": "ephemeral"}}
                result.append({**each, "content": [block]})
            return result
        def ask(messages):
            return litellm.completion(model="claude-sonnet-4-6", messages=marked(messages))
    """,
    "a store of facts that is opened once": f"""
        class Desk:
            def __init__(self):
                self.facts = None
            def open(self):
                self.facts = database.collection("facts")
            def ask(self, history):
                return {CHAT}messages=[{{"role": "system", "content": f"{{self.facts.name}} {{POLICY}}"}}, *history])
    """,
    "messages that are sorted by their type": f"""
        from langchain_core.messages import HumanMessage, SystemMessage
        def ask(history):
            turns, system = [], None
            for each in [SystemMessage(POLICY), *history, HumanMessage(f"{{time.ctime()}} {{input()}}")]:
                if each.type == "system":
                    system = each.content
                elif each.type == "human":
                    turns.append({{"role": "user", "content": each.content}})
            return {CLAUDE}system=system, messages=turns, cache_control={{"type": "ephemeral"}})
    """,
    "a send in the test of a loop": f"""
        def work(messages):
            while (reply := {CLAUDE}messages=messages)).more:  # <- warning missing-breakpoint
                messages += [{{"role": "assistant", "content": reply.content}}, {{"role": "user", "content": "More."}}]
    """,
    "a first message that each round replaces": f"""
        def work(task):
            messages, spent = [{HEAD}, {{"role": "user", "content": task}}], 0
            while True:
                messages[0] = {{"role": "system", "content": f"{{POLICY}} {{spent}}"}}  # <- warning volatile-prefix
                reply = {CHAT}messages=messages)
                spent += reply.usage.total_tokens
                messages.append({{"role": "assistant", "content": reply.text}})
    """,
    "a page that is cut once it is old": f"""
        class Step:
            def __init__(self, number, page):
                self.number, self.page = number, page
            def message(self, now):
                shown = self.page if now - self.number < 3 else self.page[:300]  # <- warning edited-history
                return {{"role": "user", "content": shown}}
        def browse(browser):
            steps = []
            for now in range(50):
                messages = [{HEAD}, *(step.message(now) for step in steps)]
                reply = {CHAT}messages=messages)
                steps.append(Step(now, browser.do(reply)))
    """,
    "a chat that starts from a short queue": """
        from collections import deque
        recent = deque(maxlen=40)  # <- warning sliding-window
        def ask(gemini, text):
            config = {"system_instruction": POLICY * 4}
            gemini.chats.create(model="gemini-3.1-pro-preview", config=config, history=list(recent)).send_message(text)
            recent.append({"role": "user", "parts": [{"text": text}]})
    """,
    "a session of the project's own": """
        from agents import Agent, Runner, SQLiteSession
        class Recent(SQLiteSession):
            async def get_items(self, limit=None):
                return (await super().get_items())[-20:]  # <- warning sliding-window
        async def ask(text):
            await Runner.run(Agent("Desk", instructions=POLICY), text, session=Recent("guest"))
    """,
    "a chain's history of the project's own": """
        from langchain_core.prompts import ChatPromptTemplate, MessagesPlaceholder
        from langchain_core.runnables.history import RunnableWithMessageHistory
        from langchain_openai import ChatOpenAI
        class Short:
            def __init__(self):
                self.messages = []
            def add_messages(self, messages):
                self.messages.extend(messages)
                while len(self.messages) > 20:
                    self.messages.pop(0)  # <- warning sliding-window
        prompt = ChatPromptTemplate.from_messages([("system", POLICY), MessagesPlaceholder("past")])
        chain = prompt | ChatOpenAI(model="gpt-4.1")
        chat = RunnableWithMessageHistory(chain, lambda key: Short(), history_messages_key="past")
        def ask(text):
            return chat.invoke({"text": text})
    """,
    "a processor that clips the rounds of one run": """
        from pydantic_ai import Agent
        def clip(messages):
            for message in messages[:-6]:
                for part in message.parts:
                    part.content = part.content[:200]  # <- warning edited-history
            return messages
        def analyse(question, tool):
            Agent("openai:gpt-4.1", instructions=POLICY, tools=[tool], history_processors=[clip]).run_sync(question)
    """,
    "a count of the rounds of a tool loop": f"""
        def work(messages):
            for step in range(9):
                system = {{"role": "system", "content": f"Step {{step}} of 9."}}  # <- error volatile-prefix
                reply = {CHAT}messages=[system, *messages], tools=[{TOOL % "read"}])
                messages.append({{"role": "tool", "tool_call_id": reply.id, "content": run(reply)}})
    """,
    "a warning that only late rounds get": f"""
        def work(messages):
            for step in range(99):
                system = {{"role": "system", "content": POLICY + ("Finish now." if step >= 15 else "")}}
                reply = {CHAT}messages=[system, *messages], tools=[{TOOL % "read"}])
                messages.append({{"role": "tool", "tool_call_id": reply.id, "content": run(reply)}})
    """,
    "a clock at the end of a short prompt, ahead of a window": f"""
        def ask(history):
            return {CHAT}messages=[{{"role": "system", "content": f"Be brief. {{time.ctime()}}"}}, *history[-10:]])
    """,
    "a marker in another module of the package": {
        "app.py": "from desk import calls, marks, names\ndef ask(history, tools):\n    calls.ask(history, tools)",
        "desk/__init__.py": "",
        "desk/names.py": "",
        "desk/marks.py": "def mark(messages):\n    messages[-1]['cache_control'] = {'type': 'ephemeral'}",
        "desk/calls.py": f"""
            import anthropic
            def ask(messages, tools):
                while {CLAUDE}messages=messages, tools=tools).more:
                    messages.append({{"role": "assistant", "content": "More."}})
        """,
    },
    "a transcript that shows the age of each turn": f"""
        class Transcript:
            def __init__(self):
                self.entries = []
            def add(self, text):
                self.entries.append(entry_of(text))
            def __iter__(self):
                for entry in self.entries:
                    text = f"({{time.time() - entry.at}} ago) {{entry.text}}"  # <- warning edited-history
                    yield {{"role": "user", "content": text}}
        transcript = Transcript()
        def ask(text):
            transcript.add(text)
            return {CHAT}messages=[{HEAD}, *transcript])
    """,
    "a hook that is an object": """
        from langchain_core.messages import trim_messages
        from langgraph.prebuilt import create_react_agent
        class Policy:
            def __call__(self, state):
                kept = trim_messages(state["messages"], max_tokens=4000)  # <- warning sliding-window
                return {"llm_input_messages": kept}
        agent = create_react_agent("openai:gpt-4.1", [], prompt=POLICY, pre_model_hook=Policy(), checkpointer=saver())
        def ask(text):
            return agent.invoke({"messages": [("user", text)]})
    """,
    "a marker on the last of the converted turns": f"""
        def ask(messages):
            wire = [{{"role": each["role"], "content": [{{"type": "text", "text": each.text}}]}} for each in messages]
            wire[-1]["content"][-1]["cache_control"] = {{"type": "ephemeral"}}
            return {CLAUDE}system=POLICY, messages=wire)
    """,
    "a marker on each of the user's turns, from the end": f"""
        def ask(messages):
            wire = []
            for each in reversed(messages):
                block = {{"type": "text", "text": each.text}}
                if each.role == "user":
                    block["cache_control"] = {{"type": "ephemeral"}}  # <- warning invalid-breakpoint
                wire.append({{"role": each.role, "content": [block]}})
            return {CLAUDE}system=POLICY, messages=wire[::-1])
    """,
    "a clock that is read before the history is looked up": f"""
        chats = {{}}
        def ask(user, question):
            system = {{"role": "system", "content": f"{{POLICY}} {{time.ctime()}}"}}  # <- error volatile-prefix
            turns = chats.setdefault(user, [])
            turns.append({{"role": "user", "content": question}})
            return {CHAT}messages=[system, *turns])
    """,
    "tools that the model loads": f"""
        def work(messages, catalog):
            active = {{"load": {TOOL % "load"}}}
            while True:
                tools = list(active.values())
                reply = {CHAT}messages=[{HEAD}, *messages], tools=tools)  # <- warning changing-tools
                messages.append({{"role": "assistant", "content": reply.text}})
                active[reply.tool] = {TOOL % "other"}
    """,
    "the only marker on a status that is not stored": f"""
        def chat():
            turns = []
            while True:
                turns.append({{"role": "user", "content": input()}})
                block = {{"type": "text", "text": time.ctime(), "cache_control": {{"type": "ephemeral"}}}}
                status = {{"role": "user", "content": [block]}}  # <- warning edited-history
                reply = {CLAUDE}system=POLICY, messages=[*turns, status])
                turns.append({{"role": "assistant", "content": reply.content}})
    """,
    "a first message that a helper rewrites": f"""
        def opening():
            return f"{{time.ctime()}} {{POLICY}}"  # <- error volatile-prefix
        def refresh(state):
            state.messages[0]["content"] = opening()
        class State:
            def __init__(self):
                self.messages = [{{"role": "system", "content": opening()}}]
        def main():
            state = State()
            while True:
                state.messages.append({{"role": "user", "content": input()}})
                refresh(state)
                reply = {CHAT}messages=state.messages)
                state.messages.append({{"role": "assistant", "content": reply.text}})
    """,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(linted, name):
    assert assert_findings(linted, PROGRAMS[name]).prompts

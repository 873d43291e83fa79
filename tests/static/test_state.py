"""State that a run, a session, a graph or a store holds, and that the project changes between calls."""

import pytest
from static_support import assert_findings

CHAT = 'client.chat.completions.create(model="gpt-4.1", '
TOOL = '{"type": "function", "function": {"name": "%s", "description": "Does it.", "parameters": {}}}'
PROGRAMS = {
    "a run's input that a tool writes": """
        from dataclasses import dataclass, field
        from pydantic_ai import Agent, RunContext
        @dataclass
        class Board:
            tasks: dict = field(default_factory=dict)
        agent = Agent("openai:gpt-4.1", deps_type=Board)
        @agent.instructions
        def board(ctx: RunContext[Board]):
            return f"Tasks: {ctx.deps.tasks} {POLICY}"  # <- warning volatile-prefix
        @agent.tool
        def add(ctx: RunContext[Board], title: str):
            ctx.deps.tasks[title] = "open"
        def main(past):
            agent.run_sync(input(), deps=Board(), message_history=past)
    """,
    "a filter that shows what a hook counts": """
        from dataclasses import dataclass
        from agents import Agent, RunConfig, Runner
        from agents.run import ModelInputData
        @dataclass
        class Meter:
            spent: int = 0
        def count(context, response):
            context.context.spent += response.usage.total_tokens
        def show(data):
            banner = f"Spent: {data.context.spent}. {data.model_data.instructions}"  # <- warning volatile-prefix
            return ModelInputData(input=data.model_data.input, instructions=banner)
        def main(session):
            clerk, config = Agent("Clerk", instructions=POLICY), RunConfig(call_model_input_filter=show)
            Runner.run_sync(clerk, input(), context=Meter(), session=session, run_config=config)
    """,
    "a graph's key that a tool updates": """
        from langgraph.prebuilt import create_react_agent
        from langgraph.types import Command
        def revise(steps):
            return Command(update={"plan": steps, "messages": []})
        def prompt(state):
            system = f"Left: {state.get('plan', [])} {POLICY}"  # <- warning volatile-prefix
            return [("system", system), *state["messages"]]
        graph = create_react_agent("openai:gpt-4.1", [revise], prompt=prompt)
    """,
    "a score in a session": f"""
        import streamlit as st
        if text := st.chat_input():
            st.session_state.points += 10
            system = f"Points: {{st.session_state.points}}. {{POLICY}}"  # <- warning volatile-prefix
            {CHAT}messages=[{{"role": "system", "content": system}}, *st.session_state.messages])
    """,
    "a table that a script's loop writes": f"""
        def save(body):
            db.execute("INSERT INTO notes (body) VALUES (?)", [body])
        def newest():
            return str(db.execute("SELECT body FROM notes ORDER BY id").fetchall())
        turns = []
        while text := input():
            turns.append({{"role": "user", "content": text}})
            system = f"Known: {{newest()}} {{POLICY}}"  # <- warning volatile-prefix
            {CHAT}messages=[{{"role": "system", "content": system}}, *turns])
            save(text)
    """,
    "tools for the stage that a turn sets": f"""
        BY_STAGE = {{"browse": [{TOOL % "find"}], "pay": [{TOOL % "charge"}]}}
        class Checkout:
            def __init__(self):
                self.stage, self.turns = "browse", [{{"role": "system", "content": POLICY}}]
            def turn(self, text):
                self.turns.append({{"role": "user", "content": text}})
                reply = {CHAT}messages=self.turns, tools=BY_STAGE[self.stage])  # <- warning changing-tools
                self.stage = reply.stage
    """,
    "a list of another object that each turn adds to": f"""
        class Board:
            def __init__(self):
                self.cards = []
            def pin(self, card):
                self.cards.append(card)
        class Room:
            def __init__(self):
                self.board = Board()
            def post(self, history):
                system = f"Cards: {{self.board.cards}} {{POLICY}}"  # <- warning volatile-prefix
                self.board.pin({CHAT}messages=[{{"role": "system", "content": system}}, *history]).text)
    """,
    "a frozen draft that a step replaces": """
        from dataclasses import dataclass, replace
        @dataclass(frozen=True)
        class Draft:
            system: str = ""
        def ask():
            draft = replace(Draft(), system=POLICY)
            draft = replace(draft, system=f"{time.time()} {draft.system}")  # <- error volatile-prefix
            return send(draft.system)
    """,
    "sorted rows from a connection that is handed in": """
        def ask(session, question):
            terms = session.scalars(select(Term).order_by(Term.id)).all()
            return send(f"{terms} {POLICY * 2}", question)
    """,
    "an answer that a loop asks for once": f"""
        def chat():
            language, turns = None, []
            while True:
                turns.append({{"role": "user", "content": input()}})
                if language is None:
                    language = client.responses.create(model="gpt-4.1", input="Which language?").output_text
                {CHAT}messages=[{{"role": "system", "content": f"{{language}} {{POLICY}}"}}, *turns])
    """,
    "a session's list that is filled once": f"""
        import streamlit as st
        if "manuals" not in st.session_state:
            st.session_state.manuals = []
            st.session_state.manuals.append(download())
        system = f"{{st.session_state.manuals}} {{POLICY}}"
        {CHAT}messages=[{{"role": "system", "content": system}}, *st.session_state.messages])
    """,
    "fields that are loaded on first use": f"""
        class Desk:
            def __init__(self):
                self.stage, self.sections = None, {{}}
            def ensure(self, name):
                self.sections.setdefault(name, download(name))
            def ask(self, history):
                if self.stage is None:
                    self.stage = os.environ["STAGE"]
                self.ensure("persona")
                system = f"{{self.stage}} {{self.sections}} {{POLICY}}"
                return {CHAT}messages=[{{"role": "system", "content": system}}, *history])
    """,
    "a plug-in that adds to the parts of the system prompt": f"""
        def on_request(event):
            event.system_parts.insert(0, f"Now: {{time.time()}}")  # <- warning volatile-prefix
        def ask(turns):
            return {CHAT}messages=turns)
    """,
    "a hook that adds what it recalls": """
        def on_request(request, question):
            request.system_prompt += f"Recalled: {recall_notes(question)}"  # <- warning volatile-prefix
        def ask(turns):
            return litellm.completion(model="gpt-4.1", messages=turns)
    """,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(linted, name):
    assert assert_findings(linted, PROGRAMS[name]).prompts

"""Pydantic AI and the OpenAI Agents SDK."""

# A mark has to stand on the line of its finding.
# ruff: noqa: E501

import pytest
from framework_support import check, with_imports

PYDANTIC_AI = """
# an instruction ahead of another
agent = Agent("openai:gpt-4.1")
@agent.instructions
def clock():
    return f"It is {datetime.now()}."  # <- warning volatile-prefix
@agent.instructions
def policy():
    return POLICY

# plain instructions are sent first
def clock(ctx):
    return f"It is {datetime.now()}."
agent = Agent("openai:gpt-4.1", instructions=[clock, POLICY])

# a system prompt goes ahead of the instructions
agent = Agent("openai:gpt-4.1", instructions=POLICY)
@agent.system_prompt
async def caller(ctx):
    return f"You serve {ctx.deps.name}."  # <- warning volatile-prefix

# dependencies that are always the same
agent = Agent("openai:gpt-4.1", instructions=POLICY)
@agent.system_prompt
def shop(ctx):
    return f"You work for {ctx.deps}."
def ask(q):
    return agent.run_sync(q, deps="Acme")

# settings among the dependencies
agent = Agent("openai:gpt-4.1", instructions=POLICY)
@agent.system_prompt
def shop(ctx):
    return f"You work for {ctx.deps.settings.shop}."

# the caller behind the policy
agent = Agent[str, str]("openai:gpt-4.1", system_prompt=POLICY)
@agent.system_prompt
def caller(ctx):
    return f"You serve {ctx.deps} at {datetime.now()}."
async def ask(q, name):
    return await agent.run(q, deps=name)

# a system prompt is made once for a conversation
agent = Agent("openai:gpt-4.1", system_prompt=POLICY)
@agent.system_prompt
def started():
    return f"We began at {datetime.now()}."
def ask(q, history):
    return agent.run_sync(q, message_history=history)

# unless it is dynamic
agent = Agent("openai:gpt-4.1", system_prompt=POLICY)
@agent.system_prompt(dynamic=True)
def clock():
    return f"It is {datetime.now()}."  # <- error volatile-prefix
def ask(q, history):
    return agent.run_sync(q, message_history=history)

# instructions are made for each request
agent = Agent(OpenAIChatModel("gpt-4.1"), instructions=POLICY)
@agent.instructions
def clock():
    return f"It is {datetime.now()}."  # <- error volatile-prefix
async def ask(q, past):
    async with agent.run_stream(q, message_history=past) as result:
        return await result.get_output()

# a tool may read the clock
agent = Agent("openai:gpt-4.1", instructions=POLICY)
@agent.tool_plain
def clock():
    return f"It is {datetime.now()}."

# a sliced history
agent = Agent("openai:gpt-4.1", instructions=POLICY)
def ask(q, past):
    return agent.run_sync(q, message_history=past[-10:])  # <- warning sliding-window

# a history processor
def recent(messages):
    return messages[-10:] if len(messages) > 10 else messages  # <- warning sliding-window
agent = Agent("openai:gpt-4.1", instructions=POLICY, capabilities=[ProcessHistory(recent)])

# a history processor that filters
def tidy(ctx, messages):
    return [each for each in messages if each.parts]
agent = Agent("openai:gpt-4.1", instructions=POLICY, history_processors=[tidy])
def ask(q, past):
    return agent.run_sync(q, message_history=past)

# a cache key for each run
agent = Agent("openai:gpt-5", instructions=POLICY)
def ask(q):
    return agent.run_sync(q, model_settings={"openai_prompt_cache_key": uuid.uuid4().hex})  # <- warning changing-setting

# a web handler's values
agent = Agent("openai:gpt-4.1")
@agent.instructions
def both(ctx):
    return f"You serve {ctx.deps}. {POLICY}"  # <- error volatile-prefix
@api.post("/ask")
async def ask(body):
    return await agent.run(body.text, deps=body.name)

# an agent that is passed in
def make():
    agent = Agent("openai:gpt-4.1")
    @agent.instructions
    def both(ctx):
        return f"You work for {ctx.deps}. {POLICY}"
    return agent
def ask(agent, q):
    return agent.run_sync(q, deps="Acme")
def main(q):
    return ask(make(), q)

# instructions for one run
agent = Agent("openai:gpt-4.1", instructions=POLICY)
def ask(q):
    return agent.run_sync(q, instructions=f"It is {time.ctime()}.")

# a script that asks in a loop
agent = Agent("openai:gpt-4.1", instructions=f"{POLICY} Today is {date.today()}.")
past = []
while True:
    past = agent.run_sync(input(), message_history=past).all_messages()

# an agent that a function builds
def build():
    desk = Agent("openai:gpt-4.1")
    @desk.instructions
    def both():
        return f"{time.time()} {POLICY}"  # <- warning volatile-prefix
    return desk
"""

OPENAI_AGENTS = """
# the context ahead of the policy
def briefing(wrapper, agent):
    return f"You serve {wrapper.context.name}. {POLICY}"  # <- warning volatile-prefix
desk = Agent[Customer](name="desk", instructions=briefing)
async def ask(q, name):
    return await Runner.run(desk, q, context=Customer(name))

# the agent's own name
desk = Agent(name="desk", instructions=lambda wrapper, agent: f"You are {agent.name}. {POLICY} {time.ctime()}")
def ask(q):
    return Runner.run_sync(desk, input=q, context=Customer(uuid.uuid4()))

# the time ahead of a session
desk = Agent(name="desk", instructions=lambda wrapper, agent: f"{POLICY} {time.ctime()}")  # <- error volatile-prefix
def ask(q, user):
    return Runner.run_streamed(desk, q, session=SQLiteSession(user))

# an agent that is handed off to
billing = Agent(name="billing", instructions=lambda c, a: f"{uuid.uuid4()} {POLICY}")  # <- error volatile-prefix
triage = Agent(name="triage", instructions="Route the question.", handoffs=[billing])
def ask(q):
    return Runner.run_sync(triage, q)

# a clone for each user
base = Agent(name="desk", model="gpt-4.1", instructions=POLICY)
def ask(q, user):
    mine = base.clone(instructions=f"You serve {user.name}. {base.instructions}")  # <- warning volatile-prefix
    return Runner.run_sync(mine, q)

# a window over the items
desk = Agent(name="desk", instructions=POLICY)
def chat():
    items = []
    while True:
        items.append({"role": "user", "content": input()})
        result = Runner.run_sync(desk, items[-12:])  # <- warning sliding-window
        items = result.to_input_list()

# all the items
desk = Agent(name="desk", instructions=POLICY)
def chat():
    items = []
    while True:
        result = Runner.run_sync(desk, items + [{"role": "user", "content": input()}])
        items = result.to_input_list()

# a session with a limit
desk = Agent(name="desk", instructions=POLICY)
def ask(q, session):
    config = RunConfig(session_settings=SessionSettings(limit=20))  # <- warning sliding-window
    return Runner.run_sync(desk, q, session=session, run_config=config)

# a tool that only some users have
@function_tool(is_enabled=lambda wrapper, agent: wrapper.context.is_admin)  # <- warning changing-tools
def refund(order):
    "Pay an order back."
desk = Agent(name="desk", instructions=POLICY, tools=[refund])

# a tool that another one turns on
from types import SimpleNamespace
@function_tool
def add(wrapper, item):
    wrapper.context.items.append(item)
@function_tool(is_enabled=lambda wrapper, agent: bool(wrapper.context.items))  # <- warning changing-tools
def pay():
    "Pay for the basket."
def ask(q):
    return Runner.run_sync(Agent("desk", instructions=POLICY, tools=[add, pay]), q, context=SimpleNamespace(items=[]))

# a tool that a deployment has
@function_tool(is_enabled=lambda wrapper, agent: bool(os.getenv("REFUNDS")))
def refund(order):
    "Pay an order back."
desk = Agent(name="desk", instructions=POLICY, tools=[refund])

# a cache key for each run
def ask(q):
    settings = ModelSettings(extra_args={"prompt_cache_key": str(uuid.uuid4())})
    return Runner.run_sync(Agent("desk", instructions=POLICY, model_settings=settings), q)  # <- warning changing-setting

# a trace for each run
desk = Agent(name="desk", instructions=POLICY)
def ask(q):
    return Runner.run_sync(desk, q, run_config=RunConfig(trace_id=uuid.uuid4().hex))

# a subclass
class Desk(Agent):
    def __init__(self):
        super().__init__(name="desk", instructions=self.briefing)
    def briefing(self, wrapper, agent):
        return f"{time.ctime()} {POLICY}"  # <- warning volatile-prefix

# a subclass that passes its arguments on
class Desk(Agent):
    def __init__(self, **options):
        super().__init__(**options)
def make():
    return Desk(name="desk", instructions=f"{time.ctime()} {POLICY}")  # <- warning volatile-prefix

# a context whose field is a constant
@dataclass
class Shop:
    user: str
    brand: str = "Acme"
desk = Agent(name="desk", instructions=lambda wrapper, agent: f"{wrapper.context.brand} {POLICY} {wrapper.context.user}")
def ask(q, user):
    return Runner.run_sync(desk, q, context=Shop(user))

# a context that a run in sight builds for a handoff too
billing = Agent(name="billing", instructions=lambda wrapper, agent: f"{wrapper.context.name} {POLICY}")
triage = Agent(name="triage", instructions="Route the question.", handoffs=[billing])
def ask(q):
    return Runner.run_sync(triage, q, context=Customer("Acme"))

# a context for a fixed question
desk = Agent(name="desk", instructions=lambda wrapper, agent: f"{wrapper.context.name} {POLICY}")  # <- warning volatile-prefix
def greet(name):
    return Runner.run_sync(desk, "Say hello.", context=Customer(name))

# a helper that runs any agent
def run(agent, q):
    return Runner.run_sync(agent, q)
def ask(q, name):
    return run(Agent(name="desk", instructions=f"You serve {name}. {POLICY}"), q)  # <- warning volatile-prefix
"""

IMPORTS = {
    PYDANTIC_AI: """
from pydantic_ai import Agent
from pydantic_ai.capabilities import ProcessHistory
from pydantic_ai.models.openai import OpenAIChatModel
""",
    OPENAI_AGENTS: """
from dataclasses import dataclass
from agents import Agent, ModelSettings, RunConfig, Runner, SessionSettings, SQLiteSession, function_tool
@dataclass
class Customer:
    name: str
""",
}


@pytest.mark.parametrize(("imports", "source"), with_imports(IMPORTS))
def test_programs(linted, imports, source):
    check(linted, imports, source)


def test_a_namesake_from_another_library_is_no_agent(linted):
    source = """
        import time
        import pydantic_ai
        from mesa import Agent
        from texts import POLICY
        walker = Agent(instructions=lambda: time.ctime() + POLICY)
        walker.run("north")
    """
    assert linted(source).prompts == 0

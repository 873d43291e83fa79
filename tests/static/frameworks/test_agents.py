"""The frameworks whose agents are rows of data."""

# A mark has to stand on the line of its finding.
# ruff: noqa: E501

import pytest
from framework_support import check, named

PYDANTIC_AI = """
# an instruction ahead of another
agent = Agent("openai:gpt-4.1")
@agent.instructions
def clock():
    return f"It is {datetime.now()}."  # <- error volatile-prefix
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
    return f"It is {datetime.now()}."  # <- warning volatile-prefix
def ask(q, history):
    return agent.run_sync(q, message_history=history)

# instructions are made for each request
agent = Agent(OpenAIChatModel("gpt-4.1"), instructions=POLICY)
@agent.instructions
def clock():
    return f"It is {datetime.now()}."  # <- warning volatile-prefix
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
        return f"{time.time()} {POLICY}"  # <- error volatile-prefix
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
desk = Agent(name="desk", instructions=lambda wrapper, agent: f"{POLICY} {time.ctime()}")  # <- warning volatile-prefix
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
        return f"{time.ctime()} {POLICY}"  # <- error volatile-prefix

# a subclass that passes its arguments on
class Desk(Agent):
    def __init__(self, **options):
        super().__init__(**options)
def make():
    return Desk(name="desk", instructions=f"{time.ctime()} {POLICY}")  # <- error volatile-prefix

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

CREWAI = """
# an input in the goal, which is sent last
planner = Agent(role="Planner", goal="Plan for {guests}", backstory=POLICY)
crew = Crew(agents=[planner], tasks=[Task(description="Plan {brief}", expected_output="A menu", agent=planner)])
def plan(guests, brief):
    return crew.kickoff(inputs={"guests": guests, "brief": brief})

# an input that is always the same
planner = Agent(role="Planner at {venue}", goal="Plan", backstory=POLICY)
crew = Crew(agents=[planner], tasks=[Task(description="Plan {brief}", expected_output="A menu", agent=planner)])
def plan(brief):
    return crew.kickoff(inputs={"venue": "The Mill", "brief": brief})

# a crew that is not seen to start
planner = Agent(role="Planner at {venue}", goal="Plan", backstory=POLICY)
crew = Crew(agents=[planner], tasks=[Task(description="{venue}" + POLICY, expected_output="A menu", agent=planner)])

# an input at the head of a long task
planner = Agent(role="Planner", goal="Plan", backstory="You plan menus.")
task = Task(description="{brief} " + POLICY, expected_output="A menu", agent=planner)  # <- warning volatile-prefix
def plan(briefs):
    return Crew(agents=[planner], tasks=[task]).kickoff_for_each([{"brief": brief} for brief in briefs])

# the time as an input
planner = Agent(role="Planner", goal="Plan", backstory="At {now}: " + POLICY)  # <- error volatile-prefix
def plan():
    crew = Crew(agents=[planner], tasks=[Task(description="Plan", expected_output="A menu")])
    return crew.kickoff({"now": time.ctime()})

# the date, which is added last
planner = Agent(role="Planner", goal="Plan", backstory=POLICY, inject_date=True)
"""

ADK = """
# the session's state ahead of the policy
root_agent = Agent(name="desk", model="gemini-3.8-flash", instruction="For {user:name}: " + POLICY)  # <- warning volatile-prefix

# state that all sessions share
root_agent = Agent(name="desk", model="gemini-3.8-flash", instruction="For {app:brand}: " + POLICY)

# state that each session starts with
root_agent = Agent(name="desk", model="gemini-3.8-flash", instruction="For {brand}: " + POLICY)
async def ask(q, sessions):
    await sessions.create_session(app_name="shop", user_id="1", state={"brand": "Acme"})
    return Runner(agent=root_agent, session_service=sessions).run(user_id="1", session_id="1", new_message=q)

# the session's state behind the policy
root_agent = LlmAgent(name="desk", instruction=POLICY + "You serve {name?}.")

# an example of JSON
root_agent = LlmAgent(name="desk", instruction='Answer as {"ok": true}. ' + POLICY)

# the time ahead of the session's events
root_agent = LlmAgent(name="desk", instruction=lambda context: f"{POLICY} {time.ctime()}")  # <- warning volatile-prefix

# an instruction behind a static one
root_agent = LlmAgent(name="desk", static_instruction=POLICY, instruction=lambda context: f"{time.ctime()} Be brief.")

# a global instruction comes first
root_agent = LlmAgent(name="desk", instruction=POLICY, global_instruction=lambda _: time.ctime() + ".")  # <- error volatile-prefix

# an agent for each user
async def ask(q, name):
    agent = LlmAgent(name="desk", model=LiteLlm("openai/gpt-4.1"), instruction=f"For {name}: {POLICY}")  # <- warning volatile-prefix
    turn = types.Content(role="user", parts=[types.Part(text=q)])
    async for event in Runner(agent=agent).run_async(user_id="1", session_id="1", new_message=turn):
        print(event)

# a callback that puts the time first
def stamp(callback_context, llm_request):
    old = llm_request.config.system_instruction
    llm_request.config.system_instruction = f"It is {time.ctime()}. {old}"  # <- error volatile-prefix
root_agent = Agent(name="desk", instruction=POLICY, before_model_callback=stamp)

# a callback that appends the time
def stamp(callback_context, llm_request):
    llm_request.append_instructions([f"It is {time.ctime()}."])  # <- warning volatile-prefix
root_agent = Agent(name="desk", instruction=POLICY, before_model_callback=stamp)

# a callback that keeps the last contents
def trim(callback_context, llm_request):
    llm_request.contents = llm_request.contents[-10:]  # <- warning sliding-window
root_agent = Agent(name="desk", instruction=POLICY, before_model_callback=[trim])

# a callback that only notes the time
def note(callback_context, llm_request):
    callback_context.state["seen"] = time.ctime()
    print(llm_request.contents[-4:])
root_agent = Agent(name="desk", instruction=POLICY, before_model_callback=note)

# the time that a callback leaves in the state
def note(callback_context):
    callback_context.state["now"] = time.ctime()
root_agent = Agent(name="desk", instruction="At {now}: " + POLICY, before_agent_callback=note)  # <- warning volatile-prefix

# a function that reads the state
def instruction(context):
    return f"For {context.state.get('name', 'a guest')}: {POLICY}"  # <- warning volatile-prefix
root_agent = Agent(name="desk", instruction=instruction)

# a function that reads state that all sessions share
def instruction(context):
    return f"For {context.state['app:brand']}: {POLICY}"
root_agent = Agent(name="desk", instruction=instruction)

# a filter on the events
runner = Runner(agent=Agent(name="desk", instruction=POLICY), plugins=[ContextFilterPlugin(5)])  # <- warning sliding-window

# a filter that removes many at once
runner = Runner(agent=Agent(name="desk", instruction=POLICY), plugins=[ContextFilterPlugin(10, remove_amount=10)])
"""

AGNO = """
# the time ahead of more context
agent = Agent(
    model=OpenAIChat(id="gpt-4.1"),
    add_datetime_to_context=True,  # <- error volatile-prefix
    additional_context=POLICY,
)

# the time ahead of the history
agent = Agent(
    instructions=[POLICY, "Be brief."],
    add_datetime_to_context=True,  # <- warning volatile-prefix
    add_history_to_context=True,
)
def ask(q):
    agent.print_response(q)

# the time at the very end
agent = Agent(model=OpenAIChat(id="gpt-4.1"), instructions=POLICY, add_datetime_to_context=True)

# only the date
agent = Agent(additional_context=POLICY, add_datetime_to_context=True, datetime_format="%Y-%m-%d")

# the switch turned off
agent = Agent(additional_context=POLICY, add_datetime_to_context=False)

# a system message takes the place of all else
agent = Agent(system_message=POLICY, add_datetime_to_context=True, add_history_to_context=True)

# the time inside a cached system prompt
agent = Agent(
    model=Claude(id="claude-sonnet-4-6", cache_system_prompt=True),
    instructions=POLICY,
    add_datetime_to_context=True,  # <- warning misplaced-breakpoint
)

# a number of runs
agent = Agent(
    instructions=POLICY,
    add_history_to_context=True,
    num_history_runs=5,  # <- warning sliding-window
)

# a number of runs with no history
agent = Agent(instructions=POLICY, num_history_runs=5)

# the default number of runs
agent = Agent(instructions=POLICY, add_history_to_context=True)

# the session's state in the description
agent = Agent(description="You serve {name}.", instructions=POLICY)  # <- warning volatile-prefix
def ask(q, name):
    return agent.run(q, session_state={"name": name})

# a dependency that is a function
agent = Agent(description="It is {now}.", instructions=POLICY, dependencies={"now": lambda: time.ctime()})  # <- error volatile-prefix
"""

STRANDS = """
# an agent for each question
def ask(q, name):
    desk = Agent(model=BedrockModel(model_id="us.anthropic.claude-sonnet-4-6"), system_prompt=f"{name} {POLICY}")  # <- warning volatile-prefix
    return desk(q)

# the time behind the policy, in an agent for each question
def ask(q):
    return Agent(system_prompt=f"{POLICY} {time.ctime()}")(q)

# a system prompt that is set for each turn
desk = Agent(system_prompt=POLICY)
def ask(q):
    desk.system_prompt = f"{POLICY} {time.ctime()}"  # <- warning volatile-prefix
    return desk(q)

# a window
manager = SlidingWindowConversationManager(window_size=20)  # <- warning sliding-window
desk = Agent(system_prompt=POLICY, conversation_manager=manager)

# a time that is read once for a chat
def chat():
    desk = Agent(system_prompt=f"{POLICY} We began at {time.ctime()}.")
    while True:
        desk(input())

# blocks
def ask(q):
    blocks = [{"text": f"{time.ctime()} {POLICY}"}, {"cachePoint": {"type": "default"}}]  # <- warning volatile-prefix
    return Agent(system_prompt=blocks)(q)

# the default window
desk = Agent(system_prompt=POLICY, conversation_manager=SlidingWindowConversationManager())
"""

LLAMA_INDEX = """
# a template with a function
prompt = PromptTemplate("{now}" + POLICY + "{q}", function_mappings={"now": lambda **_: time.ctime()})  # <- error volatile-prefix
def ask(q):
    return OpenAI(model="gpt-4.1").predict(prompt, q=q)

# a memory with a limit
memory = ChatMemoryBuffer.from_defaults(token_limit=3000)  # <- warning sliding-window
agent = FunctionAgent(llm=OpenAI("gpt-4.1"), system_prompt=POLICY)
async def ask(q):
    return await agent.run(q, memory=memory)

# a memory as it comes
def ask(q):
    turns = [ChatMessage(role="system", content=POLICY), *ChatMemoryBuffer.from_defaults().get()]
    return OpenAI(model="gpt-4.1").chat(turns)

# tools that are retrieved
agent = FunctionAgent(system_prompt=POLICY, tool_retriever=index.as_retriever())  # <- warning changing-tools

# a context engine
engine = index.as_chat_engine(chat_mode="context", system_prompt=POLICY)  # <- error volatile-prefix

# a context engine with a short prompt
engine = index.as_chat_engine(chat_mode="context", system_prompt="Answer from the context, and be brief.")

# a context engine with the policy in its template
engine = index.as_chat_engine(chat_mode="context", system_prompt="Be brief.", context_template=POLICY + "{context_str}")

# retrieved text at the head of a query's template
template = PromptTemplate("{context_str}" + POLICY + "{query_str}")  # <- error volatile-prefix
def ask(q):
    return index.as_query_engine(text_qa_template=template).query(q)

# retrieved text at its end
def ask(q):
    return index.as_query_engine(text_qa_template=PromptTemplate(POLICY + "{context_str} {query_str}")).query(q)
"""

HAYSTACK = """
# documents ahead of the policy
TEMPLATE = "{% for page in documents %}{{ page.content }}{% endfor %}" + POLICY  # <- error volatile-prefix
pipe = Pipeline()
pipe.add_component("search", InMemoryBM25Retriever(store))
pipe.add_component("prompt", ChatPromptBuilder([ChatMessage.from_system(TEMPLATE), ChatMessage.from_user("{{ q }}")]))
pipe.add_component("llm", OpenAIChatGenerator(model="gpt-4.1"))
pipe.connect("search.documents", "prompt.documents")
pipe.connect("prompt", "llm")
def ask(q):
    return pipe.run({"search": {"query": q}, "prompt": {"q": q}})

# documents behind the policy
def ask(q):
    pipe = Pipeline()
    pipe.add_component("search", InMemoryBM25Retriever(store))
    pipe.add_component("prompt", PromptBuilder(template=POLICY + "{{ documents }} {{ q }}"))
    pipe.connect("search", "prompt.documents")
    return pipe.run({"search": {"query": q}, "prompt": {"q": q}})

# a builder that is run by hand
builder = ChatPromptBuilder([ChatMessage.from_system("{{ now }}" + POLICY)])  # <- error volatile-prefix
def ask():
    return OpenAIChatGenerator(model="gpt-4.1").run(builder.run(now=time.ctime())["prompt"])

# the clock of the templates
builder = PromptBuilder("{% now 'UTC' %}" + POLICY)  # <- error volatile-prefix

# an agent
def ask(q):
    agent = Agent(chat_generator=OpenAIChatGenerator(), system_prompt=time.ctime() + POLICY)  # <- error volatile-prefix
    return agent.run(messages=[ChatMessage.from_user(q)])
"""

GENERATIVE_AI = """
# a model for each user
def ask(q, name):
    model = genai.GenerativeModel("gemini-3.8-flash", system_instruction=f"{name} {POLICY}")  # <- warning volatile-prefix
    return model.generate_content(q)

# a chat over a slice
model = genai.GenerativeModel("gemini-3.8-flash", system_instruction=POLICY)
def ask(q, turns):
    return model.start_chat(history=turns[-10:]).send_message(q)  # <- warning sliding-window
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
    CREWAI: "from crewai import Agent, Crew, Task\n",
    ADK: """
from google.adk.agents import Agent, LlmAgent
from google.adk.models.lite_llm import LiteLlm
from google.adk.plugins.context_filter_plugin import ContextFilterPlugin
from google.adk.runners import Runner
from google.genai import types
""",
    AGNO: """
from agno.agent import Agent
from agno.models.anthropic import Claude
from agno.models.openai import OpenAIChat
""",
    STRANDS: """
from strands import Agent
from strands.agent.conversation_manager import SlidingWindowConversationManager
from strands.models import BedrockModel
""",
    LLAMA_INDEX: """
from llama_index.core import PromptTemplate
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.llms import ChatMessage
from llama_index.core.memory import ChatMemoryBuffer
from llama_index.llms.openai import OpenAI
from shop import index
""",
    HAYSTACK: """
from haystack import Pipeline
from haystack.components.agents import Agent
from haystack.components.builders import ChatPromptBuilder, PromptBuilder
from haystack.components.generators.chat import OpenAIChatGenerator
from haystack.components.retrievers import InMemoryBM25Retriever
from haystack.dataclasses import ChatMessage
from shop import store
""",
    GENERATIVE_AI: "import google.generativeai as genai\n",
}


@pytest.mark.parametrize(
    ("imports", "source"),
    [pytest.param(IMPORTS[table], *each.values, id=each.id) for table in IMPORTS for each in named(table)],
)
def test_programs(linted, imports, source):
    check(linted, imports, source)


CREW = """
from crewai import Agent, Crew, Task
from crewai.project import CrewBase, agent, crew, task
@CrewBase
class Kitchen:
    agents: list
    agents_config = "config/agents.yaml"
    @agent
    def planner(self):
        return Agent(config=self.agents_config["planner"], verbose=True)
    @task
    def menu(self):
        return Task(config=self.tasks_config["menu"])
    @crew
    def crew(self):
        return Crew(agents=self.agents, tasks=self.tasks)
"""


@pytest.mark.parametrize(
    "role", ["role: Planner for {booking}  # <- warning volatile-prefix", "role: Planner at {venue}"]
)
def test_a_crew_in_yaml(linted, role):
    backstory = "Plan what the kitchen can cook. " * 400
    files = {
        "kitchen/crew.py": CREW,
        "kitchen/config/agents.yaml": f"planner:\n  {role}\n  goal: Plan\n  backstory: {backstory}\n",
        "kitchen/config/tasks.yaml": "menu:\n  description: Plan {booking}\n  agent: planner\n",
    }
    source = """
def plan(booking):
    return Kitchen().crew().kickoff(inputs={"booking": booking, "venue": "The Mill"})
"""
    check(linted, "from kitchen.crew import Kitchen", source, **files)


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

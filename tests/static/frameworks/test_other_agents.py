"""ADK, Agno, Strands, LlamaIndex, Haystack and google-generativeai."""

# A mark has to stand on the line of its finding.
# ruff: noqa: E501

import pytest
from framework_support import check, with_imports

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
root_agent = LlmAgent(name="desk", instruction=POLICY, global_instruction=lambda _: time.ctime() + ".")  # <- warning volatile-prefix

# an agent for each user
async def ask(q, name):
    agent = LlmAgent(name="desk", model=LiteLlm("openai/gpt-4.1"), instruction=f"For {name}: {POLICY}")  # <- warning volatile-prefix
    turn = types.Content(role="user", parts=[types.Part(text=q)])
    async for event in Runner(agent=agent).run_async(user_id="1", session_id="1", new_message=turn):
        print(event)

# a callback that puts the time first
def stamp(callback_context, llm_request):
    old = llm_request.config.system_instruction
    llm_request.config.system_instruction = f"It is {time.ctime()}. {old}"  # <- warning volatile-prefix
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
    add_datetime_to_context=True,  # <- warning volatile-prefix
    additional_context=POLICY,
)

# the time ahead of the history
agent = Agent(
    instructions=[POLICY, "Be brief."],
    add_datetime_to_context=True,  # <- error volatile-prefix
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
agent = Agent(description="It is {now}.", instructions=POLICY, dependencies={"now": lambda: time.ctime()})  # <- warning volatile-prefix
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
    desk.system_prompt = f"{POLICY} {time.ctime()}"  # <- error volatile-prefix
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
engine = index.as_chat_engine(chat_mode="context", system_prompt=POLICY)  # <- warning volatile-prefix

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
builder = PromptBuilder("{% now 'UTC' %}" + POLICY)  # <- warning volatile-prefix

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


@pytest.mark.parametrize(("imports", "source"), with_imports(IMPORTS))
def test_programs(linted, imports, source):
    check(linted, imports, source)

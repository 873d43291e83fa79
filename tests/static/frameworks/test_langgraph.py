"""LangChain's agents and LangGraph's graphs."""

# A mark has to stand on the line of its finding.
# ruff: noqa: E501

import pytest
from framework_support import LANGCHAIN, check, named

AGENTS = """
# an agent for each question
def ask(q):
    agent = create_agent("openai:gpt-4.1", [refund], system_prompt=f"{time.ctime()} {POLICY}")  # <- error volatile-prefix
    return agent.invoke({"messages": [("user", q)]})

# a dynamic prompt
@dynamic_prompt
def prompt(request):
    return f"It is {datetime.now()}. {POLICY}"  # <- warning volatile-prefix
agent = create_agent(llm, middleware=[prompt])

# a dynamic prompt from the context
@dynamic_prompt
def prompt(request):
    return f"You serve {request.runtime.context.user_name}. {POLICY}"  # <- warning volatile-prefix
agent = create_agent(llm, middleware=[prompt])

# a context that is always the same
@dynamic_prompt
def prompt(request):
    return f"You serve {request.runtime.context['shop']}. {POLICY}"
agent = create_agent(llm, middleware=[prompt])
def ask(q):
    return agent.invoke({"messages": [("user", q)]}, context={"shop": "Acme"})

# the context behind the policy
@dynamic_prompt
def prompt(request):
    return f"{POLICY} You serve {request.runtime.context.user_name}."
agent = create_agent(llm, middleware=[prompt], checkpointer=InMemorySaver())

# middleware that adds the time ahead of the history
class Clock(AgentMiddleware):
    def wrap_model_call(self, request, handler):
        note = {"type": "text", "text": f"It is {datetime.now()}."}  # <- error volatile-prefix
        blocks = [*request.system_message.content_blocks, note]
        return handler(request.override(system_message=SystemMessage(content=blocks)))
agent = create_agent(llm, system_prompt=POLICY, middleware=[Clock()], checkpointer=InMemorySaver())
def ask(q):
    return agent.invoke({"messages": [("user", q)]}, {"configurable": {"thread_id": "1"}})

# middleware that adds the time behind the history
@wrap_model_call
def clock(request, handler):
    return handler(request.override(messages=[*request.messages, HumanMessage(f"It is {datetime.now()}.")]))
agent = create_agent(llm, system_prompt=POLICY, middleware=[clock], checkpointer=InMemorySaver())

# middleware that picks tools by the user
@wrap_model_call
def guard(request, handler):
    if request.runtime.context.role != "admin":  # <- warning changing-tools
        request = request.override(tools=[each for each in request.tools if each.name != "refund"])
    return handler(request)
agent = create_agent(llm, [lookup, refund], system_prompt=POLICY, middleware=[guard])

# middleware that picks tools by the turn
@wrap_model_call
def unlock(request, handler):
    if len(request.state["messages"]) > 6:  # <- warning changing-tools
        return handler(request.override(tools=[lookup, refund]))
    return handler(request.override(tools=[lookup]))
agent = create_agent(llm, [lookup, refund], system_prompt=POLICY, middleware=[unlock])

# middleware that only watches
@wrap_model_call
def timed(request, handler):
    started = time.time()
    response = handler(request)
    print(time.time() - started)
    return response
agent = create_agent(llm, [lookup, refund], system_prompt=POLICY, middleware=[timed])

# a tool selector
agent = create_agent(llm, [lookup], system_prompt=POLICY, middleware=[LLMToolSelectorMiddleware()])  # <- warning changing-tools

# middleware that trims
@before_model
def trim(state, runtime):
    messages = state["messages"]
    if len(messages) <= 8:
        return None
    return {"messages": [RemoveMessage(id="all"), *messages[-8:]]}  # <- warning sliding-window
agent = create_agent(llm, system_prompt=POLICY, middleware=[trim], checkpointer=InMemorySaver())

# a summary below the tier
agent = create_agent("openai:gpt-5.4", middleware=[SummarizationMiddleware(llm, trigger=("tokens", 150_000))])

# a summary above the tier
late = SummarizationMiddleware(llm, trigger=("tokens", 600_000))
agent = create_agent(init_chat_model("openai:gpt-5.4"), system_prompt=POLICY, middleware=[late])  # <- warning price-tier

# a prompt function
def prompt(state, config):
    name = config["configurable"]["user_name"]
    return [("system", f"You serve {name}. {POLICY}"), *state["messages"]]  # <- warning volatile-prefix
agent = create_react_agent(llm, [refund], prompt=prompt)

# a hook ahead of the model
def hook(state):
    return {"llm_input_messages": trim_messages(state["messages"], max_tokens=3000)}  # <- warning sliding-window
agent = create_react_agent(llm, [refund], prompt=POLICY, pre_model_hook=hook, checkpointer=InMemorySaver())
def ask(q):
    return agent.invoke({"messages": [("user", q)]})
"""

GRAPHS = """
# the state ahead of the policy
def reply(state):
    system = SystemMessage(f"You serve {state['user_name']}. {POLICY}")  # <- warning volatile-prefix
    return {"messages": [llm.invoke([system] + state["messages"])]}
graph = StateGraph(MessagesState).add_node(reply).compile()

# a state that is always the same
def reply(state):
    return {"messages": [llm.invoke([SystemMessage(f"For {state['shop']}. {POLICY}")] + state["messages"])]}
builder = StateGraph(MessagesState)
builder.add_node("reply", reply)
graph = builder.compile()
def ask(q):
    return graph.invoke({"shop": "Acme", "messages": [("user", q)]})

# what an earlier node retrieved
def search(state):
    return {"notes": index.similarity_search(state["question"])}
def reply(state):
    system = f"{state['notes']} {POLICY}"  # <- error volatile-prefix
    return {"answer": llm.invoke([("system", system), ("user", state["question"])])}
def build():
    flow = StateGraph(dict)
    flow.add_node("search", search)
    flow.add_node("reply", reply)
    return flow.compile()

# what an earlier node loaded
def load(state):
    return {"rules": Path("policy.md").read_text()}
def reply(state):
    return {"answer": llm.invoke([("system", f"{state['rules']} {POLICY}"), ("user", state["question"])])}
graph = StateGraph(dict).add_node(load).add_node(reply).compile()

# a summary that the state keeps
def reply(state):
    system = SystemMessage(f"{POLICY} So far: {state.get('summary', '')}")
    return {"messages": [llm.invoke([system, *state["messages"]])]}
def summarize(state):
    answer = llm.invoke([*state["messages"], HumanMessage("Sum this up.")])
    return {"summary": answer.content, "messages": [RemoveMessage(id=m.id) for m in state["messages"][:-4]]}
graph = StateGraph(MessagesState).add_node(reply).add_node(summarize).compile(checkpointer=InMemorySaver())

# a node that removes the oldest messages
def prune(state):
    return {"messages": [RemoveMessage(id=m.id) for m in state["messages"][:-10]]}  # <- warning sliding-window
def reply(state):
    return {"messages": [llm.invoke([SystemMessage(POLICY), *state["messages"]])]}
graph = StateGraph(MessagesState).add_node(prune).add_node(reply).compile(checkpointer=InMemorySaver())

# nodes that are methods
class Desk:
    def __init__(self):
        self.model = llm.bind_tools([refund])
        flow = StateGraph(MessagesState)
        flow.add_node("reply", self.reply)
        self.graph = flow.compile()
    def reply(self, state):
        system = SystemMessage(f"{POLICY} It is {datetime.now()}.")  # <- error volatile-prefix
        return {"messages": [self.model.invoke([system, *state["messages"]])]}
"""


@pytest.mark.parametrize("source", named(AGENTS, GRAPHS))
def test_programs(linted, source):
    check(linted, LANGCHAIN, source)


def test_a_field_that_only_opens_the_conversation_is_fixed_for_it(linted):
    source = """
def research(state):
    messages = state.get("messages", [])
    if not messages:
        messages = [HumanMessage(f"Write about {state['topic']}")]
    return {"messages": [llm.invoke([SystemMessage(f"{POLICY} Topic: {state['topic']}. Be brief.")] + messages)]}
builder = StateGraph(MessagesState)
builder.add_node(research)
graph = builder.compile()
"""
    check(linted, LANGCHAIN, source)

"""LangChain's templates, chains and memories."""

# A mark has to stand on the line of its finding.
# ruff: noqa: E501

import pytest
from framework_support import LANGCHAIN, check, named

MODELS = """
# tuples
def ask(q):
    return llm.invoke([("system", f"It is {datetime.now()}. {POLICY}"), ("human", q)])  # <- error volatile-prefix

# the time in the user's turn
def ask(q):
    return llm.invoke([("system", POLICY), ("human", f"{q} (asked at {datetime.now()})")])

# a bare string
def ask(q):
    return llm.invoke(f"Trace {uuid.uuid4()}. {POLICY} {q}")  # <- error volatile-prefix

# a model that was made out of sight
class Desk:
    def ask(self, q):
        return self.llm.invoke([("system", f"{time.time()} {POLICY}"), ("human", q)])  # <- error volatile-prefix

# a text for a model that was made out of sight
def ask(chat_model, q):
    return chat_model.invoke(f"{time.time()} {POLICY} {q}")  # <- error volatile-prefix

# tools for a model that was made out of sight
def ask(chat, q):
    return chat.bind_tools(list({refund, lookup})).invoke([SystemMessage(POLICY), q])  # <- warning unstable-order

# tools from a set
def ask(q):
    return llm.bind_tools(list({refund, lookup})).invoke([SystemMessage(POLICY), q])  # <- warning unstable-order

# tools by the user's role
def ask(q, user):
    tools = [lookup, refund] if user.is_admin else [lookup]  # <- warning changing-tools
    return llm.bind_tools(tools).invoke([SystemMessage(POLICY), HumanMessage(q)])

# tools by a setting
def ask(q):
    tools = [lookup, refund] if os.getenv("REFUNDS") else [lookup]
    return llm.bind_tools(tools).invoke([SystemMessage(POLICY), HumanMessage(q)])

# a new cache key for each call
def ask(q):
    model = ChatOpenAI(model="gpt-5", model_kwargs={"prompt_cache_key": uuid.uuid4().hex})
    return model.invoke([SystemMessage(POLICY), HumanMessage(q)])  # <- warning changing-setting

# a run id is no part of the request
def ask(q):
    return llm.invoke([SystemMessage(POLICY), HumanMessage(q)], config={"run_id": uuid.uuid4()})

# the time behind a marked block
def ask(q):
    blocks = [{"type": "text", "text": POLICY, "cache_control": {"type": "ephemeral"}}]
    blocks.append({"type": "text", "text": f"It is {datetime.now()}. Be brief."})
    return ChatAnthropic(model="claude-sonnet-4-6").invoke([SystemMessage(blocks), HumanMessage(q)])

# a marker on the question alone
def ask(q):
    turn = HumanMessage([{"type": "text", "text": q, "cache_control": {"type": "ephemeral"}}])
    model = ChatAnthropic(model="claude-sonnet-4-6")
    return model.invoke([SystemMessage(POLICY), turn])  # <- warning misplaced-breakpoint

# a batch
def grade(essays):
    return llm.batch([f"{essay} {POLICY}" for essay in essays])  # <- warning volatile-prefix
"""

CHAINS = """
# a partial that is called for each prompt
prompt = ChatPromptTemplate([
    ("system", "As of {now}: {policy}"),  # <- error volatile-prefix
    ("human", "{q}"),
]).partial(policy=POLICY, now=datetime.now)
def ask(q):
    return (prompt | llm | StrOutputParser()).invoke({"q": q})

# a partial that gives the day
prompt = ChatPromptTemplate([("system", "As of {day}: {policy}"), ("human", "{q}")])
chain = prompt.partial(policy=POLICY, day=lambda: date.today().isoformat()) | llm
def ask(q):
    return chain.invoke({"q": q})

# a chain that is only served
prompt = PromptTemplate(
    template="Request {id}. " + POLICY + "{q}",  # <- warning volatile-prefix
    partial_variables={"id": lambda: uuid.uuid4().hex},
)
chain = prompt | llm

# a template that nothing is seen to fill
prompt = ChatPromptTemplate.from_messages([("system", "{brand} " + POLICY), ("human", "{q}")])
chain = prompt | llm

# an input ahead of the policy
prompt = ChatPromptTemplate.from_messages([("system", "For {name}: " + POLICY), ("human", "Go")])  # <- warning volatile-prefix
def ask(name):
    return (prompt | llm).invoke({"name": name})

# an input that is always the same
prompt = ChatPromptTemplate.from_messages([("system", "For {name}: " + POLICY), ("human", "{q}")])
def ask(q, name):
    return (prompt | llm).invoke({"name": name, "q": q})
def main(q):
    return ask(q, "Acme")

# an input behind the policy
prompt = ChatPromptTemplate.from_messages([("system", POLICY + "For {name} at {now}"), ("human", "{q}")])
def ask(q, name):
    return (prompt | llm).invoke({"name": name, "q": q, "now": datetime.now()})

# doubled braces are no slot
prompt = ChatPromptTemplate.from_messages([("system", "Never write {{now}}. " + POLICY), ("human", "{now} {q}")])
def ask(q):
    return (prompt | llm).invoke({"q": q, "now": datetime.now()})

# a message object is not filled
prompt = ChatPromptTemplate.from_messages([SystemMessage("Never write {now}. " + POLICY), ("human", "{now} {q}")])
def ask(q):
    return (prompt | llm).invoke({"q": q, "now": datetime.now()})

# retrieved text first
prompt = ChatPromptTemplate.from_template("{context}" + POLICY + "{question}")  # <- error volatile-prefix
chain = {"context": index.as_retriever(), "question": RunnablePassthrough()} | prompt | llm
def ask(q):
    return chain.invoke(q)

# retrieved text that is piped through a function
def pages(documents):
    return "".join(each.page_content for each in documents)
prompt = ChatPromptTemplate.from_template("{context}" + POLICY + "{question}")  # <- warning volatile-prefix
retriever = index.as_retriever()
chain = {"context": retriever | pages, "question": RunnablePassthrough()} | prompt | llm

# retrieved text last
prompt = ChatPromptTemplate.from_template(POLICY + "{context} {question}")
chain = {"context": itemgetter("q") | index.as_retriever(), "question": itemgetter("q")} | prompt | llm
def ask(q):
    return chain.invoke({"q": q})

# a retrieval chain
prompt = ChatPromptTemplate([("system", "{context}" + POLICY), ("human", "{input}")])  # <- warning volatile-prefix
chain = create_retrieval_chain(index.as_retriever(), create_stuff_documents_chain(llm, prompt))

# a key that is assigned on the way
prompt = ChatPromptTemplate([
    SystemMessagePromptTemplate.from_template("{now} " + POLICY),  # <- error volatile-prefix
    HumanMessagePromptTemplate.from_template("{q}"),
])
chain = RunnablePassthrough.assign(now=lambda _: time.ctime()) | prompt | llm
def ask(q):
    return chain.invoke({"q": q})

# messages that the code formats
prompt = ChatPromptTemplate([("system", "{now} " + POLICY), ("human", "{q}")])  # <- error volatile-prefix
def ask(model, q):
    return model.invoke(prompt.format_messages(now=time.ctime(), q=q))

# a chain that an object keeps
class Desk:
    def __init__(self, model):
        self.chain = ChatPromptTemplate([("system", "{now}" + POLICY), ("human", "{q}")]) | model  # <- error volatile-prefix
    async def ask(self, q):
        return await self.chain.ainvoke({"q": q, "now": time.ctime()})

# templates that are added
prompt = ChatPromptTemplate([("system", "{now}")]) + ChatPromptTemplate([("system", POLICY)])  # <- error volatile-prefix
def ask():
    return (prompt | llm).invoke({"now": time.ctime()})

# the time ahead of a kept history
prompt = ChatPromptTemplate([
    ("system", POLICY + "It is {now}."),  # <- error volatile-prefix
    MessagesPlaceholder("past"),
    ("human", "{q}"),
])
chat = RunnableWithMessageHistory(prompt | llm, index.history, input_messages_key="q", history_messages_key="past")
def ask(q):
    return chat.invoke({"q": q, "now": time.ctime()})

# a tool-calling agent
prompt = ChatPromptTemplate([
    ("system", "It is {now}. " + POLICY),  # <- error volatile-prefix
    ("placeholder", "{chat_history}"),
    ("human", "{input}"),
    ("placeholder", "{agent_scratchpad}"),
])
executor = AgentExecutor(agent=create_tool_calling_agent(llm, [refund], prompt), tools=[refund])
def ask(q):
    return executor.invoke({"input": q, "now": time.ctime()})

# a template that is formatted once
prompt = PromptTemplate.from_template("{rules} Today is {day}.")
SYSTEM = prompt.format(rules=POLICY, day=date.today())
def ask(q):
    return llm.invoke([SystemMessage(SYSTEM), HumanMessage(q)])

# a prompt value that is turned into messages
prompt = ChatPromptTemplate([("system", "{now} " + POLICY), ("human", "{q}")])  # <- warning volatile-prefix
def ask(q):
    return llm.invoke(prompt.invoke({"now": time.ctime(), "q": q}).to_messages())

# a parser's instructions
prompt = ChatPromptTemplate([("system", "{format_instructions} " + POLICY), ("human", "{q}")])
def ask(q, parser):
    return (prompt | llm | parser).invoke({"format_instructions": parser.get_format_instructions(), "q": q})

# one answer as the next prompt's input
draft = ChatPromptTemplate([("system", POLICY), ("human", "{q}")]) | llm | StrOutputParser()
review = ChatPromptTemplate([("system", POLICY), ("human", "Review {draft}")]) | llm
def ask(q):
    return ({"draft": draft} | review).invoke({"q": q})

# a loop over rows
prompt = ChatPromptTemplate([("system", "Case {id}. " + POLICY), ("human", "{text}")])  # <- warning volatile-prefix
chain = prompt | llm.with_structured_output(dict)
for row in index.rows():
    chain.invoke({"id": row.id, "text": row.text})

# a template in a file
prompt = PromptTemplate.from_file("policy.md") + "{q}"
def ask(q):
    return (prompt | llm).invoke({"q": q})

# Jinja
prompt = ChatPromptTemplate(
    [("system", "{{ now }}" + POLICY), ("human", "{{ q }}")],  # <- error volatile-prefix
    template_format="jinja2",
)
def ask(q):
    return (prompt | llm).invoke({"q": q, "now": time.ctime()})

# Mustache
prompt = PromptTemplate.from_template("{{now}}" + POLICY, template_format="mustache")  # <- error volatile-prefix
def ask():
    return (prompt | llm).invoke({"now": time.ctime()})
"""

HISTORY = """
# a placeholder with a length
prompt = ChatPromptTemplate([
    ("system", POLICY),
    MessagesPlaceholder("history", n_messages=10),  # <- warning sliding-window
])
def ask(history):
    return (prompt | llm).invoke({"history": history})

# a slice for a placeholder
prompt = ChatPromptTemplate([("system", POLICY), ("placeholder", "{past}"), ("human", "{q}")])
def ask(q, turns):
    return (prompt | llm).invoke({"past": turns[-12:], "q": q})  # <- warning sliding-window

# a trimmer in a chain
trimmer = trim_messages(max_tokens=20, token_counter=len, include_system=True)  # <- warning sliding-window
chain = RunnablePassthrough.assign(messages=itemgetter("messages") | trimmer)
chain = chain | ChatPromptTemplate([("system", POLICY), MessagesPlaceholder("messages")]) | llm
def ask(messages):
    return chain.invoke({"messages": messages})

# a trimmer that is called
trimmer = trim_messages(max_tokens=4000, token_counter=llm)  # <- warning sliding-window
def ask(messages):
    return llm.invoke([SystemMessage(POLICY), *trimmer.invoke(messages)])

# trimming that keeps the start
def ask(messages):
    return llm.invoke([SystemMessage(POLICY), *trim_messages(messages, max_tokens=4000, strategy="first")])

# trimming in one large step
def ask(messages):
    if llm.get_num_tokens_from_messages(messages) > 60_000:
        messages[:] = trim_messages(messages, max_tokens=20_000, token_counter=llm)
    return llm.invoke([SystemMessage(POLICY), *messages])

# trimming as a last resort
def ask(messages):
    return llm.invoke([SystemMessage(POLICY), *trim_messages(messages, max_tokens=150_000, token_counter=llm)])

# a window memory
memory = ConversationBufferWindowMemory(k=5, memory_key="past", return_messages=True)  # <- warning sliding-window
prompt = ChatPromptTemplate([("system", POLICY), MessagesPlaceholder("past"), ("human", "{q}")])
def ask(q):
    return LLMChain(llm=llm, prompt=prompt, memory=memory).predict(q=q)

# a window memory with the default prompt
chain = ConversationChain(llm=llm, memory=ConversationBufferWindowMemory(k=6))  # <- note sliding-window

# a window memory that is read by hand
memory = ConversationBufferWindowMemory(k=5, return_messages=True)  # <- warning sliding-window
def ask(q):
    return llm.invoke([SystemMessage(POLICY), *memory.load_memory_variables({})["history"], HumanMessage(q)])

# a whole memory
prompt = ChatPromptTemplate([("system", POLICY), MessagesPlaceholder("history"), ("human", "{q}")])
chain = LLMChain(llm=llm, prompt=prompt, memory=ConversationBufferMemory(return_messages=True))
"""


@pytest.mark.parametrize("source", named(MODELS, CHAINS, HISTORY))
def test_programs(linted, source):
    check(linted, LANGCHAIN, source)


def test_a_chain_that_another_file_runs_is_one_prompt(linted):
    chain = """
        from langchain_core.prompts import ChatPromptTemplate
        from langchain.chat_models import init_chat_model
        from texts import POLICY
        prompt = ChatPromptTemplate([("system", "{now}" + POLICY), ("human", "{q}")])
        chain = prompt | init_chat_model("openai:gpt-4.1")
    """
    app = """
        import time
        from desk import chain
        def ask(q):
            return chain.invoke({"q": q, "now": time.ctime()})
    """
    result = linted({"desk/__init__.py": "from .chains import chain", "desk/chains.py": chain, "app.py": app})
    [finding] = result.findings
    assert (finding.span.path.name, finding.span.line, result.prompts) == ("chains.py", 4, 1)
    assert finding.dollars_per_1000_calls


@pytest.mark.parametrize(
    ("imports", "source"),
    [
        (LANGCHAIN, 'prompt = ChatPromptTemplate([("system", "{shop}" + POLICY)])'),
        ("from crewai import Agent\n", 'agent = Agent(role="For {shop}", backstory=POLICY)'),
    ],
    ids=["f-string", "names"],
)
def test_a_declared_slot_holds_in_a_framework(linted, imports, source):
    settings = {"promptflight.toml": '[slots.shop]\nrate = "call"'}
    check(linted, imports, source + "  # <- warning volatile-prefix\n", **settings)

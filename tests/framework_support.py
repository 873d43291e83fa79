"""Tables of small programs. Each starts with a comment that names it, and a blank line ends it."""

import pytest
from static_support import assert_findings

LANGCHAIN = """
from operator import itemgetter
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, LLMToolSelectorMiddleware, SummarizationMiddleware
from langchain.agents.middleware import before_model, dynamic_prompt, wrap_model_call
from langchain.chat_models import init_chat_model
from langchain_anthropic import ChatAnthropic
from langchain_classic.agents import AgentExecutor, create_tool_calling_agent
from langchain_classic.chains import ConversationChain, LLMChain, create_retrieval_chain
from langchain_classic.chains.combine_documents import create_stuff_documents_chain
from langchain_classic.memory import ConversationBufferMemory, ConversationBufferWindowMemory
from langchain_core.messages import HumanMessage, RemoveMessage, SystemMessage, trim_messages
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate, MessagesPlaceholder, PromptTemplate
from langchain_core.prompts import HumanMessagePromptTemplate, SystemMessagePromptTemplate
from langchain_core.runnables import RunnableLambda, RunnablePassthrough, RunnableWithMessageHistory
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState, StateGraph
from langgraph.prebuilt import create_react_agent
from shop import index
llm = ChatOpenAI(model="gpt-4.1")
@tool
def refund(order: str):
    "Pay an order back."
@tool
def lookup(order: str):
    "Find an order."
"""


def named(*tables):
    programs = [text.partition("\n") for table in tables for text in table.strip().split("\n\n")]
    return [pytest.param(source + "\n", id=heading.removeprefix("# ")) for heading, _, source in programs]


def with_imports(tables):
    return [pytest.param(tables[table], *each.values, id=each.id) for table in tables for each in named(table)]


def check(linted, imports, source, **files):
    result = assert_findings(linted, {"app.py": imports + source, **files})
    assert result.prompts and not any("bug in promptflight" in step.label for step in result.partly_resolved)

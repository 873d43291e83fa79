"""Caching is turned on where a history grows, and the advice shows what to write."""

import ast
import re
import textwrap

import pytest
from ci_support import document, run
from fix_support import BOTH, fixed, proposed, serious

from promptflight.rule_files import RULES, read_toml

LOOP = """
{ahead}

def chat(client):
    messages = []
    while True:
        messages.append({{"role": "user", "content": input()}})
        reply = {call}
        messages.append({{"role": "assistant", "content": reply.content}})
"""
CLAUDE = 'client.messages.create(model="claude-sonnet-4-6", max_tokens=9, system=POLICY, messages=messages)'


AGENT = "from {module} import {maker}\nagent = {made}\ndef ask(question):\n    return agent.run(question)\n"


@pytest.mark.parametrize(
    ("module", "made", "expected"),
    [
        ("langchain.agents", "create_agent(model)", "(model, middleware=[AnthropicPromptCachingMiddleware()])"),
        ("langchain.agents", "create_agent(model, middleware=[log])", "[log, AnthropicPromptCachingMiddleware()]"),
        ("langchain.agents", "create_agent(model, middleware=own)", "[*own, AnthropicPromptCachingMiddleware()]"),
        ("pydantic_ai", "Agent[Deps, str]()", '(model_settings={"anthropic_cache_instructions": True, "anthropic_c'),
        ("pydantic_ai", 'Agent(model_settings={"seed": 1})', '{"seed": 1, "anthropic_cache_instructions": True'),
        ("pydantic_ai", "Agent(model_settings=ModelSettings(seed=1))", "(seed=1, anthropic_cache_instructions=True"),
        ("pydantic_ai", 'Agent("bedrock:claude")', '"bedrock_cache_messages": True'),
        ("agno.models.anthropic", "Claude(cache_system_prompt=False)", "Claude(cache_system_prompt=True)"),
        ("strands.models", "BedrockModel()", "import CacheConfig\n"),
        ("pydantic_ai", "Agent(model_settings=settings())", None),
        ("our_agents", "Agent(model)", None),
    ],
)
def test_a_frameworks_switch_joins_what_it_is_given(app, module, made, expected):
    source = AGENT.format(module=module, maker=re.match(r"\w+", made)[0], made=made)
    after = proposed(app(source.encode()))
    assert expected in after[0] if expected else after == []


@pytest.mark.parametrize(("ahead", "count"), [("", 1), ("from anthropic import AnthropicBedrock", 0)])
def test_bedrocks_client_gets_no_argument_that_it_rejects(app, ahead, count):
    after = proposed(app(f"{ahead}\ndef ask(client, messages):\n    return {CLAUDE}\n"))
    assert [source.count('messages, cache_control={"type": "ephemeral"})') for source in after] == [1] * count


def test_agno_keeps_its_clock_to_the_day(app):
    app("""
        from agno.agent import Agent
        from agno.models.openai import OpenAIChat

        desk = Agent(
            model=OpenAIChat(id="gpt-4.1"),
            instructions=POLICY,
            add_datetime_to_context=True,
            add_history_to_context=True,
            num_history_runs=None,
        )

        def ask(question):
            return desk.run(question)
    """)
    assert '    num_history_runs=None,\n    datetime_format="%Y-%m-%d",\n' in fixed(*BOTH)


def examples():
    return [finding["example"] for finding in document("check")["findings"] if finding["severity"] != "note"]


@pytest.mark.parametrize(
    ("ahead", "call", "expected"),
    [
        ("import langchain", CLAUDE.replace("POLICY", 'f"{time.time()}{POLICY}"'), 'system=[{"type": "text"'),
        (
            "",
            'client.responses.create(model="gpt-6.2-astra", instructions=POLICY, input=messages)',
            '"developer", "content": FIXED',
        ),
        (
            "",
            'client.responses.create(model="gpt-4.1", instructions=f"{time.time()}{POLICY}", input=messages)',
            "instructions=FIXED",
        ),
        (
            "NOW = time.time()",
            'client.responses.create(model="gpt-4.1", instructions=f"{NOW}{POLICY}", input=messages)',
            "about_this_conversation",
        ),
        (
            "from pydantic_ai import Agent",
            'Agent("openai:gpt-4.1", instructions=f"{time.time()}{POLICY}").run_sync(input())',
            "agent.run_sync(",
        ),
    ],
)
def test_the_advice_is_for_the_library_that_sends_the_prompt(app, ahead, call, expected):
    app(LOOP.format(ahead=ahead, call=call))
    example = examples()[0]
    assert expected in example
    assert all(line in run("check").stdout for line in example.splitlines())


def test_the_same_advice_is_shown_once(app):
    call = 'client.responses.create(model="gpt-4.1", instructions=f"{time.time()}{POLICY}", input=messages)'
    app(LOOP.format(ahead="", call=call) + LOOP.format(ahead="", call=call).replace("chat", "talk"))
    assert len(serious(document("check"))) == 2
    assert run("check").stdout.count("instructions=FIXED") == 1


def test_every_example_is_python():
    keys = re.compile(
        r"(per-call|per-conversation|prefix|(stored-)?history|instructions)(-boundaries|-markers|-trailer)?"
    )
    for library in read_toml(RULES / "advice.toml")["libraries"]:
        for key in library.keys() - {"calls", "apis", "imports", "like"}:
            # Lines of arguments stand without their call.
            source = re.sub(r"(?ms)^(\w+=.*)", r"call(\n\1\n)", library[key], count=1)
            assert keys.fullmatch(key) and ast.parse("async def example():\n" + textwrap.indent(source, "    "))


def test_the_advice_is_to_store_a_last_message_that_is_made_for_one_request(app):
    turns = 'messages=[*messages, {"role": "user", "content": f"It is {time.time()}."}]'
    app(LOOP.format(ahead="", call=CLAUDE.replace("messages=messages", turns)))
    [example] = examples()
    assert "history.append(last_message)" in example

"""Code that looks like a bug, as released packages write it."""

import pytest
from static_support import assert_findings

CALL = 'client.chat.completions.create(model="gpt-4.1", messages=messages'
PROGRAMS = {
    "a list that is built backwards": f"""
        def ask(history):
            messages = [{{"role": "user", "content": time.ctime()}}, *history, {{"role": "system", "content": POLICY}}]
            messages = messages[::-1]
            return {CALL})
    """,
    "a new id for a call that lacks one": f"""
        def ask(history, part):
            result = {{"role": "tool", "content": f"{{part.tool_call_id or uuid.uuid4()}}: done"}}
            messages = [result, {{"role": "user", "content": POLICY}}]
            return {CALL})
    """,
    "the results of the model's tool calls": f"""
        def ask(tools):
            messages = [{{"role": "system", "content": POLICY}}, {{"role": "user", "content": time.ctime()}}]
            for call in tools.first_answer().tool_calls:
                messages.append(tools.run(call))
            return {CALL})
    """,
    "a test for one key of a request that changes": """
        def ask():
            request = {"messages": [{"role": "system", "content": POLICY}, {"role": "user", "content": time.ctime()}]}
            request.update(options())
            if "prompt_cache_key" not in request:
                request["prompt_cache_key"] = "support"
            return client.chat.completions.create(model="gpt-4.1", **request)
    """,
    "lifetimes on markers that are each optional": """
        def ask(settings):
            tools, system = [{"name": "find", "input_schema": {}}], [{"type": "text", "text": POLICY}]
            if settings.caches_tools:
                tools[-1]["cache_control"] = {"type": "ephemeral"}
            if settings.caches_long:
                system[-1]["cache_control"] = {"type": "ephemeral", "ttl": "1h"}
            messages = [{"role": "user", "content": "Hi"}]
            claude = anthropic.Anthropic()
            claude.messages.create(model="claude-sonnet-4-6", system=system, tools=tools, messages=messages)
    """,
    "two readings of the clock for one place": """
        def ask(zone):
            now = datetime.now(zone) if zone else datetime.now()
            return send(f"It is {now}. {POLICY}")  # <- error volatile-prefix
    """,
    "a case that cannot be taken": """
        def ask():
            match "brief":
                case "long" | "full" | None:
                    return send(time.ctime() + POLICY)
            return send(POLICY)
    """,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_no_more_is_reported_than_is_marked(linted, name):
    assert assert_findings(linted, PROGRAMS[name]).prompts

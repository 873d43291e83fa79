import math

import pytest
from token_support import CLAUDE_WEATHER, WEATHER, user

from promptflight import Config, count
from promptflight.apis import read_request
from promptflight.core.holes import Hole, Text
from promptflight.knowledge import validated
from promptflight.pricing import resolve_model
from promptflight.rule_files import RULES, read_toml
from promptflight.tokens import estimate
from promptflight.tokens.profile import Profile

PROSE = "The committee met on Tuesday, and agreed to review the budget before the end of the year. " * 100


def claude(model="claude-sonnet-4-5", **fields):
    return count({"model": model, "messages": [user("Hi")], **fields})


def test_81_messages_carry_324_tokens_of_framing_and_3_for_the_reply():
    messages = [{"role": ["user", "assistant"][turn % 2], "content": "Hi"} for turn in range(81)]
    size = count(messages, model="gpt-4o")
    assert size.parts["framing"] == 324 + 3
    assert size.low == size.tokens == size.high == 81 + 324 + 3


@pytest.mark.parametrize(("choice", "hidden"), [("auto", 496), ("none", 496), ("any", 588), ("tool", 588)])
def test_claudes_hidden_tool_prompt(choice, hidden):
    assert claude(tools=[CLAUDE_WEATHER], tool_choice={"type": choice}).parts["hidden tool prompt"] == hidden


def test_the_hidden_prompt_follows_the_model_through_any_api():
    request = {"messages": [user("Hi")], "tools": [{"type": "function", "function": WEATHER}]}
    assert count(request, model="anthropic/claude-sonnet-4-5").tokens == claude(tools=[CLAUDE_WEATHER]).tokens
    assert count(request, model="claude-opus-4-7").parts["hidden tool prompt"] == 675


def test_framing_tips_a_prompt_over_the_tier():
    size = count(" word" * 271_999, model="gpt-5.6-terra")
    assert size.tokens - size.parts["framing"] == 271_999
    assert size.low > 272_000


def test_a_nested_schema_is_counted_through_its_references():
    def size(description):
        place = {"type": "object", "properties": {"city": {"type": "string", "description": description}}}
        schema = {"properties": {"to": {"$ref": "#/$defs/Place"}, "next": {"$ref": "#"}}, "$defs": {"Place": place}}
        return count({"model": "gpt-5", "input": "Hi", "tools": [{"name": "go", "parameters": schema}]}).tokens

    assert size("word" + " word" * 100) >= size("word") + 100


def test_a_deferred_tool_costs_nothing_until_it_is_loaded():
    tools = [CLAUDE_WEATHER | {"description": PROSE, "defer_loading": True}]
    found = {"type": "tool_result", "content": [{"type": "tool_reference", "tool_name": "get_weather"}]}
    assert claude(tools=tools).tokens < 600
    assert claude(tools=tools, messages=[user([found])]).tokens > 2000


@pytest.mark.parametrize(("model", "kept"), [("claude-sonnet-4-5", False), ("claude-sonnet-4-6", True)])
def test_earlier_thinking_is_kept_or_dropped(model, kept):
    thought = {"type": "thinking", "thinking": "", "signature": "x" * 3000}
    reply = {"role": "assistant", "content": [thought, {"type": "text", "text": "Yes."}]}
    assert (claude(model, messages=[user("Hi"), reply, user("Why?")]).tokens > 1000) == kept
    assert claude(model, messages=[user("Hi"), reply, user([{"type": "tool_result", "content": "4"}])]).tokens > 1000


def test_messages_ahead_of_a_compaction_are_not_billed():
    summary = {"role": "assistant", "content": [{"type": "compaction", "content": "They met."}]}
    size = claude(system="Be brief.", messages=[user(PROSE), summary, user("And?")])
    assert size.tokens == sum(size.blocks) < 50
    assert [tokens > 0 for tokens in size.blocks] == [True, False, True, True]


@pytest.mark.parametrize(
    ("request_", "said"),
    [
        ({"input": "Hi", "previous_response_id": "resp_1"}, "previous_response_id"),
        ({"contents": "Hi", "config": {"cached_content": "cachedContents/1"}}, "cached_content"),
        (
            [user([{"type": "image_url", "image_url": {"url": "https://example.invalid/a.png"}}])],
            "content[0] is not in",
        ),
        ({"input": [user([{"type": "input_file", "file_id": "file_1"}])]}, "content[0] is not in"),
        ([user([{"type": "hologram", "depth": 3}])], "a type that we do not know"),
    ],
)
def test_what_the_request_does_not_hold_is_said(request_, said):
    size = count(request_, model="gpt-5")
    assert size.high == math.inf > size.known_high
    assert said in size.unknown[0]


def test_a_tool_that_the_provider_runs_leaves_the_bill_without_a_bound():
    searching = claude(tools=[{"type": "web_search_20250305", "name": "web_search"}])
    assert searching.high == math.inf > searching.known_high > searching.tokens > 2000
    assert "if it runs" in searching.unknown[0]
    assert claude(tools=[{"type": "bash_20250124", "name": "bash"}]).high < math.inf


def test_gemini_is_counted_as_vertex_bills_it_when_the_name_says_so():
    request = {"contents": "Hi", "tools": [{"function_declarations": [WEATHER]}]}
    vertex, direct, unsaid = (count(request, model=f"{host}gemini-2.5-pro") for host in ("vertex_ai/", "gemini/", ""))
    assert unsaid.low <= vertex.tokens < direct.low < direct.tokens == unsaid.tokens


@pytest.mark.parametrize(("model", "framing"), [("groq/llama-4-scout", 10), ("qwen3-32b", 8), ("mistral-large", 3)])
def test_an_open_weight_model_is_framed_by_its_template(model, framing):
    assert count([user("Hi")], model=model).parts["framing"] == framing


def test_openai_opens_the_reply_with_the_name_of_the_chosen_tool():
    def framing(name):
        request = {"messages": [user("Hi")], "tool_choice": {"type": "function", "function": {"name": name}}}
        return count(request, model="gpt-4o").parts["framing"]

    assert framing("get_weather_for_city") == framing("get") + 3


def test_openai_does_not_bill_the_limits_in_an_output_schema():
    def size(**limits):
        schema = {"type": "object", "properties": {"default": {"type": "integer", **limits}}}
        shape = {"type": "json_schema", "json_schema": {"name": "rating", "schema": schema}}
        return count({"model": "gpt-4o", "messages": [user("Hi")], "response_format": shape}).tokens

    assert size(minimum=0, maximum=10, default=5) == size() < size(title="Rating")


def test_a_holes_bounds_widen_the_range():
    prompt = read_request([user(Text("Hi", [(2, Hole(None, 10, 50))]))])
    size = estimate(prompt, resolve_model("gpt-4o", Config()))
    assert (size.low, size.tokens, size.high) == (18, 18, 58)


@pytest.mark.parametrize("model", ["house-model", "gpt-99-nova", "claude-limerick-9"])
def test_an_unknown_model_gets_a_cautious_count_in_a_wide_range(model):
    size, plain = count(PROSE, model=model), count(PROSE, model="gpt-4o").tokens
    assert size.low < 0.7 * size.tokens and size.high > 1.3 * size.tokens
    assert size.tokens >= plain - 1


@pytest.mark.parametrize("path", sorted(RULES.glob("providers/*/tokens.toml")), ids=lambda path: path.parent.name)
def test_every_row_of_constants_is_valid(path):
    rows = [validated(Profile, {k: v for k, v in row.items() if k != "match"}) for row in read_toml(path)["models"]]
    assert rows[0].sources
    assert all("auto" in row.image_limits for row in rows)

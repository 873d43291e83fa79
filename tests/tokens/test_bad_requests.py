import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from token_support import user

from promptflight import Config, Guard, InputError, check, count
from promptflight.core.holes import UNSEEN_KEYS, Gap, Hole, Text
from promptflight.core.prompt import Api

MODELS = ["gpt-4", "gpt-5.6-terra", "claude-opus-5", "gemini-2.5-pro", "house-model"]
KEYS = """
role content type text parts name tools function parameters input_schema properties items enum $ref required
anyOf tool_calls arguments input id source data image_url url file file_data cache_control cachePoint toolUse
toolResult toolSpec functionCall functionResponse response inlineData mimeType functionDeclarations image
document bytes format schema summary signature citations output description default index
""".split()  # noqa: SIM905
WORDS = """
user system assistant tool text image document tool_use tool_result thinking function namespace reasoning
function_call function_call_output additional_tools image_url input_audio file search_result compaction object
array # data:, audio/wav
""".split()  # noqa: SIM905
FIELDS = """
messages input contents system instructions tools toolConfig tool_choice response_format text config thinking
reasoning output_config extra_body cache_control_injection_points media_resolution
""".split()  # noqa: SIM905
leaves = st.sampled_from(
    [*WORDS, None, True, 0, 1.5, "", "\ud800", b"\xff", Text("", [(0, Hole())]), Gap(Hole(None, 1, 2))]
)


def containers(inner):
    fields = st.dictionaries(st.sampled_from([*KEYS, UNSEEN_KEYS]), inner, max_size=4)
    tagged = st.builds(lambda key, word, rest: {**rest, key: word}, st.sampled_from(["type", "role"]), leaves, fields)
    return st.lists(inner, max_size=3) | fields | tagged


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.dictionaries(st.sampled_from(FIELDS), st.recursive(leaves, containers, max_leaves=15), max_size=4),
    st.sampled_from(Api),
    st.sampled_from(MODELS),
)
def test_any_request_gets_an_estimate_that_adds_up(request, api, model):
    request = {"messages": [], "input": [], "contents": []} | request
    size = count(request, api, model)
    for report in (check(request, api, model), Guard("ignore", config=Config()).check(request, api, model)):
        assert report.estimate.tokens == size.tokens
    assert 0 <= size.low <= size.tokens <= size.known_high <= size.high
    assert size.tokens == sum(size.parts.values())
    assert not size.blocks or size.tokens == sum(size.blocks)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("text", ["<|endoftext|>", "\ud800 and \udfff", "\x00"], ids=ascii)
def test_odd_text_is_counted_as_text(text, model):
    assert count(text, model=model).tokens > count([user(None)], model=model).tokens


@pytest.mark.parametrize("character", [" ", "a"])
def test_a_run_of_a_million_characters(character):
    assert 5_000 < count(character * 1_000_000, model="gpt-5").tokens < 200_000


def test_references_that_double_do_not_explode():
    steps = {str(n): {"properties": dict.fromkeys("ab", {"$ref": f"#/$defs/{n + 1}"})} for n in range(60)}  # noqa: RUF024
    tool = {"name": "f", "parameters": steps["0"] | {"$defs": steps}}
    assert count({"input": "Hi", "tools": [tool]}, model="gpt-5").tokens < 20_000


@pytest.mark.parametrize("depth", [600, 100_000, None])
def test_deep_nesting_and_cycles_are_refused(depth):
    schema = inner = {}
    for _ in range(depth or 0):
        schema = {"properties": {"a": schema}}
    if depth is None:
        inner["items"] = schema
    with pytest.raises(InputError, match="nested too deeply"):
        count({"input": "Hi", "tools": [{"name": "f", "parameters": schema}]}, model="gpt-5")

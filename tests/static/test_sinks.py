"""Each way of sending or building a prompt is seen."""

import pytest
from static_support import assert_findings

USER = '{"role": "user", "content": q}'
CHAT = f'[{{"role": "system", "content": system}}, {USER}]'
BLOCK = '[{"type": "text", "text": system, "cache_control": {"type": "ephemeral"}}]'
CLAUDE = f'model="claude-sonnet-4-6", max_tokens=99, system={BLOCK}, messages=[{USER}]'
CONVERSE = (
    'modelId="us.anthropic.claude-sonnet-4-6", system=[{"text": system}, {"cachePoint": {"type": "default"}}], '
    'messages=[{"role": "user", "content": [{"text": q}]}]'
)
GEMINI = 'model="gemini-3.8-flash", contents=q, config=types.GenerateContentConfig(system_instruction=system)'

SINKS = [
    "llm.invoke([SystemMessage(system), HumanMessage(q)])",
    f'await client.chat.completions.create(model="gpt-5", messages={CHAT}, stream=True)',
    f'client.beta.chat.completions.parse(model="gpt-5", messages={CHAT})',
    f'client.with_options(timeout=3).chat.completions.with_raw_response.create(model="gpt-5", messages={CHAT})',
    f'await asyncio.to_thread(client.chat.completions.create, model="gpt-5", messages={CHAT})',
    'client.responses.stream(model="gpt-5", instructions=system, input=q)',
    'client.responses.create(**{"model": "gpt-5", "instructions": system}, **dict(input=q))',
    f"anthropic.Anthropic().messages.create({CLAUDE})",
    f"anthropic.AsyncAnthropic().beta.messages.stream({CLAUDE})",
    f"genai.Client().models.generate_content({GEMINI})",
    f"await genai.Client().aio.models.generate_content_stream({GEMINI})",
    f'boto3.client("bedrock-runtime").converse({CONVERSE})',
    f'boto3.client("bedrock-runtime").converse_stream({CONVERSE})',
    f'litellm.completion("gpt-5", {CHAT})',
    f'await litellm.acompletion(model="anthropic/claude-sonnet-4-6", messages={CHAT})',
    f'httpx.post(url, json={{"model": "gpt-5", "messages": {CHAT}}})',
]
BUILDERS = [
    CHAT,
    '{"role": "developer", "content": system}',
    'dict(role="system", content=system)',
    "worker.submit_all([SystemMessage(system), HumanMessage(q)])",
    "SystemMessage(content=system)",
    'Message(role="system", content=system)',
    "gateway.complete(q, system_prompt=system)",
]


def app(sink, system):
    return f"""
        from google import genai
        from google.genai import types
        async def ask(q):
            system = {system}
            return {sink}
    """


@pytest.mark.parametrize("sink", SINKS)
def test_a_clock_on_top_is_found(linted, sink):
    assert_findings(linted, app(sink, 'f"It is {datetime.now()}. {POLICY}"  # <- error volatile-prefix'))


@pytest.mark.parametrize("builder", BUILDERS)
def test_it_is_only_a_warning_where_no_send_is_reached(linted, builder):
    assert_findings(linted, app(builder, 'f"It is {datetime.now()}. {POLICY}"  # <- warning volatile-prefix'))


@pytest.mark.parametrize("sink", SINKS + BUILDERS)
def test_a_fixed_prompt_is_counted_once_and_passes(linted, sink):
    assert_findings(linted, files := app(sink, "POLICY"))
    assert linted({"app.py": "from texts import POLICY\n" + files.replace("\n        ", "\n")}).prompts == 1


def test_a_chat_session_keeps_its_clock_for_a_conversation(linted):
    sink = 'genai.Client().chats.create(model="gemini-3.8-flash", config={"system_instruction": system})'
    assert_findings(linted, app(sink, 'f"It is {datetime.now()}. {POLICY}"  # <- warning volatile-prefix'))


def test_a_namesake_in_another_library_is_no_sink(linted):
    assert_findings(linted, app("twilio.messages.create(to=q, body=system)", 'f"{datetime.now()} {POLICY}"'))


@pytest.mark.parametrize(
    ("model", "words", "finding"),
    [
        ("gpt-5.6-terra", 265_000, "warning price-tier"),
        ("gpt-5.6-terra", 280_000, "error price-tier"),
        ("gpt-4o", 130_000, "error context-window"),
    ],
)
def test_the_size_of_the_assembled_prompt_is_judged(linted, model, words, finding):
    source = f"""
        def ask(q):
            book = Path("book.txt").read_text()
            return client.responses.create(model="{model}", instructions=book + book, input=q)  # <- {finding}
    """
    assert_findings(linted, {"app.py": source, "book.txt": " word" * (words // 2)})

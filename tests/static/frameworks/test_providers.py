"""Batches, Bedrock's `invoke_model`, and clients that wrap an SDK."""

# A mark has to stand on the line of its finding.
# ruff: noqa: E501

import pytest
from framework_support import check, named

IMPORTS = """
import instructor
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from anthropic.types.messages.batch_create_params import Request
from google import genai
bedrock = boto3.client("bedrock-runtime")
MARK = {"type": "ephemeral"}
def user(text):
    return [{"role": "user", "content": text}]
"""

PROGRAMS = """
# a row's own value in each line of a file
def write(file):
    for row in bedrock.rows():
        system = {"role": "system", "content": f"Case {row.id}. {POLICY}"}  # <- warning volatile-prefix
        body = {"model": "gpt-4.1", "messages": [system, *user(row.text)]}
        file.write(json.dumps({"custom_id": row.id, "method": "POST", "url": "/v1/chat/completions", "body": body}))

# an id for each line, outside its request
def lines(rows):
    return [
        {"custom_id": uuid.uuid4().hex, "body": {"model": "gpt-4.1", "instructions": POLICY, "input": row.text}}
        for row in rows
    ]

# typed requests
def submit():
    return anthropic.Anthropic().messages.batches.create(requests=[
        Request(custom_id=row.id, params=MessageCreateParamsNonStreaming(
            model="claude-sonnet-4-6",
            system=[{"type": "text", "text": f"Case {row.id}. {POLICY}", "cache_control": MARK}],  # <- warning volatile-prefix
            messages=user(row.text),
        ))
        for row in bedrock.rows()
    ])

# records for Bedrock
def records(texts):
    body = {"anthropic_version": "bedrock-2023-05-31", "system": f"{uuid.uuid4()} {POLICY}"}  # <- error volatile-prefix
    return [{"recordId": "1", "modelInput": {**body, "messages": user(text)}} for text in texts]

# requests for Gemini
def submit(texts):
    requests = [
        {"contents": text, "config": {"system_instruction": f"{uuid.uuid4()} {POLICY}"}}  # <- error volatile-prefix
        for text in texts
    ]
    return genai.Client().batches.create(model="gemini-3.8-flash", src=requests)

# Claude through invoke_model
def ask(q):
    system = [{"type": "text", "text": f"{time.ctime()} {POLICY}", "cache_control": MARK}]  # <- error volatile-prefix
    body = json.dumps({"anthropic_version": "bedrock-2023-05-31", "system": system, "messages": user(q)})
    return bedrock.invoke_model(modelId="us.anthropic.claude-sonnet-4-6", body=body)

# the time behind the marker
def ask(q):
    system = [{"type": "text", "text": POLICY, "cache_control": MARK}, {"type": "text", "text": time.ctime()}]
    body = {"anthropic_version": "bedrock-2023-05-31", "system": system}
    body["messages"] = user(q)
    return bedrock.invoke_model_with_response_stream(modelId="us.anthropic.claude-sonnet-4-6", body=json.dumps(body))

# Nova through invoke_model
def ask(q):
    system = [{"text": f"{time.ctime()} {POLICY}"}, {"cachePoint": {"type": "default"}}]  # <- error volatile-prefix
    body = {"system": system, "messages": user([{"text": q}])}
    return bedrock.invoke_model(modelId="us.amazon.nova-pro-v1:0", body=json.dumps(body).encode())

# instructor
def ask(q):
    system = {"role": "system", "content": f"{time.ctime()} {POLICY}"}  # <- error volatile-prefix
    return instructor.from_provider("openai/gpt-4.1").chat.completions.create(messages=[system, *user(q)])
"""


@pytest.mark.parametrize("source", named(PROGRAMS))
def test_programs(linted, source):
    check(linted, IMPORTS, source)


def test_the_model_of_invoke_model_prices_the_loss(linted):
    source = """
        import json, time
        from texts import POLICY
        def ask(client, q):
            system = [{"type": "text", "text": time.ctime() + POLICY, "cache_control": {"type": "ephemeral"}}]
            body = {"anthropic_version": "1", "system": system, "messages": [{"role": "user", "content": q}]}
            return client.invoke_model(modelId="us.anthropic.claude-sonnet-4-6", body=json.dumps(body))
    """
    result = linted(source)
    assert result.prompts == 1
    assert result.findings[0].dollars_per_1000_calls


def test_an_embedding_is_no_prompt(linted):
    source = """
        import json
        def embed(client, text):
            return client.invoke_model(modelId="amazon.titan-embed-text-v2:0", body=json.dumps({"inputText": text}))
    """
    assert linted(source).prompts == 0

"""Each program is run before and after its fix, through its real SDK. A guard judges what reached the server."""

import json
import os
import re
import runpy
import subprocess
import sys
from datetime import timedelta
from functools import partial
from pathlib import Path

import anthropic
import boto3
import openai
import pytest
from fix_support import BOTH, fixed, proposed
from google import genai
from guard_support import START, new_guard

CLAUDE, ON_BEDROCK, GEMINI = "claude-sonnet-4-6", "us.anthropic.claude-sonnet-4-6", "gemini-2.5-flash"
KEYS = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}


def _litellm(url):
    import litellm

    return type("Router", (), {"completion": staticmethod(partial(litellm.completion, api_base=url, api_key="test"))})


# The client, and the API and model of what it sends.
SDKS = {
    "chat": (lambda url: openai.OpenAI(api_key="test", base_url=url), "openai-chat", None),
    "responses": (lambda url: openai.OpenAI(api_key="test", base_url=url), "openai-responses", None),
    "anthropic": (lambda url: anthropic.Anthropic(api_key="test", base_url=url), "anthropic", None),
    "gemini": (lambda url: genai.Client(api_key="test", http_options={"base_url": url}), "gemini", GEMINI),
    "bedrock": (
        lambda url: boto3.client("bedrock-runtime", region_name="us-east-1", endpoint_url=url, **KEYS),
        "bedrock-converse",
        ON_BEDROCK,
    ),
    "litellm": (_litellm, "anthropic", None),
}

# How each API is called, given `SYSTEM`.
CALLS = {
    "chat": """client.chat.completions.create(
        model="gpt-4.1",
        messages=[{"role": "system", "content": SYSTEM}, {"role": "user", "content": question}],
    )""",
    "responses": 'client.responses.create(model="gpt-5.6-terra", instructions=SYSTEM, input=question)',
    "anthropic": f"""client.messages.create(
        model="{CLAUDE}",
        max_tokens=9,
        system=[{{"type": "text", "text": SYSTEM, "cache_control": CACHED}}],
        messages=[{{"role": "user", "content": question}}],
    )""",
    "gemini": f"""client.models.generate_content(
        model="{GEMINI}", contents=question, config={{"system_instruction": SYSTEM}}
    )""",
    "bedrock": f"""client.converse(
        modelId="{ON_BEDROCK}",
        system=[{{"text": SYSTEM}}, {{"cachePoint": {{"type": "default"}}}}],
        messages=[{{"role": "user", "content": [{{"text": question}}]}}],
    )""",
    "litellm": f"""client.completion(
        model="anthropic/{CLAUDE}",
        messages=[{{"role": "system", "content": SYSTEM}}, {{"role": "user", "content": question}}],
    )""",
}
# The statements ahead of the call, and the expression for the system prompt.
SHAPES = {
    "inline": ("", r'f"It is {datetime.now()}.\n\n{POLICY}"'),
    "variable": (r'now = datetime.now()|system = f"You run the desk. It is {now}.\n{POLICY}"', "system"),
    "sum": ("", r'"Time: " + datetime.now().isoformat() + "\n" + POLICY'),
    "joined": (r'parts = ["You run the desk.", f"Time: {datetime.now()}", POLICY]', r'"\n".join(parts)'),
}

OTHERS = {
    "chat-history": """
        HISTORY = []

        def ask(client, question):
            HISTORY.append({"role": "user", "content": question})
            system = {"role": "system", "content": f"Request {uuid.uuid4()}\\n{POLICY}"}
            reply = client.chat.completions.create(model="gpt-5.6-terra", messages=[system, *HISTORY])
            HISTORY.append({"role": "assistant", "content": reply.choices[0].message.content})
    """,
    "anthropic-automatic": """
        HISTORY = []

        def ask(client, question):
            HISTORY.append({"role": "user", "content": question})
            reply = client.messages.create(
                model="claude-sonnet-4-6",
                max_tokens=9,
                cache_control=CACHED,
                system=f"It is {datetime.now()}.\\n{POLICY}",
                messages=HISTORY,
            )
            HISTORY.append({"role": "assistant", "content": reply.content[0].text})
    """,
    "anthropic-own-block": """
        def ask(client, question):
            system = [
                {"type": "text", "text": f"It is {datetime.now()}."},
                {"type": "text", "text": POLICY, "cache_control": CACHED},
            ]
            turn = {"role": "user", "content": question}
            client.messages.create(model="claude-sonnet-4-6", max_tokens=9, system=system, messages=[turn])
    """,
    "anthropic-last-line": """
        def ask(client, question):
            system = [{"type": "text", "text": f"{POLICY}\\nIt is {datetime.now()}.", "cache_control": CACHED}]
            turn = {"role": "user", "content": question}
            client.messages.create(model="claude-sonnet-4-6", max_tokens=9, system=system, messages=[turn])
    """,
    "gemini-objects": """
        from google.genai import types

        def ask(client, question):
            config = types.GenerateContentConfig(system_instruction=f"It is {datetime.now()}.\\n{POLICY}")
            turn = types.Content(role="user", parts=[types.Part(text=question)])
            client.models.generate_content(model="gemini-2.5-flash", contents=[turn], config=config)
    """,
    "gemini-parts": """
        def ask(client, question):
            config = {"system_instruction": f"It is {datetime.now()}.\\n{POLICY}"}
            client.models.generate_content(model="gemini-2.5-flash", contents=["Read this.", question], config=config)
    """,
    "anthropic-no-marker": """
        def ask(client, question):
            turn = {"role": "user", "content": question}
            client.messages.create(model="claude-sonnet-4-6", max_tokens=9, system=POLICY, messages=[turn])
    """,
    "bedrock-no-marker": """
        def ask(client, question):
            turn = {"role": "user", "content": [{"text": question}]}
            client.converse(modelId="us.anthropic.claude-sonnet-4-6", system=[{"text": POLICY}], messages=[turn])
    """,
    "responses-no-marker": """
        def ask(client, question):
            items = [{"role": "developer", "content": POLICY}, {"role": "user", "content": question}]
            client.responses.create(model="gpt-5.6-terra", prompt_cache_options={"mode": "explicit"}, input=items)
    """,
    "anthropic-late-marker": """
        def ask(client, question):
            content = [
                {"type": "text", "text": POLICY},
                {"type": "text", "text": question, "cache_control": {"type": "ephemeral", "ttl": "1h"}},
            ]
            turn = {"role": "user", "content": content}
            client.messages.create(model="claude-sonnet-4-6", max_tokens=9, messages=[turn])
    """,
    "anthropic-automatic-marker": """
        def ask(client, question):
            turns = [{"role": "user", "content": question}]
            client.messages.create(
                model="claude-sonnet-4-6", max_tokens=9, cache_control=CACHED, system=POLICY, messages=turns
            )
    """,
    "bedrock-late-marker": """
        def ask(client, question):
            content = [{"text": POLICY}, {"text": question}, {"cachePoint": {"type": "default"}}]
            client.converse(modelId="us.anthropic.claude-sonnet-4-6", messages=[{"role": "user", "content": content}])
    """,
}


def _programs():
    for sdk, call in CALLS.items():
        for shape, (ahead, system) in SHAPES.items():
            lines = "".join(f"    {line}\n" for line in [*filter(None, ahead.split("|")), call])
            yield pytest.param(
                sdk, "def ask(client, question):\n" + lines.replace("SYSTEM", system), id=f"{sdk}-{shape}"
            )
    yield from (pytest.param(name.partition("-")[0], body, id=name) for name, body in OTHERS.items())


def traffic(server, sdk, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    ask, client = runpy.run_path("app.py")["ask"], SDKS[sdk][0](server.url)
    del sys.modules["texts"]
    server.bodies.clear()
    for question in ("Where is my order?", "Can I pay by card?", "Who am I talking to?"):
        ask(client, question)
    return list(server.bodies)


def last_report(bodies, api, model=None):
    guard = new_guard()
    return [guard.check(body, api, model, at=START + timedelta(seconds=at)) for at, body in enumerate(bodies)][-1]


def words(body):
    return set(re.findall(r"[A-Za-z]{2,}", re.sub(r"\\n|[\da-f-]{36}", " ", json.dumps(body))))


@pytest.mark.parametrize(("sdk", "body"), list(_programs()))
def test_the_miss_is_gone_and_no_text_is_lost(app, server, monkeypatch, sdk, body):
    app(body)
    before = traffic(server, sdk, monkeypatch)
    print(fixed(*BOTH))
    after = traffic(server, sdk, monkeypatch)
    missed, hit = (last_report(bodies, *SDKS[sdk][1:]) for bodies in (before, after))
    assert missed.cache.read == 0
    assert hit.cache.read > 0.9 * hit.estimate.tokens
    assert hit.ok
    assert words(before[-1]) <= words(after[-1])


GROWING = """
    import litellm

    HISTORY = []

    def ask(client, question):
        HISTORY.append({{"role": "user", "content": [{{{part}"text": question + POLICY}}]}})
        send(client, HISTORY)
        HISTORY.append({{"role": "assistant", "content": [{{{part}"text": "Certainly."}}]}})

    def send(client, turns):
        return {call}
"""


@pytest.mark.parametrize(
    ("sdk", "call"),
    [
        ("anthropic", f'client.messages.create(model="{CLAUDE}", max_tokens=9, messages=turns)'),
        ("litellm", f'client.completion(model="anthropic/{CLAUDE}", messages=turns)'),
        ("bedrock", f'client.converse(modelId="{ON_BEDROCK}", messages=turns)'),
    ],
)
def test_a_switch_caches_a_growing_history_with_one_marker(app, server, monkeypatch, sdk, call):
    source = GROWING.format(call=call, part='"type": "text", ' * (sdk != "bedrock"))
    path = app(source if sdk == "litellm" else source.replace("import litellm", ""))
    assert last_report(traffic(server, sdk, monkeypatch), *SDKS[sdk][1:]).cache.read == 0
    path.write_text(proposed(path)[0])
    bodies = traffic(server, sdk, monkeypatch)
    report = last_report(bodies, *SDKS[sdk][1:])
    assert report.cache.read > 0.6 * report.estimate.tokens
    assert len(re.findall("cache_control|cachePoint", json.dumps(bodies[-1]))) == 1


UNORDERED = """
    TOPICS = {"maps", "coins", "clocks", "glass", "kites", "masks"}

    def ask(client, question):
        system = f"Topics: {', '.join(TOPICS)}.\\n{POLICY}"
        client.responses.create(model="gpt-4.1", instructions=system, input=question)

    if __name__ == "__main__":
        import openai
        ask(openai.OpenAI(api_key="test"), "Hello")
"""


def test_a_sorted_set_is_the_same_in_each_process(app, server):
    def read_by_a_second_process():
        server.bodies.clear()
        for seed in "12":
            environment = os.environ | {"PYTHONHASHSEED": seed, "OPENAI_BASE_URL": server.url}
            subprocess.run([sys.executable, "app.py"], env=environment, check=True)
        return last_report(server.bodies, "openai-responses").cache.read

    app(UNORDERED)
    assert read_by_a_second_process() == 0
    fixed("--fix")
    assert read_by_a_second_process() > 5000


def test_a_sorted_listing_is_the_same_on_each_disk(app, server, monkeypatch):
    app(UNORDERED.replace("join(TOPICS)", "join(os.listdir('notes'))"))
    names, listdir = ["a.md", "b.md", "c.md"], os.listdir

    def in_another_order(path="."):
        names.append(names.pop(0) if path == "notes" else names.pop())
        return list(names) if path == "notes" else listdir(path)

    monkeypatch.setattr(os, "listdir", in_another_order)
    assert last_report(traffic(server, "responses", monkeypatch), "openai-responses").cache.read == 0
    fixed("--fix")
    assert last_report(traffic(server, "responses", monkeypatch), "openai-responses").cache.read > 5000

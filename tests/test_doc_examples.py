"""Runs the Python examples of the pages on the library, against a loopback server."""

import importlib
import inspect
import re
import sys
from decimal import Decimal
from pathlib import Path

import pytest
from fake_provider import serving
from guard_support import POLICY, claude, history, new_guard

import promptflight

DOCS = Path(__file__).parent.parent / "docs"
EXAMPLES = [
    pytest.param(code, id=f"{page}-{number}")
    for page in ("accuracy", "caching", "costs", "forecast", "replay", "runtime")
    for number, code in enumerate(re.findall(r"(?s)```python\n(.*?)```", (DOCS / f"{page}.md").read_text("utf-8")))
]
STATED_VALUE = re.compile(r"(?m)^([\w.\[\]\"]+)  # (Decimal\(.*\)|\d+)$")
APP = """
messages = []

def build_request(question):
    turn = {"role": "user", "content": question}
    return {"model": "claude-sonnet-4-6", "max_tokens": 9, "system": "Be brief.", "messages": [*messages, turn]}

def chat(question):
    request = build_request(question)
    messages[:] = [*request["messages"], {"role": "assistant", "content": client.messages.create(**request).content}]
"""


@pytest.fixture
def names(monkeypatch, tmp_path):
    """What the examples take the reader to have."""
    monkeypatch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    import anthropic
    import litellm
    from langchain_openai import ChatOpenAI

    (tmp_path / "documented_app.py").write_text(APP)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(litellm, "callbacks", [])
    with serving() as server:
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        for maker in ("ANTHROPIC", "OPENAI"):
            monkeypatch.setenv(f"{maker}_API_KEY", "test")
            monkeypatch.setenv(f"{maker}_BASE_URL", server.url)
        app = importlib.import_module("documented_app")
        app.client = anthropic.Anthropic()
        modules = {"promptflight": promptflight, "pytest": pytest, "litellm": litellm, "app": app}
        values = {"request": claude(history("a", 0)), "text": "{{ policy }}", "policy": POLICY, "guard": new_guard()}
        yield modules | values | {"client": app.client, "ChatOpenAI": ChatOpenAI, "Decimal": Decimal}
    del sys.modules["documented_app"]


@pytest.mark.parametrize("code", EXAMPLES)
def test_an_example_runs_and_gives_the_values_that_it_states(code, names, request):
    exec(STATED_VALUE.sub(r"assert \1 == \2", code), names)
    for name, function in names.items():
        if name.startswith("test_"):
            function(*map(request.getfixturevalue, inspect.signature(function).parameters))

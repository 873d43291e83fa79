"""Runs the Python examples of the manual, against a loopback server."""

import importlib
import inspect
import re
import sys
from datetime import datetime
from decimal import Decimal

import pytest
from ci_support import CHECKOUT
from guard_support import POLICY, claude, history, new_guard

import promptflight

EXAMPLES = [
    pytest.param(code, id=f"{page.stem}-{number}")
    for page in sorted((CHECKOUT / "docs").glob("*.md"))
    for number, code in enumerate(re.findall(r"(?s)```python\n(.*?)```", page.read_text("utf-8")))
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
def names(server, monkeypatch, tmp_path):
    """What the examples take the reader to have."""
    import anthropic
    import litellm
    from langchain_openai import ChatOpenAI

    (tmp_path / "documented_app.py").write_text(APP)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(litellm, "callbacks", [])
    for maker in ("ANTHROPIC", "OPENAI"):
        monkeypatch.setenv(f"{maker}_API_KEY", "test")
        monkeypatch.setenv(f"{maker}_BASE_URL", server.url)
    app = importlib.import_module("documented_app")
    app.client = anthropic.Anthropic()
    modules = {"promptflight": promptflight, "pytest": pytest, "litellm": litellm, "app": app}
    values = {"request": claude(history("a", 0)), "text": "{{ documents }}", "documents": POLICY, "guard": new_guard()}
    yield modules | values | {"client": app.client, "ChatOpenAI": ChatOpenAI, "Decimal": Decimal, "datetime": datetime}
    del sys.modules["documented_app"]


@pytest.mark.parametrize("code", EXAMPLES)
def test_an_example_runs_and_gives_the_values_that_it_states(code, names, request):
    exec(STATED_VALUE.sub(r"assert \1 == \2", code), names)
    for name, function in names.items():
        if name.startswith("test_"):
            function(*map(request.getfixturevalue, inspect.signature(function).parameters))

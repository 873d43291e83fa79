"""The sinks and sources that a project declares in its settings."""

# A mark has to stand on the line of its finding.
# ruff: noqa: E501

import re
from pathlib import Path

import pytest
from framework_support import check

from promptflight.config import load_config
from promptflight.core.errors import ConfigError

CALL = """
[[sinks.calls]]
api = "openai-responses"
methods = ["gateway.ask"]
positional = ["preamble", "question"]
rename = { preamble = "instructions", question = "input" }
"""
AGENT = """
[[sinks.agents]]
makers = ["Assistant"]
system = ["greeting", "handbook"]
runs = ["reply"]
"""
SOURCE = """
[[sources]]
what = "the queue's length"
calls = ["stats.queue_length"]
"""
CASES = {
    "a call": (
        CALL,
        "from acme import gateway\n"
        "def ask(q):\n"
        "    return gateway.ask(time.ctime() + POLICY, q)  # <- error volatile-prefix\n",
    ),
    "a function of the project": (
        CALL,
        "import gateway\ndef ask(q):\n    return gateway.ask(time.ctime() + POLICY, q)  # <- error volatile-prefix\n",
    ),
    "an agent": (
        AGENT,
        "from acme import Assistant\n"
        'desk = Assistant(handbook=POLICY, greeting=lambda: f"It is {time.ctime()}")  # <- error volatile-prefix\n'
        "def ask(q):\n"
        "    return desk.reply(q)\n",
    ),
    "a keyword": (
        'sinks.system-keywords = ["preamble"]',
        "def ask(acme):\n    return acme.chat(preamble=time.ctime() + POLICY)  # <- warning volatile-prefix\n",
    ),
    "a message class": (
        'sinks.message-classes.system = ["Briefing"]',
        "from acme import Briefing\ndef ask():\n    return Briefing(time.ctime() + POLICY)  # <- warning volatile-prefix\n",
    ),
    "a source in the project": (
        SOURCE,
        'import stats\ndef ask():\n    return send(f"{stats.queue_length()} {POLICY}")  # <- error volatile-prefix\n',
    ),
    "a source in a library": (
        SOURCE.replace('"stats.', '"acme.*.'),
        'import acme\ndef ask():\n    return send(f"{acme.x.queue_length()} {POLICY}")  # <- error volatile-prefix\n',
    ),
    "a built-in source, overridden": (
        '[[sources]]\nwhat = "our release id"\nrate = " Deployment"\ncalls = ["uuid.uuid4"]',
        'def ask():\n    return send(f"{uuid.uuid4()} {POLICY}")\n',
    ),
}
PROJECT = {"gateway.py": "def ask(preamble, question):\n    return 0", "stats.py": "def queue_length():\n    return 0"}


@pytest.mark.parametrize(("settings", "source"), CASES.values(), ids=CASES)
def test_a_declared_row_is_followed(linted, settings, source):
    check(linted, "", source, **PROJECT, **{"promptflight.toml": settings})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (CALL.replace("methods", "method"), "sinks.calls[0].method: unknown key; did you mean 'methods'?"),
        (CALL.replace('"openai-responses"', '"openai"'), "sinks.calls[0].api: should be 'openai-chat'"),
        (CALL.replace("gateway.ask", "gateway.ask()"), "sinks.calls[0].methods[0]: should be a name, or names joined"),
        (CALL.replace('["gateway.ask"]', '"gateway.ask"'), "sinks.calls[0].methods: should be a list"),
        (CALL.replace('["gateway.ask"]', "[]"), "sinks.calls[0].methods: should not be empty"),
        (AGENT.replace('"reply"', '"desk.reply"'), "sinks.agents[0].runs[0]: should be the bare name of a method"),
        (AGENT + "turn = []", "sinks.agents[0].turn: should not be empty"),
        (SOURCE + 'rate = "dayly"', "sources[0].rate: unknown rate 'dayly'; did you mean 'daily'?"),
        (SOURCE.replace('length"]', 'length()"]'), "sources[0]: name a function without the brackets"),
        ('[[sources]]\nwhat = "it"', "sources[0]: say where the value comes from"),
    ],
)
def test_a_mistake_is_named(project, settings, message):
    with pytest.raises(ConfigError, match=re.escape(message)):
        load_config(project({"promptflight.toml": settings}))


def test_the_examples_in_the_docs_are_valid(project):
    page = (Path(__file__).parents[3] / "docs/frameworks.md").read_text(encoding="utf-8")
    config = load_config(project({"promptflight.toml": "\n".join(re.findall(r"```toml\n(.*?)```", page, re.DOTALL))}))
    assert config.sinks.calls
    assert config.sinks.agents
    assert config.sources

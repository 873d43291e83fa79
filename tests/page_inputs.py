"""Small and large inputs for the pages."""

from datetime import timedelta

from guard_support import POLICY, START, chat, claude, history, prose, stamp
from replay_support import conversation, usage


def _at(seconds):
    return (START + timedelta(seconds=seconds)).isoformat()


def _claude_rows(requests, kind, gap=20):
    bill = {"input_tokens": 9, "output_tokens": 50, kind: 3400}
    return [{"at": _at(gap * turn), "request": request, "usage": bill} for turn, request in enumerate(requests)]


def every_cause():
    """A log with one prompt for each of five causes, and a healthy one."""
    expired = [claude(history("e", turn), prose("expired", 3000)) for turn in range(4)]
    unmarked = [
        {
            "model": "claude-sonnet-4-6",
            "max_tokens": 9,
            "system": prose("unmarked", 3000),
            "messages": history("u", turn),
        }
        for turn in range(4)
    ]
    sliding = [
        {
            "at": _at(20 * turn),
            "request": chat(history("s", turn)[-41:], prose("sliding", 1500)),
            "usage": usage(3500, 1650, 1850),
        }
        for turn in range(22, 28)
    ]
    missed = [row | {"usage": usage(3500, write=3500)} for row in conversation("m", 3, system=prose("missed", 3000))]
    return [
        *conversation("b", 9, busted=True),
        *conversation("h", system=prose("healthy", 3000)),
        *_claude_rows(expired, "cache_creation_input_tokens", gap=1200),
        *_claude_rows(unmarked, "input_tokens"),
        *sliding,
        *missed,
    ]


def many_prompts(faulty, healthy):
    rows = []
    for number in range(faulty + healthy):
        system = prose(f"prompt {number}", 1100)
        for turn in range(2):
            request = chat(history(number, turn), stamp(turn) * (number < faulty) + system)
            read = 1200 * turn * (number >= faulty)
            rows.append({"at": _at(number + 20 * turn), "request": request, "usage": usage(1300, read, 1300 - read)})
    return rows


_HEAD = """import datetime
import anthropic
import openai
from texts import POLICY

client, claude = openai.OpenAI(), anthropic.Anthropic()
"""
_GPT = """
def {name}(question):
    system = {system}
    return client.responses.create(model="gpt-4.1", instructions=system, input=question)
"""
_UNMARKED = """
def unmarked(question):
    messages = [{"role": "user", "content": question}]
    return claude.messages.create(model="claude-sonnet-4-6", max_tokens=9, system=POLICY, messages=messages)
"""
_SYSTEMS = {
    "clock": 'f"It is {datetime.datetime.now()}. {POLICY}"',
    "dated": 'f"Today is {datetime.date.today()}. {POLICY}"',
    "healthy": "POLICY",
    "short": '"Answer in one sentence, and in the language of the question."',
}


def project_files(copies=1):
    """A module with five kinds of prompt, and copies of it under long names."""
    source = _HEAD + "".join(_GPT.format(name=name, system=system) for name, system in _SYSTEMS.items()) + _UNMARKED
    folder = "services/customer_support/conversation_handling"
    others = {f"{folder}/escalation_and_refund_agent_{number}.py": source for number in range(1, copies)}
    return {"app.py": source, "texts.py": f"POLICY = {POLICY!r}\n", **others}

"""How often code runs decides how often its values change."""

import pytest
from static_support import assert_findings

MEMORY = """
class Memory:
    def __init__(self):
        self.path = Path("facts.txt")

    def load(self):
        return self.path.read_text()

    def remember(self, fact):
        self.path.write_text(fact)

def main():
    memory, history = Memory(), []
    while line := input():
        if {test}:
            memory.remember(line)
        history.append({{"role": "user", "content": line}})
        client.responses.create(model="gpt-4.1", instructions=POLICY + memory.load(), input=history){mark}
"""
SHED = """
class Transcript:
    def __init__(self):
        self.items = []

    def add(self, text):
        self.items.append({{"role": "user", "content": text}})

    def shed(self):
        self.items = self.items[-9:]{mark}

def complete(transcript):
    messages = [{{"role": "system", "content": POLICY}}, *transcript.items]
    return client.chat.completions.create(model="gpt-4.1", messages=messages)

book = Transcript()

def turn(text):
    book.add(text)
    try:
        complete(book)
    {arm}:
        book.shed()
"""
PROGRAMS = {
    "a memory that only a command writes": MEMORY.format(test='line.startswith("/remember ")', mark=""),
    "a memory that any turn may write": MEMORY.format(test='"I like" in line', mark="  # <- warning volatile-prefix"),
    "a history that only an error shortens": SHED.format(arm="except ValueError", mark=""),
    "a history that every turn shortens": SHED.format(arm="finally", mark="  # <- warning sliding-window"),
    "a system prompt that is made when it is first needed": """
        class Interview:
            def __init__(self):
                self.kept, self.turns = None, []

            def step(self, text):
                if self.kept is None:
                    self.kept = f"{POLICY} It began at {time.ctime()}."
                self.turns.append({"role": "user", "content": text})
                client.responses.create(model="gpt-4.1", instructions=self.kept, input=self.turns)
    """,
    "settings that reach a class with no annotation": """
        class Settings:
            show_clock: bool = False
            max_messages: int | None = None

        class Tutor:
            def __init__(self, settings):
                self.settings = settings

            def say(self, history):
                clock = time.ctime() if self.settings.show_clock else ""
                if self.settings.max_messages:
                    history = history[-self.settings.max_messages :]
                client.responses.create(model="gpt-4.1", instructions=clock + POLICY, input=history)

        tutor = Tutor(Settings())
    """,
    "a flag of the command line": """
        import click

        @click.command()
        def chat(offline: bool = False):
            tools = [{"type": "web_search"}] if offline else []
            client.responses.create(model="gpt-4.1", instructions=POLICY, tools=tools, input="Hello")
    """,
    "rounds that two functions hand to each other": """
        def step(rounds):
            system = f"{POLICY} {time.ctime()}"  # <- error volatile-prefix
            answer = client.responses.create(model="gpt-4.1", instructions=system, input=[*rounds])
            return run_tools(rounds, answer)

        def run_tools(rounds, answer):
            return step([*rounds, {"role": "assistant", "content": answer.output_text}])

        def main():
            step([])
    """,
    "a gap in a dict that is made for this call": """
        def ask(history, **facts):
            if "now" not in facts:
                facts["now"] = time.ctime()
            system = POLICY + facts["now"]  # <- error volatile-prefix
            return client.responses.create(model="gpt-4.1", instructions=system, input=history)
    """,
    "a send in the handler of a try that returns": """
        def answer(question, known):
            try:
                return known[question]
            finally:
                send(f"{time.ctime()} {POLICY}")  # <- error volatile-prefix
    """,
    "a provider of something else": """
        STORAGE_PROVIDER = "local"

        def ask(host, history):
            system = f"{time.ctime()} {POLICY}"  # <- error volatile-prefix
            return client.responses.create(model=host.model, instructions=system, input=history)
    """,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(linted, name):
    assert_findings(linted, PROGRAMS[name])


@pytest.mark.parametrize(
    ("caller", "rate"),
    [
        ("def main():\n    host.start(system_prompt())\n", "with each process"),
        ("def main():\n    while input():\n        host.start(system_prompt())\n", "on every call"),
        ("def main():\n    host.start(system_prompt)\n", "on every call"),
        ("def main():\n    host.start(lambda: system_prompt())\n", "on every call"),
        ("import streamlit\nhost.start(system_prompt())\n", "on every call"),
    ],
)
def test_a_builder_changes_as_often_as_it_is_called(linted, caller, rate):
    builder = 'def system_prompt():\n    return f"{time.ctime()} {POLICY}"\n'
    source = f"import host, time\nfrom texts import POLICY\n{builder}{caller}"
    findings = linted({"app.py": source, "texts.py": f"POLICY = {'Answer the question with care. ' * 400!r}"}).findings
    assert [rate in finding.title for finding in findings] == [True]


def test_a_function_called_run_may_be_imported_from_its_package(linted):
    files = {
        "desk/__init__.py": "def run(text):\n    return text\n",
        "desk/cli.py": "from . import run as start\n\ndef main():\n    return start('now')\n",
    }
    assert not linted(files).findings

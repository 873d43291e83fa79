"""Pairs of programs that differ in one doubt, which makes a note of a warning."""

import pytest
from static_support import assert_findings

CHAT = 'client.chat.completions.create(model="gpt-4.1", messages=messages)'
CLAUDE = 'anthropic.Anthropic().messages.create(model="claude-sonnet-4-6", max_tokens=99, messages=messages'
WINDOW = f"""
    def ask(history, question):
        recent = history[-20:]  # <- {{}} sliding-window
        messages = [{{{{"role": "system", "content": {{}}}}}}, *recent, {{{{"role": "user", "content": question}}}}]
        return {CHAT}
"""
RECALL = f"""
    def ask(history, question, flags):
        system = POLICY
        {{}}
        system += f"{{{{notes.search(query=question)}}}}"  # <- {{}} volatile-prefix
        messages = [{{{{"role": "system", "content": system}}}}, *history, {{{{"role": "user", "content": question}}}}]
        return {CHAT}
"""
MANY_BRANCHES = "\n        ".join(f"system += 'Rule {number}.' if flags[{number}] else ''" for number in range(60))
LOOP = f"""
    def ask(question):
        messages = [{{{{"role": "user", "content": question}}}}]
        for {{}} in range(5):
            answer = {CLAUDE}){{}}
            if is_done(answer):
                return answer
            messages.append({{{{"role": "assistant", "content": answer.content}}}})
            messages.append({{{{"role": "user", "content": "Go on."}}}})
"""
PROGRAMS = {
    "a window behind long text": WINDOW.format("warning", "POLICY"),
    "a window behind a sentence": WINDOW.format("note", '"Be brief."'),
    "a window behind a clock": WINDOW.format("note", 'f"{time.time()} {POLICY}"').replace(
        "question}]", "question}]  # <- error volatile-prefix"
    ),
    "a search on a plain path": RECALL.format("", "warning"),
    "a search behind many branches": RECALL.format(MANY_BRANCHES, "warning"),
    "a window behind many branches": WINDOW.format("note", "system").replace(
        "recent =", f"system = POLICY\n        {MANY_BRANCHES}\n        recent ="
    ),
    "a clock behind many branches": RECALL.format(MANY_BRANCHES, "error").replace(
        "notes.search(query=question)", "time.time()"
    ),
    "rounds with no marker": LOOP.format("step", "  # <- warning missing-breakpoint"),
    "tries with no marker": LOOP.format("attempt", ""),
    "an adapter that is handed its tools": f"""
        def complete(messages, tools):
            return {CLAUDE}, tools=tools)  # <- warning missing-breakpoint
    """,
    "a body for a server that is not Claude's": """
        import httpx

        def complete(model, system, history, question, tools):
            messages = [*history, {"role": "user", "content": question}]
            httpx.post("/api/chat", json={"model": model, "system": system, "messages": messages, "tools": tools})
    """,
    "an adapter whose only caller has no tool loop": f"""
        def complete(messages, tools):
            return {CLAUDE}, tools=tools)

        def ask(history, tools):
            return complete(history, tools)
    """,
    "a name that is made anew after a command has failed": """
        import subprocess

        def ask(branch):
            if subprocess.run(["git", "branch", "work"]).returncode != 0:
                branch = f"work-{time.time()}"
            return send(f"You work on {branch}. {POLICY}")  # <- note volatile-prefix
    """,
    "a stored record with a default id": """
        from dataclasses import dataclass, field

        @dataclass
        class Order:
            id: str = field(default_factory=uuid.uuid4)

        def ask():
            return send(f"About order {Order(**stored()).id}. {POLICY}")
    """,
    "markers on a few parts of the system prompt": """
        def ask(skills, question):
            marker = {"cache_control": {"type": "ephemeral"}}
            messages = [{"role": "system", "content": POLICY, **marker}]
            for skill in skills:
                messages.append({"role": "system", "content": skill, **marker})
            litellm.completion(model="claude-sonnet-4-6", messages=[*messages, {"role": "user", "content": question}])
    """,
    "a summary that sends the history once more": f"""
        def compact(messages):
            return {CLAUDE})

        def work(messages):
            while True:
                if len(messages) > 99:
                    messages = [compact(messages)]
                messages.append({{"role": "user", "content": input()}})
    """,
    "a set ahead of a question that the text follows": """
        def ask(question):
            names = ", ".join({"bell", "chain", "lock"})
            prompt = f"We sell {names}. {question} {POLICY}"  # <- warning volatile-prefix
            return client.responses.create(model="gpt-4.1", input=prompt + POLICY)
    """,
    "a search that only its name shows, behind a sentence": f"""
        def ask(history, question):
            system = f"Be brief. {{recall_notes(question)}}"  # <- note volatile-prefix
            messages = [{{"role": "system", "content": system}}, *history, {{"role": "user", "content": question}}]
            return {CHAT}
    """,
    "a limit that fills the turn": """
        def ask(max_steps):
            return send(f"Take at most {max_steps} steps. {POLICY}", f"Step 1 of {max_steps}.")
    """,
    "a tool that only shapes the answer": f"""
        def complete(messages):
            return {CLAUDE}, tools=[{{"name": "answer", "input_schema": {{}}}}])
    """,
    "a value that a closure holds": f"""
        def start():
            system = f"Work in {{uuid.uuid4()}}. Answer in a few lines."  # <- note volatile-prefix

            def query(history):
                messages = [{{"role": "system", "content": system}}, *history]
                return {CHAT}

            return query
    """,
    "a turn among the messages from which the system text is gathered": f"""
        def ask(history):
            while True:
                history.append({{"role": "user", "content": f"It is {{time.time()}}."}})
                system = POLICY
                for message in history:
                    if message["role"] == "system":
                        system += message["content"]
                messages = [{{"role": "system", "content": system}}, *history]
                {CHAT}
    """,
    "a prompt that repairs an answer": """
        def repair_answer():
            return send(f"{time.time()} {POLICY}")  # <- note volatile-prefix
    """,
    "a marker on a deep copy": f"""
        import copy

        class Chat:
            def __init__(self):
                self.history = []

            def ask(self, question):
                self.history.append({{"role": "user", "content": [{{"type": "text", "text": question}}]}})
                messages = copy.deepcopy(self.history)
                messages[-1]["content"][-1]["cache_control"] = {{"type": "ephemeral"}}
                return {CLAUDE}, system=POLICY)
    """,
    "a marker that also serves a longer prompt": f"""
        def complete(text, messages):
            system = [{{"type": "text", "text": text, "cache_control": {{"type": "ephemeral"}}}}]
            return {CLAUDE}, system=system)  # <- note below-cache-minimum

        def answer():
            return complete(POLICY, [{{"role": "user", "content": "Hello"}}])

        def name_it():
            system = "Give the conversation a title of a few words, with no quotes around it."
            return complete(system, [{{"role": "user", "content": "Hello"}}])
    """,
    "a choice of times for the user's own template": f"""
        def ask(agent, history):
            now = datetime.now()
            stamp, day, hour = now.isoformat(), now.strftime("%A"), now.strftime("%H:%M")
            system = agent.text.format(stamp=stamp, day=day, hour=hour)  # <- note volatile-prefix
            messages = [{{"role": "system", "content": system}}, *history]
            return {CHAT}
    """,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_severity_is_as_marked(linted, name):
    assert assert_findings(linted, PROGRAMS[name]).prompts


@pytest.mark.parametrize(("pattern", "often"), [("%H:%M", "every minute"), ("%H:%M:%S", "on every call")])
def test_a_clock_is_said_to_change_as_often_as_it_does(linted, pattern, often):
    code = f'def ask():\n    return send(f"{{datetime.now():{pattern}}} {{POLICY}}")  # <- error volatile-prefix\n'
    [finding] = assert_findings(linted, code).findings
    assert finding.title.startswith(f"the current time changes {often},")


UNFOLLOWED = {
    "the decorator `stamped`": """
        def stamped(function):
            def wrapper(system):
                system = f"{time.time()} {system}"
                return function(system)
            return wrapper

        @stamped
        def ask(system):
            return send(system)

        def answer():
            return ask(POLICY)
    """,
    "`PARTS` is given a changing value": {
        "app.py": 'PARTS = []\n\ndef ask():\n    return send("".join(PARTS) + POLICY)\n',
        "other.py": "import app, time\n\ndef note():\n    app.PARTS.append(str(time.time()))\n",
    },
}


@pytest.mark.parametrize("reason", UNFOLLOWED)
def test_a_change_that_is_not_followed_is_not_passed_as_clean(linted, reason):
    [step] = assert_findings(linted, UNFOLLOWED[reason]).partly_resolved
    assert step.label.startswith(reason)


@pytest.mark.parametrize(("called", "severity"), [("old_answer", "error"), ("answer", "note")])
def test_a_prompt_that_no_code_of_an_application_uses_is_a_note(linted, called, severity):
    files = {
        "app.py": f"""
            def answer():
                return send(POLICY)

            def old_answer():
                return send(f"{{time.time()}} {{POLICY}}")  # <- {severity} volatile-prefix
        """,
        "cli.py": f"from app import {called}\n\ndef main():\n    {called}()\n\nmain()\n",
    }
    assert_findings(linted, files)


@pytest.mark.parametrize(("used", "severity"), [("app", "error"), ("second", "note")])
def test_a_class_that_a_namesake_has_replaced_is_a_note(linted, used, severity):
    files = {
        "app.py": f"""
            class Clerk:
                def answer(self):
                    return send(f"{{time.time()}} {{POLICY}}")  # <- {severity} volatile-prefix
        """,
        "second.py": "from app import POLICY\n\nclass Clerk:\n    def answer(self):\n        return POLICY\n",
        "cli.py": f"from {used} import Clerk\n\ndef main():\n    Clerk().answer()\n\nmain()\n",
    }
    assert_findings(linted, files)


@pytest.mark.parametrize(("action", "severity"), [("store_false", "error"), ("store_true", "note")])
def test_a_flag_of_the_command_line_is_off_unless_it_is_given(linted, action, severity):
    code = f"""
        def declare(parser):
            parser.add_argument("-t", "--with-time", action="{action}")

        def answer(args):
            opening = time.ctime() if args.with_time else ""
            return send(f"{{opening}} {{POLICY}}")  # <- {severity} volatile-prefix
    """
    assert_findings(linted, code)


@pytest.mark.parametrize(("method", "severity"), [("reply", "warning"), ("set_persona", "note")])
def test_a_value_that_a_set_up_stores_is_not_new_on_every_call(linted, method, severity):
    code = f"""
        def {method}(chat):
            chat.system_prompt = f"{{uuid.uuid4()}} {{'Be kind to all. ' * 40}}"  # <- {severity} volatile-prefix
    """
    assert_findings(linted, code)


def test_a_setter_that_a_loop_calls_changes_the_text_ahead_of_the_history(linted):
    code = """
        def run(chat, base):
            while chat.is_open():
                chat.update_system_prompt(f"{base} It is {time.time()}.")  # <- warning volatile-prefix
                chat.step()
    """
    assert_findings(linted, code)


@pytest.mark.parametrize(("name", "severity"), [("system.txt", "warning"), ("closing.txt", "note")])
def test_a_slots_name_is_not_enough_in_what_may_be_any_piece_of_a_prompt(linted, name, severity):
    template = f"{{request_id}} <- {severity} volatile-prefix\n" + "You must keep to the rules of the shop. " * 300
    assert_findings(linted, {"app.py": 'send("Be brief.")', f"prompts/{name}": template})

"""Which text moves, where it goes, and when the file is left alone."""

import runpy
import sys
import textwrap
from pathlib import Path
from unittest.mock import MagicMock

import pytest
from ci_support import document
from fix_support import BOTH, assert_left_alone, fixed
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

CALL = """\
return client.chat.completions.create(
    model="gpt-4.1",
    messages=[{"role": "system", "content": system}, {"role": "user", "content": question}],
)
"""


def asking(statements, call=CALL, ahead=""):
    body = textwrap.indent(textwrap.dedent(statements).strip("\n") + "\n" + call, "    ")
    return f"{ahead}\n\ndef ask(client, question, flag=True):\n{body}"


def sent(monkeypatch, **arguments):
    """The system text and the other messages, with the policy and the time as one word each."""
    monkeypatch.setitem(sys.modules, "texts", MagicMock(POLICY="POLICY"))
    monkeypatch.setattr("time.ctime", lambda: "NOW")
    runpy.run_path("app.py")["ask"](client := MagicMock(), "Q", **arguments)
    return [message["content"] for message in client.chat.completions.create.call_args.kwargs["messages"]]


MOVED = {
    "top line": (r'system = f"It is {time.ctime()}.\n\n{POLICY}"', "POLICY", "It is NOW."),
    "one sentence": (
        r'system = f"You are Ada. It is {time.ctime()}. Be brief.\n{POLICY}"',
        "You are Ada. Be brief.\nPOLICY",
        "It is NOW.",
    ),
    "paragraphs stay apart": (r'system = f"Hi.\nTime: {time.ctime()}\n\n{POLICY}"', "Hi.\n\nPOLICY", "Time: NOW"),
    "wrapped sentence": (
        r'system = f"Hi.\nThe time is\n{time.ctime()} where the\nuser lives.\n{POLICY}"',
        "Hi.\nPOLICY",
        "The time is\nNOW where the\nuser lives.",
    ),
    "lower-case keys": (r'system = f"time: {time.ctime()}\nshop: A\n{POLICY}"', "shop: A\nPOLICY", "time: NOW"),
    "heading": (r'system = f"# Time\n{time.ctime()}\n\n# Rules\n{POLICY}"', "# Rules\nPOLICY", "# Time\nNOW"),
    "tags": (r'system = f"<now>\n{time.ctime()}\n</now>\n{POLICY}"', "POLICY", "<now>\nNOW\n</now>"),
    "tags of two words": (r'system = f"<A B>\n{time.ctime()}\n</A B>\n{POLICY}"', "POLICY", "<A B>\nNOW\n</A B>"),
    "used twice": (
        'now = time.ctime()\nsystem = f"It is {now}.\\nBe brief.\\nStill {now}.\\n{POLICY}"',
        "Be brief.\nPOLICY",
        "It is NOW.\nStill NOW.",
    ),
    "braces": (
        r'system = f"It is {{{time.ctime()!r:>6}}}.\nSay {{}}.\n" + POLICY',
        "Say {}.\nPOLICY",
        "It is { 'NOW'}.",
    ),
    "raw": ('system = rf"""Path C:\\new at {time.ctime()}.\n{POLICY}"""', "POLICY", "Path C:\\new at NOW."),
    "dedent": (
        'system = dedent(f"""\\\n    It is {time.ctime()}.\n    Be brief.\n    """) + POLICY',
        "Be brief.\nPOLICY",
        "It is NOW.",
    ),
    "adjacent literals": (
        'system = (\n    "Hi.\\n"\n    f"It is {time.ctime()}.\\n"\n    "Be brief.\\n"  # why\n    + POLICY\n)',
        "Hi.\nBe brief.\nPOLICY",
        "It is NOW.",
    ),
    "commented literal": (
        'system = (\n    f"It is {time.ctime()}.\\n"  # for deadlines\n    f"{POLICY}"\n)',
        "POLICY",
        "It is NOW.",
    ),
    "sum": (r'system = "Time: " + time.ctime() + "\n" + POLICY', "POLICY", "Time: NOW"),
    "line in a variable": ('line = f"It is {time.ctime()}.\\n"\nsystem = line + POLICY', "POLICY", "It is NOW.\n"),
    "heading in a variable": (
        'top = f"You are Ada.\\nIt is {time.ctime()}.\\n"\nsystem = top + POLICY',
        "You are Ada.\nPOLICY",
        "It is NOW.",
    ),
    "added to": ('system = f"It is {time.ctime()}.\\n"\nsystem += POLICY', "POLICY", "It is NOW."),
    "added": (
        'system = "Hi.\\n"\nsystem += f"It is {time.ctime()}.\\n"  # why\nsystem += POLICY',
        "Hi.\nPOLICY",
        "It is NOW.",
    ),
    "added at times": (
        'system = "Hi.\\n"\nif flag:\n    system += f"It is {time.ctime()}.\\n"\nsystem += POLICY',
        "Hi.\nPOLICY",
        "It is NOW.",
    ),
    "joined": (r'system = "\n".join([f"Time: {time.ctime()}", POLICY])', "POLICY", "Time: NOW"),
    "appended": (
        'parts = ["Hi."]\nparts.append(f"Time: {time.ctime()}")\nparts.append(POLICY)\nsystem = "\\n".join(parts)',
        "Hi.\nPOLICY",
        "Time: NOW",
    ),
    "format": (r'system = "It is {now}.\n{rules}".format(now=time.ctime(), rules=POLICY)', "POLICY", "It is NOW."),
    "format in order": (r'system = "It is {}.\n{}".format(time.ctime(), POLICY)', "POLICY", "It is NOW."),
    "logged": ('system = f"It is {time.ctime()}.\\n{POLICY}"\nprint(len(system))', "POLICY", "It is NOW."),
    "rebound later": ('now = time.ctime()\nsystem = f"It is {now}.\\n{POLICY}"\nnow = 0', "POLICY", "It is NOW."),
}


@pytest.mark.parametrize(("statements", "system", "line"), MOVED.values(), ids=MOVED)
def test_the_sentence_goes_to_the_last_user_message(app, monkeypatch, statements, system, line):
    app(asking(statements))
    print(fixed(*BOTH))
    assert sent(monkeypatch) == [system, f"Q\n\n{line}"]


@pytest.mark.parametrize(
    ("ahead", "statements"),
    [
        ('def prompt():\n    return f"It is {time.ctime()}.\\n{POLICY}"', "system = prompt()"),
        ('SYSTEM = "It is {now}.\\n{rules}"', "system = SYSTEM.format(now=time.ctime(), rules=POLICY)"),
        ('def stamp():\n    return f"It is {time.ctime()}."', 'system = f"{stamp()}\\n{POLICY}"'),
    ],
)
def test_text_from_elsewhere_in_the_file(app, monkeypatch, ahead, statements):
    app(asking(statements, ahead=ahead))
    print(fixed(*BOTH))
    assert sent(monkeypatch) == ["POLICY", "Q\n\nIt is NOW."]


def test_a_line_that_was_not_added_is_not_moved(app, monkeypatch):
    app(asking(MOVED["added at times"][0]))
    fixed(*BOTH)
    assert sent(monkeypatch, flag=False) == ["Hi.\nPOLICY", "Q"]


def test_two_changing_lines_are_both_moved_in_one_run(app, monkeypatch):
    app(asking(r'system = f"It is {time.ctime()}.\nTicket {uuid.uuid4()}\n{POLICY}"'))
    print(fixed(*BOTH))
    system, turn = sent(monkeypatch)
    assert (system, "It is NOW." in turn, "Ticket " in turn) == ("POLICY", True, True)


def test_content_that_may_be_a_list_is_not_touched(app, monkeypatch):
    app(asking(MOVED["top line"][0]).replace("question", "content"))
    fixed(*BOTH)
    assert sent(monkeypatch) == ["POLICY", "It is NOW.", "Q"]


def test_a_message_of_only_the_line_goes(app, monkeypatch):
    call = CALL.replace("messages=[", 'messages=[{"role": "system", "content": f"It is {time.ctime()}."}, ')
    app(asking("system = POLICY", call))
    fixed(*BOTH)
    assert sent(monkeypatch) == ["POLICY", "Q\n\nIt is NOW."]


def test_messages_that_are_built_in_steps_and_sent_twice(app, monkeypatch):
    statements = """
        messages = [{"role": "system", "content": f"It is {time.ctime()}.\\n{POLICY}"}]
        messages.append({"role": "user", "content": question})
        request = dict(model="gpt-4.1", messages=messages)
        if not flag:
            return client.chat.completions.create(stream=True, **request)
    """
    app(asking(statements, "return client.chat.completions.create(**request)\n"))
    print(fixed(*BOTH))
    assert sent(monkeypatch) == sent(monkeypatch, flag=False) == ["POLICY", "Q\n\nIt is NOW."]


def test_messages_that_a_helper_sends(app, monkeypatch):
    helper = 'def send(client, turns):\n    return client.chat.completions.create(model="gpt-4.1", messages=turns)\n'
    call = 'return send(client, [{"role": "system", "content": system}, {"role": "user", "content": question}])\n'
    app(asking(MOVED["top line"][0], call, "from gateway import send"), gateway=helper)
    fixed(*BOTH)
    monkeypatch.syspath_prepend(Path.cwd())
    assert sent(monkeypatch) == ["POLICY", "Q\n\nIt is NOW."]
    del sys.modules["gateway"]


def test_a_history_that_is_gathered_here_and_sent_by_a_helper(app, monkeypatch):
    helper = 'def send(client, turns):\n    return client.chat.completions.create(model="gpt-4.1", messages=turns)\n'
    statements = """
        turns = []
        turns.append({"role": "system", "content": f"It is {time.ctime()}.\\n{POLICY}"})
        for text in question:
            turns.append({"role": "user", "content": text})
    """
    app(asking(statements, "return send(client, turns)\n", helper))
    fixed(*BOTH)
    assert sent(monkeypatch) == ["POLICY", "Q", "It is NOW."]


def test_the_layout_of_the_code_is_followed(app):
    app("""
        def ask(client, question):
            # The desk needs the time.
            system = f'''It is {datetime.now():%H:%M}.
        You run the desk.
        {POLICY}'''
            return client.messages.create(
                model="claude-sonnet-4-6",
                system=[
                    {"type": "text", "text": system, "cache_control": CACHED},  # cached
                ],
                messages=[{"role": "user", "content": question}],
            )
    """)
    assert fixed(*BOTH) == textwrap.dedent("""\
        def ask(client, question):
            # The desk needs the time.
            time_line = f"It is {datetime.now():%H:%M}."
            system = f'''You run the desk.
        {POLICY}'''
            return client.messages.create(
                model="claude-sonnet-4-6",
                system=[
                    {"type": "text", "text": system, "cache_control": CACHED},  # cached
                    {"type": "text", "text": time_line},
                ],
                messages=[{"role": "user", "content": question}],
            )
    """)


UNCERTAIN = {
    "no end to the line": "system = time.ctime() + POLICY",
    "the policy is in the sentence": 'system = f"It is {time.ctime()} and {POLICY} applies."',
    "a file is in the sentence": 'text = open("policy.md").read()\nsystem = f"At {time.ctime()}, {text} holds."',
    "it leads on": r'system = f"As of {time.ctime()} the rules are:\n{POLICY}"',
    "it points on": r'system = f"Apply the rules below as of {time.ctime()}.\n{POLICY}"',
    "something else gets the text": 'system = f"It is {time.ctime()}.\\n{POLICY}"\nclient.archive(system)',
    "one of two values": r'system = f"It is {time.ctime()}.\n{POLICY}" if flag else POLICY',
    "a field of JSON": """system = f'{{\\n"time": "{time.ctime()}",\\n"a": 1}}\\n{POLICY}'""",
    "it opens a tag": r'system = f"<rules at={time.ctime()}>\n{POLICY}\n</rules>"',
    "a placeholder": r'system = (f"{{who}} asks at {time.ctime()}.\n" + POLICY).format(who="Ada")',
    "a loop": 'system = ""\nfor _ in client.shops:\n    system += f"It is {time.ctime()}.\\n"\nsystem += POLICY',
}


@pytest.mark.parametrize("statements", UNCERTAIN.values(), ids=UNCERTAIN)
def test_where_no_fix_is_certain_the_file_is_left_alone(app, statements):
    app(asking(statements, CALL.replace("gpt-4.1", "gpt-5.6-terra")))
    assert_left_alone("volatile-prefix", *BOTH)


@pytest.mark.parametrize("statements", ["system = SYSTEM", "system = TEMPLATE.format(now=time.ctime(), rules=POLICY)"])
def test_text_that_another_file_uses_keeps_its_line(app, statements):
    ahead = 'SYSTEM = f"It is {time.ctime()}.\\n{POLICY}"\nTEMPLATE = "It is {now}.\\n{rules}"'
    call = CALL.replace("gpt-4.1", "gpt-5.6-terra")
    app(asking(statements, call, ahead), other="from app import SYSTEM, TEMPLATE\n")
    assert_left_alone("volatile-prefix", *BOTH)


def test_a_line_is_carried_from_the_file_that_builds_the_prompt(app, monkeypatch):
    helper = 'import time\nfrom texts import POLICY\ndef prompt():\n    return f"It is {time.ctime()}.\\n{POLICY}"\n'
    app(asking("system = prompt()", ahead="from wording import prompt"), wording=helper)
    assert document("check", *BOTH)["findings"] == []
    monkeypatch.syspath_prepend(Path.cwd())
    assert sent(monkeypatch) == ["POLICY", "Q\n\nIt is NOW."]
    del sys.modules["wording"]


def test_a_prompt_that_two_files_use_ends_with_the_line_where_that_is_enough(app, monkeypatch):
    helper = 'import time\nfrom texts import POLICY\ndef prompt():\n    return f"It is {time.ctime()}.\\n{POLICY}"\n'
    app(
        asking("system = prompt()", ahead="from wording import prompt"),
        wording=helper,
        mail="from wording import prompt",
    )
    assert document("check", *BOTH)["findings"] == []
    monkeypatch.syspath_prepend(Path.cwd())
    assert sent(monkeypatch) == ["POLICY\n\nIt is NOW.", "Q"]
    del sys.modules["wording"]


@pytest.mark.parametrize(
    ("model", "expected"),
    [("gpt-4.1", ["POLICY\n\nIt is NOW.", "Q"]), ("gpt-5.6-terra", ["POLICY", "It is NOW.", "Q"])],
)
def test_what_is_fixed_for_a_conversation_stays_ahead_of_the_turns(app, monkeypatch, model, expected):
    app(asking("system = SYSTEM", CALL.replace("gpt-4.1", model), 'SYSTEM = f"It is {time.ctime()}.\\n{POLICY}"'))
    print(fixed(*BOTH))
    assert sent(monkeypatch) == expected


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Today is {datetime.now()}", "{datetime.now().date()}"),
        ("Today is {datetime.now().isoformat()}", "{datetime.now().date().isoformat()}"),
        ("The date is {datetime.now():%d %B %Y, %H:%M}", "{datetime.now():%d %B %Y}"),
        ("The date is {datetime.now().strftime('%Y-%m-%dT%H:%M')}", "strftime('%Y-%m-%d')}"),
        ("The date and time are {datetime.now()}", None),
        ("The date is {datetime.now():%H:%M on %d %B}", None),
    ],
)
def test_a_date_that_cannot_move_is_kept_to_the_day(app, before, after):
    app(asking(f'system = f"{before}, so the rules are:\\n{{POLICY}}"'))
    if after:
        assert after in fixed(*BOTH)
    else:
        assert_left_alone("volatile-prefix", *BOTH)


def test_a_turn_that_is_made_once_does_not_get_the_line(app, monkeypatch):
    call = CALL.replace('{"role": "user", "content": question}', "TURN")
    app(asking(MOVED["top line"][0], call, 'TURN = {"role": "user", "content": "Q"}'))
    fixed(*BOTH)
    assert sent(monkeypatch) == ["POLICY", "Q", "It is NOW."]


def test_the_history_that_a_program_keeps_does_not_get_the_line(app, monkeypatch):
    statements = 'HISTORY.append({"role": "user", "content": question})\n' + MOVED["top line"][0]
    app(asking(statements, CALL.replace('{"role": "user", "content": question}', "*HISTORY"), "HISTORY = []"))
    fixed(*BOTH)
    assert sent(monkeypatch) == ["POLICY", "Q", "It is NOW."]


def test_a_prompt_of_hundreds_of_adjacent_literals(app, monkeypatch):
    app(asking('system = (\n    f"It is {time.ctime()}.\\n"\n' + '    "Be kind to all. "\n' * 600 + ")"))
    fixed(*BOTH)
    assert sent(monkeypatch) == ["Be kind to all. " * 600, "Q\n\nIt is NOW."]


def test_retrieved_text_moves_with_its_label(app):
    app(asking('notes = client.similarity_search(question)\nsystem = f"Notes:\\n{notes}\\n\\n{POLICY}"'))
    assert 'changing_line = f"Notes:\\n{notes}"' in fixed(*BOTH)


def test_the_subject_of_a_turn_stays_where_the_turn_has_it(app):
    call = CALL.replace('"content": question', '"content": f"Text: {question}\\n{POLICY}"')
    app(asking('system = "Be brief."', call))
    assert_left_alone("volatile-prefix", *BOTH)


def test_a_date_is_no_reason_to_change_the_prompt(app):
    app(asking(r'system = f"Today is {datetime.now():%Y-%m-%d}.\n{POLICY}"'))
    assert_left_alone("volatile-prefix", *BOTH)


WORDS = st.lists(st.sampled_from([*"ab \\'\"é漢😀\t#%", "{:}"]), max_size=8).map("".join)


@settings(derandomize=True, max_examples=40, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(ahead=WORDS, behind=WORDS, kept=WORDS)
def test_any_characters_arrive_as_they_were(app, monkeypatch, ahead, behind, kept):
    text = f"At {ahead}\0{behind} x.\nKeep {kept}.\n".replace("{", "{{").replace("}", "}}")
    app(asking(f"system = f{text!r} + POLICY".replace("\\x00", "{time.ctime()}")))
    fixed(*BOTH)
    assert sent(monkeypatch) == [f"Keep {kept}.\nPOLICY", f"Q\n\nAt {ahead}NOW{behind} x."]


@pytest.mark.parametrize("ending", ["return MESSAGES", "return client.send(MESSAGES)"])
def test_a_line_moves_among_messages_that_no_sdk_is_seen_to_send(app, ending):
    messages = '[{"role": "system", "content": system}, {"role": "user", "content": question}]'
    path = app(asking(r'system = f"It is {datetime.now()}.\n{POLICY}"', ending.replace("MESSAGES", messages) + "\n"))
    fixed(*BOTH)
    assert r'"content": question + "\n\n" + time_line' in path.read_text()

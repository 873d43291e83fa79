"""Finding a request's text in source and templates."""

import json

import pytest
from guard_support import prose
from hypothesis import given, settings
from hypothesis import strategies as st

from promptflight.runtime.places.search import ProjectTexts

RULES = "Confirm the order before any refund is issued.\nDon't promise a delivery date."
NOW = "Saturday 2027-01-02 14:01:48"
SENT = f"You answer for Spoke & Sprocket.\nIt is now {NOW}.\n{RULES}"
DECOYS = {
    "other.py": 'log = f"It is now {state}, so stop"\nkey = "now"\n# It is now {x}.\n',
    "README.md": SENT,
    "tests/cassettes/chat.yaml": f"body: {json.dumps(SENT)}",
}


def texts_of(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
    return ProjectTexts(tmp_path)


def shown(texts, sent=SENT, value="48"):
    span = texts.entry_of(sent, sent.index(value), len(value))
    if span is None:
        return None
    line = span.path.read_text(encoding="utf-8-sig").split("\n")[span.line - 1]
    return texts.relative(span.path), span.line, line[span.column - 1 : span.end_column - 1]


def template(shop, now):
    return f"You answer for {shop}.\nIt is now {now}.\n{RULES}"


def indented(text):
    return "".join(f"    {line}\n" for line in text.split("\n"))


@pytest.mark.parametrize(
    ("name", "text", "line", "slot"),
    [
        ("a.md", template("{shop}", "{now}"), 2, "{now}"),
        ("a.TXT", "\ufeff" + template("$shop", "${now}").replace("\n", "\r\n"), 2, "${now}"),
        ("a.j2", "{# Ours #}\n{% if x %}" + template("{{ shop }}{% endif %}", "{{ now() }}"), 3, "{{ now() }}"),
        ("a.py", f'A = f"""{template("{shop}", "{now():%A %F %T}")}"""', 2, "{now():%A %F %T}"),
        ("a.py", f"A = {template('%s', '%(now)s')!r}", 1, "%(now)s"),
        ("a.py", f'A = dedent("""\\\n{indented(template("{}", "{}"))}""")', 3, "{}"),
        ("a.py", f'A = (\n  "You"\n  f"{{x}}It is "  # Why\n  f"now {{now}}.\\n"\n  {RULES!r}\n)', 4, "{now}"),
        ("a.py", f'B = {RULES!r}\nA = f"You answer for {{shop}}.\\n" + "It is now " + now() + B', 2, '"'),
        ("a.py", f'B = {RULES!r}\ndef a():\n    return f"It is now {{now()}}.\\n{{B}}"', 3, "{now()}"),
        ("a.yaml", f"system: |\n{indented(template('{shop}', '{now}'))}user: Hello", 3, "{now}"),
        ("a.yaml", "first: Hello\nclock: It is now {now}.\nlast: Goodbye", 2, "{now}"),
        ("a.json", json.dumps({"a": 1, "system": template("{shop}", "{now}")}, indent=1), 3, "{now}"),
    ],
)  # fmt: skip
def test_a_value_is_found_however_its_text_is_written(tmp_path, name, text, line, slot):
    assert shown(texts_of(tmp_path, {name: text, **DECOYS})) == (name, line, slot)


def test_each_value_has_its_own_slot(tmp_path):
    assert shown(texts_of(tmp_path, {"a.md": template("{shop}", "{now}")}), value="Sprocket") == ("a.md", 1, "{shop}")


def test_a_difference_deep_in_a_long_value(tmp_path):
    texts = texts_of(tmp_path, {"a.md": "Notes so far:\n{notes}\n" + RULES})
    assert shown(texts, f"Notes so far:\n{prose(1, 200)}\nNEW\n{prose(2, 99)}\n{RULES}", "NEW")[1:] == (2, "{notes}")


def test_a_script_without_spaces(tmp_path):
    texts = texts_of(tmp_path, {"a.py": 'A = f"你是客服。现在是{now}请先确认订单。"'})
    assert shown(texts, "你是客服。现在是14点48请先确认订单。") == ("a.py", 1, "{now}")


def test_a_value_with_no_text_of_its_own_is_shown_at_the_text_behind_it(tmp_path):
    texts = texts_of(tmp_path, {"a.py": 'A = f"{now}\\n{rules}"', "rules.md": RULES})
    assert shown(texts, f"{NOW}\n{RULES}")[:2] == ("rules.md", 1)


def test_no_place_is_named_on_a_guess(tmp_path):
    assert shown(texts_of(tmp_path, {"other.py": DECOYS["other.py"]})) is None
    twins = texts_of(tmp_path, dict.fromkeys(["a.md", "b.md"], template("{shop}", "{now}")))
    assert shown(twins) is None
    assert twins.entry_of(SENT, SENT.index("48"), 2, near=[tmp_path / "b.md"]).path.name == "b.md"


@pytest.mark.parametrize(
    ("name", "text", "home"),
    [
        ("prompts/a.md", template("{shop}", "{now}"), "prompts/a.md"),
        ("a.py", f"X = 1\nSYSTEM: str = {RULES!r}", "a.py::SYSTEM"),
        ("a.py", f"class Chat:\n    RULES = {RULES!r}", "a.py::Chat.RULES"),
        ("a.py", f"class Chat:\n    async def reply(self):\n        rules = {RULES!r}", "a.py::Chat.reply"),
        ("a.json", json.dumps({"system": RULES}), "a.json"),
    ],
)
def test_a_prompt_is_named_after_most_of_its_text(tmp_path, name, text, home):
    texts = texts_of(tmp_path, {name: text, "short.py": 'A = "You answer for Spoke & Sprocket."', **DECOYS})
    assert texts.home_of(SENT).name == home
    assert texts.home_of(prose("elsewhere", 100)) is None


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text("ab \n\"'\\{}%$#f+", max_size=60))
def test_any_neighbour_leaves_the_place_alone(tmp_path_factory, noise):
    files = {"a.md": template("{shop}", "{now}"), "b.py": f"{noise}It is now{noise}", "c.yaml": f"{noise}It is now"}
    assert shown(texts_of(tmp_path_factory.mktemp("project"), files)) == ("a.md", 2, "{now}")

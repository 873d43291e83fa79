import pytest
from fix_support import BOTH, assert_left_alone, fixed

SENDER = """
from database import rows
{ahead}

def ask(client, question, folder: Path):
    {statements}
    client.responses.create(model="gpt-4.1", instructions=f"Known: {{known}}.\\n{{POLICY}}", input=question)
"""
NAMES = 'NAMES = {"maps", "coins"}'


def sender(statements, ahead=NAMES):
    return SENDER.format(ahead=ahead, statements=statements.replace("\n", "\n    "))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('known = ", ".join(NAMES)', '", ".join(sorted(NAMES))'),
        ('known = ", ".join(set(rows.names))', '", ".join(sorted(set(rows.names)))'),
        ('known = ", ".join(NAMES | {"kites"})', '", ".join(sorted(NAMES | {"kites"}))'),
        ('known = ", ".join(f"- {name}" for name in NAMES)', "for name in sorted(NAMES))"),
        (
            'known = ", ".join(str(row) for row in {1, "a", None, "b"})',
            'join(sorted(str(row) for row in {1, "a", None, "b"}))',
        ),
        ('known = ", ".join(map(str, set(rows.ids)))', "join(sorted(map(str, set(rows.ids))))"),
        ('names = list(NAMES)\nknown = ", ".join(names)', "names = sorted(NAMES)"),
        ('known = ""\nfor name in NAMES:\n    known += name', "for name in sorted(NAMES):"),
        ('seen = set()\nfor row in rows:\n    seen.add(row.name)\nknown = ", ".join(seen)', "join(sorted(seen))"),
        ('known = ", ".join(os.listdir("notes"))', 'sorted(os.listdir("notes"))'),
        ('found = glob.glob("*.py")\nknown = ", ".join(found)', 'found = sorted(glob.glob("*.py"))'),
        ('known = "".join(path.read_text() for path in folder.glob("*.md"))', 'in sorted(folder.glob("*.md")))'),
        ('known = "".join(path.name for path in rows.iterdir())', "in sorted(rows.iterdir(), key=str))"),
        (
            'known = "".join(entry.name for entry in os.scandir("a"))',
            'sorted(os.scandir("a"), key=lambda entry: entry.name)',
        ),
    ],
)
def test_what_cannot_fail_to_sort_is_a_safe_fix(app, before, after):
    app(sender(before))
    assert after in fixed("--fix")


def test_a_set_of_another_file_is_sorted_where_it_is_read(app):
    app(sender('known = ""\nfor name in NAMES:\n    known += name', "from names import NAMES"), names=NAMES)
    assert "for name in sorted(NAMES):" in fixed("--fix")


def test_other_readers_of_the_set_stay_as_they_are(app):
    app(sender('print(" ".join(NAMES))\nknown = ", ".join(NAMES)'))
    assert fixed("--fix").count("sorted") == 1


@pytest.mark.parametrize("listed", ["list(KINDS)", "[rows.tools[kind] for kind in KINDS]"])
def test_items_of_unknown_type_are_sorted_by_their_text_only_on_request(app, listed):
    app(sender(f"known = {listed}", "KINDS = {row.kind for row in rows}"))
    assert_left_alone("unstable-order", "--fix")
    assert "sorted(KINDS, key=str)" in fixed(*BOTH)


@pytest.mark.parametrize(
    "statements",
    [
        'known = ""\nfor item in {"a", None, "b"}:\n    known += str(item)',
        'mixed = {"a", "b"}\nmixed.add(rows.first)\nknown = ""\nfor item in mixed:\n    known += str(item)',
        'known = ""\nfor top, _, names in os.walk("a"):\n    known += top',
        'known = ", ".join(NAMES)\nsorted = True',
        "known = NAMES",
        'names = {"a", "b"}\nif rows.ranked:\n    names = ["b", "a"]\nknown = ", ".join(names)',
        'known = "".join(line for key in set(rows.keys) for line in rows.lines(key))',
    ],
)
def test_what_might_fail_or_change_is_left_alone(app, statements):
    app(sender(statements))
    assert_left_alone("unstable-order", *BOTH)

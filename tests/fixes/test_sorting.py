import runpy
import sys
from unittest.mock import Mock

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
        'known = ""\nfor top, folders, names in os.walk("a"):\n    folders[:] = folders[:1]\n    known += top',
        'known = ", ".join(NAMES)\nsorted = True',
        "known = NAMES",
        'names = {"a", "b"}\nif rows.ranked:\n    names = ["b", "a"]\nknown = ", ".join(names)',
    ],
)
def test_what_might_fail_or_change_is_left_alone(app, statements):
    app(sender(statements))
    assert_left_alone("unstable-order", *BOTH)


@pytest.mark.parametrize(
    "statements",
    [
        'known = ""\nfor item in {"a", None, "b"}:\n    known += str(item)',
        'mixed = {"a", "b"}\nmixed.add(rows.first)\nknown = ""\nfor item in mixed:\n    known += str(item)',
        'known = "".join(line for key in set(rows.keys) for line in rows.lines(key))',
        # The order may be read out of sight.
        'known = ", ".join(NAMES)\nrows.export(NAMES)',
        'known = ", ".join(NAMES)\nfirst, second = NAMES',
        'known = ", ".join(NAMES)\nquestion += f"{NAMES}"',
        'known = ", ".join(NAMES)\nrows.columns = NAMES',
        'known = ", ".join(NAMES)\nrows.mark(next(iter(NAMES)))',
        # Sorting would change which files are taken.
        'known = ", ".join(os.listdir("notes")[:5])',
        'known = ""\nfor name in os.listdir("notes"):\n    known += name\n    if len(known) > 99:\n        break',
    ],
)
def test_what_might_change_the_meaning_is_not_a_safe_fix(app, statements):
    app(sender(statements), other="from app import rows\nprint(rows.columns)")
    assert_left_alone("unstable-order", "--fix")
    assert "sorted(" in fixed(*BOTH)


PAIRED = """
{ahead}

def ask(client, record):
    header = {header}
    row = {row}
    client.responses.create(model="gpt-4.1", instructions=f"{{header}}\\n{{POLICY}}", input=row)
"""
FIELDS = ("name", "city", "balance", "tier", "agent", "due")
COLUMNS = f"COLUMNS = {set(FIELDS)}"


@pytest.mark.parametrize(
    ("ahead", "header", "row"),
    [
        (COLUMNS, '",".join(COLUMNS)', '",".join(record[each] for each in COLUMNS)'),
        (COLUMNS, '",".join(f"{each}" for each in COLUMNS)', '",".join(map(record.get, COLUMNS))'),
        (COLUMNS, '",".join(COLUMNS)', '",".join(record[each] for _, each in zip(range(9), COLUMNS))'),
        (f"{COLUMNS}\nORDER = list(COLUMNS)", '",".join(COLUMNS)', '",".join(record[each] for each in ORDER)'),
        (f"{COLUMNS}\nSAME = COLUMNS", '",".join(COLUMNS)', '",".join(record[each] for each in SAME)'),
        (f"FIELDS = {FIELDS}", '",".join(set(FIELDS))', '",".join(record[each] for each in set(FIELDS))'),
        (f"def columns():\n    return {set(FIELDS)}", '",".join(columns())', '",".join(map(record.get, columns()))'),
        ("from table import COLUMNS, row_of", '",".join(COLUMNS)', "row_of(record)"),
        ("import table", '",".join(table.COLUMNS)', "table.row_of(record)"),
    ],
)
def test_a_header_and_its_rows_stay_in_one_order(app, monkeypatch, ahead, header, row):
    table = f'{COLUMNS}\n\ndef row_of(record):\n    return ",".join(record[each] for each in COLUMNS)\n'
    path = app(PAIRED.format(ahead=ahead, header=header, row=row), **{"table": table} if "table" in ahead else {})
    fixed("--fix")
    monkeypatch.syspath_prepend(path.parent)
    for name in ("table", "texts"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    # Values that sort the other way round.
    record, client = {name: str(9 - place) for place, name in enumerate(sorted(FIELDS))}, Mock()
    runpy.run_path(str(path))["ask"](client, record)
    sent = client.responses.create.call_args.kwargs
    assert list(zip(sent["instructions"].split("\n")[0].split(","), sent["input"].split(","), strict=True)) == list(
        record.items()
    )


def test_a_set_is_left_where_a_file_that_reads_it_may_not_be_changed(app):
    table = f'{COLUMNS}\n\ndef row_of(record):\n    return ",".join(record[each] for each in COLUMNS)\n'
    app(
        PAIRED.format(ahead="from table import COLUMNS, row_of", header='",".join(COLUMNS)', row="row_of(record)"),
        table=table,
    )
    assert_left_alone("unstable-order", "app.py", *BOTH)


def test_two_listings_of_one_folder_are_both_sorted(app):
    bodies = 'def bodies():\n    return [path.read_text() for path in Path("notes").iterdir()]'
    app(sender('known = ", ".join(os.listdir("notes"))', bodies))
    assert fixed("--fix").count("sorted(") == 2


def test_a_walk_that_prunes_nothing_is_sorted(app):
    app(sender('known = ""\nfor top, _, names in os.walk("a"):\n    for name in names:\n        known += top + name'))
    assert fixed("--fix").count("sorted(") == 2

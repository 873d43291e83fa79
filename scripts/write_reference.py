"""Writes docs/reference.md from the commands' help texts and from promptflight.schema.json."""

import json
from collections import Counter
from pathlib import Path

import click

from promptflight.cli import main

CHECKOUT = Path(__file__).parents[1]
FILE = CHECKOUT / "docs" / "reference.md"
OPENING = """\
<!-- Generated from the code by scripts/write_reference.py. -->

# Reference

Run `promptflight COMMAND` or `python -m promptflight COMMAND`. [Output](output.md) has the exit codes and formats.
"""
SETTINGS_TABLES = {
    "`[budget]` and `[prompts.PATTERN]`": "Budget",
    "`[models.NAME]`": "ModelSettings",
    "`[slots.NAME]`": "SlotSettings",
}


def table(heading: str, rows) -> str:
    cells = [[" ".join(cell.replace("|", "\\|").split()) for cell in row] for row in rows]
    return f"| {heading} | Meaning |\n|---|---|\n" + "".join(f"| {name} | {meaning} |\n" for name, meaning in cells)


def options_of(context: click.Context) -> list[tuple[str, str]]:
    records = (each.get_help_record(context) for each in context.command.params if isinstance(each, click.Option))
    return [(f"`{usage}`", meaning) for usage, meaning in filter(None, records)]


def command_sections() -> list[str]:
    top = click.Context(main, info_name="promptflight")
    contexts = {name: click.Context(main.get_command(top, name), top, name) for name in main.list_commands(top)}
    options = {name: options_of(context) for name, context in contexts.items()}
    shared = [row for row, uses in Counter(row for rows in options.values() for row in rows).items() if uses > 2]
    sections = ["## Shared options\n", table("Option", shared)]
    for name, context in contexts.items():
        usage = " ".join([name, *context.command.collect_usage_pieces(context)])
        summary = context.command.get_short_help_str(limit=200)
        taken = ", ".join(f"`{row[0].strip('`').split()[0]}`" for row in shared if row in options[name])
        sections += [f"## {name}\n", f"`{usage}`: {summary}{f' It also takes {taken}.' if taken else ''}\n"]
        if own := [row for row in options[name] if row not in shared]:
            sections.append(table("Option", own))
    return sections


def keys_of(schema: dict) -> str:
    """Keys that have one meaning share a row."""
    rows: dict[str, list[str]] = {}
    for key, field in schema["properties"].items():
        default = f" [default: {json.dumps(field['default'])}]" if field.get("default") else ""
        rows.setdefault(field["description"] + default, []).append(f"`{key}`")
    return table("Key", ((", ".join(keys), meaning) for meaning, keys in rows.items()))


def settings_sections() -> list[str]:
    schema = json.loads((CHECKOUT / "promptflight.schema.json").read_text(encoding="utf-8"))
    sections = ["## Settings\n", "[Configuration](configuration.md) has examples.\n", keys_of(schema)]
    for title, name in SETTINGS_TABLES.items():
        sections += [f"### {title}\n", keys_of(schema["$defs"][name])]
    return sections


def reference() -> str:
    return "\n".join([OPENING, *command_sections(), *settings_sections()])


if __name__ == "__main__":
    FILE.write_text(reference(), encoding="utf-8", newline="\n")

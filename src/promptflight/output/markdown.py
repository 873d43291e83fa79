"""GitHub's and GitLab's Markdown, in which the user's text stays text."""

import re
from collections.abc import Sequence

from promptflight.output.terminal import Terminal

_MARKUP = re.compile(r"[\\`*_\[\]<>&|~$#!]|:(?=\S)|(?<=www)\.")


def escaped(text: str) -> str:
    # No escape keeps a name behind an @ from being a mention, but a code span does.
    pieces = re.split(r"(@[\w/-]+)", text)
    return "".join(code(piece) if at % 2 else _MARKUP.sub(r"\\\g<0>", piece) for at, piece in enumerate(pieces))


def code(text: str) -> str:
    """For a cell of a table, which a bare pipe would end."""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " * ("`" in text)
    return fence + padding + text.replace("|", r"\|") + padding + fence


def write_table(rows: Sequence[Sequence[str]], terminal: Terminal, *, text_columns: int) -> None:
    """The cells are Markdown already. Those behind the text columns hold figures."""
    header, *body = rows
    rule = [":--" if column < text_columns else "--:" for column in range(len(header))]
    for row in (header, rule, *body):
        terminal.line(f"| {' | '.join(row)} |")
    terminal.line()

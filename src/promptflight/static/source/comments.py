"""Tells code from comments and blank lines."""

import tokenize
from collections.abc import Sequence
from itertools import pairwise

_LAYOUT = (tokenize.COMMENT, tokenize.NL, tokenize.INDENT, tokenize.DEDENT)


def code_in(lines: Sequence[str], first: int) -> dict[int, str]:
    """The code on each line that has any, by the line's number. `first` is that of the first line.

    All counts as code between two strings that are joined, as a place in them is found by counting lines.
    """
    try:
        tokens = list(tokenize.generate_tokens((f"{line}\n" for line in lines).__next__))
    except (tokenize.TokenError, SyntaxError):
        return dict(enumerate(lines, first))
    comments = {token.start[0]: token.start[1] for token in tokens if token.type == tokenize.COMMENT}
    code = [token for token in tokens if token.type not in _LAYOUT]
    in_strings = {row for token in code for row in range(token.start[0], token.end[0])}
    for one, other in pairwise(code):
        if one.string.endswith(("'", '"')) and other.string.endswith(("'", '"')):
            in_strings.update(range(one.end[0], other.start[0]))
    found = {}
    for row, line in enumerate(lines, 1):
        text = line if row in in_strings else line[: comments.get(row)].rstrip()
        if text or row in in_strings:
            found[first + row - 1] = text
    return found

"""Names a place as `promptflight list` does: `path::scope`, which stays the same when lines move.

It goes by indentation. On Python 3.11.7, `ast.parse` in one thread can break that of another, such as the user's.
"""

import re

from promptflight.runtime.places.fragments import blanked

_DEFINITION = re.compile(r"(?:async\s+)?(def|class)\s+(\w+)")
_ASSIGNMENT = re.compile(r"(\w+)\s*(?::[^=]*)?=(?!=)")
_MODULE = "<module>"


def scope_at(source: str, line: int) -> str:
    """The dotted name of the function, class or constant that holds a line of Python."""
    scopes: list[tuple[int, str, str]] = []
    assigned, depth, is_continued = None, 0, False
    for text in blanked(source).split("\n")[:line]:
        if (statement := text.lstrip()) and depth <= 0 and not is_continued:
            indent = len(text) - len(statement)
            scopes = [scope for scope in scopes if scope[0] < indent]
            assigned = _ASSIGNMENT.match(statement)
            if definition := _DEFINITION.match(statement):
                scopes.append((indent, definition[1], definition[2]))
        depth += sum(map(text.count, "([{")) - sum(map(text.count, ")]}"))
        is_continued = text.endswith("\\")
    names = [name for _, _, name in scopes]
    if assigned and (not scopes or scopes[-1][1] == "class"):
        names.append(assigned[1])
    return ".".join(names) or _MODULE

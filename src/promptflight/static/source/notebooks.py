"""Reads the code cells of a Jupyter notebook as one script."""

import json
import re
from typing import Literal

from pydantic import BaseModel, ValidationError

_MAGIC = re.compile(r"^(\s*)(?:[%!?][%!\w/.].*|! .*|[\w, ]+=\s*[%!]\w.*|[\w.]+\?\??\s*|(?:pip|conda) install .*)$")
"""IPython also takes an install without its percent sign."""


class _Cell(BaseModel):
    cell_type: str
    source: str | list[str] = ""


class _Notebook(BaseModel):
    nbformat: Literal[4] = 4
    cells: list[_Cell]


def script_of(text: str) -> tuple[str, list[int]]:
    """The script, and for each of its lines the line of the notebook file that holds it."""
    try:
        notebook = _Notebook.model_validate_json(text)
    except ValidationError:
        raise ValueError("it is not a version 4 Jupyter notebook") from None
    lines: list[str] = []
    numbers: list[int] = []
    cursor, number = 0, 1
    for cell in notebook.cells:
        chunks = [cell.source] if isinstance(cell.source, str) else cell.source
        is_python = cell.cell_type == "code" and not re.match(r"%%(?!time|capture)", "".join(chunks))
        found = text.find('"source"', cursor)
        is_continued = False
        for chunk in chunks:
            spellings = (json.dumps(chunk, ensure_ascii=escaped) for escaped in (False, True))
            start = max(found, cursor)
            found = next(
                (at for spelt in spellings if (at := text.find(spelt, start, start + 2 * len(spelt) + 4096)) >= 0),
                start,
            )
            number += text.count("\n", cursor, found)
            cursor = found
            found += len(chunk)
            for line in chunk.removesuffix("\n").split("\n") if is_python else ():
                lines.append("" if is_continued else _MAGIC.sub(r"\1pass", line))
                is_continued = lines[-1] != line and line.endswith("\\")
                numbers.append(number)
        if not chunks and found >= 0:
            number += text.count("\n", cursor, found + 1)
            cursor = found + 1
    return "\n".join(lines) + "\n", numbers

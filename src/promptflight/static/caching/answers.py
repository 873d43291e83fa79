"""The answers to a project's questions, as one text. They share most look-ups, so each of those is written once."""

import json
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from itertools import count
from typing import Any, NamedTuple

from promptflight.static.caching import codec
from promptflight.static.caching.dependencies import Dependencies
from promptflight.static.caching.moves import Moves, moved, with_spans_moved


class Kept(NamedTuple):
    answer: str
    """As the codec writes it."""
    dependencies: Dependencies


def written(answers: Mapping[Any, Kept]) -> str:
    """Equal look-ups are expected to be one object, as to hash their paths is slow."""
    rows = {id(row): row for kept in answers.values() for row in kept.dependencies}
    numbers = dict(zip(rows, count()))
    asked = [[numbers[id(row)] for row in kept.dependencies] for kept in answers.values()]
    head = codec.dumps([list(answers), list(rows.values())]), json.dumps(asked, separators=(",", ":"))
    return "\n".join([*head, *(kept.answer for kept in answers.values())])


def still_valid(
    text: str, moves: Moves, renewed: Callable[[list[Any]], list[Any] | None]
) -> Iterator[tuple[Any, Kept]]:
    """Each question whose look-ups all hold, on today's lines. `renewed` gives None for one that does not."""
    head, asked, *answers = text.split("\n")
    questions, rows = codec.loads(head)
    row_at = cache(lambda number: renewed(rows[number]))
    for question, numbers, answer in zip(questions, json.loads(asked), answers, strict=True):
        if all(map(row_at, numbers)) and (current := with_spans_moved(answer, moves)):
            yield moved(question, moves), Kept(current, [row_at(number) or [] for number in numbers])

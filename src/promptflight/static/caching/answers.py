"""The answers to a project's questions, as one text. They share most look-ups, so each of those is written once."""

import json
from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from promptflight.static.caching import codec
from promptflight.static.caching.dependencies import Dependencies


class Kept(NamedTuple):
    answer: str
    """As the codec writes it, so that it is decoded only where it is needed."""
    dependencies: Dependencies


def written(answers: Mapping[Any, Kept]) -> str:
    numbers: dict[tuple[Any, ...], int] = {}
    asked = [[numbers.setdefault((*row,), len(numbers)) for row in kept.dependencies] for kept in answers.values()]
    head = codec.dumps([list(answers), list(map(list, numbers))]), json.dumps(asked, separators=(",", ":"))
    return "\n".join([*head, *(kept.answer for kept in answers.values())])


def still_valid(text: str, holds: Callable[[list[Any]], bool]) -> Iterator[tuple[Hashable, Kept]]:
    """Each question whose look-ups all hold. They are tried in their order."""
    head, asked, *answers = text.split("\n")
    questions, rows = codec.loads(head)
    is_good = cache(lambda number: holds(rows[number]))
    for question, numbers, answer in zip(questions, json.loads(asked), answers, strict=True):
        if all(map(is_good, numbers)):
            yield question, Kept(answer, [rows[number] for number in numbers])

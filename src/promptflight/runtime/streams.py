"""Gathers the bill from the events of a streamed response."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from pydantic import BaseModel

from promptflight.core.prompt import Api
from promptflight.knowledge import RULES, Data, read_toml


class StreamFields(Data):
    source: str
    usage: tuple[str, ...]
    final: tuple[str, ...]
    text: tuple[str, ...]
    id: tuple[str, ...] = ()
    opens_with_usage: bool = False


@cache
def _fields() -> dict[Api, StreamFields]:
    return {Api(api): StreamFields.model_validate(row) for api, row in read_toml(RULES / "streams.toml").items()}


class StreamBill:
    def __init__(self, api: Api) -> None:
        self._fields = _fields()[api]
        self.opens_with_usage = self._fields.opens_with_usage
        self.usage: dict[str, Any] = {}
        self.is_final = False
        self.text: list[str] = []
        self.response_id: str | None = None

    def see(self, event: object) -> None:
        """Take in one event, as JSON or as an SDK's object."""
        if isinstance(event, BaseModel):
            event = event.model_dump(exclude_none=True, warnings=False)
        for usage in _found(event, self._fields.usage):
            self.usage |= {key: value for key, value in usage.items() if value is not None}
        self.is_final = self.is_final or any(_found(event, self._fields.final))
        self.text += (text for text in _found(event, self._fields.text) if isinstance(text, str))
        self.response_id = self.response_id or next(_found(event, self._fields.id), None)


def _found(event: object, paths: Sequence[str]) -> Iterator[Any]:
    for path in paths:
        yield from _follow(event, path)


def _follow(value: object, path: str) -> Iterator[Any]:
    if isinstance(value, list):
        for child in value:
            yield from _follow(child, path)
    elif not path:
        yield value
    elif isinstance(value, Mapping):
        key, _, rest = path.partition(".")
        if (child := value.get(key)) is not None:
            yield from _follow(child, rest)

"""Gathers the bill from the events of a streamed response."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Annotated, Any

from promptflight.core.prompt import Api
from promptflight.knowledge import Before, Data, validated
from promptflight.rule_files import RULES, read_toml

Keys = Annotated[tuple[str, ...], Before(lambda dotted: dotted.split("."))]


class StreamFields(Data):
    source: str
    usage: tuple[Keys, ...]
    final: tuple[Keys, ...]
    text: tuple[Keys, ...]
    id: tuple[Keys, ...] = ()
    served: dict[str, tuple[Keys, ...]]
    calls: tuple[Keys, ...] = ()
    opens_with_usage: bool = False


@cache
def _fields() -> dict[Api, StreamFields]:
    return {Api(api): validated(StreamFields, row) for api, row in read_toml(RULES / "streams.toml").items()}


class StreamBill:
    def __init__(self, api: Api) -> None:
        self._fields = _fields()[api]
        self.opens_with_usage = self._fields.opens_with_usage
        self._usage: dict[str, Any] = {}
        self._served: dict[str, Any] = {}
        self.is_final = False
        self.text: list[str] = []
        self.response_id: str | None = None

    @property
    def usage(self) -> dict[str, Any]:
        """The usage block, with the model and the tier that served the call. Empty until the stream has sent one."""
        return self._served | self._usage if self._usage else {}

    def see(self, event: object) -> None:
        """Take in one event, as JSON or as an SDK's object."""
        if type(event) is not dict and hasattr(event, "model_dump"):
            event = event.model_dump(exclude_none=True, warnings=False)
        fields = self._fields
        for usage in _found(event, fields.usage):
            self._usage |= {key: value for key, value in usage.items() if value is not None}
        for key, paths in fields.served.items():
            for value in filter(None, _found(event, paths)):
                self._served[key] = value
        if calls := _found(event, fields.calls):
            self._served["output"] = [{"type": call.get("type")} for call in calls if isinstance(call, Mapping)]
        self.is_final = self.is_final or any(_found(event, fields.final))
        self.text += [text for text in _found(event, fields.text) if isinstance(text, str)]
        self.response_id = self.response_id or next(iter(_found(event, fields.id)), None)


def _found(value: object, paths: Iterable[Keys]) -> list[Any]:
    """What stands at the end of each path. A list on the way stands for each of its items."""
    found = []
    for path in paths:
        here, depth = value, 0
        for key in path:
            if type(here) is not dict and not isinstance(here, Mapping):
                break
            here, depth = here.get(key), depth + 1
            if here is None:
                break
        if here is None:
            continue
        if isinstance(here, list):
            rest = (path[depth:],)
            for item in here:
                found += _found(item, rest)
        elif depth == len(path):
            found.append(here)
    return found

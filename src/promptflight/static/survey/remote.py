"""Lets a worker use the graph of the process that started it, so that there is only ever one."""

from collections.abc import Hashable
from typing import Any

from promptflight.static.source.lookups import Lookups, looked_up_once
from promptflight.static.workers import Ask


class RemoteGuide:
    """Stands in for `Guide`, all of whose methods are look-ups of plain data."""

    def __init__(self, lookups: Lookups, ask: Ask) -> None:
        self.lookups, self._ask = lookups, ask

    def __getattr__(self, name: str) -> Any:
        def look_up(_: object, *arguments: Hashable) -> Any:
            return self._ask((name, *arguments))

        look_up.__name__ = name
        return vars(self).setdefault(name, looked_up_once(look_up).__get__(self))

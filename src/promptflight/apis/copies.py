"""Copies of messages, which tell at the speed of `==` whether a message would still be read in the same way."""

from typing import Any

_SIMPLE = {"role", "content"}
_NODE_BYTES = 150


class NotPlainError(Exception):
    """The message holds more than JSON's types and bytes, so a change to it could go unseen."""


class _Number:
    """1, 1.0 and True are equal, and each is written in its own way."""

    __slots__ = ("_written",)

    def __init__(self, value: float) -> None:
        self._written = repr(value)

    def __eq__(self, other: object) -> bool:
        return type(other) in (bool, int, float) and repr(other) == self._written


class _Table:
    """The order of keys counts, as it does for a cache."""

    __slots__ = ("_keys", "_values")

    def __init__(self, keys: list[object], values: list[object]) -> None:
        self._keys, self._values = keys, values

    def __eq__(self, other: object) -> bool:
        return type(other) is dict and self._keys == [*other] and self._values == [*other.values()]


class Copy:
    """It shares the message's strings, which cannot change."""

    def __init__(self, message: object) -> None:
        self.size = 0
        """About the bytes that it keeps alive."""
        if type(message) is dict and message.keys() <= _SIMPLE:
            self.value: object = {key: self._of(item) for key, item in message.items()}
        else:
            self.value = self._of(message)

    def _of(self, value: Any) -> object:
        kind = type(value)
        self.size += _NODE_BYTES
        if kind is str or kind is bytes:
            self.size += len(value)
            return value
        if kind is dict and all(type(key) is str for key in value):
            return _Table([*value], [*map(self._of, value.values())])
        if kind is list:
            return [*map(self._of, value)]
        if kind in (bool, int, float):
            return _Number(value)
        if value is None:
            return None
        raise NotPlainError

"""The base of the objects that stand in for a library's own."""

from typing import Any


class Proxy:
    """Passes for the object that it holds. Unlike wrapt's proxy, it claims no protocol, such as iteration."""

    def __init__(self, inner: Any) -> None:
        self._inner = inner

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_inner"), name)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._inner)

"""Shapes of code that the index notes, and that the evaluator must then know again."""

import ast
from collections.abc import Collection

from promptflight.static.rules import MARKER_KEYS, SYSTEM_KEYS
from promptflight.static.source.syntax import first_name, key_read

_OWN_SETTINGS = ("self", "cls", "config", "settings", "kwargs", "params", "options")


def adds_to_system_text(call: ast.Call) -> bool:
    method = call.func
    is_added = type(method) is ast.Attribute and method.attr in ("append", "insert")
    return is_added and getattr(getattr(method, "value", None), "attr", "") in SYSTEM_KEYS


def asks_a_server(call: ast.Call, query_keys: Collection[str]) -> bool:
    """As `http.get(url, params={"q": question})` does."""
    tables = (each.value for each in call.keywords if each.arg in ("params", "json"))
    pairs = (pair for table in tables if type(table) is ast.Dict for pair in zip(table.keys, table.values, strict=True))
    return any(getattr(key, "value", None) in query_keys and type(value) is ast.Name for key, value in pairs)


def sets_a_marker(value: ast.expr) -> bool:
    """Of what a marker's key is given. To copy the marker of a block that is handed in sets none."""
    is_copied = key_read(value) in MARKER_KEYS and first_name(getattr(value, "func", value)) not in _OWN_SETTINGS
    return not is_copied and getattr(value, "value", value) is not None

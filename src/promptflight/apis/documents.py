"""Parses a request that was saved as JSON or YAML."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from promptflight.core.errors import InputError

FORMATS = {".json": "json", ".yaml": "yaml", ".yml": "yaml"}
_MOST_REPEATED = 10_000_000  # Characters that YAML aliases may add.
_LONGEST_NUMBER = 3_000  # Digits. Python reads a longer one in hexadecimal, and then refuses to write it.


class DocumentError(InputError):
    def __init__(self, problem: str, place: tuple[int, int] | None = None, *, is_several: bool = False) -> None:
        super().__init__(problem)
        self.place = place
        """The line and the column."""
        self.is_several = is_several
        """A second document follows a sound one, as in a log."""


def parse_document(text: str, form: str, yaml_tags: Mapping[Any, Callable[[Any, Any], object]] | None = None) -> object:
    try:
        return json.loads(text) if form == "json" else _load_yaml(text, yaml_tags or {})
    except json.JSONDecodeError as error:
        is_several = error.msg == "Extra data" and text[error.pos] == "{"
        raise DocumentError(
            f"not valid JSON: {error.msg}", (error.lineno, error.colno), is_several=is_several
        ) from None
    except RecursionError:
        raise DocumentError("nested too deeply") from None
    except DocumentError:
        raise
    except (ValueError, LookupError, OverflowError):  # Its text would quote the file.
        raise DocumentError(f"not valid {form.upper()}: it holds a number or a tag that cannot be read") from None


def _load_yaml(text: str, tags: Mapping[Any, Callable[[Any, Any], object]]) -> object:
    import yaml

    def size(node: Any) -> int:
        """With every alias spelt out."""
        if isinstance(node, tuple):
            return sum(map(size, node))
        if node.tag.endswith(":int") and len(node.value) > _LONGEST_NUMBER:
            raise ValueError
        if id(node) not in sizes:
            sizes[id(node)] = 1 + (len(node.value) if isinstance(node.value, str) else sum(map(size, node.value)))
        return sizes[id(node)]

    class Loader(yaml.SafeLoader):
        """An unquoted date in a prompt is text."""

    Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
    Loader.yaml_constructors |= tags
    sizes: dict[int, int] = {}
    try:
        loader = Loader(text)
        root = loader.get_single_node()
        if root and size(root) > 2 * len(text) + _MOST_REPEATED:
            raise DocumentError(f"its aliases repeat more than {_MOST_REPEATED:,} characters")
        return root and loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark  # The error's own text would quote the prompt.
        place = (mark.line + 1, mark.column + 1) if mark else None
        is_several = error.problem == "but found another document"
        raise DocumentError(f"not valid YAML: {error.problem}", place, is_several=is_several) from None
    except yaml.YAMLError:
        raise DocumentError("not valid YAML: it holds a control character") from None

"""Reads a saved request, or a plain text."""

import json
import re
import sys
from pathlib import Path
from typing import Any

from promptflight.core.errors import InputError

STDIN = "-"
_LARGEST = 256 * 2**20  # Bytes. No provider takes a request of this size.
_MOST_REPEATED = 10_000_000  # Characters that YAML aliases may add.
_FORMATS = {".json": "json", ".yaml": "yaml", ".yml": "yaml"}
_OPENS_AS_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
_OPENS_AS_YAML = re.compile(r"(\s*(#.*|---)\r?\n)*\s*(model|modelId|messages|contents):\s")


def read_request_file(name: str, input_format: str | None = None) -> object:
    """The format follows the file's suffix, and for standard input its first characters."""
    try:
        with sys.stdin.buffer if name == STDIN else Path(name).open("rb") as file:
            content = file.read(_LARGEST + 1)
        if len(content) > _LARGEST:
            raise InputError(f"{name}: larger than {_LARGEST // 2**20} MB")
        text = content.decode("utf-8-sig").replace("\r\n", "\n")
        input_format = input_format or _format_of(name, text)
        if input_format == "text":
            return text
        request = json.loads(text) if input_format == "json" else _load_yaml(text, name)
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{name}: not UTF-8 text; save it as UTF-8") from None
    except json.JSONDecodeError as error:
        raise malformed(name, "JSON", error.msg, f":{error.lineno}:{error.colno}") from None
    except RecursionError:
        raise InputError(f"{name}: nested too deeply") from None
    if not (request and isinstance(request, dict | list)):
        raise malformed(name, "as a request", "expected a request body or a list of messages")
    return request


def _format_of(name: str, text: str) -> str:
    if name != STDIN:
        return _FORMATS.get(Path(name).suffix.lower(), "text")
    return "json" if _OPENS_AS_JSON.match(text) else "yaml" if _OPENS_AS_YAML.match(text[:2000]) else "text"


def malformed(name: str, kind: str, problem: object, where: str = "") -> InputError:
    return InputError(f"{name}{where}: not valid {kind}: {problem} (--input-format text counts it as plain text)")


def _load_yaml(text: str, name: str) -> object:
    import yaml

    def size(node: Any) -> int:
        """With every alias spelt out."""
        if isinstance(node, tuple):
            return sum(map(size, node))
        if id(node) not in sizes:
            sizes[id(node)] = 1 + (len(node.value) if isinstance(node.value, str) else sum(map(size, node.value)))
        return sizes[id(node)]

    class Loader(yaml.SafeLoader):
        """An unquoted date in a prompt is text."""

    Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
    sizes: dict[int, int] = {}
    try:
        loader = Loader(text)
        root = loader.get_single_node()
        if root and size(root) > 2 * len(text) + _MOST_REPEATED:
            raise InputError(f"{name}: its aliases repeat more than {_MOST_REPEATED:,} characters")
        return root and loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark  # The error's own text would quote the prompt.
        raise malformed(name, "YAML", error.problem, f":{mark.line + 1}:{mark.column + 1}" if mark else "") from None
    except yaml.YAMLError:
        raise malformed(name, "YAML", "it holds a control character") from None

"""Reads a saved request, or a plain text."""

import re
import sys
from pathlib import Path

from promptflight.apis.documents import FORMATS, DocumentError, parse_document
from promptflight.core.errors import InputError

STDIN = "-"
_LARGEST = 256 * 2**20  # Bytes. No provider takes a request of this size.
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
            return [text]  # A bare string that holds a JSON body would be read as one.
        request = parse_document(text, input_format)
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{name}: not UTF-8 text; save it as UTF-8") from None
    except DocumentError as error:
        raise malformed(":".join(map(str, (name, *(error.place or ())))), error) from None
    if not (request and isinstance(request, dict | list)):
        raise malformed(name, "not valid as a request: expected a request body or a list of messages")
    return request


def _format_of(name: str, text: str) -> str:
    if name != STDIN:
        return FORMATS.get(Path(name).suffix.lower(), "text")
    return "json" if _OPENS_AS_JSON.match(text) else "yaml" if _OPENS_AS_YAML.match(text[:2000]) else "text"


def malformed(name: str, problem: object) -> InputError:
    return InputError(f"{name}: {problem} (--input-format text counts it as plain text)")

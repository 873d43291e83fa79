"""Takes the base64 out of a block that is counted as JSON, at any depth. Read as text, it would cost a token a byte."""

import base64
import re
from typing import Any, NamedTuple

from promptflight.core.prompt import Kind

_SHORTEST = 200  # Characters. Anything shorter may be an id, and costs little as text.
_BASE64 = re.compile(r"(data:[\w.+/-]*(?:;[\w=.-]+)*;base64,)?([A-Za-z0-9+/_-]{64})[A-Za-z0-9+/_\r\n-]*={0,2}\s*")
_SIGNATURES = {
    Kind.IMAGE: re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF....WEBP|....ftyp(avif|hei|mif)", re.DOTALL),
    Kind.DOCUMENT: re.compile(rb"%PDF|PK\x03\x04"),
    Kind.AUDIO: re.compile(rb"RIFF....WAVE|ID3|OggS|fLaC|....ftypM4A", re.DOTALL),
    Kind.VIDEO: re.compile(rb"....ftyp|\x1a\x45\xdf\xa3", re.DOTALL),
}


class Payload(NamedTuple):
    kind: Kind | None
    """None for ciphertext, and whatever else is no medium that we know."""
    content: str


def without_payloads(value: Any, found: list[Payload]) -> Any:
    """A copy of plain data with an empty string for each payload, which is added to `found`."""
    if isinstance(value, dict):
        return {key: without_payloads(item, found) for key, item in value.items()}
    if isinstance(value, list):
        return [without_payloads(item, found) for item in value]
    if isinstance(value, str) and len(value) >= _SHORTEST and (match := _BASE64.fullmatch(value)):
        head = base64.b64decode(match[2], altchars=b"-_")
        kind = next((kind for kind, signature in _SIGNATURES.items() if signature.match(head)), None)
        found.append(Payload(kind, value[match.start(2) :]))
        return ""
    return value

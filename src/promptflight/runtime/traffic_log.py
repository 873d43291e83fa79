"""The log that a guard writes for `promptflight replay`: a line for each request, and a later one for its bill."""

import json
import os
import re
from collections.abc import Hashable
from dataclasses import asdict
from hashlib import blake2b
from pathlib import Path
from typing import Any
from uuid import uuid4

from promptflight.apis.gemini import flatten
from promptflight.apis.reading import unpack
from promptflight.apis.rendering import plain
from promptflight.core.errors import ConfigError
from promptflight.core.prompt import Api
from promptflight.runtime.answers import ProviderAnswer
from promptflight.runtime.examining import Examined
from promptflight.runtime.log_layout import log_layout

CALL, BILL_OF = "promptflight_call", "promptflight_bill_of"
_URL = re.compile(r"(?P<scheme>[a-z][a-z0-9+.-]*://)(?:[^/?#\s]*@)?(?P<place>[^?#\s]*)\S*", re.IGNORECASE)


class TrafficLog:
    """Each line is one appending write, so threads and processes can share a file, and it can be rotated."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path).absolute()
        try:
            self.append(b"")
        except OSError as error:
            raise ConfigError(f"cannot write the log {self._path}: {error.strerror}") from None

    def entry(self, request: object, examined: Examined, conversation: Hashable) -> tuple[str, bytes]:
        """Made as the request is checked, since its owner may change it before it is known to have been sent."""
        prompt, call = examined.prompt, uuid4().hex
        body = unpack(request, prompt.api, prompt.model)[0]
        body = flatten(body) if prompt.api is Api.GEMINI else body
        kept = log_layout().logged.union(prompt.withheld, (key.partition(".")[0] for key in prompt.settings))
        row: dict[str, object] = {CALL: call, "at": examined.at.isoformat(), "api": prompt.api, "model": prompt.model}
        if conversation is not None:  # Its name may well be a user's.
            row["conversation"] = blake2b(ascii(conversation).encode(), digest_size=8).hexdigest()
        if prompt.span:
            row["caller"] = f"{prompt.span.path}:{prompt.span.line}"
        row["request"] = _without_secrets({key: plain(value) for key, value in body.items() if key in kept})
        return call, _line(row)

    def append_bill(self, call: str, answer: ProviderAnswer) -> None:
        self.append(_line({BILL_OF: call, **asdict(answer)}))

    def append(self, line: bytes) -> None:
        # It holds prompts, so only its owner may read it.
        with open(self._path, "ab", buffering=0, opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(line)


def _line(row: dict[str, object]) -> bytes:
    return json.dumps(row, separators=(",", ":")).encode() + b"\n"


def _without_credentials(text: str) -> str:
    """A value that is a URL loses its user, password and query."""
    url = _URL.fullmatch(text)
    return url["scheme"] + url["place"] if url else text


def _without_secrets(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_without_secrets, value))
    if not isinstance(value, dict):
        return _without_credentials(value) if isinstance(value, str) else value
    layout = log_layout()
    return {
        key: item if key in layout.own_data else _without_secrets(item)
        for key, item in value.items()
        if not layout.secret.search(key)
    }

"""Requests that are saved as JSON or YAML. Most such files are something else, and are passed over."""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from promptflight.apis import read_request
from promptflight.apis.documents import FORMATS, DocumentError, parse_document
from promptflight.apis.reading import TURN_KEYS
from promptflight.cache import arrange
from promptflight.config import Config
from promptflight.core.change import Change
from promptflight.core.errors import InputError
from promptflight.core.prompt import Prompt
from promptflight.core.span import Span, Step
from promptflight.static.faults import own_fault
from promptflight.static.source.project import Project
from promptflight.static.source.reading import MAX_FILE_BYTES, UnreadableError

_SETTINGS = ("model", "modelId", "max_tokens", "anthropic_version", "inferenceConfig")
_ROLES = frozenset({"system", "developer", "user", "assistant", "tool", "function"})
_LOGS = (".jsonl", ".ndjson", ".har")
_IS_A_LOG = "it holds many records; `promptflight replay --fail-on warning` checks a log or a batch of requests"
_A_TURN = re.compile(rb"""\brole["']?\s*:\s*["']?(?:system|user)\b""")
_KEY = {"json": rb'"(?:%s)"\s*:', "yaml": rb"""(?m)(?:^|\r|\xef\xbb\xbf)["']?(?:%s)["']?\s*:"""}
_END = 1_000_000  # Bytes.
# Only a time that the text calls current counts, so that the verdict on a file does not depend on when we look.
# Windows has no local time before 1970.
_LONG_AGO = datetime(1971, 1, 1, 3, 37, tzinfo=UTC)


@dataclass
class SavedRequests:
    prompts: dict[Path, tuple[Prompt, list[Change]]] = field(default_factory=dict)
    unreadable: list[Step] = field(default_factory=list)
    """Those that look like requests and cannot be read."""


def saved_requests(project: Project, paths: Collection[Path], config: Config, named: Collection[Path]) -> SavedRequests:
    """A file that is `named` needs only its turns to be taken for a request, and is not passed over if it is a log."""
    saved, named = SavedRequests(), set(named).intersection(paths)
    saved.unreadable += [Step(Span(path, 1), _IS_A_LOG) for path in sorted(named) if path.suffix.lower() in _LOGS]
    for path in sorted(path for path in paths if path.suffix.lower() in FORMATS):
        form = FORMATS[path.suffix.lower()]
        try:
            data, is_named = project.read_bytes(path), path in named
            if not (_shows_signs(data, form) or (is_named and _A_TURN.search(data))):
                continue
        except UnreadableError as error:
            project.size(path)  # What is read of it below is no look-up.
            if _is_oversized_request(path, form):
                saved.unreadable.append(Step(Span(path, 1), str(error)))
            continue
        try:
            request = parse_document(project.read_text(path), form)
            if _is_request(request, config, is_named):
                saved.prompts[path] = _read(request, Span(path, 1), project, config)
        except DocumentError as error:
            if not error.is_several:
                saved.unreadable.append(Step(Span(path, *error.place or (1,)), str(error)))
            elif is_named:
                saved.unreadable.append(Step(Span(path, 1), _IS_A_LOG))
        except (UnreadableError, InputError) as error:
            saved.unreadable.append(Step(Span(path, 1), str(error)))
        except Exception as error:
            saved.unreadable.append(own_fault(Span(path, 1), error))
    return saved


def _shows_signs(data: bytes, form: str) -> bool:
    def has(*keys: str) -> bool:
        return any(key.encode() in data and re.search(_KEY[form] % key.encode(), data) for key in keys)

    data = data.replace(b"\0", b"")  # A request in UTF-16 is to be refused aloud.
    return (has(*_SETTINGS) and has(*TURN_KEYS)) or (has("contents") and b"parts" in data)


def _is_oversized_request(path: Path, form: str) -> bool:
    """Judged by its two ends. Most files of this size are data sets, whose requests lie deeper than the top level."""
    try:
        if path.resolve() != path or path.stat().st_size <= MAX_FILE_BYTES:  # A link may lead out of the project.
            return False
        with path.open("rb") as file:
            head = file.read(_END)
            file.seek(-_END, os.SEEK_END)
            tail = file.read()
    except (OSError, RuntimeError):  # The second is a loop of links.
        return False
    return _shows_signs(head + tail, form) and (form != "json" or _opens_with_turns(head))


def _opens_with_turns(head: bytes) -> bool:
    """Whether the JSON text is one object, still open where `head` is cut off, with turns at its top level."""
    import ijson  # type: ignore[import-untyped]

    has_turns = False
    with suppress(ijson.JSONError, UnicodeDecodeError):
        for prefix, event, value in ijson.parse(head.removeprefix(BOM_UTF8)):
            if not prefix and event == "end_map":
                return False
            has_turns = has_turns or (not prefix and value in TURN_KEYS)
    return has_turns


def _is_request(document: object, config: Config, is_named: bool) -> bool:
    from promptflight.pricing import resolve_model

    if is_named and isinstance(document, list):
        document = {"messages": document}
    if not isinstance(document, dict):
        return False
    turns, model = next((document[key] for key in TURN_KEYS if key in document), None), document.get("model")
    if isinstance(turns, str):  # Settings for other kinds of model have a `model` and an `input` too.
        return "messages" not in document and isinstance(model, str) and resolve_model(model, config).known
    turns = [turn for turn in turns if isinstance(turn, dict)] if isinstance(turns, list) else []
    if "contents" in document:
        return any("parts" in turn for turn in turns)
    roles = [role for turn in turns if isinstance(role := turn.get("role"), str)]
    if (document.keys().isdisjoint(_SETTINGS) and not is_named) or _ROLES.isdisjoint(map(str.lower, roles)):
        return False
    if not _ROLES.issuperset(roles):
        raise InputError(f"a message has a role that no API takes; the roles are {', '.join(sorted(_ROLES))}")
    return True


def _read(request: object, span: Span, project: Project, config: Config) -> tuple[Prompt, list[Change]]:
    from promptflight.guessing.changes import guess_changes
    from promptflight.guessing.turns import mark_turns
    from promptflight.pricing import resolve_model
    from promptflight.tokens import estimate

    prompt = read_request(request)
    prompt.span = span
    mark_turns(prompt)
    model = resolve_model(config.as_model or prompt.model, config)
    arrange(prompt, model)
    return prompt, list(_located(guess_changes(prompt, model, estimate(prompt, model), _LONG_AGO), prompt, project))


def _located(guesses: Iterable[Change], prompt: Prompt, project: Project) -> Iterator[Change]:
    assert prompt.span
    for guess in guesses:
        block, offset = guess.position
        span = project.locate(prompt.span, prompt.blocks[block].text[offset : offset + guess.length])
        yield replace(guess, cause=replace(guess.cause, trail=(Step(span, "stands here"),)))

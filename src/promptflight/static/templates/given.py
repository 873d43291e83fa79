"""Reads a template that a running program hands over, with example values."""

import dataclasses
from collections.abc import Mapping
from datetime import date, datetime, time
from numbers import Number
from pathlib import Path
from string import Formatter
from uuid import UUID

from promptflight.config import Config
from promptflight.core.change import Cause, Change, ChangeKind, Position, Rate, Source
from promptflight.core.errors import InputError
from promptflight.core.holes import Text, holes_of
from promptflight.core.prompt import Prompt
from promptflight.core.span import Span
from promptflight.static.evaluator.machine import Shared
from promptflight.static.judging.prompts import lowered
from promptflight.static.nomination.guide import Guide
from promptflight.static.rules import Rules
from promptflight.static.source.project import Project
from promptflight.static.source.reading import UnreadableError
from promptflight.static.templates.alone import Alone, site_of
from promptflight.static.templates.conversation import Document, document_of
from promptflight.static.templates.loaders import Loader
from promptflight.static.templates.recognition import syntax_of_text
from promptflight.static.templates.rules import Syntax
from promptflight.static.values.concrete import Allowance, fixed_dict, fixed_list
from promptflight.static.values.taint import Taint
from promptflight.static.values.text import literal
from promptflight.static.values.types import NONE, Const, Entries, Shuffle, Unknown, Value

_PATH = Path("<template>")
_STAMP_LENGTH = 40
_CHANGING_TYPES = (
    (datetime | time, "a time", Rate.CALL, Source.CLOCK),
    (date, "a date", Rate.DAILY, Source.CLOCK),
    (UUID, "an id", Rate.CALL, Source.RANDOM),
)


class _OnlyText(Project):
    def __init__(self, text: str) -> None:
        super().__init__(Path(), [])
        self._data = text.encode(errors="replace")

    def _read_bytes(self, path: Path) -> bytes:
        if path != _PATH:
            raise UnreadableError("no file is read")
        return self._data


def read_template(
    text: str, model: str | None, variables: Mapping[str, object], config: Config
) -> tuple[Prompt, list[Change]]:
    text, span = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"), Span(_PATH, 1)
    project = _OnlyText(text)
    rules = Rules(config)
    alone, allowance = Alone.of(Shared(project, Guide(project, {}, rules.starts), rules), config), Allowance()
    values = {str(name): _value(value, str(name), allowance, 0) for name, value in variables.items()}
    alone.ev.templates.slots.samples = frozenset(values)
    document = document_of(alone.ev, literal(text, span))
    if not document.model:  # Without a model it is no front matter, but text between two rules.
        document = Document(literal(text, span))
        alone.ev.templates.problems.clear()
    messages = alone.messages(document.body, _syntax(text), "system", span, Loader(), Entries(dict(values.items())))
    if problem := alone.ev.templates.problems.get(_PATH):
        raise InputError(f"line {problem.span.line} of the template: {problem.label}")
    site = site_of(messages, literal(model) if model else document.model, span)
    prompt = next(lowered(site, alone.ev.rules)).prompt()
    if prompt is None:
        raise InputError("the template gives no prompt")
    return prompt, _changes(prompt)


def _syntax(text: str) -> Syntax | None:
    syntax = syntax_of_text(text)
    if syntax is None and text.count("{{") > text.count("}}"):
        return "jinja2"  # Whose parser says what is wrong.
    if syntax in (None, "f-string") and text.count("{") != text.count("}"):
        try:
            list(Formatter().parse(text))
        except ValueError as error:
            raise InputError(f"the template is not a valid format string: {error}") from None
    return syntax


def _value(data: object, name: str, allowance: Allowance, depth: int) -> Value:
    """Reads an object's fields. It calls none of its methods, and consumes no iterator."""
    if not allowance.admits(depth):
        return Unknown()
    if isinstance(data, str):
        return literal(str.__str__(data))
    if data is None or isinstance(data, Number):
        return NONE if data is None else Const(data)
    for kind, what, rate, source in _CHANGING_TYPES:
        if isinstance(data, kind):
            return Unknown(name, Taint(Cause(f"`{name}` ({what})", rate, source, proven=False)), high=_STAMP_LENGTH)
    if isinstance(data, Mapping):
        return fixed_dict(Entries({key: _value(item, name, allowance, depth + 1) for key, item in data.items()}))
    if isinstance(data, list | tuple | set | frozenset):
        items = tuple(_value(item, name, allowance, depth + 1) for item in data)
        if isinstance(data, set | frozenset) and len(data) > 1 and any(isinstance(item, str) for item in data):
            order = Cause(f"the order of the set `{name}`", Rate.PROCESS, kind=ChangeKind.ORDER)
            return fixed_list((Shuffle(Taint(order)), *items), "set")
        return fixed_list(items)
    is_record = dataclasses.is_dataclass(data) and not isinstance(data, type)
    fields = {each.name: getattr(data, each.name, None) for each in dataclasses.fields(data)} if is_record else {}  # type: ignore[arg-type]
    fields = fields or ({} if callable(data) else getattr(data, "__dict__", {}))
    known = {key: _value(item, name, allowance, depth + 1) for key, item in fields.items() if key[:1] != "_"}
    return fixed_dict(Entries(dict(known.items()), Unknown(name)), is_record=True) if known else Unknown(name)


def _changes(prompt: Prompt) -> list[Change]:
    """A pair of empty holes stands around each example value that changes. They become a change of that length."""
    changes = []
    for index, block in enumerate(prompt.blocks):
        opened: list[tuple[int, Cause]] = []
        kept = []
        for offset, hole in holes_of(block.text):
            if hole.high == 0 and hole.cause is None and opened:
                start, cause = opened.pop()
                changes.append(Change(cause, Position(index, start), offset - start))
            elif hole.high == 0 and hole.cause and hole.cause.kind is ChangeKind.VALUE:
                opened.append((offset, hole.cause))
            else:
                kept.append((offset, hole))
        if isinstance(block.text, Text):
            block.text = Text(block.text, kept, block.text.origins)
    return sorted([*changes, *prompt.changes_in_holes()], key=lambda change: change.position)

"""Fills the slots of a template: `str.format`, `%`, `string.Template` and home-made placeholders."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from string import Formatter
from typing import TYPE_CHECKING

from promptflight.core.span import Span
from promptflight.static.evaluator import subscripts
from promptflight.static.library import clocks, dicts
from promptflight.static.values.concrete import computed, number_of, parts_of
from promptflight.static.values.merging import each
from promptflight.static.values.sequences import derived, flat_map, plain
from promptflight.static.values.text import (
    MAX_CHARACTERS,
    embedded,
    fixed_length,
    is_travelling,
    literal,
    origin_of,
    string,
    text_of,
    too_large,
)
from promptflight.static.values.types import Call, Const, Func, Instance, Item, Items, ListObj, Lit, Str, Unknown, Value
from promptflight.static.values.unknowns import entries_of

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

Slots = Callable[[str], Iterator[str | tuple[str, Items]]]
"""Splits known text into plain stretches and slots. A slot is its spelling and what fills it."""

_MOST_PIECES = 200_000
_HUGE_WIDTH = re.compile(r"\d{5}")
_CONVERSIONS: dict[str, Callable[[object], str]] = {"r": repr, "a": ascii, "s": str}
_PERCENT_FIELD = re.compile(r"%(?:\(([^()]+)\))?([-#0 +]*(?:\*|\d{0,6})(?:\.(?:\*|\d{0,6}))?[hlL]?[a-zA-Z%])")
_DOLLAR_FIELD = re.compile(r"(\$(?:(\$)|([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\}))")

_OPEN_BRACE = re.compile(r"\{[\w.!:]*\Z")
_OPEN_PERCENT = re.compile(r"%(\(\w*\)?)?[-\d.]*\Z")
_OPEN_DOLLAR = re.compile(r"\$(\{\w*)?\Z")
_LONGEST_SLOT = 60


def field(ev: "Evaluator", value: Value, conversion: str | None = None, spec: Value | None = None) -> Items:
    """What `{value!conversion:spec}` gives."""

    def render(option: Value) -> Value:
        if isinstance(option, Instance) and (method := _text_method(ev, option, conversion)):
            option = ev.call(method, Call([], {}, method.module.file.line_span(method.node.lineno)))
        elif conversion in _CONVERSIONS and not (conversion == "s" and isinstance(option, Str)):
            option = computed(_CONVERSIONS[conversion], option) or option
        if spec is None or text_of(spec) == "":
            return option
        if isinstance(option, Unknown) and option.taint and clocks.is_clock(option.taint):
            return clocks.formatted(ev, option.taint, spec)
        if isinstance(option, Const | Str) and _HUGE_WIDTH.search(text_of(spec) or ""):
            return replace(derived(option), reason="a field is too wide")
        return computed(format, option, spec) or option

    return parts_of(each(value, render))


def _text_method(ev: "Evaluator", instance: Instance, conversion: str | None) -> Func | None:
    names = ("__repr__",) if conversion in ("r", "a") else ("__str__", "__repr__")
    return next((method for name in names if isinstance(method := ev.attribute(instance, name), Func)), None)


def _with_whole_slots(template: Str, unfinished: re.Pattern[str]) -> Str:
    """A slot may itself be put together, as in `"{" + name + "}"`."""
    parts: list[Item] = []
    for part in template.parts:
        last = parts[-1] if parts else None
        if isinstance(last, Lit) and isinstance(part, Lit) and unfinished.search(last.text[-_LONGEST_SLOT:]):
            parts[-1] = Lit(last.text + part.text, origin_of((last, part)))
        else:
            parts.append(part)
    return Str(tuple(parts), template.text)


def filled(ev: "Evaluator", template: Str, slots: Slots, span: Span) -> Value:
    """`template` with its slots filled. A changing value is traced to the line on which its slot is written."""
    beside, room, pieces = fixed_length(template.parts), MAX_CHARACTERS, 0

    def fill(part: Value) -> Items:
        nonlocal room, pieces
        if not isinstance(part, Lit):
            return (part,)
        result: list[Item] = []
        offset = 0
        origin = part.origin
        for piece in slots(part.text):
            if (pieces := pieces + 1) > _MOST_PIECES:
                return ()
            if isinstance(piece, str):
                result += literal(piece, origin).parts
                offset += len(piece)
                continue
            spelling, parts = piece[0], ev.templates.filled(*piece, part.origin)
            if (room := room - 1 - fixed_length(parts)) < 0:
                return ()
            offset = max(offset, part.text.find(spelling, offset))  # Escapes make a stretch shorter than it is written.
            if is_travelling(parts):
                if not (part.origin and ev.templates.slots.guesses):  # Otherwise there is no call.
                    parts = embedded(parts, span, 0 if part.origin else beside)
                if part.origin:
                    slot = ev.templates.span_of(part, part.origin, spelling, offset)
                    parts = embedded(ev.templates.slots.traced(parts, slot), slot, beside)
                    origin = part.origin._replace(line=slot.line, column=slot.end_column or slot.column)
            offset += len(spelling)
            result += parts
        return tuple(result)

    parts = flat_map(template.parts, fill)
    if pieces > _MOST_PIECES:
        return Unknown(reason=f"a string has more than {_MOST_PIECES // 2:,} slots")
    return too_large() if room < 0 else string(parts)


def braces(ev: "Evaluator", template: Str, look_up: Callable[[str | int], Value], span: Span) -> Value:
    """`str.format`."""
    position = -1

    def value_of(name: str) -> Value:
        nonlocal position
        first, *accessors = re.split(r"(?=[.\[])", name)
        position += not first
        value = look_up(position if not first else int(first) if first.isdecimal() else first)
        for accessor in accessors:
            key = accessor[1:].removesuffix("]")
            index = Const(int(key)) if key.isdecimal() else literal(key)
            value = ev.attribute(value, key) if accessor[0] == "." else subscripts.item(ev, value, index, span)
        return value

    def slots(text: str) -> Iterator[str | tuple[str, Items]]:
        try:
            parsed = list(islice(Formatter().parse(text), _MOST_PIECES + 1))
        except ValueError:
            parsed = [(text, None, None, None)]
        for fixed, name, spec, conversion in parsed:
            yield fixed
            if name is not None:
                value = value_of(name)
                pattern = braces(ev, literal(spec), look_up, span) if spec else None
                spelling = f"{{{name}{f'!{conversion}' if conversion else ''}{f':{spec}' if spec else ''}}}"
                yield spelling, field(ev, value, conversion, pattern)

    return filled(ev, _with_whole_slots(template, _OPEN_BRACE), slots, span)


def argument_of(call: Call, key: str | int) -> Value:
    if isinstance(key, int):
        return call.get(key) or call.more_args or Unknown()
    return dicts.get(dicts.of_keywords(call), literal(key), None)


def by_pattern(pattern: re.Pattern[str], fill: Callable[[re.Match[str]], Items]) -> Slots:
    def slots(text: str) -> Iterator[str | tuple[str, Items]]:
        end = 0
        for match in pattern.finditer(text):
            yield text[end : match.start()]
            yield match[0], fill(match)
            end = match.end()
        yield text[end:]

    return slots


def percent(ev: "Evaluator", template: Str, values: Value, span: Span) -> Value:
    is_tuple = isinstance(values, ListObj) and values.kind == "tuple"
    remaining = iter(plain(values.items) or () if isinstance(values, ListObj) and is_tuple else [values])

    def fill(match: re.Match[str]) -> Items:
        key, spec = match.groups()
        if spec == "%":
            return (Lit("%"),)
        spec = re.sub(r"\*", lambda _: str(number_of(next(remaining, None)) or 0), spec)
        value = dicts.get(entries_of(values), literal(key), None) if key else next(remaining, None) or derived(values)
        if spec in ("s", "r") or _HUGE_WIDTH.search(spec):
            return field(ev, value, "r" if spec == "r" else None)
        return field(ev, computed(lambda known: f"%{spec}" % (known,), value) or value)

    return filled(ev, _with_whole_slots(template, _OPEN_PERCENT), by_pattern(_PERCENT_FIELD, fill), span)


def dollars(ev: "Evaluator", template: Str, look_up: Callable[[str], Value | None], span: Span) -> Value:
    """`string.Template`."""

    def fill(match: re.Match[str]) -> Items:
        value = literal("$") if match[2] else look_up(match[3] or match[4])
        return field(ev, value) if value else (Lit(match[0]),)

    return filled(ev, _with_whole_slots(template, _OPEN_DOLLAR), by_pattern(_DOLLAR_FIELD, fill), span)


def replaced(ev: "Evaluator", template: Str, old: str, new: Value, count: int, span: Span) -> Value:
    parts = parts_of(new)

    def slots(text: str) -> Iterator[str | tuple[str, Items]]:
        nonlocal count
        first, *rest = text.split(old, count if 0 <= count < _MOST_PIECES else _MOST_PIECES)
        count -= len(rest) if count > 0 else 0
        yield first
        for stretch in rest:
            yield old, parts
            yield stretch

    return filled(ev, template, slots, span)

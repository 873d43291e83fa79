"""The methods of `str`, and the library functions that work on text."""

import inspect
import re
import textwrap
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from promptflight.static.evaluator import subscripts
from promptflight.static.library import Model, dicts, formatting
from promptflight.static.values.concrete import computed, number_of, parts_of
from promptflight.static.values.merging import each
from promptflight.static.values.sequences import flat_map, leaves, taint_of
from promptflight.static.values.text import (
    MAX_CHARACTERS,
    blurred,
    embedded,
    fixed_length,
    literal,
    origin_of,
    string,
    text_of,
)
from promptflight.static.values.types import Call, Const, Func, Item, Items, Lit, Modelled, Shuffle, Str, Unknown, Value
from promptflight.static.values.unknowns import entries_of, items_of

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

_KEEP_THE_SHAPE = frozenset({"lower", "upper", "casefold", "expandtabs", "title", "capitalize", "encode", "decode"})
_PLACEHOLDER = re.compile(r"(?:\$?\{\{?|<<?|\[\[?|%)\s{0,2}([A-Za-z_]\w*)\s{0,2}(?:\}\}?|>>?|\]\]?|%)")
_MOST_PLACEHOLDERS = 50
_WIDEST = 10_000
_MOST_TABS = 2_000


def call_method(ev: "Evaluator", text: Str, name: str, call: Call) -> Value | None:
    if name == "format":
        return formatting.braces(ev, text, lambda key: formatting.argument_of(call, key), call.span)
    if name == "format_map" and call.args:
        return formatting.braces(
            ev, text, lambda key: subscripts.item(ev, call.args[0], literal(str(key)), call.span), call.span
        )
    if name == "join" and call.args:
        return _joined(text, items_of(call.args[0]), call)
    if name == "replace" and len(call.args) >= 2:
        return _replaced(ev, text, call)
    if name in ("strip", "lstrip", "rstrip") and (not call.args or text_of(call.args[0]) is not None):
        return _stripped(text, name, text_of(call.get(0)))
    is_safe = hasattr(str, name) and all(abs(number_of(value) or 0) <= _WIDEST for value in call.values)
    may_explode = name == "translate" or (name == "expandtabs" and (text.text or "").count("\t") > _MOST_TABS)
    if is_safe and not may_explode and name != "encode" and name[0] != "_":
        result = computed(getattr(str, name), text, *call.args, origin=origin_of(text.parts), named=call.kwargs)
        if result:
            return result
    if name in _KEEP_THE_SHAPE or name in ("removeprefix", "removesuffix", "translate"):
        return text
    if name in ("split", "splitlines"):
        # Joining the pieces again gives about the same text.
        return ev.new_list(
            flat_map(text.parts, lambda part: (Str((part,), part.text) if isinstance(part, Lit) else part,))
        )
    return blurred(text)


def _joined(separator: Str, items: Items, call: Call) -> Str:
    first = next((index for index, item in enumerate(items) if not isinstance(item, Shuffle)), 0)
    runs = [flat_map(items[: first + 1], parts_of)]
    runs += [flat_map((item,), lambda value: separator.parts + parts_of(value)) for item in items[first + 1 :]]
    lengths = list(map(fixed_length, runs))
    total = sum(lengths)
    return string(
        part for run, length in zip(runs, lengths, strict=True) for part in embedded(run, call.span, total - length)
    )


def _replaced(ev: "Evaluator", text: Str, call: Call) -> Value:
    old, new = text_of(call.args[0]), call.args[1]
    count = int(number_of(call.get(2, "count")) or -1) if number_of(call.get(2, "count")) != 0 else 0
    if not old:
        return text
    lits = [part for part in leaves(text.parts) if isinstance(part, Lit)]
    if text.text is not None and text.text.count(old) != sum(part.text.count(old) for part in lits):
        text = literal(text.text, origin_of(text.parts))  # The placeholder was itself put together.
    return formatting.replaced(ev, text, old, new, count, call.span)


def _stripped(text: Str, name: str, characters: str | None) -> Str:
    parts: list[Item] = list(text.parts)
    for end, strip in ((0, str.lstrip), (-1, str.rstrip)):
        while name in ("strip", strip.__name__) and parts and isinstance(part := parts[end], Lit):
            if kept := strip(part.text, characters):
                parts[end] = Lit(kept, part.origin)
                break
            del parts[end]
    return string(parts)


def _dedented(text: Value, clean: bool = False) -> Value:
    if not isinstance(text, Str):
        return text
    if text.text is not None and len(text.parts) == 1:
        return literal((inspect.cleandoc if clean else textwrap.dedent)(text.text), origin_of(text.parts))
    lits = [part for part in leaves(text.parts) if isinstance(part, Lit)]
    whole = "".join(part.text if isinstance(part, Lit) else "x" for part in leaves(text.parts))
    indents = re.findall(r"^[ \t]*(?=[^ \t\n])", whole.partition("\n")[2] if clean else whole, re.MULTILINE)
    margin = min(indents, key=len, default="")

    def trim(part: Value) -> Items:
        if not isinstance(part, Lit):
            return (part,)
        trimmed = part.text.replace(f"\n{margin}", "\n")
        return literal(trimmed.removeprefix(margin) if part is lits[0] else trimmed, part.origin).parts

    result = string(flat_map(text.parts, trim))
    exact = text.text and (inspect.cleandoc if clean else textwrap.dedent)(text.text)
    return literal(exact, origin_of(text.parts)) if exact is not None and exact != result.text else result


@dataclass(eq=False)
class DollarTemplate(Modelled):
    text: Value

    def call_method(self, ev: "Evaluator", name: str, call: Call) -> Value | None:
        entries = dicts.of_keywords(call)
        entries = dicts.updated(entries_of(call.args[0]), entries) if call.args else entries

        def look_up(key: str) -> Value | None:
            return dicts.get(entries, literal(key), None) if key in entries.known or entries.rest else None

        if name not in ("substitute", "safe_substitute"):
            return None
        return each(
            self.text, lambda text: formatting.dollars(ev, text, look_up, call.span) if isinstance(text, Str) else text
        )


def _substituted(ev: "Evaluator", call: Call) -> Value | None:
    """`re.sub`. The user's pattern is never run, as it might not end: only one that is plain text is followed."""
    pattern, new, text = call.get(0, "pattern"), call.get(1, "repl"), call.get(2, "string")
    if not isinstance(text, Str) or new is None:
        return None
    plain = re.sub(r"\\(\W)", r"\1", spelt := text_of(pattern) or "")
    is_plain = plain and not re.search(r"[\\.*+?|()\[\]^$]", re.sub(r"\\\W", "", spelt))
    if isinstance(new, Const) or (not is_plain and text_of(new) is not None):
        return text
    if not is_plain:
        return _placeholders_filled(ev, text, spelt, new, call)
    return formatting.replaced(ev, text, plain, new, int(number_of(call.get(3, "count")) or -1), call.span)


@dataclass(eq=False)
class _Match(Modelled):
    whole: str
    name: str

    def call_method(self, ev: "Evaluator", name: str, call: Call) -> Value | None:
        is_whole = not call.args or number_of(call.args[0]) == 0
        return literal(self.whole if is_whole else self.name) if name in ("group", "__getitem__") else None


def _placeholders_filled(ev: "Evaluator", text: Str, pattern: str, new: Value, call: Call) -> Value:
    """A pattern is taken to mean the placeholders whose brackets it holds, and whose name if it spells one."""
    words, result = set(re.findall(r"[A-Za-z_]{3,}", re.sub(r"\\.|\[[^\]]*-[^\]]*\]|\(\?P<\w+>", " ", pattern))), text
    known = "\0".join(part.text for part in leaves(text.parts) if isinstance(part, Lit))
    found = {
        match[0]: match[1]
        for match in _PLACEHOLDER.finditer(known)
        if match[0][0] in pattern and (not words or match[1] in words)
    }
    for whole, name in islice(found.items(), _MOST_PLACEHOLDERS):
        value = ev.call(new, Call([_Match(whole, name)], {}, call.span)) if isinstance(new, Func) else new
        if not isinstance(filled := formatting.replaced(ev, result, whole, value, -1, call.span), Str):
            return filled
        result = filled
    if not found and taint_of(new):
        return string((*text.parts, Unknown(high=0, reason="where `re.sub` puts a changing value is not known")))
    return result


def _indented(ev: "Evaluator", call: Call) -> Value | None:
    text, prefix = call.get(0, "text"), call.get(1, "prefix")
    if not (isinstance(text, Str) and len(text.parts) == 1 and prefix and len(call.values) == 2):
        return text  # Its parts keep their places in the source, which matter more than its margin.
    is_small = len(text_of(prefix) or "") * (text.text or "").count("\n") <= MAX_CHARACTERS
    return (is_small and computed(textwrap.indent, text, prefix, origin=origin_of(text.parts))) or text


MODELS: dict[str, Model] = {
    "textwrap.dedent": lambda ev, call: each(call.args[0], _dedented) if call.args else None,
    "inspect.cleandoc": lambda ev, call: each(call.args[0], lambda text: _dedented(text, True)) if call.args else None,
    "textwrap.indent": _indented,
    "textwrap.fill": lambda ev, call: call.get(0, "text"),
    "string.Template": lambda ev, call: DollarTemplate(call.args[0]) if call.args else None,
    "re.sub": _substituted,
}

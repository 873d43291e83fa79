"""Jinja's filters and tests."""

import ast
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from jinja2 import TemplateError

from promptflight.static.evaluator import conditions, subscripts
from promptflight.static.library import dicts, formatting, lists
from promptflight.static.templates.helpers import unseen_helper
from promptflight.static.templates.jinja_syntax import environment
from promptflight.static.templates.renderer import UNDEFINED, at, operand
from promptflight.static.values.concrete import computed, number_of
from promptflight.static.values.merging import each, is_nothing, merge, options_of
from promptflight.static.values.sequences import derived, flat_map, in_fixed_order, plain
from promptflight.static.values.text import fixed_length, literal, origin_of, string, text_of
from promptflight.static.values.types import FALSE, NONE, TRUE, Branch, Call, Const, Items, Str, Unknown, Value
from promptflight.static.values.unknowns import items_of

if TYPE_CHECKING:
    from promptflight.static.templates.jinja import Jinja

Filter = Callable[["Jinja", Value, Call], Value]

COMPARISONS: dict[str, type[ast.cmpop]] = {
    "eq": ast.Eq,
    "equalto": ast.Eq,
    "==": ast.Eq,
    "ne": ast.NotEq,
    "!=": ast.NotEq,
    "in": ast.In,
    "notin": ast.NotIn,
    "gt": ast.Gt,
    "gteq": ast.GtE,
    "lt": ast.Lt,
    "lteq": ast.LtE,
}
_TEXT_FILTERS = frozenset({"capitalize", "center", "e", "escape", "forceescape", "indent", "lower", "striptags"})
_TEXT_FILTERS |= {"title", "upper", "urlencode", "wordwrap"}
_NUMBER_FILTERS = frozenset({"abs", "filesizeformat", "float", "int", "max", "min", "round", "sum", "wordcount"})
_REMAINDER_TESTS = ("divisibleby", "even", "odd")  # On text, their `%` would format it to any width.
_LARGEST_ARGUMENT = 200
_LONGEST_COMPUTED = 100_000
_NUMBER_LENGTH = 20


def apply(r: "Jinja", name: str, value: Value, call: Call) -> Value:
    if own := r.environment.filters.entries.known.get(name):
        result = r.call(own, replace(call, args=[value, *call.args]))
        return result if not isinstance(own, Unknown) or not isinstance(value, Str) else value
    if name in _FILTERS:
        return _FILTERS[name](r, value, call)
    if name in _NUMBER_FILTERS:
        return _by_jinja(name, value, call) or replace(derived(value), high=_NUMBER_LENGTH)
    if name in _TEXT_FILTERS:
        return each(value, lambda one: one if is_nothing(one) else _by_jinja(name, one, call) or one)
    return value if name in environment().filters else unseen_helper(r.ev, name, [value, *call.values])


def _by_jinja(name: str, value: Value, call: Call) -> Value | None:
    """What Jinja's own filter gives, if all is known and the result cannot be huge."""
    sizes = [abs(number_of(each) or len(text_of(each) or "")) for each in call.values]
    if max(sizes, default=0) > _LARGEST_ARGUMENT or len(text_of(value) or "") > _LONGEST_COMPUTED:
        return None

    def run(subject: object, *args: object, **kwargs: object) -> object:
        try:
            result = environment().call_filter(name, subject, args, kwargs)
        except (TemplateError, AssertionError):
            raise ValueError from None
        return str(result) if isinstance(result, str) else result

    if any("_" in (text_of(each) or "")[:1] for each in call.values):
        return None  # Python's own attributes stay out of reach.
    return computed(
        run, value, *call.args, origin=origin_of(value.parts) if isinstance(value, Str) else None, named=call.kwargs
    )


def test(r: "Jinja", name: str, value: Value, call: Call) -> Value:
    if own := r.environment.tests.entries.known.get(name):
        return r.call(own, replace(call, args=[value, *call.args]))
    if name in COMPARISONS and call.args:
        sides = [operand(call.span, lambda: value), operand(call.span, lambda: call.args[0])]
        return r.ev.eval(at(call.span, ast.Compare(sides[0], [COMPARISONS[name]()], sides[1:])))
    if name in ("defined", "undefined", "none"):
        wanted = NONE if name == "none" else UNDEFINED
        verdicts = {None if isinstance(option, Unknown) else option is wanted for option in options_of(value)}
        return Unknown() if verdicts - {True} and verdicts - {False} else Const(verdicts.pop() != (name == "defined"))
    is_safe = name in environment().tests and not (name in _REMAINDER_TESTS and number_of(value) is None)
    known = is_safe and computed(lambda *args: environment().call_test(name, args[0], args[1:]), value, *call.args)
    return known or Unknown(taint=conditions.decided_by(value))


def _default(r: "Jinja", value: Value, call: Call) -> Value:
    fallback = call.get(0, "default_value") or literal("")
    also_empty = conditions.truth(call.get(1, "boolean") or FALSE)

    def is_missing(option: Value) -> bool:
        return option is UNDEFINED or bool(also_empty and conditions.truth(option) is False)

    options = [fallback if is_missing(option) else option for option in options_of(value)]
    return merge([*options, *([fallback] if isinstance(value, Unknown) and derived(fallback).taint else [])])


def _reached(r: "Jinja", item: Value, path: Value | None) -> Value:
    for name in text.split(".") if (text := text_of(path)) else ():
        item = r.member(item, name)
    return item


def _join(r: "Jinja", value: Value, call: Call) -> Value:
    items = flat_map(items_of(value), lambda item: (_reached(r, item, call.get(1, "attribute")),))
    join = r.ev.attribute(call.get(0, "d") or literal(""), "join")
    return r.ev.call(join, Call([r.ev.new_list(items)], {}, call.span))


def _map(r: "Jinja", value: Value, call: Call) -> Value:
    def convert(item: Value) -> Items:
        r.ev.spend()
        if name := text_of(call.get(0)):
            return (apply(r, name, item, replace(call, args=call.args[1:])),)
        return (_reached(r, item, call.get(None, "attribute")),)

    return r.ev.new_list(flat_map(items_of(value), convert))


def kept(items: Items, decide: Callable[[Value], Value], wanted: bool = True) -> Items:
    def keep(item: Value) -> Items:
        truth = conditions.truth(verdict := decide(item))
        return (
            (Branch(((item,), ()), conditions.decided_by(verdict)),) if truth is None else (item,) * (truth is wanted)
        )

    return flat_map(items, keep)


def _selection(wanted: bool, by_attribute: bool) -> Filter:
    def select(r: "Jinja", value: Value, call: Call) -> Value:
        def decide(item: Value) -> Value:
            r.ev.spend()
            subject, rest = _reached(r, item, call.get(0) if by_attribute else None), call.args[by_attribute:]
            return test(r, text_of(rest[0]) or "", subject, replace(call, args=rest[1:])) if rest else subject

        return r.ev.new_list(kept(items_of(value), decide, wanted))

    return select


def _sorted(name: str) -> Filter:
    def sort(r: "Jinja", value: Value, call: Call) -> Value:
        items = in_fixed_order(items_of(_items(r, value, call) if name == "dictsort" else value))
        settled = value if name == "dictsort" else r.ev.new_list(items)
        return _by_jinja(name, settled, call) or r.ev.new_list(items)

    return sort


def _groups(r: "Jinja", value: Value, call: Call) -> Value:
    """Jinja sorts the groups. Each item is taken for a group of its own."""

    def group(item: Value) -> Items:
        return (r.ev.new_list((_reached(r, item, call.get(0, "attribute")), r.ev.new_list((item,))), "tuple"),)

    return r.ev.new_list(flat_map(in_fixed_order(items_of(value)), group))


def _items(r: "Jinja", value: Value, call: Call) -> Value:
    return (
        r.ev.new_list(()) if is_nothing(value) else r.ev.call(r.ev.attribute(value, "items"), Call([], {}, call.span))
    )


def _truncate(r: "Jinja", value: Value, call: Call) -> Value:
    length = number_of(call.get(0, "length") or Const(255))
    if length is None:
        return value
    return _by_jinja("truncate", value, call) or subscripts.sliced(r.ev, value, [NONE, Const(length), NONE], call.span)


def _method(name: str) -> Filter:
    def call_method(r: "Jinja", value: Value, call: Call) -> Value:
        return value if isinstance(value, Unknown) else r.ev.call(r.ev.attribute(string(r.shown(value)), name), call)

    return call_method


def _format(r: "Jinja", value: Value, call: Call) -> Value:
    given = r.ev.new_dict(dicts.of_keywords(call)) if call.kwargs else r.ev.new_list((*call.args,), "tuple")
    return formatting.percent(r.ev, value, given, call.span) if isinstance(value, Str) else derived(value, given)


def _length(r: "Jinja", value: Value, call: Call) -> Value:
    length = Const(0) if is_nothing(value) else r.library("builtins.len", call.span, value)
    return replace(length, high=_NUMBER_LENGTH) if isinstance(length, Unknown) else length


def _random(r: "Jinja", value: Value, call: Call) -> Value:
    only = plain(items_of(value)) or ()
    return only[0] if len(only) == 1 else r.library("random.choice", call.span, value)


def _reverse(r: "Jinja", value: Value, call: Call) -> Value:
    is_text = isinstance(value, Str) and fixed_length(value.parts)
    return value if is_text else r.ev.new_list(lists.reversed_items(items_of(value)))


def _rows(r: "Jinja", value: Value, call: Call) -> Value:
    return r.ev.new_list((r.ev.new_list(items_of(value)),))


_FILTERS: dict[str, Filter] = {
    **dict.fromkeys(("default", "d"), _default),
    **dict.fromkeys(("length", "count"), _length),
    **dict.fromkeys(("batch", "slice"), _rows),
    **{name: _sorted(name) for name in ("sort", "dictsort")},
    **{verb + end: _selection(verb == "select", bool(end)) for verb in ("select", "reject") for end in ("", "attr")},
    "attr": lambda r, value, call: _reached(r, value, call.get(0, "name")),
    "first": lambda r, value, call: subscripts.item(r.ev, value, Const(0), call.span),
    "last": lambda r, value, call: subscripts.item(r.ev, value, Const(-1), call.span),
    "format": _format,
    "groupby": _groups,
    "items": _items,
    "join": _join,
    "list": lambda r, value, call: r.ev.new_list(items_of(value)),
    "map": _map,
    "pprint": lambda r, value, call: r.library("pprint.pformat", call.span, value),
    "random": _random,
    "replace": _method("replace"),
    "reverse": _reverse,
    "string": lambda r, value, call: value if isinstance(value, Unknown) else string(r.shown(value)),
    "tojson": lambda r, value, call: r.library(
        "json.dumps", call.span, value, sort_keys=TRUE, indent=call.get(0, "indent") or NONE
    ),
    "trim": _method("strip"),
    "truncate": _truncate,
}

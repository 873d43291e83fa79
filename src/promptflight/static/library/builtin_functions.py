"""The built-in functions."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from promptflight.core.change import Source
from promptflight.static.evaluator import attributes, classes, conditions
from promptflight.static.evaluator.limits import MAX_UNROLLED
from promptflight.static.library import Model, dicts, formatting, helpers, lists, sets
from promptflight.static.values.concrete import computed, number_of
from promptflight.static.values.merging import each, is_nothing, merge, options_of
from promptflight.static.values.sequences import derived, flat_map, in_fixed_order, plain, repeats
from promptflight.static.values.taint import Log
from promptflight.static.values.text import literal, string, text_of
from promptflight.static.values.types import (
    FALSE,
    NO_ENTRIES,
    NONE,
    TRUE,
    Branch,
    Call,
    Class,
    Const,
    DictObj,
    Instance,
    Item,
    Items,
    ListObj,
    Repeat,
    Str,
    Unknown,
    Value,
)
from promptflight.static.values.unknowns import element_of, entries_of, items_of

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

_ORDINARY_BASES = (".ABC", ".Generic", ".BaseModel", ".object")


def _first_items(call: Call) -> Items:
    return items_of(call.args[0]) if call.args else ()


def _size_of(ev: "Evaluator", value: Value, call: Call) -> Unknown:
    """A count over a collection. If that is the prompt's history, the count goes up with every turn."""
    result = derived(value) if not isinstance(value, ListObj) else Unknown()
    if not isinstance(value, Str) and (open_ended := repeats(items_of(value))):
        growing = ev.taint("the length of the history", call.span, Source.HISTORY, label="counted here")
        result.taint = replace(growing, log=open_ended[0].log, otherwise=result.taint)
    return result


def _len(ev: "Evaluator", call: Call) -> Value | None:
    value = call.get(0) or Unknown()
    if isinstance(value, Str) and value.text is not None:
        return Const(len(value.text))
    if isinstance(value, ListObj | DictObj) and (known := plain(in_fixed_order(items_of(value)))) is not None:
        return Const(len(known))
    return replace(_size_of(ev, value, call), is_length=True)


def _sum(ev: "Evaluator", call: Call) -> Value | None:
    if (known := computed(sum, *call.args)) or not call.args:
        return known
    is_filtered = any(isinstance(item, Branch) for each in repeats(items_of(call.args[0])) for item in each.body)
    size = _size_of(ev, call.args[0], call)
    return size.tainted(size.taint.but(is_weak=True)) if is_filtered and size.taint else size  # It may seldom grow.


def _number(function: Callable[..., object]) -> Model:
    def model(ev: "Evaluator", call: Call) -> Value | None:
        if len(call.args) == 1 and not call.kwargs:
            return each(call.args[0], lambda value: computed(function, value) or derived(value))
        is_small = all(abs(number_of(value) or 0) < (100 if function is round else 1e15) for value in call.args)
        if is_small and not call.kwargs and (result := computed(function, *call.args)):
            return result
        unknowns = [value for value in call.args if isinstance(value, Unknown)]
        is_length, is_negated = any(each.is_length for each in unknowns), any(each.is_negated for each in unknowns)
        return replace(derived(*call.args), is_length=is_length, is_negated=is_negated)

    return model


def _dict(ev: "Evaluator", call: Call) -> Value:
    first = call.get(0)
    given = (
        NO_ENTRIES
        if first is None
        else dicts.from_pairs(first.items)
        if isinstance(first, ListObj)
        else entries_of(first)
    )
    return ev.new_dict(dicts.updated(given, dicts.of_keywords(call)), call.span)


def _range(ev: "Evaluator", call: Call) -> Value:
    numbers = [value.value for value in call.args if isinstance(value, Const) and isinstance(value.value, int)]
    if 0 < len(numbers) == len(call.args) <= 3 and numbers[2:] != [0] and not range(*numbers)[MAX_UNROLLED:]:
        return ev.new_list(tuple(map(Const, range(*numbers))))
    return ev.new_list((Repeat((Unknown(),), Log("")),))


def _enumerate(ev: "Evaluator", call: Call) -> Value:
    items, start = _first_items(call), int(number_of(call.get(1, "start")) or 0)
    numbers = iter(range(start, start + len(items))) if plain(in_fixed_order(items)) is not None else iter(())

    def numbered(item: Value) -> Items:
        number = next(numbers, None)
        return (ev.new_list((Unknown() if number is None else Const(number), item), "tuple"),)

    return ev.new_list(flat_map(items, numbered))


def _zip(ev: "Evaluator", call: Call) -> Value:
    runs = [items_of(value) for value in call.args]
    if all(plain(run) is not None for run in runs):
        return ev.new_list(tuple(ev.new_list(row, "tuple") for row in zip(*runs, strict=False)))
    others = [element_of(run) for run in runs[1:]]
    return ev.new_list(flat_map(runs[0], lambda item: (ev.new_list((item, *others), "tuple"),)))


def _map(ev: "Evaluator", call: Call) -> Value | None:
    if len(call.args) != 2:
        return None
    return ev.new_list(
        flat_map(items_of(call.args[1]), lambda item: (ev.call(call.args[0], Call([item], {}, call.span)),))
    )


def _filter(ev: "Evaluator", call: Call) -> Value | None:
    def kept(item: Value) -> Items:
        test = item if is_nothing(call.args[0]) else ev.call(call.args[0], Call([item], {}, call.span))
        truth = conditions.truth(test)
        return (Branch(((item,), ()), conditions.decided_by(test)),) if truth is None else (item,) * truth

    return ev.new_list(flat_map(items_of(call.args[1]), kept)) if len(call.args) == 2 else None


def _getattr(ev: "Evaluator", call: Call) -> Value | None:
    name = text_of(call.get(1))
    if name is None:
        return Unknown()
    found = ev.attribute(call.args[0], name)
    return merge([found, call.args[2]]) if len(call.args) > 2 and isinstance(found, Unknown) else found


def _setattr(ev: "Evaluator", call: Call) -> Value:
    if len(call.args) == 3 and (name := text_of(call.args[1])):
        attributes.write(ev, call.args[0], name, call.args[2])
    return NONE


def _type_name(value: Value) -> str | None:
    if isinstance(value, ListObj):
        return value.kind
    if isinstance(value, DictObj):
        return None if value.is_record else "dict"
    return "str" if isinstance(value, Str) else "None" if is_nothing(value) else None


def _isinstance(ev: "Evaluator", call: Call) -> Value:
    if len(call.args) != 2:
        return Unknown()
    wanted = call.args[1].items if isinstance(call.args[1], ListObj) else call.args[1:]
    verdicts = set[bool | None]()
    for option in options_of(call.args[0]):
        fits = {_is_of_type(ev, option, each) for each in wanted}
        verdicts.add(True if True in fits else None if None in fits else False)
    return TRUE if verdicts == {True} else FALSE if verdicts == {False} else Unknown()


def _is_of_type(ev: "Evaluator", value: Value, wanted: Item) -> bool | None:
    """Decided for the plain types, by which code tells text from a list of blocks, and for the project's own."""
    kind, path = _type_name(value), getattr(wanted, "path", "")
    if isinstance(wanted, Class):
        if isinstance(value, Instance) and any(each.node is wanted.node for each in classes.lineage(ev, value.cls)):
            return True
        is_known = kind or (isinstance(value, Instance) and not value.is_blind)
        return False if is_known and _is_ordinary(ev, wanted) else None
    if not path.startswith("builtins.") or path == "builtins.object":
        return None
    if isinstance(value, Instance):
        return False if not value.is_blind and _is_ordinary(ev, value.cls) else None
    return path == f"builtins.{kind}" if kind else None


def _is_ordinary(ev: "Evaluator", cls: Class) -> bool:
    """Its instances are no strings, lists or dicts to us, and only its subclasses are of its type."""
    classes.lineage(ev, cls)
    return all(base.path.partition("[")[0].endswith(_ORDINARY_BASES) for base in cls.foreign_bases)


def _super(ev: "Evaluator", call: Call) -> Value | None:
    function = ev.frame.function
    if function is None or function.owner is None:
        return None
    receiver = function.receiver
    return classes.Super(receiver, function.owner) if isinstance(receiver, Instance | Class) else None


def _str(ev: "Evaluator", call: Call) -> Value:
    value = call.get(0) or literal("")
    # An unknown stays one, so that a clock can still be cut down to its date.
    return value if isinstance(value, Unknown) else string(formatting.field(ev, value))


def _method_of_text(name: str) -> Model:
    """As in `map(str.strip, lines)`."""
    return lambda ev, call: ev.call(ev.attribute(call.get(0) or Unknown(), name), replace(call, args=call.args[1:]))


def _print(ev: "Evaluator", call: Call) -> Value:
    if isinstance(file := call.kwargs.get("file"), helpers.Buffer):
        between, end = call.kwargs.get("sep") or literal(" "), call.kwargs.get("end") or literal("\n")
        pieces = [piece for value in call.args for piece in (between, value)]
        for piece in [*pieces[1:], end]:
            file.call_method(ev, "write", Call([string(formatting.field(ev, piece))], {}, call.span))
    return NONE


def _bool(ev: "Evaluator", call: Call) -> Value:
    truth = conditions.truth(call.get(0) or FALSE)
    return Unknown(taint=conditions.decided_by(call.args[0])) if truth is None else TRUE if truth else FALSE


def _any(ev: "Evaluator", call: Call) -> Value:
    return Unknown(taint=conditions.decided_by(call.get(0) or NONE))


MODELS: dict[str, Model] = {
    f"builtins.{name}": model
    for name, model in dict[str, Model](
        len=_len,
        sum=_sum,
        dict=_dict,
        range=_range,
        enumerate=_enumerate,
        zip=_zip,
        map=_map,
        filter=_filter,
        getattr=_getattr,
        setattr=_setattr,
        isinstance=_isinstance,
        super=_super,
        bool=_bool,
        any=_any,
        all=_any,
        hasattr=lambda ev, call: Unknown(),
        print=_print,
        **{f"str.{name}": _method_of_text(name) for name in ("lower", "upper", "casefold", "strip")},
        type=lambda ev, call: call.args[0].cls if call.args and isinstance(call.args[0], Instance) else Unknown(),
        str=_str,
        repr=lambda ev, call: string(formatting.field(ev, call.args[0], "r")) if call.args else None,
        format=lambda ev, call: string(formatting.field(ev, call.args[0], None, call.get(1))) if call.args else None,
        list=lambda ev, call: ev.new_list(classes.iterated(ev, call.get(0) or NONE, call.span)),
        tuple=lambda ev, call: ev.new_list(_first_items(call), "tuple"),
        set=lambda ev, call: sets.new_set(ev, _first_items(call), call.span),
        frozenset=lambda ev, call: sets.new_set(ev, _first_items(call), call.span),
        sorted=lambda ev, call: ev.new_list(lists.in_sorted_order(ev, _first_items(call), call)),
        reversed=lambda ev, call: ev.new_list(lists.reversed_items(_first_items(call))),
        next=lambda ev, call: element_of((*_first_items(call), *call.args[1:])),
        **{function.__name__: _number(function) for function in (int, float, abs, round, min, max, chr)},
    ).items()
}

"""The standard library's functions that pass values along."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from promptflight.static.evaluator import classes, entry_points, subscripts
from promptflight.static.library import Model, dicts, history
from promptflight.static.values.concrete import MAX_NODES, Allowance, number_of, parts_of
from promptflight.static.values.freezing import frozen
from promptflight.static.values.merging import each, is_nothing, merge, setting
from promptflight.static.values.sequences import flat_map, repeats
from promptflight.static.values.text import concatenated, literal, text_of
from promptflight.static.values.types import (
    FALSE,
    NONE,
    Call,
    Cell,
    DictObj,
    Entries,
    Instance,
    ListObj,
    Modelled,
    Native,
    Unknown,
    Value,
)
from promptflight.static.values.unknowns import entries_of, items_of

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator


@dataclass(eq=False)
class Future(Modelled):
    value: Value

    def call_method(self, ev: "Evaluator", name: str, call: Call) -> Value | None:
        return self.value if name == "result" else None


@dataclass(eq=False)
class Buffer(Modelled):
    """`io.StringIO`. Its cell is journalled as a variable's is."""

    text: Cell[Value]

    def call_method(self, ev: "Evaluator", name: str, call: Call) -> Value | None:
        written = self.text.content or literal("")
        if name == "write" and call.args:
            ev.journal.write(self.text, concatenated((parts_of(each), call.span) for each in (written, call.args[0])))
        return written if name in ("getvalue", "read") else NONE


def _locals(ev: "Evaluator", call: Call) -> Value:
    names = ev.frame.scope.names
    return ev.new_dict(Entries({name: cell.content for name, cell in names.items() if cell.content}))


def _partial(ev: "Evaluator", call: Call) -> Value | None:
    def run(ev: "Evaluator", later: Call) -> Value:
        more = later.more_kwargs or call.more_kwargs
        whole = replace(later, args=[*call.args[1:], *later.args], kwargs=call.kwargs | later.kwargs, more_kwargs=more)
        return ev.call(call.args[0], whole)

    return Native(run) if call.args else None


def _item_getter(ev: "Evaluator", call: Call) -> Value | None:
    def get(ev: "Evaluator", later: Call) -> Value:
        return subscripts.item(ev, later.get(0) or Unknown(), call.args[0], later.span)

    return Native(get) if len(call.args) == 1 else None


def _copy(ev: "Evaluator", call: Call) -> Value | None:
    def copied(value: Value) -> Value:
        if isinstance(value, ListObj):
            return ev.new_list(value.items, value.kind)
        return ev.new_dict(value.entries, value.span, value.is_record) if isinstance(value, DictObj) else value

    return each(call.args[0], copied) if call.args else None


def _deep_copy(ev: "Evaluator", call: Call) -> Value | None:
    copy = frozen(call.args[0], allowance := Allowance()) if call.args else None
    ev.spend((MAX_NODES - max(allowance.left, 0)) >> 8 if copy else 0)
    for repeat in repeats(copy.items) if isinstance(copy, ListObj) else ():
        repeat.log.is_copied = True
    return copy


def _deque(ev: "Evaluator", call: Call) -> Value:
    source, bound = call.get(0, "iterable"), call.get(1, "maxlen") or NONE
    result = ev.new_list(items_of(source) if source else ())
    if not is_nothing(bound) and (number_of(bound) or 3) > 2:
        result.window = history.window(ev, call.span)
        ev.set_items(result, history.marked(result.items, taint=result.window))
    return result


def _default_dict(ev: "Evaluator", call: Call) -> Value:
    """What it holds for a key has been filled by earlier calls."""
    value = ev.call(call.args[0], Call([], {}, call.span)) if call.args else Unknown()
    if isinstance(value, ListObj):
        ev.set_items(value, (*value.items, replace(history.of_earlier_calls(ev), taint=value.window)))
    given = dicts.updated(entries_of(call.get(1) or NONE), dicts.of_keywords(call))
    rest = value if isinstance(value, ListObj) else Unknown()
    if isinstance(value, Instance):
        entry_points.declare(ev, rest, value.cls)
    return ev.new_dict(Entries(given.known, rest))


def _environment(ev: "Evaluator", call: Call) -> Value:
    """A setting. Its default is the best guess at its size, or at which model it names."""
    default = call.get(1, "default")
    name = text_of(call.get(0)) or ""
    value = Unknown(f"os.environ[{name!r}]")
    if default is None:
        return value
    # One with no real default, such as a key, is there to be set.
    return setting(name, default, value) if text_of(default) or default is FALSE else merge([default, value])


def fields_of(ev: "Evaluator", instance: Instance) -> Value:
    names = classes.declared_fields(ev, instance.cls)
    return ev.new_dict(Entries({name: ev.attribute(instance, name) for name in names}, None if names else Unknown()))


def dumper(ev: "Evaluator", instance: Instance, name: str) -> Native | None:
    """The methods by which a pydantic model or a named tuple gives its fields."""
    as_json = name in ("model_dump_json", "json")
    if not (as_json or name in ("model_dump", "dict", "_asdict")) or not classes.declared_fields(ev, instance.cls):
        return None

    def dump(ev: "Evaluator", call: Call) -> Value:
        fields = Unknown() if {"exclude", "include"} & call.kwargs.keys() else fields_of(ev, instance)
        return ev.call(Unknown("json.dumps", imported=True), Call([fields], {}, call.span)) if as_json else fields

    return Native(dump)


def _replace(ev: "Evaluator", call: Call) -> Value | None:
    def replaced(value: Value) -> Value:
        if not isinstance(value, Instance):
            return dicts.call_method(ev, value, "copy", update) or value if isinstance(value, DictObj) else value
        names = classes.declared_fields(ev, value.cls)
        given = {name: call.kwargs.get(name) or ev.attribute(value, name) for name in names}
        return Instance(value.cls, value.phase, Call([], given, call.span), born=ev.now())

    for name in call.kwargs:
        history.note_edit(ev, name, call.span)
    update = Call([], {"update": ev.new_dict(dicts.of_keywords(call))}, call.span)
    return each(call.args[0], replaced) if call.args else None


def _as_dict(ev: "Evaluator", call: Call) -> Value | None:
    return fields_of(ev, call.args[0]) if call.args and isinstance(call.args[0], Instance) else call.get(0)


def _chain(ev: "Evaluator", call: Call) -> Value:
    return ev.new_list(tuple(item for value in call.args for item in items_of(value)))


def _from_keys(ev: "Evaluator", call: Call) -> Value | None:
    """`dict.fromkeys`, which is used to drop repeats and keep the order."""
    pairs = (
        flat_map(items_of(call.args[0]), lambda key: (ev.new_list((key, call.get(1) or NONE), "tuple"),))
        if call.args
        else ()
    )
    return ev.new_dict(dicts.from_pairs(pairs))


MODELS: dict[str, Model] = {
    "functools.partial": _partial,
    "builtins.locals": _locals,
    "io.StringIO": lambda ev, call: Buffer(Cell(call.get(0) or literal(""))),
    "operator.itemgetter": _item_getter,
    "copy.copy": _copy,
    "copy.deepcopy": _deep_copy,
    "collections.deque": _deque,
    "collections.defaultdict": _default_dict,
    "collections.OrderedDict": lambda ev, call: ev.call(Unknown("builtins.dict", imported=True), call),
    "builtins.dict.fromkeys": _from_keys,
    "builtins.vars": _as_dict,
    "dataclasses.replace": _replace,
    "dataclasses.asdict": _as_dict,
    "itertools.chain": _chain,
    "itertools.chain.from_iterable": lambda ev, call: ev.new_list(flat_map(items_of(call.get(0) or NONE), items_of)),
    "asyncio.gather": lambda ev, call: ev.new_list(tuple(call.args)) if call.more_args is None else None,
    "os.getenv": _environment,
    "os.environ.get": _environment,
    "typing.cast": lambda ev, call: call.get(1),
    "types.SimpleNamespace": lambda ev, call: ev.new_dict(dicts.of_keywords(call), call.span, is_record=True),
}

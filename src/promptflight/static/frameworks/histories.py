"""What keeps a conversation for the code, and what trims it."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

from promptflight.config.sinks import HistoryRow, Unit
from promptflight.core.span import Span
from promptflight.static.evaluator import entry_points
from promptflight.static.frameworks import inputs
from promptflight.static.frameworks.messages import listed
from promptflight.static.frameworks.parts import first
from promptflight.static.frameworks.piping import Piped
from promptflight.static.library import history
from promptflight.static.values.concrete import fixed_dict, fixed_list, number_of
from promptflight.static.values.merging import options_of
from promptflight.static.values.sequences import contents, plain, repeats
from promptflight.static.values.taint import Given
from promptflight.static.values.text import text_of
from promptflight.static.values.types import NONE, Call, Entries, Func, Instance, Items, ListObj, Unknown, Value
from promptflight.static.values.unknowns import items_of

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

_MESSAGES_PER = {"messages": 1, "turns": 2}


def earlier_turns(ev: "Evaluator", since: int | None = None) -> Items:
    """The turns that a framework keeps, from before this call or else from the tick `since` on."""
    return (history.of_earlier_calls(ev) if since is None else history.of_unknown_length(ev, since),)


def kept_by(ev: "Evaluator", store: Value | None, readers: Iterable[str], span: Span) -> Items:
    """What an object of the project's own class holds after many turns. Nothing if that is not seen."""
    objects = (each.typed() if isinstance(each, Unknown) and each.typed else each for each in options_of(store or NONE))
    for instance in (each for each in objects if isinstance(each, Instance)):
        in_use = entry_points.blind_instance(ev, instance.cls, Unknown("self", given=Given.TO_CONSTRUCTOR))
        for member in (ev.attribute(in_use, name) for name in readers):
            turns = inputs.call_back(ev, member, [], {}, span) if isinstance(member, Func) else member
            if any(each.taint or each.log.rewrites for each in repeats(items_of(turns))):
                return listed(ev, turns).items
    return ()


def windowed(ev: "Evaluator", items: Items, size: Value, unit: Unit, span: Span) -> Items:
    number = number_of(size)
    if unit == "tokens":
        return history.within_tokens(ev, items, size, span)
    return history.within_messages(ev, items, size if number is None else number * _MESSAGES_PER[unit], span)


class Keeper(Piped[HistoryRow]):
    @property
    def methods(self) -> Iterable[str]:
        return self.row.reads

    @property
    def variable(self) -> str:
        return text_of(first(self.arguments, self.row.variable)) or "history"

    def attribute(self, ev: "Evaluator", name: str) -> Value:
        is_property = name in self.row.reads and name.startswith("buffer")
        return ev.new_list(self.kept(ev)) if is_property else super().attribute(ev, name)

    def call_method(self, ev: "Evaluator", name: str, call: Call) -> Value | None:
        if name in self.row.reads:
            return ev.new_list(self.kept(ev))
        if name == "load_memory_variables":
            return fixed_dict(Entries({self.variable: ev.new_list(self.kept(ev))}))
        if name in ("invoke", "ainvoke") and call.args:
            return self.respond(ev, call.args[0], call)
        return super().call_method(ev, name, call)

    def noted(self, ev: "Evaluator") -> Self:
        return self  # By itself it holds no prompt.

    def respond(self, ev: "Evaluator", value: Value, call: Call) -> Value:
        return ev.new_list(self.trimmed(ev, listed(ev, value).items))

    def kept(self, ev: "Evaluator") -> Items:
        return self.trimmed(ev, earlier_turns(ev))

    def trimmed(self, ev: "Evaluator", items: Items) -> Items:
        row, known = self.row, self.arguments.known
        if limit := _token_count(first(self.arguments, row.compacts_at)):
            history.note_token_limit(ev, limit, self.span)
        size, step = first(self.arguments, row.size), number_of(known.get(row.step)) or 0
        is_rare = step * _MESSAGES_PER.get(row.unit, 0) >= history.RARE_STEP
        if size is None or is_rare or any(text_of(known.get(name)) == text for name, text in row.unless.items()):
            return items
        counter = known.get(row.counter)
        counts_messages = isinstance(counter, Unknown) and counter.path == "builtins.len"
        return windowed(ev, items, size, "messages" if counts_messages else row.unit, self.span)


def _token_count(trigger: Value | None) -> int | float | None:
    if number := number_of(trigger):
        return number
    pairs = [plain(each.items) or () for each in contents(*filter(None, [trigger])) if isinstance(each, ListObj)]
    sizes = [number_of(pair[1]) for pair in pairs if len(pair) == 2 and text_of(pair[0]) == "tokens"]
    # Any other trigger may come first.
    return sizes[0] if sizes and sum(len(pair) == 2 and text_of(pair[0]) is not None for pair in pairs) == 1 else None


def note_trimming(ev: "Evaluator", messages: Items, result: Value) -> None:
    """Let what a hook gives back count against the history that it was given."""
    for each in contents(result):
        if isinstance(each, ListObj | Unknown):
            history.note_stored(fixed_list(messages), each)

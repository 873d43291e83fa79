"""One run of an agent: its system prompt is put together from its pieces, and sent with the tools and the history."""

import ast
from collections.abc import Hashable, Iterator
from itertools import repeat
from typing import TYPE_CHECKING

from promptflight.config.sinks import AgentRow, Piece
from promptflight.core.change import Rate
from promptflight.core.span import Span
from promptflight.static.evaluator import conditions
from promptflight.static.evaluator.scopes import Frame, Scope
from promptflight.static.frameworks import inputs, middleware
from promptflight.static.frameworks.histories import Keeper, earlier_turns, kept_by, windowed
from promptflight.static.frameworks.messages import as_messages, joined, listed, message, text_in
from promptflight.static.frameworks.models import opt_in_alternative, send
from promptflight.static.frameworks.parts import Part, UnseenCall, first, option
from promptflight.static.frameworks.templates import filled, with_names
from promptflight.static.library import dicts
from promptflight.static.values.concrete import fixed_dict, fixed_list
from promptflight.static.values.guards import When
from promptflight.static.values.merging import each
from promptflight.static.values.sequences import flat_map, leaves, repeats
from promptflight.static.values.taint import DECIDES
from promptflight.static.values.text import embedded, literal, string, text_of
from promptflight.static.values.types import (
    FALSE,
    NO_ENTRIES,
    TRUE,
    Branch,
    Call,
    DictObj,
    Entries,
    Func,
    Items,
    ListObj,
    Native,
    Str,
    Unknown,
    Value,
)
from promptflight.static.values.unknowns import entries_of, items_of, member

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator


def as_list(value: Value | None) -> Items:
    return () if value is None else items_of(value) if option(value, ListObj) else (value,)


def _with_conditions(items: Items, when: When = ()) -> Iterator[tuple[Value, When]]:
    for item in items:
        if isinstance(item, Branch):
            for arm, own in zip(item.arms, item.whens or repeat(()), strict=False):
                yield from _with_conditions(arm, when + own)
        else:
            yield from ((each, when) for each in leaves((item,)))


class AgentRun:
    def __init__(self, ev: "Evaluator", agent: Part[AgentRow], given: Entries, call: Call) -> None:
        self.ev, self.agent, self.row, self.given, self.call = ev, agent, agent.row, given, call
        self.arguments = dicts.updated(agent.arguments, given)
        self.turn = first(given, self.row.turn) or Unknown("input")
        self.inputs = {name: self._input(name) for name in (*self.row.inputs, *self.row.stored_inputs)}
        self.context = inputs.record(self.inputs)
        self.state = self._state() if self.row.turn_is_state else None
        self.hooks = leaves(tuple(item for name in self.row.hooks for item in as_list(self.arguments.known.get(name))))
        self.history = self._history()

    def _input(self, name: str) -> Value:
        if value := self.given.known.get(name):
            return inputs.as_input(value)
        unseen = inputs.unseen_input(self.ev, name, self.agent.span)
        if name in self.row.stored_inputs:
            return inputs.SessionState(unseen, self.row.shared_inputs)
        return self.agent.arguments.known.get(name) or (unseen if isinstance(self.call, UnseenCall) else Unknown(name))

    def _state(self) -> Entries:
        if isinstance(self.call, UnseenCall) and isinstance(self.turn, Unknown):
            return Entries({"messages": Unknown("messages")}, inputs.unseen_input(self.ev, "state", self.agent.span))
        return entries_of(inputs.as_input(self.turn))

    def _history(self) -> Items:
        """The earlier messages, and the user's turn."""
        ev, row, known = self.ev, self.row, self.arguments.known
        if self.state is not None:
            turn = listed(ev, dicts.get(self.state, literal("messages"), None)).items
        else:
            turn = () if row.turn_variable else as_messages(ev, self.turn)
        if any(text_of(known.get(name)) == text for name, text in row.forgets_if.items()):
            return turn
        earlier: Items = ()
        for name in row.history:
            value = known.get(name, FALSE)
            if keeper := option(value, Keeper):
                earlier = keeper.kept(ev)
            elif option(value, ListObj) or (isinstance(value, Unknown) and value.run):
                earlier = earlier or listed(ev, value).items
            elif conditions.truth(value) is not False:
                earlier = earlier or kept_by(ev, value, row.history_readers, self.call.span) or earlier_turns(ev)
        if row.keeps_history != "never" and not repeats(earlier):
            earlier += earlier_turns(ev, self.agent.born if row.keeps_history == "in-object" else None)
        if isinstance(self.call, UnseenCall) and self.state is None and any(map(middleware.trims, self.hooks)):
            earlier = earlier or earlier_turns(ev)  # Nobody trims a history that is never given.
        for name, unit in row.window.items():
            earlier = windowed(ev, earlier, known[name], unit, self._place_of(name)) if name in known else earlier
        has_rounds = (
            not repeats(earlier) and first(self.arguments, row.tools) and any(map(middleware.trims, self.hooks))
        )
        return (*earlier, *turn, *(earlier_turns(ev, ev.tick()) if has_rounds and not repeats(turn) else ()))

    def _place_of(self, argument: str) -> Span:
        return self.ev.project.locate(self.call.span if argument in self.given.known else self.agent.span, argument)

    def send(self) -> Value:
        ev, row, arguments = self.ev, self.row, self.arguments
        tools = first(arguments, row.tools)
        request = middleware.Request(
            (),
            self.history,
            first(arguments, row.model),
            tools and each(tools, self._switched),
            self.state,
            self.context,
            self.agent.span,
            NO_ENTRIES,
        )
        builder = first(arguments, (piece.argument for piece in row.system)) if self.state is not None else None
        if not (inputs.is_function(builder) or isinstance(builder, Part)):
            builder, request.system = None, self._system(last=False)
        for name in (name for name in row.picks_tools if name in arguments.known):
            request.pick_tools(ev, self._place_of(name))
        for hook in self.hooks:
            middleware.apply(ev, hook, request)
        for editor, when in _with_conditions(as_list(first(arguments, row.editors))):
            with ev.inside(Frame(ev.frame.scope, ev.frame.phase, when=when, in_focus=ev.frame.in_focus)):
                middleware.edit(ev, editor, request)
        if function := first(arguments, row.filters):
            middleware.filter_with(ev, function, request)
        messages = (*request.system, *request.history, *self._system(last=True))
        if builder:
            messages = as_messages(ev, self._called(builder, request.whole_state))
        library = self.agent.library
        wanted = (*library.settings, *library.marks_system, *library.marks_history)
        settings = {name: value for name, value in arguments.known.items() if name in wanted}
        made = {
            getattr(hook, "path", "").removesuffix("()").rpartition(".")[2]: hook
            for hook in self.hooks
            if isinstance(hook, Unknown)
        }
        settings |= {name: TRUE for name in made if name in library.marks_history}
        known: dict[Hashable, Value] = (
            settings | request.settings.known | ({"tools": request.tools} if request.tools else {})
        )
        # A hook that is not a library's may add cache markers, and so may an agent that brings hooks of its own.
        is_seen = all(getattr(hook, "imported", False) or isinstance(hook, Part) for hook in self.hooks)
        is_seen = is_seen or not (ev.guide.marker_places(ev.here) or ev.guide.names_a_cache_switch(ev.here))
        rest = arguments.rest if is_seen and library.is_complete and not row.has_own_hooks else Unknown()
        has_rounds = bool(request.tools) and conditions.truth(request.tools or FALSE) is not False
        looping = self.agent.span if has_rounds else None
        if looping and (other := opt_in_alternative(ev, request.model)):
            send(ev, self.call, other, messages, library, Entries(known, rest), looping)
        return send(ev, self.call, request.model, messages, library, Entries(known, rest), looping)

    def _called(self, function: Value, argument: Value) -> Value:
        if isinstance(function, Part):
            return function.run(self.ev, argument, self.call)
        named = {"agent": self.agent, "team": self.agent, "runtime": self.context, "run_context": self.context}
        named |= {name: value for name, value in self.inputs.items() if name not in ("context", "state")}
        named["config"] = inputs.run_config(self.ev, self.given.known.get("config") or self.call.get(1), self.call)
        return inputs.call_back(self.ev, function, [argument, self.agent], named, self.agent.span)

    def _system(self, last: bool) -> Items:
        """The messages ahead of the history, or those behind it."""
        known = self.arguments.known
        pieces = [piece for piece in self.row.system if piece.argument in known or piece.default]
        pieces = [piece for piece in pieces if piece.alone] or pieces
        messages: list[Value] = []
        texts: list[Items] = []
        for piece in (piece for piece in pieces if (piece.last_if in known) is last):
            for value in self._values(piece):
                if isinstance(value, DictObj) and "content" in value.entries.known:
                    messages.append(value)
                elif isinstance(value, ListObj) and option(first(self.arguments, [piece.argument]), Part):
                    return value.items
                elif piece.apart:
                    messages.append(message("system", value))
                else:
                    texts.append(text_in(value))
        role = "user" if last or self.row.turn_variable else "system"
        return (*messages, *([message(role, joined(texts))] if any(texts) else []))

    def _values(self, piece: Piece) -> Iterator[Value]:
        if piece.clock:
            yield from self._clock(piece, piece.clock)
            return
        # What a run is given follows what the agent was given.
        own, added = (entries.known.get(piece.argument) for entries in (self.agent.arguments, self.given))
        items = (*as_list(own or (literal(piece.default) if piece.default else None)), *as_list(added))
        if piece.texts_first:
            items = tuple(sorted(items, key=lambda item: isinstance(item, Func | Native | DictObj)))
        if all(isinstance(item, Value) for item in items):
            yield from (each(item, lambda one: self._resolved(piece, one)) for item in leaves(items))
        else:
            yield fixed_list(flat_map(items, lambda item: (self._resolved(piece, item),)))

    def _resolved(self, piece: Piece, value: Value) -> Value:
        ev, is_once = self.ev, piece.once
        if isinstance(value, DictObj) and "is_once" in value.entries.known:
            registered = value.entries.known
            value, is_once = registered["function"], registered["is_once"] is TRUE
        if isinstance(value, Part):
            return value.run(ev, fixed_dict(self._variables()), self.call)
        if inputs.is_function(value):
            # With no history, each run is a first turn.
            with inputs.running(ev, Rate.CONVERSATION if is_once and repeats(self.history) else Rate.CALL):
                return self._called(value, self.context)
        if piece.syntax == "names" and isinstance(value, Str):
            return with_names(ev, value, self._variable, self.agent.span)
        return filled(ev, value, piece.syntax, self._variables(), self.agent.span) if piece.syntax else value

    def _variables(self) -> Entries:
        variables = self.given if not self.inputs else NO_ENTRIES
        for value in self.inputs.values():
            variables = dicts.updated(variables, entries_of(value))
        known: dict[Hashable, Value] = {name: inputs.retrieved(self.ev, self.agent.span) for name in self.row.retrieved}
        known |= {self.row.turn_variable: self.turn} if self.row.turn_variable else {}
        return dicts.updated(variables, Entries(known))

    def _variable(self, name: str) -> Value | None:
        variables = self._variables()
        if name in variables.known:
            value = dicts.get(variables, literal(name), None)
            return self._called(value, self.context) if inputs.is_function(value) else value
        sources = list(self.inputs.values())
        if session := next((each for each in sources if isinstance(each, inputs.SessionState)), None):
            return session.under(self.ev, name)
        # That a name stands in braces does not show that it changes.
        tables = [each for each in sources if isinstance(each, Unknown) and each.taint]
        if tables and not isinstance(self.call, UnseenCall):
            return member(tables[0], f"[{name!r}]")
        return variables.rest and Unknown(name)

    def _clock(self, piece: Piece, default: str) -> Iterator[Value]:
        ev, known = self.ev, self.arguments.known
        if conditions.truth(known[piece.argument]):
            span = self._place_of(piece.argument)
            time = inputs.time_now(ev, known.get(piece.clock_format) or literal(default), span, "this adds the time")
            yield string(embedded((time,), span))

    def _switched(self, tools: Value) -> Value:
        """A tool whose decorator is given a function that turns it on is there only for some runs."""

        def switched(tool: Value) -> Items:
            decorators = getattr(tool.node, "decorator_list", ()) if isinstance(tool, Func) else ()
            keywords = [keyword for each in decorators if isinstance(each, ast.Call) for keyword in each.keywords]
            node = next((each.value for each in keywords if each.arg and each.arg == self.row.tool_switch), None)
            if node is None or not isinstance(tool, Func):
                return (tool,)
            with self.ev.inside(Frame(Scope(tool.module, tool.closure), Rate.CALL)):
                switch = self.ev.eval(node)
            test = self._called(switch, self.context) if inputs.is_function(switch) else switch
            span = tool.module.file.span(node)
            by = inputs.changes_in_mid_run(self.ev, switch, self.row.step_fields, span) or conditions.decided_by(test)
            return (Branch(((tool,), ()), by and by.through(span, DECIDES)),)

        return fixed_list(flat_map(tools.items, switched)) if isinstance(tools, ListObj) else tools

"""LangGraph's graphs. The nodes are run once each, in the order in which they were added, on one state."""

import ast
from collections.abc import Iterable
from typing import TYPE_CHECKING

from promptflight.config.sinks import AdaptedRow
from promptflight.static.evaluator import functions, side_calls
from promptflight.static.evaluator.limits import SIDE_CALL_FUEL
from promptflight.static.frameworks import inputs
from promptflight.static.frameworks.histories import earlier_turns
from promptflight.static.frameworks.messages import listed
from promptflight.static.frameworks.parts import Part, UnseenCall, arguments_of, option
from promptflight.static.library import dicts, history
from promptflight.static.values.concrete import fixed_dict, fixed_list
from promptflight.static.values.sequences import leaves, repeats
from promptflight.static.values.text import literal
from promptflight.static.values.types import Call, Entries, Func, Unknown, Value
from promptflight.static.values.unknowns import entries_of, items_of

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

_MESSAGES = literal("messages")


class Graph(Part[AdaptedRow]):
    @property
    def methods(self) -> Iterable[str]:
        return self.row.runs

    def call_method(self, ev: "Evaluator", name: str, call: Call) -> Value | None:
        if name in self.row.runs:
            return self.run(ev, inputs.as_input(call.get(0, "input") or Unknown()), call)
        if name in ("compile", "with_config"):
            return self.changed(
                ev, arguments_of(self.library, call, ("checkpointer",) * (name == "compile")), call.span
            )
        if name == "add_node" and (node := call.get(1, "action") or call.get(0, "node")):
            self.append_to(ev, "nodes", node)
        elif name == "add_sequence" and call.args:
            for node in leaves(items_of(call.args[0])):
                self.append_to(ev, "nodes", node if isinstance(node, Func | Part) else leaves(items_of(node))[-1])
        elif name == "add_conditional_edges" and (router := call.get(1, "path")):
            self.append_to(ev, "routers", router)
        return self if name.startswith(("add_", "set_")) else None

    def respond(self, ev: "Evaluator", value: Value, call: Call) -> Value:
        with inputs.running(ev):
            state, is_unseen = entries_of(value), isinstance(call, UnseenCall)
            if is_unseen and isinstance(value, Unknown):
                state = Entries({"messages": Unknown("messages")}, inputs.unseen_input(ev, "state", self.span))
            if "messages" in state.known:
                earlier = earlier_turns(ev) if "checkpointer" in self.arguments.known and not is_unseen else ()
                messages = (*earlier, *listed(ev, state.known["messages"]).items)
                state = dicts.with_item(state, _MESSAGES, fixed_list(messages))
            context = inputs.unseen_input(ev, "context", self.span) if is_unseen else call.get(None, "context")
            named = {
                "runtime": inputs.record({"context": inputs.as_input(context or Unknown())}),
                "config": inputs.run_config(ev, call.get(1, "config"), call),
            }
            for node in self.listed_under("nodes"):
                update = entries_of(self._step(ev, node, state, named, call))
                # The messages that a node gives are added to those that are there.
                known = dicts.without(update, _MESSAGES).known
                state = dicts.updated(state, Entries(known))
        return fixed_dict(Entries(dicts.without(state, _MESSAGES).known, Unknown("state")))

    def _step(self, ev: "Evaluator", node: Value, state: Entries, named: dict[str, Value], call: Call) -> Value:
        given = fixed_dict(state, is_record=False)
        if (part := option(node, Part)) and part is not self:
            return part.run(ev, given, call)
        if not isinstance(node, Func):
            return Unknown()
        sent, arguments = ev.run.watch.sent, inputs.call_for(node, [given], named, self.span)
        has_prompt = ev.plan(node).lines and ev.fuel > SIDE_CALL_FUEL
        result = (
            functions.run(ev, node, arguments, in_focus=True) if has_prompt else side_calls.call(ev, node, arguments)
        )
        if ev.run.watch.sent == sent:
            self._note_removals(ev, node, result)
        return result

    def _note_removals(self, ev: "Evaluator", node: Func, update: Value) -> None:
        """A node that removes all but the last messages, with no limit to wait for, does so on every turn."""
        routers = self.listed_under("routers")
        code = [each for function in (node, *routers) if isinstance(function, Func) for each in ast.walk(function.node)]
        if any(isinstance(each, ast.Gt | ast.GtE | ast.Lt | ast.LtE) for each in code):
            return
        for older in repeats(items_of(entries_of(update).known.get("messages") or fixed_list(()))):
            if older.aged and any(getattr(each, "path", "").endswith("RemoveMessage()") for each in older.body):
                older.log.rewrites.append(history.window(ev, older.aged.cause.trail[0].span))

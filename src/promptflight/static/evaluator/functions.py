"""Calls the project's own functions, within the limits of depth and fuel."""

import ast
from collections.abc import Container, Hashable
from typing import TYPE_CHECKING

from promptflight.core.change import Rate
from promptflight.core.span import Span
from promptflight.static.evaluator import builders, decorators, entry_points, goals, inlining, side_calls
from promptflight.static.evaluator.journal import Junction
from promptflight.static.evaluator.limits import (
    MAX_CALL_DEPTH,
)
from promptflight.static.evaluator.scopes import Frame, Scope
from promptflight.static.evaluator.slicing import Need
from promptflight.static.source.bodies import skimmed
from promptflight.static.source.syntax import last_name
from promptflight.static.values.copying import changed
from promptflight.static.values.merging import is_nothing, merge, options_of, or_else
from promptflight.static.values.sequences import derived
from promptflight.static.values.text import moved
from promptflight.static.values.types import (
    ABSENT,
    NONE,
    Call,
    Cell,
    Choice,
    Entries,
    Func,
    FunctionNode,
    Str,
    Unknown,
    Value,
)
from promptflight.static.values.unknowns import looked_up, member, run_of

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

_MEMOISERS = ("cache", "lru_cache", "cached_property", "cache_resource", "cache_data", "cached")

_RETURNED = "comes from this call"


def define(ev: "Evaluator", node: FunctionNode) -> Func:
    scope = ev.frame.scope
    function = Func(node, scope.module, None if scope.statement is not None and not ev.run.entry else scope)
    if ev.run.entry and ev.frame.in_focus and goals.lines_of(ev, function):
        ev.run.callbacks.append(function)
    return function


def call(ev: "Evaluator", function: Func, arguments: Call, must_run: bool = False) -> Value:
    is_recursive = not must_run and any(frame.node is function.node for frame in ev.frames[ev.setup_depth :])
    if is_recursive or len(ev.frames) > MAX_CALL_DEPTH + ev.setup_depth:
        return unseen(function, arguments, "calls are nested too deeply")
    if must_run:
        return run(ev, function, arguments, in_focus=function.node is ev.run.entry or ev.frame.in_focus)
    if ev.frame.in_focus and (result := inlining.call(ev, function, arguments)):
        return result
    return _returned(side_calls.call(ev, function, arguments), arguments.span)


def _returned(value: Value, span: Span) -> Value:
    """`value`, with the call added to the trails of what changes in it."""
    if isinstance(value, Choice) and all(isinstance(option, Str | Unknown) for option in value.options):
        return changed(value, options=tuple(_returned(option, span) for option in value.options))
    if isinstance(value, Str) and value.text is None:
        return Str(moved(value.parts, span, _RETURNED))
    if isinstance(value, Unknown) and value.taint and not value.taint.is_conditional and not value.shadow:
        return value.tainted(value.taint.through(span, _RETURNED))
    return value


def unseen(function: Func, arguments: Call, why: str) -> Unknown:
    name = getattr(function.node, "name", "lambda")
    return Unknown(f"{name}()", reason=f"`{name}` was not followed: {why}")


def named_arguments(function: Func, arguments: Call) -> dict[str, Value]:
    """By the parameters that they are given to, with the receiver as "self"."""
    signature = function.node.args
    names = [arg.arg for arg in (*signature.posonlyargs, *signature.args)][function.receiver is not None :]
    named = dict(zip(names, arguments.args, strict=False)) | arguments.kwargs
    named |= {f"*{index}": value for index, value in enumerate(arguments.args[len(names) :])}
    others = {"self": function.receiver, "*": arguments.more_args, "**": arguments.more_kwargs}
    return named | {name: value for name, value in others.items() if value}


def run(ev: "Evaluator", function: Func, arguments: Call, in_focus: bool = False) -> Value:
    node = function.node
    ev.spend()
    ev.run.entered.add(node)
    phase, need = ev.frame.phase, ev.frame.need
    if any(last_name(decorator) in _MEMOISERS for decorator in getattr(node, "decorator_list", ())):
        phase = min(phase, Rate.PROCESS)
    frame = Frame(Scope(function.module, function.closure), phase, function, Junction(ev.journal), ceiling=need)
    frame.in_focus = in_focus
    with ev.inside(frame):
        frame.blind_spot = decorators.blind_spot(ev) if in_focus else ""
        left_out = _bind(ev, function, arguments)
        if isinstance(node, ast.Lambda):
            _make_up(ev, function, arguments, frame.scope.names)
            _bind_defaults(ev, function, arguments, left_out)
            return ev.eval(node.body)
        facts = ev.facts_of(node)
        frame.slice, frame.reads = ev.slice_of(facts, goals.goal_of(ev, function, facts, arguments.wants_result, need))
        _make_up(ev, function, arguments, frame.reads)
        _bind_defaults(ev, function, arguments, [arg for arg in left_out if arg.arg in frame.reads])
        if facts.is_generator:
            frame.yields = ev.new_list((), "generator")
        body = skimmed(node.body)
        last = body[-1]
        # The usual single `return` at the end needs no merging.
        goes_on = ev.execute(body[:-1] if isinstance(last, ast.Return) else body)
        if goes_on:
            is_wanted = frame.slice.get(last) is Need.STRONG
            frame.need, frame.statement = frame.ceiling, last
            frame.results.append(
                ev.eval(last.value) if isinstance(last, ast.Return) and last.value and is_wanted else NONE
            )
            frame.result_whens.append(frame.when)
        assert frame.exit is not None
        frame.exit.join(frame.exit_by, goes_on, frame.when)
        if node is ev.run.entry or (in_focus and function.closure):
            builders.note_named_texts(ev, function)
    if frame.yields is not None:
        return frame.yields
    if not frame.results or (all(map(is_nothing, frame.results)) and _is_stub(node)):
        return looked_up(*arguments.values, path=f"{node.name}()")
    return merge(frame.results, frame.exit_by, frame.result_whens)


def _is_stub(node: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    # The last statement mostly settles it, and then an edit of the others does not count.
    return _says_nothing(skimmed(node.body)[-1]) and all(map(_says_nothing, node.body))


def _says_nothing(line: ast.stmt) -> bool:
    return isinstance(line, ast.Pass | ast.Raise) or (
        isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)
    )


def defaults_of(signature: ast.arguments) -> dict[str, ast.expr]:
    positional = [*signature.posonlyargs, *signature.args]
    pairs = [*zip(reversed(positional), reversed(signature.defaults), strict=False)]
    pairs += [(arg, node) for arg, node in zip(signature.kwonlyargs, signature.kw_defaults, strict=True) if node]
    return {arg.arg: node for arg, node in pairs}


def default_value(ev: "Evaluator", function: Func, node: ast.expr) -> Value:
    """A default is computed once, when the function is defined."""
    with ev.inside(Frame(Scope(function.module, function.closure), Rate.PROCESS)):
        return ev.eval(node)


def _bind(ev: "Evaluator", function: Func, arguments: Call) -> list[ast.arg]:
    """Gives the parameters that may have been left out."""
    signature, scope = function.node.args, ev.frame.scope
    positional = [*signature.posonlyargs, *signature.args]
    given = [*filter(None, [function.receiver]), *arguments.args]
    keywords: dict[Hashable, Value] = dict(arguments.kwargs.items())
    left_out = []
    for index, arg in enumerate([*positional, *signature.kwonlyargs]):
        value = given[index] if index < min(len(given), len(positional)) else keywords.pop(arg.arg, None)
        if value is None or ABSENT in options_of(value):
            left_out.append(arg)
        if type(value) is Unknown and not arguments.make_up:
            if value.taint and not value.taint.is_conditional and not value.shadow:
                value = value.tainted(value.taint.through(arguments.span, "passed on here"))
            if arg.annotation:
                entry_points.annotate(ev, value, arg.annotation, scope)
        scope.names[arg.arg] = Cell(value)
    if signature.vararg:
        rest = (run_of(derived(arguments.more_args)),) if arguments.more_args else ()
        scope.names[signature.vararg.arg] = Cell(ev.new_list((*given[len(positional) :], *rest), "tuple"))
    if signature.kwarg:
        scope.names[signature.kwarg.arg] = Cell(ev.new_dict(Entries(keywords, arguments.more_kwargs)))
    return left_out


def _make_up(ev: "Evaluator", function: Func, arguments: Call, read: Container[str]) -> None:
    if arguments.make_up:
        signature = function.node.args
        for arg in [*signature.posonlyargs, *signature.args, *signature.kwonlyargs][function.receiver is not None :]:
            if arg.arg in read:
                ev.frame.scope.names[arg.arg].content = arguments.make_up(arg)


def _bind_defaults(ev: "Evaluator", function: Func, arguments: Call, left_out: list[ast.arg]) -> None:
    defaults = defaults_of(function.node.args) if left_out else {}
    more = arguments.more_kwargs or arguments.more_args
    for arg in left_out:
        fallbacks = [default_value(ev, function, defaults[arg.arg])] if arg.arg in defaults else []
        if more or not fallbacks:
            fallbacks.append(member(more, f"[{arg.arg!r}]") if isinstance(more, Unknown) else Unknown(arg.arg))
        cell = ev.frame.scope.names[arg.arg]
        cell.content = merge(fallbacks) if cell.content is None else or_else(cell.content, merge(fallbacks))

"""Jinja's expressions. Operators are handed to the evaluator as the Python that means the same."""

import ast
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from jinja2 import nodes

from promptflight.static.evaluator import subscripts
from promptflight.static.library import dicts
from promptflight.static.templates import jinja_filters
from promptflight.static.templates.renderer import UNDEFINED, at, operand
from promptflight.static.values.concrete import constant
from promptflight.static.values.merging import each, is_nothing
from promptflight.static.values.text import concatenated, literal, text_of
from promptflight.static.values.types import NONE, Call, DictObj, Entries, Instance, Unknown, Value
from promptflight.static.values.unknowns import element_of, entries_of, items_of

if TYPE_CHECKING:
    from promptflight.static.templates.jinja import Jinja

_ARITHMETIC = {"+": ast.Add, "-": ast.Sub, "*": ast.Mult, "/": ast.Div, "//": ast.FloorDiv, "%": ast.Mod, "**": ast.Pow}
_UNARY = {"not": ast.Not, "-": ast.USub, "+": ast.UAdd}


def evaluate(r: "Jinja", node: nodes.Node | None) -> Value:
    if node is None:
        return UNDEFINED
    r.ev.spend()
    if handler := _HANDLERS.get(type(node)):
        return handler(r, node)
    python = _as_python(r, node)
    return r.ev.eval(at(r.span_of(node), python)) if python else Unknown()


def _as_python(r: "Jinja", node: nodes.Node) -> ast.expr | None:
    def of(child: nodes.Node | None) -> ast.expr:
        return operand(r.span_of(node), partial(evaluate, r, child))

    if isinstance(node, nodes.And | nodes.Or):
        return ast.BoolOp(ast.And() if isinstance(node, nodes.And) else ast.Or(), [of(node.left), of(node.right)])
    if isinstance(node, nodes.BinExpr):
        return ast.BinOp(of(node.left), _ARITHMETIC[node.operator](), of(node.right))
    if isinstance(node, nodes.UnaryExpr):
        return ast.UnaryOp(_UNARY[node.operator](), of(node.node))
    if isinstance(node, nodes.CondExpr):
        return ast.IfExp(of(node.test), of(node.expr1), of(node.expr2))
    if isinstance(node, nodes.Compare):
        tests = [jinja_filters.COMPARISONS[each.op]() for each in node.ops]
        return ast.Compare(of(node.expr), tests, [of(each.expr) for each in node.ops])
    if isinstance(node, nodes.Dict):
        return ast.Dict([of(pair.key) for pair in node.items], [of(pair.value) for pair in node.items])
    if isinstance(node, nodes.List | nodes.Tuple):
        return (ast.List if isinstance(node, nodes.List) else ast.Tuple)([of(item) for item in node.items])
    return None


def _constant(r: "Jinja", node: nodes.Const) -> Value:
    if isinstance(node.value, str):
        return literal(node.value, r.span_of(node))
    return NONE if node.value is None else constant(node.value)


def _item(r: "Jinja", node: nodes.Getitem) -> Value:
    owner, span, index = evaluate(r, node.node), r.span_of(node), node.arg
    if isinstance(index, nodes.Slice):
        bounds = [evaluate(r, bound) if bound else NONE for bound in (index.start, index.stop, index.step)]
        return each(owner, lambda one: one if is_nothing(one) else subscripts.sliced(r.ev, one, bounds, span))
    key = evaluate(r, index)
    name = text_of(key)
    if isinstance(owner, DictObj) and name is not None and not owner.entries.rest:
        return dicts.get(owner.entries, key, UNDEFINED)
    if name is not None and (isinstance(owner, Instance) or is_nothing(owner) or getattr(owner, "typed", None)):
        return r.member(owner, name)
    return subscripts.item(r.ev, owner, key, span)


def arguments(r: "Jinja", node: nodes.Call | nodes.Filter | nodes.Test) -> Call:
    spread = items_of(evaluate(r, node.dyn_args)) if node.dyn_args else ()
    entries = Entries({keyword.key: evaluate(r, keyword.value) for keyword in node.kwargs})
    entries = dicts.updated(entries, entries_of(evaluate(r, node.dyn_kwargs)))
    open_ended = tuple(item for item in spread if not isinstance(item, Value))
    return Call(
        [*(evaluate(r, arg) for arg in node.args), *(item for item in spread if isinstance(item, Value))],
        {str(key): value for key, value in entries.known.items()},
        r.span_of(node),
        element_of(open_ended) if open_ended else None,
        entries.rest,
    )


def filtered(r: "Jinja", node: nodes.Filter, text: Value = UNDEFINED) -> Value:
    """The innermost filter of a block has no operand but `text`."""
    inner = node.node
    value = filtered(r, inner, text) if isinstance(inner, nodes.Filter) else evaluate(r, inner) if inner else text
    return jinja_filters.apply(r, node.name, value, arguments(r, node))


def _concatenation(r: "Jinja", node: nodes.Concat) -> Value:
    return concatenated((r.shown(evaluate(r, each)), r.span_of(node)) for each in node.nodes)


def variables_in(node: nodes.Node) -> list[str]:
    """The dotted names that an expression's text is made from."""
    return list(_variables(node))


def _variables(node: nodes.Node) -> Iterator[str]:
    if isinstance(node, nodes.Name):
        yield node.name
    elif isinstance(node, nodes.Getattr):
        yield from (f"{name}.{node.attr}" for name in _variables(node.node))
    else:
        for child in node.iter_child_nodes(exclude=("test",)):
            yield from _variables(child)


_HANDLERS: dict[type[nodes.Node], Callable[["Jinja", Any], Value]] = {
    nodes.Const: _constant,
    nodes.Name: lambda r, node: r.look_up(node.name),
    nodes.ImportedName: lambda r, node: Unknown(node.importname, imported=True),
    nodes.Getattr: lambda r, node: each(evaluate(r, node.node), lambda owner: r.member(owner, node.attr)),
    nodes.Getitem: _item,
    nodes.Call: lambda r, node: r.call(evaluate(r, node.node), arguments(r, node)),
    nodes.Filter: filtered,
    nodes.Test: lambda r, node: jinja_filters.test(r, node.name, evaluate(r, node.node), arguments(r, node)),
    nodes.Concat: _concatenation,
}

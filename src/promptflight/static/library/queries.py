"""Database queries. Unsorted rows may come in another order, and the newest few are a window over a history."""

import ast
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from promptflight.core.change import ChangeKind, Rate
from promptflight.core.span import Span
from promptflight.static.library import history
from promptflight.static.nomination.plans import Place
from promptflight.static.source.syntax import last_name
from promptflight.static.values.concrete import number_of
from promptflight.static.values.sequences import leaves, repeats
from promptflight.static.values.types import NONE, Call, Const, Lit, Shuffle, Str, Unknown, Value
from promptflight.static.values.unknowns import items_of, looked_up, run_of

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

_SELECT = re.compile(r"\s*select\b", re.IGNORECASE)
_SETTLED = re.compile(r"\border\s+by\b|\blimit\s+1\b", re.IGNORECASE)
_NEWEST = re.compile(r"\bdesc\s+limit\b(?!\s+([12]|\d{3,})\b)", re.IGNORECASE)
_SORTED_BY_AN_ORM = re.compile(r"\.(order_by|order|sort)\(\)")
_UNSORTED_BY_AN_ORM = re.compile(r"\.(select|query)\(\)(\.(where|filter|filter_by|join|options)\(\))*$")
_SOME = 10
"""Stands for a number of messages that is not written out."""
_LAST_RESULT = "<rows>"


def call_method(ev: "Evaluator", owner: Unknown, name: str, call: Call) -> Value | None:
    flow, sql = ev.rules.flow, call.get(0)
    if name in flow.row_readers and not call.args and _UNSORTED_BY_AN_ORM.search(owner.path):
        return _in_any_order(ev, looked_up(owner, path=f"{owner.path}.{_LAST_RESULT}"), call.span)
    if name in flow.queries and isinstance(sql, Unknown) and _UNSORTED_BY_AN_ORM.search(sql.path):
        return _in_any_order(ev, looked_up(sql, path=f"{owner.path}.{_LAST_RESULT}"), call.span)
    if name in flow.row_readers and not call.args:
        is_rows = owner.path.endswith(_LAST_RESULT) or (owner.run and owner.run.taint)
        return owner if is_rows else (owner.members or {}).get(_LAST_RESULT)
    if name == "limit" and sql:
        return limited(ev, looked_up(owner, path=f"{owner.path}.limit()"), sql, call.span)
    if name in flow.queries and isinstance(sql, Unknown) and sql.run and sql.run.taint:
        return sql
    if name in flow.range_readers and (start := call.get(1)):
        rows = looked_up(*call.values, path=f"{owner.path}.{name}()")
        trims = [*filter(None, (_kept_by(ev, place) for place in ev.guide.calls_of(ev.here, "ltrim")))]
        start, span = trims[0] if trims else (start, call.span)
        rows.run = next(iter(repeats(history.sliced(ev, items_of(rows), start, NONE, span))), None)
        return rows
    if name not in flow.queries or not isinstance(sql, Str):
        return None
    text = " ".join(part.text for part in leaves(sql.parts) if isinstance(part, Lit))
    if not _SELECT.match(text):
        return None
    rows = looked_up(*call.values, path=f"{owner.path}.{_LAST_RESULT}")
    if not _SETTLED.search(text):
        _in_any_order(ev, rows, call.span)
    if _NEWEST.search(text):
        rows.run = replace(run_of(rows), taint=history.window(ev, call.span))
    # A cursor gives its rows in a later call.
    owner.members = (owner.members or {}) | {_LAST_RESULT: rows}
    return rows


def _in_any_order(ev: "Evaluator", rows: Unknown, span: Span) -> Unknown:
    what, label = "the order of a query's rows", "queried here, with no ORDER BY"
    order = ev.taint(what, span, rate=Rate.PROCESS, kind=ChangeKind.ORDER, label=label).but(proven=False)
    rows.run = replace(run := run_of(rows), body=(Shuffle(order), *run.body))
    return rows


def limited(ev: "Evaluator", rows: Unknown, count: Value, span: Span) -> Unknown:
    """The first few rows of a sorted query. Of a history, those are the newest."""
    if _SORTED_BY_AN_ORM.search(rows.path) and history.is_narrow(number_of(count)):
        rows.run = replace(run_of(rows), taint=history.window(ev, span))
    return rows


def _kept_by(ev: "Evaluator", place: Place) -> tuple[Value, Span] | None:
    """The start that a call of Redis's `ltrim` keeps, if that counts from the end."""
    file = ev.project.python(Path(place[0]))
    for node in ast.walk(file.tree):
        is_it = isinstance(node, ast.Call) and node.lineno == place[1] and last_name(node) == "ltrim"
        if is_it and isinstance(node, ast.Call) and isinstance(start := next(iter(node.args[1:]), None), ast.UnaryOp):
            return Const(
                -count if type(count := getattr(start.operand, "value", None)) is int else -_SOME
            ), file.line_span(node.lineno)
    return None

"""SQL queries. Without `ORDER BY`, a database may give the same rows in another order."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from promptflight.core.change import ChangeKind, Rate
from promptflight.static.values.sequences import leaves
from promptflight.static.values.types import Call, Lit, Shuffle, Str, Unknown, Value
from promptflight.static.values.unknowns import looked_up, run_of

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

_SELECT = re.compile(r"\s*select\b", re.IGNORECASE)
_SETTLED = re.compile(r"\border\s+by\b|\blimit\s+1\b", re.IGNORECASE)
_LAST_RESULT = "<rows>"


def call_method(ev: "Evaluator", owner: Unknown, name: str, call: Call) -> Value | None:
    flow, sql = ev.rules.flow, call.get(0)
    if name in flow.row_readers and not call.args:
        return owner if owner.path.endswith(_LAST_RESULT) else (owner.members or {}).get(_LAST_RESULT)
    if name not in flow.queries or not isinstance(sql, Str):
        return None
    text = " ".join(part.text for part in leaves(sql.parts) if isinstance(part, Lit))
    if not _SELECT.match(text):
        return None
    rows = looked_up(*call.values, path=f"{owner.path}.{_LAST_RESULT}")
    if not _SETTLED.search(text):
        what, label = "the order of a query's rows", "queried here, with no ORDER BY"
        order = ev.taint(what, call.span, rate=Rate.PROCESS, kind=ChangeKind.ORDER, label=label).but(proven=False)
        rows.run = replace(run := run_of(rows), body=(Shuffle(order), *run.body))
    # A cursor gives its rows in a later call.
    owner.members = (owner.members or {}) | {_LAST_RESULT: rows}
    return rows

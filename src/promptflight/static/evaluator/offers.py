"""What code offers to a slot of a template whose loader is not understood. Only the slot's name joins the two."""

import ast
from pathlib import Path

from promptflight.core.change import Rate, Source
from promptflight.static.evaluator import entry_points
from promptflight.static.evaluator.limits import SOURCE_CALL_FUEL
from promptflight.static.evaluator.machine import Evaluator, Shared
from promptflight.static.evaluator.scopes import Frame, Scope
from promptflight.static.source.syntax import CONSTRUCTORS
from promptflight.static.values.sequences import taint_of
from promptflight.static.values.taint import Taint
from promptflight.static.values.types import Unknown

_MOST_OFFERS = 6


def offered(shared: Shared, template: Path, name: str) -> Unknown | None:
    """Of several, those nearest to the template count, and of those the one that changes least."""
    places = shared.guide.offers(name)
    nearness = {place: len(set(Path(place[0]).parents) & set(template.parents)) for place in places}
    nearest = [place for place in places if nearness[place] == max(nearness.values())]
    taints = [taint for place in nearest[:_MOST_OFFERS] if (taint := _given_at(Evaluator(shared), name, place))]
    taint = min(taints, key=lambda each: each.cause.rate, default=None)
    # An id may be anybody's, unless it is the only one of its name.
    is_telling = taint and (
        taint.cause.source is Source.CLOCK or (taint.cause.source is Source.RANDOM and len(places) == 1)
    )
    return Unknown(name, taint.but(proven=False)) if taint and is_telling else None


def _given_at(ev: Evaluator, name: str, place: tuple[str, int]) -> Taint | None:
    with ev.inside(Frame(Scope(ev.module(Path(place[0]))), Rate.CALL)), ev.earlier(SOURCE_CALL_FUEL):
        if (function := entry_points.function_at(ev, place)) is None or isinstance(function.node, ast.Lambda):
            return None
        ev.run.wanted, ev.probe = (name, place[1]), (name, [])
        phase = Rate.CONVERSATION if function.node.name in CONSTRUCTORS else Rate.CALL
        entry_points.call_blind(ev, function, phase, wants_result=False)
    return taint_of(*ev.probe[1]) if ev.probe else None

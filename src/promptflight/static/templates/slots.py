"""What a slot's name says: by the user's settings, and where no code fills it, by `rules/templates.toml`."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from promptflight.config.slots import SlotSettings
from promptflight.core.change import Cause, Rate, Source
from promptflight.core.span import Span
from promptflight.static.rules import matches
from promptflight.static.templates.rules import template_rules
from promptflight.static.values.sequences import derived, flat_map, leaves, map_structure
from promptflight.static.values.taint import Taint
from promptflight.static.values.text import CHARACTERS_PER_TOKEN
from promptflight.static.values.types import Items, Lit, Modelled, Repeat, Shuffle, Unknown, Value

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[-. ]")


def _folded(name: str) -> str:
    return _WORD_BREAK.sub("_", name).lower().strip("_")


@lru_cache(4096)
def guess(name: str) -> Taint | None:
    row = next((row for row in template_rules().names if matches(row.names, _folded(name))), None)
    return (
        Taint(Cause(f"`{name}` ({row.what}, by its name)", row.rate, row.source, proven=False, is_weak=True))
        if row
        else None
    )


def _by_name(name: str, is_a_piece: bool) -> Unknown:
    is_holder, taint = matches(template_rules().holders, _folded(name)), guess(name)
    if taint and is_a_piece and taint.cause.source is not Source.CLOCK:
        taint = taint.but(only_if="the code sends this template at the start of a prompt")
    return Unknown(name, taint, typed=partial(_Holder, is_a_piece) if is_holder else None)


@dataclass(eq=False)
class _Holder(Modelled):
    """A variable that only bundles others, so that the name of the attribute counts and not its own."""

    is_a_piece: bool

    def attribute(self, ev: "Evaluator", name: str) -> Value:
        return _by_name(name, self.is_a_piece)


@dataclass
class Slots:
    declared: Mapping[str, SlotSettings]
    guesses: bool = False
    """No code renders the template, so names are all that there is to go by."""
    is_a_piece: bool = False
    """The project's code sends prompts, so a template that it was not seen to render may be any part of one."""
    samples: frozenset[str] = field(default_factory=frozenset)
    """The variables whose known values are only examples. A zero-size hole marks each end of one that changes."""

    offered: Callable[[str], Unknown | None] = lambda name: None
    """What code gives under a name, which says more than the name does."""
    _first_uses: dict[tuple[Path, str], Span] = field(default_factory=dict)

    @property
    def matter(self) -> bool:
        return bool(self.declared or self.samples)

    def missing(self, name: str) -> Value | None:
        """What stands for a variable that was not given."""
        return self.offered(name) or _by_name(name, self.is_a_piece) if self.guesses else None

    def traced(self, parts: Items, slot: Span) -> Items:
        """A value that no code makes starts at its first slot, so that all its slots give one finding."""

        def trace(part: Value) -> Items:
            if not isinstance(part, Unknown) or not part.taint or part.taint.cause.trail:
                return (part,)
            first = self._first_uses.setdefault((slot.path, part.taint.cause.what), slot)
            return (part if first == slot else part.tainted(part.taint.through(first, "first used here")),)

        return flat_map(parts, trace) if self.guesses or self.matter else parts

    def applied(self, names: Sequence[str], parts: Items) -> Items:
        """`parts`, which were made from the variables with these dotted names."""
        name, settings = next(((name, found) for name in names if (found := self._settings(name))), ("", None))
        if all(isinstance(part, Lit) for part in parts):
            taints = (self._sample_taint(each) for each in names if each.partition(".")[0] in self.samples)
            taint = next(filter(None, taints), None)
            return (Unknown(taint=taint, high=0), *parts, Unknown(high=0)) if taint and parts else parts
        if settings and settings.max_tokens:
            parts = _capped(parts, settings.max_tokens * CHARACTERS_PER_TOKEN)
        return _at_rate(parts, name, settings.rate) if settings and settings.rate is not None else parts

    def _settings(self, name: str) -> SlotSettings | None:
        """Those of the variable or of what it is a part of. The longest name wins."""
        steps = name.lower().split(".")
        for prefix in (".".join(steps[:count]) for count in range(len(steps), 0, -1)):
            key = prefix if prefix in self.declared else next((k for k in self.declared if matches((k,), prefix)), None)
            if key:
                return self.declared[key]
        return None

    def _sample_taint(self, name: str) -> Taint | None:
        if (settings := self._settings(name)) and settings.rate is not None:
            return _declared_taint(name, settings.rate, None)
        first, _, rest = name.partition(".")
        taint = guess(rest.partition(".")[0] if rest and matches(template_rules().holders, _folded(first)) else first)
        return taint and taint.but(is_weak=False)  # Whoever gives a sample says that the slot is filled.


def _declared_taint(name: str, rate: Rate, seen: Taint | None) -> Taint | None:
    if rate <= Rate.DEPLOYMENT:
        return None
    if seen and seen.cause.trail and not seen.is_conditional:
        return seen.but(rate=rate, proven=True)
    cause = Cause(f"`{name}`", rate)
    if seen:  # Keep the way to the slot.
        return Taint(replace(cause, source=seen.cause.source, trail=seen.cause.trail), settled=seen.settled)
    return Taint(cause)


def _at_rate(parts: Items, name: str, rate: Rate) -> Items:
    def retainted(part: Value) -> Items:
        return (replace(part, taint=_declared_taint(name, rate, part.taint)) if isinstance(part, Unknown) else part,)

    return flat_map(parts, retainted)


def _capped(parts: Items, characters: int) -> Items:
    """The unknown parts together take up to `characters`, unless the code sets a lower limit."""

    def as_one(item: Repeat | Shuffle) -> Items:
        if isinstance(item, Shuffle):
            return (item,)
        taints = (leaf.taint for leaf in leaves(item.body) if isinstance(leaf, Unknown))
        # A loop's variable changes only as the collection does.
        inner = (Unknown(taint=taint.otherwise if taint.loop is not None else taint) for taint in taints if taint)
        return (derived(*inner),)

    def limited(part: Value) -> Items:
        if not isinstance(part, Unknown) or part.high <= characters:
            return (part,)
        return (replace(part, high=characters // max(1, unbounded)),)

    flat = map_structure(parts, as_one)
    unbounded = sum(isinstance(part, Unknown) and math.isinf(part.high) for part in flat)
    return flat_map(flat, limited)

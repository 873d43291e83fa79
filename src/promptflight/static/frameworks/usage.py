"""Remembers which of a framework's objects were seen in use. One that never is still holds a prompt."""

import ast
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from promptflight.core.span import Span
from promptflight.static.evaluator import names
from promptflight.static.evaluator.prompt_sites import PromptSite, Watch

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator
    from promptflight.static.frameworks.parts import AnyPart

MAX_UNUSED = 40
"""For one entry."""


@dataclass
class ObjectUsage:
    fresh: "list[AnyPart]" = field(default_factory=list)
    """What the present run has made."""
    made: set[Span] = field(default_factory=set)
    used: set[Span] = field(default_factory=set)
    guesses: dict[PromptSite, Span] = field(default_factory=dict)
    """The runs that no code was seen to make, each with where its object is made."""

    def run_unused(self, ev: "Evaluator", entry: ast.AST) -> None:
        """Run what this entry made and left, as somebody out of sight will. The outermost object is made last."""
        pending, self.fresh = self.fresh[-MAX_UNUSED:], []
        for part in reversed(pending):
            if part.span not in self.used:
                self._guess(ev, _finished(ev, part, entry))
        self.fresh = []

    def _guess(self, ev: "Evaluator", part: "AnyPart") -> None:
        run = ev.run
        watch, run.watch, run.call_started = run.watch, Watch(), ev.tick()
        try:
            part.run_unseen(ev)
        finally:
            self.guesses |= dict.fromkeys(run.watch.prompt_sites, part.span)
            watch.prompt_sites += run.watch.prompt_sites
            run.watch = watch


def _finished(ev: "Evaluator", part: "AnyPart", entry: ast.AST) -> "AnyPart":
    """A global, with what the statements below it add."""
    target = entry.targets[0] if isinstance(entry, ast.Assign) else getattr(entry, "target", None)
    final = names.read_global(ev, ev.frame.scope.module, target.id) if isinstance(target, ast.Name) else None
    return final if isinstance(final, type(part)) and final.span == part.span else part

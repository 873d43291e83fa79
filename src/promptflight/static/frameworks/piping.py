"""The objects that `|` joins into a chain."""

from typing import TYPE_CHECKING

from promptflight.static.frameworks.parts import Part, Row
from promptflight.static.values.types import Call, Value

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator


class Piped(Part[Row]):
    def call_method(self, ev: "Evaluator", name: str, call: Call) -> Value | None:
        from promptflight.static.frameworks.chains import piped  # A chain is such an object too.

        if name in ("__or__", "__ror__", "pipe") and self.library.pipes:
            return piped(ev, self.library, [*call.args, self] if name == "__ror__" else [self, *call.args], call.span)
        return None

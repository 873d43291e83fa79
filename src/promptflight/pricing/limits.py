"""How much a model takes and gives: stated in the rule data, and carried by a `Model`."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Limits:
    window: int | None = None
    max_input: int | None = None
    max_output: int | None = None
    output_in_window: bool = True
    refuses_overflow: bool = True
    """Whether input plus the output cap past the window is refused, rather than the answer cut short."""
    limits_presumed: bool = False
    """The input limit is inferred from the model's family, so passing it proves nothing."""

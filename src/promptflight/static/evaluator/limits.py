"""The bounds of evaluation. Fuel is counted in statements."""

ENTRY_FUEL = 30_000
SIDE_CALL_FUEL = 2_500
"""For a call that is not known to lead to a prompt."""
SETUP_FUEL = 3_000
"""For a top-level statement or a constructor."""
MAX_CALL_DEPTH = 16
MAX_FRAMES = 60
MAX_UNROLLED = 400
MAX_CALLEES = 4


class OutOfFuelError(Exception):
    pass

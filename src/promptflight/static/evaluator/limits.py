"""The bounds of evaluation. Fuel is counted in statements."""

ENTRY_FUEL = 6_000
SIDE_CALL_FUEL = 1_500
"""For a call that is not known to lead to a prompt, once it has met long text or a message."""
PROBE_FUEL = 200
"""For such a call until then."""
REPEAT_FUEL = 250
"""For all the calls that bring the same texts and changing values to a function that was evaluated by itself."""
WEAK_CALL_FUEL = 40
"""For a call in a test, or one that is made for its side effects."""
SETUP_FUEL = 2_000
"""For a top-level statement."""
CONSTRUCTOR_FUEL = 800
"""For each attribute."""
MAX_TEXT_HELD = 400_000_000
"""Characters in all the long strings of one run, which the journal keeps alive."""
LONG_TEXT = 10_000
MAX_CALL_DEPTH = 16
MAX_FRAMES = 60
MAX_UNROLLED = 400
MAX_CALLEES = 4
MAX_PROVIDERS = 3
"""How many of the SDK calls behind one wrapper a caller's prompt is followed to."""


class OutOfFuelError(Exception):
    pass

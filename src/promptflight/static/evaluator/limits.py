"""The bounds of evaluation. Fuel is counted in statements."""

ENTRY_FUEL = 4_000
SIDE_CALL_FUEL = 1_500
"""For a call that gives a part of a prompt, and does not send it."""
SOURCE_CALL_FUEL = 200
"""For one that gives no long text, but something that changes."""
SMALL_CALL_FUEL = 50
"""For one that gives at most a sentence, a path or a name, and for the constructor of such a field."""
SETUP_FUEL = 2_000
"""For a top-level statement."""
ALL_SETUP_FUEL = 2_500
"""For all the earlier code that one question needs: top-level statements, constructors and other writers."""
CONSTRUCTOR_FUEL = 800
"""For each attribute."""
FEW_BRANCHES = 50
"""Past this many that are merged, a combination of their arms is as likely as not to be one that never runs."""
MAX_TEXT_HELD = 400_000_000
"""Characters in all the long strings of one run, which the journal keeps alive."""
LONG_TEXT = 10_000
MAX_CALL_DEPTH = 40
MAX_FRAMES = 90
MAX_UNROLLED = 400
MAX_CALLEES = 4


class OutOfFuelError(Exception):
    pass

"""One part of a proof, and how well it is shown."""

from enum import IntEnum
from typing import NamedTuple


class Standing(IntEnum):
    FALSE = 0
    OPEN = 1
    """Unknown, or small."""
    LIKELY = 2
    SHOWN = 3


class Claim(NamedTuple):
    standing: Standing
    why: str

"""How a prompt in source was found."""

from enum import IntEnum


class Certainty(IntEnum):
    """How much of a request a sighting shows."""

    MESSAGE = 0
    MESSAGES = 1
    SENT = 2

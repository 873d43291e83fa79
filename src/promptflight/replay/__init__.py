"""Runs recorded traffic through a guard, to show where the money went."""

from promptflight.replay.replayer import replay
from promptflight.replay.result import PromptAccount, Replay

__all__ = ["PromptAccount", "Replay", "replay"]

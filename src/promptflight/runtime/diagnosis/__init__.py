"""Finds the earlier request that a new one was meant to build on, and says how the two differ."""

from promptflight.runtime.diagnosis.diagnose import diagnose
from promptflight.runtime.diagnosis.memory import Memory
from promptflight.runtime.diagnosis.result import Diagnosis
from promptflight.runtime.diagnosis.turn import Family, SentBlocks, Turn

__all__ = ["Diagnosis", "Family", "Memory", "SentBlocks", "Turn", "diagnose"]

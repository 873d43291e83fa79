"""Validates settings, and the data under `rules/`."""

from promptflight.knowledge.data import After, Before, Bounds, Data, key_of, validated
from promptflight.knowledge.model_rows import model_facts

__all__ = ["After", "Before", "Bounds", "Data", "key_of", "model_facts", "validated"]

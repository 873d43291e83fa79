"""Finds the prompts in source code and templates, without running anything."""

from promptflight.static.linting import lint

__all__ = ["lint"]

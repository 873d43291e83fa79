"""Finds the prompts in source code and templates, without running anything."""

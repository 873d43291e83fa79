"""Turns what the evaluator saw into prompts, and those into findings."""

"""Finds where the text of a live request is written in the project's source and templates."""

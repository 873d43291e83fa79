"""Evaluates Python abstractly. It never imports or runs the code."""

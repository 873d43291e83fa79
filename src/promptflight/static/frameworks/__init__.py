"""Frameworks' models, templates, agents and chains, as the rows of `rules/sinks/` describe them."""

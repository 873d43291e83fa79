"""Templates: rendered abstractly with the values that code gives them, or linted by themselves."""

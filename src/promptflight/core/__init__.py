"""The types that every layer shares. They import nothing else of ours, and only the standard library."""

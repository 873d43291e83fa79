"""Rewrites source so that findings go away. Importing the modules of this package imports LibCST."""

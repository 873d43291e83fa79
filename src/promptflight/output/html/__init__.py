"""Self-contained pages. They hold no script and fetch nothing, and their policy forbids both."""

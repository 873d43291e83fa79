"""What the user sees. Each format of `check` is a module in `formats/`."""

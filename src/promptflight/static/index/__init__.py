"""Stage 1. Reads each Python file once, into a small record that depends on nothing but the file and the rules."""

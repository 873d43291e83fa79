"""The files of the project being linted."""

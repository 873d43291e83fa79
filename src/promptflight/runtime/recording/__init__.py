"""Brings the model calls of several processes to one guard, for `promptflight run` and the pytest plugin.

Each process writes what it sends and gets to a private folder, the spool, one file an event (`spool.py`). The process
that holds the guard reads and deletes them (`recorder.py`). So the program waits for no check, and a prompt that
differs only between processes is still compared. `startup/` starts the writing in each new Python process.
"""

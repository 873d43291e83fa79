"""The language server.

`protocol` speaks to the editor, and `session` decides what to work out and when. The work itself (`diagnostics`,
`lenses`, `actions`) is a function of a `snapshot` of the editor, and runs in a `worker` process.
"""

"""The one lock of all guards.

A fork waits for it. So a child never inherits it, or a lock that is taken under it, in the held state.
"""

import os
from threading import RLock

LOCK = RLock()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release)

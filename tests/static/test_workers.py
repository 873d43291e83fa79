"""Work that is shared among processes comes back whole, and leaves none of them behind."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="workers need Linux and two cores"
)
# In a process of its own, as a thread that another test left would keep it from forking.
SCRIPT = """
import os
from contextlib import closing
from promptflight.static import workers
{before}
def set_up(ask):
    return lambda task: {work}
with closing(workers.Team(set_up, lambda number: 60 // number)) as team:
    assert team.start()
    try:
        results = [result for _, result in sorted(team.map(range(1, 7)))]
        print({shown})
    except Exception as error:
        print(type(error).__name__)
assert not open(f"/proc/self/task/{{os.getpid()}}/children").read()
"""


def printed(work, before="", shown="results"):
    script = SCRIPT.format(work=work, before=before, shown=shown)
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


def test_workers_ask_the_first_process():
    assert printed("ask(task)") == "[60, 30, 20, 15, 12, 10]"


def test_a_worker_that_has_grown_is_replaced():
    assert printed("os.getpid()", "workers._MOST_GROWTH = -10**9", "len(set(results))") == "6"


@pytest.mark.parametrize("work", ["1 // (task - 3)", "ask(task - 3)"])
def test_an_error_on_either_side_reaches_the_caller(work):
    assert printed(work) == "ZeroDivisionError"


def test_a_worker_that_dies_is_not_waited_for():
    assert printed("os._exit(1)") == "EOFError"

"""Builds a prompt in several fresh processes, each with its own clock and hash seed, and compares the results."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

from promptflight.core.change import Rate
from promptflight.core.errors import InputError
from promptflight.core.prompt import Api, Block, Prompt
from promptflight.guessing.turns import mark_turns
from promptflight.runtime.diagnosis.texts import compare, excerpt
from promptflight.runtime.hooks.caller import own_file

try:
    import cloudpickle  # type: ignore[import-untyped]
    import time_machine  # noqa: F401 - the builds need it
except ImportError as missing:
    raise ImportError("assert_stable_prompt needs an extra: pip install 'promptflight[pytest]'") from missing

_BUILDS = 5  # A set of two keeps its order in all of them one time in sixteen.
_STEP = timedelta(minutes=21, seconds=7, microseconds=123_457)
_TIMEOUT = 120
_BUILD = """
import asyncio, pickle, sys
import time_machine
with open(sys.argv[1], "rb") as job:
    sys.path[:], api, model = pickle.load(job)
    with time_machine.travel(float(sys.argv[2])):
        built = pickle.load(job)()  # Imports happen here, so a clock that is read on import is moved too.
        built = asyncio.run(built) if asyncio.iscoroutine(built) else built
from promptflight.apis import read_request
with open(sys.argv[3], "wb") as result:
    pickle.dump(read_request(built, api, model), result)
"""


def assert_stable_prompt(
    build: Callable[[], object], api: Api | str | None = None, model: str | None = None, *, across_days: bool = False
) -> None:
    """Fail unless what `build()` returns, a request, a list of messages or a text, is the same every time.

    The last user turn may differ if anything stands ahead of it. The date may differ unless `across_days` is set.
    """
    __tracebackhide__ = True
    if not callable(build):
        raise InputError("give a function that builds the prompt, such as `lambda: build_request()`, not its result")
    start = datetime.now(UTC).replace(hour=1, minute=7)  # Almost nowhere does the date change in the next 90 minutes.
    clocks = [start + seed * (_STEP + timedelta(days=33 * across_days)) for seed in range(_BUILDS)]
    with TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        job = Path(folder, "job")
        job.write_bytes(pickle.dumps((sys.path, api, model)) + _pickled(build))
        first, *others = pool.map(lambda seed: _built(job, seed, clocks[seed]), range(_BUILDS))
    for seed, other in enumerate(others, 1):
        if difference := _first_difference(first, other):
            where, *values = difference
            shown = (
                f"  {clocks[run]:%Y-%m-%d %H:%M:%S} UTC, PYTHONHASHSEED={run}: {value}"
                for run, value in zip((0, seed), values, strict=True)
            )
            raise AssertionError("\n".join([f"the prompt is not the same every time: it differs at {where}", *shown]))


def _pickled(build: Callable[[], object]) -> bytes:
    # Another process often cannot import a test module by its name, so those go by value.
    rewritten = {module for module in list(sys.modules.values()) if "@pytest_ar" in getattr(module, "__dict__", ())}
    tests = [module for module in rewritten if own_file(module.__file__ or "") and module.__name__ in sys.modules]
    for module in tests:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(build))
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(f"cannot send the function to another process ({error}); create that inside it") from None
    finally:
        for module in tests:
            cloudpickle.unregister_pickle_by_value(module)


def _built(job: Path, seed: int, clock: datetime) -> Prompt:
    result = job.with_name(f"prompt-{seed}")
    command = [sys.executable, "-c", _BUILD, str(job), str(clock.timestamp()), str(result)]
    environment = os.environ | {"PYTHONHASHSEED": str(seed)}
    run = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace", timeout=_TIMEOUT)
    if run.returncode:
        raise AssertionError(f"the prompt could not be built in a fresh process:\n{run.stderr}")
    prompt: Prompt = pickle.loads(result.read_bytes())
    return prompt


def _first_difference(first: Prompt, other: Prompt) -> tuple[str, str, str] | None:
    for old, new in zip_longest(_reusable(first), _reusable(other)):
        if old is None or new is None:
            return (old.path, "is there", "is missing") if old else (new.path, "is missing", "is there")
        if old.text != new.text:
            offset = compare(old.text, new.text).offset
            return f"{new.path}, character {offset:,}", excerpt(old.text, offset), excerpt(new.text, offset)
        if (old.role, old.data) != (new.role, new.data):
            return new.path, excerpt(f"{old.role} {old.data}", 0), excerpt(f"{new.role} {new.data}", 0)
    for key in first.settings | other.settings:
        if (before := repr(first.settings.get(key))) != (after := repr(other.settings.get(key))):
            return key, before, after
    return None


def _reusable(prompt: Prompt) -> list[Block]:
    mark_turns(prompt)
    return [block for block in prompt.blocks if block.rate is not Rate.CALL] or prompt.blocks

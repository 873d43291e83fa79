"""The variables by which a recording reaches new processes."""

import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import wrapt

SPOOLS, PACKAGES, DRY_RUN, IGNORED = (f"PROMPTFLIGHT_{name}" for name in ("SPOOLS", "PACKAGES", "DRY_RUN", "IGNORED"))
_STARTUP = str(Path(__file__).with_name("startup"))
_ENV_POSITION = 10  # Among the arguments of `subprocess.Popen`.

passed_on: dict[str, str] = {}
"""Ours, in this process. Its children get them even if it gives them an environment of their own."""


def with_spool(variables: Mapping[str, str], spool: Path) -> dict[str, str]:
    """What to add to `variables`, so that a process also writes to `spool`."""
    packages = (Path(wrapt.__file__).parents[1], Path(__file__).parents[3])
    return {
        SPOOLS: _joined(variables.get(SPOOLS), str(spool)),
        PACKAGES: _joined(*map(str, packages)),
        "PYTHONPATH": _python_path(variables),
    }


def pass_on(variables: Mapping[str, str]) -> None:
    passed_on.clear()
    passed_on.update({name: variables[name] for name in (SPOOLS, PACKAGES, DRY_RUN) if name in variables})
    _patch_popen()


@cache
def _patch_popen() -> None:
    wrapt.register_post_import_hook(lambda it: wrapt.wrap_function_wrapper(it.Popen, "__init__", _open), "subprocess")


def _open(plain: Any, process: object, args: Any, kwargs: Any) -> Any:
    if passed_on and len(args) <= _ENV_POSITION:
        given = os.environ if kwargs.get("env") is None else kwargs["env"]
        variables = passed_on | {os.fsdecode(name): os.fsdecode(value) for name, value in given.items()}
        variables["PYTHONPATH"] = _python_path(variables)
        if variables != given:
            kwargs = kwargs | {"env": variables}
    return plain(*args, **kwargs)


def _python_path(variables: Mapping[str, str]) -> str:
    folders = variables.get("PYTHONPATH", "")
    return folders if folders.partition(os.pathsep)[0] == _STARTUP else _joined(_STARTUP, folders)


def _joined(*parts: str | None) -> str:
    return os.pathsep.join(filter(None, parts))

"""Finds and reads the settings."""

import os
import re
import textwrap
import tomllib
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Any

from promptflight.config.settings import Config
from promptflight.core.errors import ConfigError

_OWN_FILE = "promptflight.toml"
_SHARED_FILE = "pyproject.toml"
_TABLE = "promptflight"
_TABLE_KEY = re.compile(rb"""tool\s*\.\s*["']?promptflight""")
BASELINE_FILE = ".promptflight-baseline.json"


def find_root(start: Path) -> Path:
    """The nearest folder of the repository, from `start` upwards, with our settings or baseline.

    With none, it is the nearest with a pyproject.toml, the top of the repository, or the folder of `start`.
    """
    start = start.resolve()
    folder, package = start if start.is_dir() else start.parent, None
    for candidate in (folder, *folder.parents):
        if (candidate / _OWN_FILE).exists() or (candidate / BASELINE_FILE).exists() or _has_table(candidate):
            return candidate
        package = package or (candidate if (candidate / _SHARED_FILE).exists() else None)
        if (candidate / ".git").exists():
            return package or candidate
    return package or folder


def _has_table(folder: Path) -> bool:
    """The file is not parsed here, so that a mistake in it is reported where it is read."""
    try:
        return bool(_TABLE_KEY.search((folder / _SHARED_FILE).read_bytes()))
    except OSError:
        return False


def config_file_in(root: Path) -> Path | None:
    return next((root / name for name in (_OWN_FILE, _SHARED_FILE) if (root / name).is_file()), None)


def load_config(root: Path) -> Config:
    return read_config(path) if (path := config_file_in(root)) else Config()


def read_config(path: Path) -> Config:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigError(f"{path}: not valid TOML: {error}") from None
    if path.name != _SHARED_FILE and set(document) != {"tool"}:
        return _validate(document, f"{path}: ")
    tools = document.get("tool")
    tools = tools if isinstance(tools, dict) else {}
    for name in tools.keys() - {_TABLE}:
        if get_close_matches(name.lower(), [_TABLE], cutoff=0.9):
            raise ConfigError(f"{path}: tool.{name}: unknown table; did you mean {_TABLE!r}?")
    if not isinstance(settings := tools.get(_TABLE, {}), dict):
        raise ConfigError(f"{path}: tool.{_TABLE}: should be a table")
    return _validate(settings, f"{path}: tool.{_TABLE}.")


def with_options(config: Config, **options: Any) -> Config:
    """`config` with the options that are not None in place of its settings."""
    return Config(**dict(config) | {key: value for key, value in options.items() if value is not None})


def config_for_call(given: Config | None) -> Config:
    """A library call's own settings, or else those of the project that holds the working directory, read once."""
    if given is None:
        return _config_around(os.getcwd())  # noqa: PTH109  A Path costs a tenth of a count.
    if not isinstance(given, Config):
        raise ConfigError(f"config must be a promptflight.Config(...), not {type(given).__name__}")
    return given


@lru_cache(maxsize=16)
def _config_around(folder: str) -> Config:
    return load_config(find_root(Path(folder)))


def _validate(settings: dict[str, Any], origin: str) -> Config:
    try:
        return Config(**settings)
    except ConfigError as error:
        raise ConfigError(textwrap.indent(str(error), origin)) from None

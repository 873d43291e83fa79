"""Finds the project and its settings. Unlike validating them, this takes no time to import."""

import re
import tomllib
from pathlib import Path
from typing import Any

from promptflight.core.errors import ConfigError

_OWN_FILE = "promptflight.toml"
_SHARED_FILE = "pyproject.toml"
_TABLE = "promptflight"
_TABLE_KEY = re.compile(rb"""tool\s*\.\s*["']?promptflight""")
BASELINE_FILE = ".promptflight-baseline.json"
SETTINGS_AND_BASELINE = (_OWN_FILE, _SHARED_FILE, BASELINE_FILE)


def find_root(start: Path) -> Path:
    """The nearest folder of the repository, from `start` upwards, with our settings or baseline.

    With none, it is the nearest with a pyproject.toml, the top of the repository, or the folder of `start`.
    """
    start = start.resolve()
    folder, package = start if start.is_dir() else start.parent, None
    for candidate in (folder, *folder.parents):
        if is_root(candidate):
            return candidate
        package = package or (candidate if (candidate / _SHARED_FILE).exists() else None)
        if (candidate / ".git").exists():
            return package or candidate
    return package or folder


def is_root(folder: Path) -> bool:
    """Whether it has settings or a baseline of its own."""
    return (folder / _OWN_FILE).exists() or (folder / BASELINE_FILE).exists() or _has_table(folder)


def baseline_file(root: Path) -> Path:
    """The nearest baseline of the repository, which may serve several projects. With none, where the root's goes."""
    for folder in (root, *root.parents):
        if (folder / BASELINE_FILE).exists():
            return folder / BASELINE_FILE
        if (folder / ".git").exists():
            break
    return root / BASELINE_FILE


def _has_table(folder: Path) -> bool:
    """The file is not parsed here, so that a mistake in it is reported where it is read."""
    try:
        return bool(_TABLE_KEY.search((folder / _SHARED_FILE).read_bytes()))
    except OSError:
        return False


def config_file_in(root: Path) -> Path | None:
    return next((root / name for name in (_OWN_FILE, _SHARED_FILE) if (root / name).is_file()), None)


def read_settings(path: Path) -> tuple[dict[str, Any], str]:
    """As they are written, and how to begin a message about one of them."""
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigError(f"{path}: not valid TOML: {error}") from None
    if path.name != _SHARED_FILE and set(document) != {"tool"}:
        return document, f"{path}: "
    tools = document.get("tool")
    tools = tools if isinstance(tools, dict) else {}
    for name in tools.keys() - {_TABLE}:
        if _is_misspelt_table(name.lower()):
            raise ConfigError(f"{path}: tool.{name}: unknown table; did you mean {_TABLE!r}?")
    if not isinstance(settings := tools.get(_TABLE, {}), dict):
        raise ConfigError(f"{path}: tool.{_TABLE}: should be a table")
    return settings, f"{path}: tool.{_TABLE}."


def _is_misspelt_table(name: str) -> bool:
    from difflib import get_close_matches

    return bool(get_close_matches(name, [_TABLE], cutoff=0.9))

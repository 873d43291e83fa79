"""Loads the settings."""

import os
import textwrap
from functools import lru_cache
from pathlib import Path
from typing import Any

from promptflight.config.settings import Config
from promptflight.core.errors import ConfigError
from promptflight.settings_file import config_file_in, find_root, read_settings


def load_config(root: Path) -> Config:
    return read_config(path) if (path := config_file_in(root)) else Config()


def read_config(path: Path) -> Config:
    settings, origin = read_settings(path)
    try:
        return Config(**settings)
    except ConfigError as error:
        raise ConfigError(textwrap.indent(str(error), origin)) from None


def with_options(config: Config, **options: Any) -> Config:
    """`config` with the options that are not None in place of its settings."""
    changed = {
        key: value
        for key, value in options.items()
        if value is not None and (tuple(value) if isinstance(value, list) else value) != getattr(config, key)
    }
    valid = Config(**changed)
    return config.replaced(**{key: getattr(valid, key) for key in changed})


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

"""The user's settings. A section of them is a module here and one field of `Config`."""

from promptflight.config.loading import (
    BASELINE_FILE,
    config_file_in,
    config_for_call,
    find_root,
    load_config,
    read_config,
    with_options,
)
from promptflight.config.settings import Config, known_rule

__all__ = [
    "BASELINE_FILE",
    "Config",
    "config_file_in",
    "config_for_call",
    "find_root",
    "known_rule",
    "load_config",
    "read_config",
    "with_options",
]

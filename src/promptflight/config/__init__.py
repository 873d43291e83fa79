"""The user's settings. A section of them is a module here and one field of `Config`."""

from promptflight.config.loading import config_for_call, load_config, read_config, with_options
from promptflight.config.settings import Config, known_rule

__all__ = ["Config", "config_for_call", "known_rule", "load_config", "read_config", "with_options"]

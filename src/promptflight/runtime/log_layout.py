"""The schema of `rules/guard_log.toml`."""

import re
from functools import cache

from promptflight.knowledge import Data, validated
from promptflight.rule_files import RULES, read_toml


class LogLayout(Data):
    logged: frozenset[str]
    secret: re.Pattern[str]
    own_data: frozenset[str]


@cache
def log_layout() -> LogLayout:
    return validated(LogLayout, read_toml(RULES / "guard_log.toml"))

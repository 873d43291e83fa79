"""Which files the settings leave out."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from promptflight.core.errors import InputError

if TYPE_CHECKING:
    from promptflight.config import Config

_TEST = re.compile(r"(?:^|/)(?:tests?/|(?:test_[^/]*|[^/]*_test|tests|conftest)\.py(?:/|$))")


class Exclusion:
    def __init__(self, root: Path, config: "Config | None") -> None:
        self._prefix, self._has_tests = str(root).rstrip(os.sep) + os.sep, bool(config and config.include_tests)
        self._patterns = None
        if config and config.exclude:
            from pathspec import GitIgnoreSpec

            try:
                self._patterns = GitIgnoreSpec.from_lines(config.exclude)
            except ValueError as error:
                raise InputError(f"exclude: {error}") from None

    def __call__(self, path: str, is_folder: bool = False) -> bool:
        if not path.startswith(self._prefix):
            return False
        relative = path.removeprefix(self._prefix).replace(os.sep, "/") + "/" * is_folder
        # A pattern with `!` may take a test back in.
        if self._patterns and (verdict := self._patterns.check_file(relative).include) is not None:
            return verdict
        return not self._has_tests and _TEST.search(relative) is not None

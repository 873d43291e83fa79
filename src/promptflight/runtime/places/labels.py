"""The names of live prompts. Nothing is looked up until a name is read."""

import encodings.utf_8_sig  # noqa: F401  These two load now, as a fork must not find a search in mid-import.
import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

import pathspec  # noqa: F401

from promptflight.config import Config
from promptflight.config.patterns import SEPARATOR, covers_prompt
from promptflight.core.span import Span
from promptflight.runtime.places.search import Home, ProjectTexts
from promptflight.settings_file import find_root

_MOST_SEARCHES = 50  # For one calling line, whose text may be new on every call.
_MOST_HOMES = 1000


class Places:
    """What has been found in the project. Threads share it without a lock: a race only repeats a search."""

    def __init__(self, root: Path, without: Collection[Path] = ()) -> None:
        """`without` are files that hold whole prompts and are no source, such as a log that is being replayed."""
        self._root, self._without = root, without
        self._texts: dict[Path, ProjectTexts] = {}
        self._homes: dict[str, Home] = {}
        self._searches = Counter[Span | None]()
        self._names: dict[tuple[Span, str], str] = {}

    def texts(self, caller: Span | None) -> ProjectTexts:
        """Of the project around the working directory, unless the calling line is in another."""
        root = self._root
        if caller and not (_is_project(root) and caller.path.is_relative_to(root)):
            root = find_root(caller.path)
        return self._texts.setdefault(root, ProjectTexts(root, without=self._without, walks=_is_project(root)))

    def home_of(self, text: str, caller: Span | None) -> Home | None:
        known = [home for home in list(self._homes.values()) if home.is_in(text)]
        home = max(known, key=lambda home: home.size, default=None)
        if (home and 2 * home.size > len(text)) or self._searches[caller] >= _MOST_SEARCHES:
            return home
        self._searches[caller] += 1
        home = self.texts(caller).home_of(text, near=[caller.path] if caller else ())
        if home and len(self._homes) < _MOST_HOMES:
            self._homes[home.name] = home
        return home

    def name_of(self, caller: Span, home: Home | None) -> str:
        if (key := (caller, home.name if home else "")) not in self._names:
            self._names[key] = self.texts(caller).name_of(caller, home)
        return self._names[key]


def _is_project(folder: Path) -> bool:
    """A service may well be started in `/`."""
    return folder != folder.parent


class Label:
    """A prompt's name: that of its calling line, else of the place where most of its text is written."""

    def __init__(
        self, fallback: str, places: Places | None = None, texts: Sequence[str] = (), caller: Span | None = None
    ) -> None:
        self._places, self.caller = places, caller
        self._unsought: Sequence[str] | None = texts if places else None
        self._name = fallback
        self._home: Home | None = None

    @property
    def is_known(self) -> bool:
        return self._unsought is None

    @property
    def name(self) -> str:
        self._look_up()
        return self._name

    @property
    def span(self) -> Span | None:
        self._look_up()
        return self._home.span if self._home else None

    def settings(self, config: Config, given: str | None) -> Config:
        """`config` with the budgets of `[prompts]` that name the prompt's text, its calling line or its given name."""
        path, _, full = self.name.partition(SEPARATOR)
        # A name covers its `#` and `@` forms.
        places = [(path, re.sub(ending, "", full)) for ending in ("$", "@.*", r"#\d+", "[#@].*")]
        places += [self._home.name.partition(SEPARATOR)[::2]] if self._home else []
        budget = config.budget
        for pattern, own in config.prompts.items():
            if pattern == given or any(covers_prompt(pattern, path, [scope], [path]) for path, scope in places):
                budget = budget.overlaid(own)
        return config.replaced(budget=budget)

    def _look_up(self) -> None:
        if (texts := self._unsought) is None or self._places is None:
            return
        self._home = self._places.home_of("\n".join(texts), self.caller)
        if self.caller:
            self._name = self._places.name_of(self.caller, self._home)
        elif self._home:
            self._name = self._home.name
        self._unsought = None

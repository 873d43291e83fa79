"""Looks up a request's fixed text in the files of a project. Files are read for each question, and none is kept."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from promptflight.config.patterns import SEPARATOR
from promptflight.core.span import Span
from promptflight.runtime.places.fragments import Passage, normalised, passages
from promptflight.runtime.places.names import MODULE, Outline, reached_from
from promptflight.runtime.places.slots import Surroundings
from promptflight.static.source.discovery import walk

MOST_FILES, MOST_FILE_BYTES = 50_000, 1_000_000
_PYTHON = (".py", ".pyw")
_DATA = (".yaml", ".yml", ".toml", ".json", ".prompty", ".prompt")
_TEMPLATES = (
    *(".md", ".txt", ".text", ".xml", ".html", ".j2", ".jinja", ".jinja2", ".tmpl", ".tpl", ".template"),
    *(".mustache", ".hbs", ".handlebars", ".liquid", ".mako"),
)
# Tests, recordings and documentation quote prompts, so a place elsewhere goes first.
_QUOTING = re.compile(
    r"(?:^|/)(?:tests?/|docs?/|cassettes?/|_*snapshots?_*/|test_[^/]*$|[^/]*_test\.py$|readme[^/]*$)", re.IGNORECASE
)
_PHRASE = re.compile(r"[^\n\"'\\{}]{12,24}")
_PHRASES, _LONGEST_READ = 24, 200_000
_LEAST_LINE, _LEAST_HOME = 16, 24
_LEAST_SHARE, _SURELY_HOME = 0.05, 200  # A prompt is not named after a scrap of it.
_LINE_END = re.compile(r"\n|\\n|(?<=[^.!?]{40}[.!?]) ")  # A long line counts by its sentences.


class Home(NamedTuple):
    """Where most of a prompt's fixed text is written."""

    span: Span
    name: str
    size: int
    """About how many of the prompt's characters are written there."""
    phrases: tuple[str, ...]
    """Pieces of that text, by which to know the prompt again."""

    def is_in(self, text: str) -> bool:
        return bool(self.phrases) and all(phrase in text for phrase in self.phrases)


class _File(NamedTuple):
    path: Path
    text: str
    is_original: bool

    def passages(self) -> Iterator[Passage]:
        return passages(self.text, is_python=self.path.suffix.lower() in _PYTHON)

    def span(self, start: int, end: int) -> Span:
        line, end_line = (self.text.count("\n", 0, at) + 1 for at in (start, end))
        column, end_column = (at - self.text.rfind("\n", 0, at) for at in (start, end))
        return Span(self.path, line, column, end_line, end_column + (start == end))


class ProjectTexts:
    def __init__(self, root: Path, *, without: Collection[Path] = (), walks: bool = True) -> None:
        """It reads no file of `without` and, unless it `walks`, only those in `root` itself."""
        self.root, self._without, self._walks = root, without, walks
        self._paths: list[Path] | None = None

    def entry_of(self, text: str, offset: int, length: int = 0, near: Iterable[Path] = ()) -> Span | None:
        """Where the value at `text[offset:offset + length]` enters. None if no place fits, or several fit alike.

        Among places that fit alike, one in a file of `near` wins.
        """
        difference, near = Surroundings(text, offset, length), set(near)
        ranked = [
            ((fit.takes_value, file.is_original, *fit[1:], file.path in near), file, slot)
            for file in self._holding(difference.probes())
            for passage in file.passages()
            for slot in passage.slots
            if (fit := difference.fit(slot, is_data=file.path.suffix.lower() in _DATA))
        ]
        best = max((rank for rank, _, _ in ranked), default=None)
        spans = [file.span(slot.start, slot.end) for rank, file, slot in ranked if rank == best]
        return spans[0] if len({span[:2] for span in spans}) == 1 else None

    def home_of(self, text: str, near: Iterable[Path] = ()) -> Home | None:
        """The string or template that holds the most of `text`."""
        text, near = text[:_LONGEST_READ], set(near)
        phrases, words = _PHRASE.findall(text), normalised(text)
        phrases = phrases[: _PHRASES // 3] + phrases[_PHRASES // 3 :: max(1, len(phrases) // _PHRASES)]
        least = max(_LEAST_HOME, min(_LEAST_SHARE * len(text), _SURELY_HOME))
        found = [
            (file, lines)
            for file in self._holding(phrases)
            for passage in file.passages()
            if (lines := _lines_among(passage, words)) and _size(lines) >= least
        ]
        if not found:
            return None
        file, lines = max(found, key=lambda pair: (pair[0].is_original, _size(pair[1]), pair[0].path in near))
        start = lines[0][0] + len(lines[0][1]) - len(lines[0][1].lstrip())
        span, written = file.span(start, start), "\n".join(line for _, line in lines)
        known = tuple(phrase for phrase in phrases if phrase in written)
        return Home(span, self._name(span, file.text), _size(lines), known)

    def name_of(self, caller: Span, home: Home | None = None) -> str:
        """Of the prompt that a line sends. If that line's function is handed the text, `@` and its name follow."""
        path, source = self.relative(caller.path), _read(caller.path)
        if home and not source:
            return home.name
        if caller.path.suffix.lower() not in _PYTHON:
            return path
        outline = Outline(source)
        name = f"{path}{SEPARATOR}{outline.call_at(caller.line)}"
        if home is None or home.name == f"{path}{SEPARATOR}{outline.scope_at(caller.line)}":
            return name
        written, scopes = home.span.path, home.name.partition(SEPARATOR)[2].removeprefix(MODULE).split(".")
        outlines = [outline, *([Outline(_read(written))] if scopes[0] and written != caller.path else [])]
        reached = reached_from(outline.words_of(outline.scope_at(caller.line)), outlines)
        is_its_own = reached.issuperset(re.findall(r"\w+", scopes[-1] or written.stem))
        return name if is_its_own else f"{name}@{scopes[0] or written.name}"

    def relative(self, path: Path) -> str:
        """A file outside the project goes by its last name, which is the same on every machine."""
        return path.relative_to(self.root).as_posix() if path.is_relative_to(self.root) else path.name

    def _name(self, span: Span, source: str) -> str:
        path = self.relative(span.path)
        return (
            f"{path}{SEPARATOR}{Outline(source).scope_at(span.line)}" if span.path.suffix.lower() in _PYTHON else path
        )

    def _holding(self, probes: Iterable[str]) -> Iterator[_File]:
        if self._paths is None:
            names = islice(walk(self.root) if self._walks else map(str, sorted(self.root.iterdir())), MOST_FILES)
            paths = (Path(name) for name in names if name.lower().endswith(_PYTHON + _DATA + _TEMPLATES))
            self._paths = [path for path in paths if path not in self._without]
        probes = list(probes)
        for path in self._paths if probes else ():
            text = _read(path)
            if any(probe in text for probe in probes):
                yield _File(path, text, not _QUOTING.search(self.relative(path)))


def _read(path: Path) -> str:
    try:
        is_plain = path.is_file() and path.stat().st_size <= MOST_FILE_BYTES
        return path.read_text(encoding="utf-8-sig", errors="replace") if is_plain else ""
    except OSError:
        return ""


def _lines_among(passage: Passage, words: str) -> list[tuple[int, str]]:
    """The lines of a passage that the prompt holds, each with about where it starts in the file."""
    found = []
    for start, text in passage.fragments:
        at = 0
        for line in _LINE_END.split(text) if len(text) >= _LEAST_LINE else ():
            at = text.index(line, at)
            # In YAML, TOML and JSON, a text's first line starts with its key.
            for part in (line, re.sub(r"""\A\W*[\w.-]+["']?\s*[:=]""", "", line).rstrip(",")):
                if len(part) >= _LEAST_LINE and len(own := normalised(part)) >= _LEAST_LINE and own in words:
                    found.append((start + at, part))
                    break
    return found


def _size(lines: list[tuple[int, str]]) -> int:
    return sum(len(line.strip()) for _, line in lines)

"""Finds a template by its name."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from promptflight.core.span import Span, Step
from promptflight.static.library import dicts, paths
from promptflight.static.values.merging import each, is_nothing, options_of
from promptflight.static.values.sequences import leaves
from promptflight.static.values.text import literal, text_of
from promptflight.static.values.types import NONE, Call, DictObj, ListObj, Modelled, Unknown, Value
from promptflight.static.values.unknowns import element_of, entries_of, looked_up

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator


class Loader(Modelled):
    def find(self, ev: "Evaluator", name: str, span: Span) -> Value | None:
        """The template's text, or None if there is no such template."""
        return None

    def call_method(self, ev: "Evaluator", name: str, call: Call) -> Value | None:
        if name != "get_source" or len(call.args) < 2:
            return None
        return ev.new_list((load(ev, self, call.args[1], call.span), Unknown(), Unknown()), "tuple")


def load(ev: "Evaluator", loader: Loader, name: Value, span: Span, may_be_missing: bool = False) -> Value:
    """The text of the template of this name, or of the first that exists among a list of names."""

    def load_one(option: Value) -> Value:
        listed = option.items if isinstance(option, ListObj) else (option,)
        names = [text for item in listed if isinstance(item, Value) and (text := text_of(item)) is not None]
        if not names:
            result = looked_up(option)
            result.reason = "the name of a template is not known"
            return result
        for each_name in names:
            if found := loader.find(ev, each_name, span):
                return found
        return literal("") if may_be_missing else Unknown(reason=f"the template `{names[0]}` was not found")

    return each(name, load_one)


def _read(ev: "Evaluator", path: Path, encoding: Value | None) -> Value:
    text = paths.read(ev, literal(str(path)), encoding)
    ev.templates.rendered.add(path)
    if isinstance(text, Unknown) and text.reason:
        ev.templates.problems.setdefault(path, Step(Span(path, 1), text.reason.partition("was not read: ")[2]))
    return text


@dataclass(eq=False)
class Folders(Loader):
    folders: Sequence[Value]
    """Where one is not known, the project's only template of that name is taken."""
    encoding: Value | None = None
    suffixes: Sequence[str] = ("",)
    prefixes: Sequence[str] = ("",)

    def find(self, ev: "Evaluator", name: str, span: Span) -> Value | None:
        places = [paths.path_of(option) for folder in self.folders for option in options_of(folder)]
        folder, slash, last = name.lstrip("/").rpartition("/")
        for file_name in (f"{folder}{slash}{start}{last}{end}" for start in self.prefixes for end in self.suffixes):
            for path in (paths.on_disk(ev, place / file_name) for place in places if place is not None):
                is_outside = not path.is_relative_to(ev.project.root) and not ev.project.holds(path)
                if is_outside and ".." in PurePosixPath(name).parts:
                    return Unknown(reason=f"`{name}` was not read: it leads out of the project")
                if not is_outside and ev.project.is_file(path):
                    return _read(ev, path, self.encoding)
            if any(place is None or not ev.project.holds(paths.on_disk(ev, place)) for place in places):
                ending = os.sep + os.path.normpath(file_name)
                found = ev.project.files_ending_with(ending)
                if len(found) == 1:
                    return _read(ev, found[0], self.encoding)
        return None


@dataclass(eq=False)
class TableLoader(Loader):
    """Texts by name, or with `delimiter`, loaders by the start of the name."""

    table: Value
    delimiter: str | None = None

    def find(self, ev: "Evaluator", name: str, span: Span) -> Value | None:
        key, _, rest = name.partition(self.delimiter) if self.delimiter else (name, "", "")
        found = dicts.get(entries_of(self.table), literal(key), NONE)
        return None if is_nothing(found) else loader_of(found).find(ev, rest, span) if self.delimiter else found


@dataclass(eq=False)
class Several(Loader):
    loaders: Sequence[Value]

    def find(self, ev: "Evaluator", name: str, span: Span) -> Value | None:
        return next(filter(None, (loader_of(loader).find(ev, name, span) for loader in self.loaders)), None)


@dataclass(eq=False)
class Function(Loader):
    """The project's own function. It gives the text, alone or at the head of a tuple."""

    function: Value
    ahead: tuple[Value, ...] = ()

    def find(self, ev: "Evaluator", name: str, span: Span) -> Value | None:
        found = ev.call(self.function, Call([*self.ahead, literal(name)], {}, span))
        if is_nothing(found):
            return None
        return each(found, lambda one: element_of(one.items[:1]) if isinstance(one, ListObj) else one)


def folders_in(value: Value | None) -> list[Value]:
    return leaves(value.items) if isinstance(value, ListObj) else [value or Unknown()]


def loader_of(value: Value | None) -> Loader:
    options = [option for option in options_of(value or NONE) if not is_nothing(option)]
    if len(options) != 1:
        return Several(options)
    only = options[0]
    return (
        only if isinstance(only, Loader) else TableLoader(only) if isinstance(only, DictObj) else Folders([Unknown()])
    )

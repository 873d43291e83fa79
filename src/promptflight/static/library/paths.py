"""Paths, and the files that code reads. Nothing outside the project is ever opened."""

import fnmatch
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from promptflight.core.span import Span
from promptflight.static.evaluator import imports
from promptflight.static.evaluator.scopes import Module
from promptflight.static.library import Model, sources
from promptflight.static.source.reading import UnreadableError
from promptflight.static.values.concrete import computed, fixed_list
from promptflight.static.values.merging import each, merge
from promptflight.static.values.sequences import derived
from promptflight.static.values.text import literal, text_of
from promptflight.static.values.types import TRUE, Call, Const, Items, Modelled, Shuffle, Unknown, Value
from promptflight.static.values.unknowns import looked_up

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

_TEXT_ATTRIBUTES = ("name", "stem", "suffix")
_PURE_METHODS = ("with_name", "with_suffix", "with_stem", "as_posix")
_SAME_PLACE = ("resolve", "absolute", "expanduser")
MAX_LISTED = 100
_LONGEST_PATH = 4_096


def path_of(value: Value | None) -> Path | None:
    if isinstance(value, Const) and isinstance(value.value, Path):
        return value.value if len(str(value.value)) <= _LONGEST_PATH else None
    return None if (text := text_of(value)) is None or len(text) > _LONGEST_PATH else Path(text)


def on_disk(ev: "Evaluator", path: Path) -> Path:
    """A relative path starts from a working directory that we do not know: the root, or a folder above the code."""
    if not path.is_absolute():
        bases = [
            ev.project.root,
            *(folder for frame in ev.frames[::-1] for folder in ev.project.folders_above(frame.scope.module.path)),
        ]
        path = next((base / path for base in dict.fromkeys(bases) if ev.project.exists(base / path)), bases[0] / path)
    return Path(os.path.normpath(path))


def read(ev: "Evaluator", place: Value, encoding: Value | None = None) -> Value:
    def read_one(option: Value) -> Value:
        path = path_of(option)
        if path is None:
            result = looked_up(option)
            result.reason = "the name of a file that it reads is not known"
            return result
        path, codec = on_disk(ev, path), (text_of(encoding) or "utf8").lower()
        try:
            text = ev.project.read_text(path, "utf-8-sig" if codec.replace("-", "").startswith("utf8") else codec)
        except UnreadableError as error:
            return Unknown(reason=f"`{path.name}` was not read: {error}")
        return literal(text, Span(path, 1))

    return each(place, read_one)


@dataclass(eq=False)
class File(Modelled):
    place: Value
    encoding: Value | None = None

    def call_method(self, ev: "Evaluator", name: str, call: Call) -> Value | None:
        if name == "readlines":
            return ev.new_list((read(ev, self.place, self.encoding),))
        return read(ev, self.place, self.encoding) if name == "read" else None


def joined(*parts: Value) -> Value:
    def join(left: Value, right: Value) -> Value:
        start, end = path_of(left), path_of(right)
        return derived(left, right) if start is None or end is None else Const(start / end)

    result: Value = Const(Path())
    for part in parts:
        result = each(result, lambda left, part=part: each(part, lambda right: join(left, right)))  # type: ignore[misc]
    return result


def attribute(ev: "Evaluator", path: Path, name: str) -> Value | None:
    if name == "path":  # Of an entry that `os.scandir` gave.
        return literal(str(path))
    if name == "parents":
        return fixed_list(tuple(map(Const, path.parents)))
    return (
        Const(path.parent) if name == "parent" else literal(getattr(path, name)) if name in _TEXT_ATTRIBUTES else None
    )


def call_method(ev: "Evaluator", path: Path, name: str, call: Call) -> Value | None:
    place = Const(path)
    if name in ("read_text", "read_bytes"):
        return read(ev, place, call.get(0, "encoding"))
    if name == "open":
        return File(place, call.get(2, "encoding"))
    if name == "joinpath":
        return joined(place, *call.args)
    if name in ("exists", "is_file", "is_dir"):
        return _exists(ev, place)
    if name in ("glob", "rglob", "iterdir"):
        return _listing(ev, path, "**/" * (name == "rglob") + (text_of(call.get(0)) or "*"), Const, call)
    if name in _PURE_METHODS:
        return each(
            call.get(0) or place,
            lambda part: computed(getattr(Path, name), place, *[part] * len(call.args)) or derived(part),
        )
    return place if name in _SAME_PLACE else None


def _exists(ev: "Evaluator", place: Value) -> Value:
    """A file that is not in the project may well be there at run time."""
    path = path_of(place)
    return TRUE if path is not None and ev.project.holds(on_disk(ev, path)) else Unknown()


def _listing(ev: "Evaluator", folder: Path, pattern: str, convert: Callable[[Path], Value], call: Call) -> Value | None:
    is_working_folder, folder = folder == Path(), on_disk(ev, folder)
    found = [
        path
        for path in ev.project.files_under(folder)
        if ("**" in pattern or len(path.parts) - len(folder.parts) == pattern.count("/") + 1)
        and fnmatch.fnmatch(path.relative_to(folder).as_posix(), pattern.replace("**/", "*"))
    ]
    unlisted = sources.when_called(ev, Unknown("os.listdir", imported=True), Call([], {}, call.span))
    is_the_users_code = is_working_folder and any(path.suffix == ".py" for path in found)
    if not 0 < len(found) <= MAX_LISTED or unlisted is None or is_the_users_code:
        return unlisted
    order: Items = tuple(
        item for item in getattr(unlisted, "items", ()) if isinstance(item, Shuffle) and len(found) > 1
    )
    return ev.new_list((*order, *map(convert, found)))


def _list_folder(ev: "Evaluator", call: Call, convert: Callable[[Path], Value]) -> Value | None:
    folder = path_of(call.get(0))
    return None if folder is None else _listing(ev, folder, "*", convert, call)


def _glob(ev: "Evaluator", call: Call) -> Value | None:
    pattern = path_of(call.get(0))
    return (
        None if pattern is None else _listing(ev, pattern.parent, pattern.name, lambda path: literal(str(path)), call)
    )


def package_folder(ev: "Evaluator", package: Value | None) -> Value:
    here = ev.frame.scope.module
    if package is None or (isinstance(package, Unknown) and package.path in ("__package__", "__name__")):
        package = here
    elif name := text_of(package):
        package = imports.module_named(ev, name)
    return Const(package.path.parent) if isinstance(package, Module) else Unknown()


def _resource(ev: "Evaluator", call: Call) -> Value:
    return joined(package_folder(ev, call.get(0, "package", "anchor")), *call.args[1:2])


def _on_path(function: Callable[[Path], Path | str]) -> Model:
    def convert(value: Value) -> Value:
        return derived(value) if (path := path_of(value)) is None else literal(str(function(path)))

    return lambda ev, call: each(call.args[0], convert) if call.args else None


def _join_as_text(ev: "Evaluator", call: Call) -> Value | None:
    return _on_path(str)(ev, Call([joined(*call.args)], {}, call.span))


def _open(ev: "Evaluator", call: Call) -> Value:
    return File(call.get(0, "file") or Unknown(), call.get(3, "encoding"))


MODELS: dict[str, Model] = {
    **dict.fromkeys(("pathlib.Path", "pathlib.PurePath", "anyio.Path"), lambda ev, call: joined(*call.args)),
    **dict.fromkeys(("pathlib.Path.cwd", "os.getcwd"), lambda ev, call: Const(Path())),
    **dict.fromkeys(("builtins.open", "io.open", "codecs.open", "aiofiles.open"), _open),
    **dict.fromkeys(("os.path.abspath", "os.path.realpath", "os.path.normpath", "os.fspath"), _on_path(str)),
    **dict.fromkeys(("os.path.exists", "os.path.isfile"), lambda ev, call: _exists(ev, merge(call.args))),
    "os.path.dirname": _on_path(lambda path: path.parent),
    "os.path.basename": _on_path(lambda path: path.name),
    "os.path.join": _join_as_text,
    "os.listdir": lambda ev, call: _list_folder(ev, call, lambda path: literal(path.name)),
    "os.scandir": lambda ev, call: _list_folder(ev, call, Const),
    "glob.iglob": _glob,
    "glob.glob": _glob,
    "pkgutil.get_data": lambda ev, call: read(ev, _resource(ev, call)),
}
for _library in ("importlib.resources", "importlib_resources"):
    MODELS |= {
        f"{_library}.files": _resource,
        f"{_library}.path": _resource,
        f"{_library}.as_file": lambda ev, call: call.get(0),
        f"{_library}.read_text": lambda ev, call: read(ev, _resource(ev, call)),
        f"{_library}.open_text": lambda ev, call: File(_resource(ev, call)),
    }

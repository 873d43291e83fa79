"""Who calls a function, as far as names show."""

import ast
import os
import re
from collections.abc import Iterator

from promptflight.static.entries import Place, entry_at
from promptflight.static.source.project import Project
from promptflight.static.source.python_file import Definition, PythonFile
from promptflight.static.source.sketch import EVERYTHING, Import
from promptflight.static.source.syntax import CONSTRUCTORS, last_name
from promptflight.static.values.taint import Given

_NO_CALL = re.compile(r"\s*(async def|def|class|from|import)\s")


def _imports_name(file: PythonFile, name: str) -> bool:
    return not file.sketch.imported.keys().isdisjoint([name.encode(), EVERYTHING])


def _other_names(project: Project, function: Definition) -> list[str]:
    """Those under which it is imported, at any remove."""
    names = [function.node.name]
    for name in names:
        clause = f"{name} as ".encode()
        for file in (file for file in project.mentioning(name) if clause in file.data):
            imports = (
                each for listed in file.sketch.imported.values() for each in listed if each.name == name.encode()
            )
            aliases = (each.alias.decode(errors="replace") for each in imports if _is_ours(project, each))
            names += [alias for alias in dict.fromkeys(aliases) if alias not in names]
    return names[1:]


def _is_ours(project: Project, imported: Import) -> bool:
    return imported.module.rpartition(os.sep)[2] in project.module_names


def callers_of(project: Project, function: Definition, missing: Given) -> Iterator[tuple[Place, str]]:
    """The places that call the function or make its class, as far as names show."""
    name, *class_names = project.names_calling(function)
    is_implicit = name in CONSTRUCTORS or name == "__call__"
    is_property = any(last_name(each).endswith("property") for each in function.node.decorator_list)
    # A function may also be passed on to something that calls it, or kept in a variable.
    wanted = {name: rb"\b" if is_property else rb"(?:\s*[(,)]| *\n)"} if not is_implicit else {}
    wanted |= dict.fromkeys(class_names if is_implicit or Given.TO_CONSTRUCTOR in missing else (), rb"\(")
    wanted |= {} if function.parent else dict.fromkeys(_other_names(project, function), wanted.get(name, rb"\("))
    acquainted = {function.file}.union(*map(project.mentioning, class_names))
    for word, follows in wanted.items():
        seen: set[ast.AST] = {function.node}
        pattern = re.compile(re.escape(word.encode()) + follows)
        for file in project.mentioning(word):
            if class_names and file not in acquainted and not project.is_distinctive(word):
                continue
            # A bare name that the file does not import is a variable of its own.
            needs_a_dot = not class_names and file is not function.file and not _imports_name(file, word)
            for line, match in file.search(word.encode(), pattern):
                if needs_a_dot and not match.string.endswith(b".", 0, match.start()):
                    continue
                place = None if _NO_CALL.match("".join(file.lines[line - 1 : line])) else entry_at(file, line)
                caller = place and (place[1][0].node if place[1] else place[0].node)
                if place and caller and caller not in seen and not isinstance(caller, ast.ImportFrom):
                    seen.add(caller)
                    yield place, word

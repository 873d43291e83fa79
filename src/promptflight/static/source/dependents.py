"""Which files a prompt that touches some files can be built in, judged by import lines alone."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from promptflight.static.source.project import Project
from promptflight.static.source.python_file import PYTHON_SUFFIXES, PythonFile
from promptflight.static.templates.recognition import is_surely_no_prompt

_IMPORT = re.compile(rb"^[ \t]*(?:from[ \t]+(\.*)([\w.]*)[ \t]+)?import\b[ \t]*(\([^)]*|(?:\\\n|.)*)", re.MULTILINE)
_READS = (
    rb"""(?:(?:open|Path|join\w*|with_name|read_text|read|load|prompt|template)\([^()\n]{0,99}|/ ?|\w ?= ?)"""
    rb"""["'](?:[\w./-]*/)?%s["']"""
)


def files_around(project: Project, named: Iterable[Path]) -> list[PythonFile]:
    """The named files, all that import or load them at any remove, and all that those import."""

    @cache
    def imports(file: PythonFile) -> set[Path]:
        found: set[Path | None] = set()
        for dots, module, listed in _IMPORT.findall(file.data):
            names = [name.decode() for name in re.findall(rb"[\w.]+", re.sub(rb"#.*", b"", listed))]
            parents = [module.decode()] if dots or module else []
            dotted = [*parents, *(".".join(filter(None, [*parents, name])) for name in names)]
            found |= {project.find_module(name, file.path, len(dots)) for name in dotted}
        return {path for path in found if path and path.suffix == ".py"}

    def users(path: Path) -> list[PythonFile]:
        name = (path.parent.name if path.stem == "__init__" else path.stem).encode(errors="replace")
        if path.suffix.lower() in PYTHON_SUFFIXES:
            near = [
                file
                for file in project.python_files
                if name in file.data or (path.stem == "__init__" and file.path.is_relative_to(path.parent))
            ]
            return [file for file in near if path in imports(file)]
        if is_surely_no_prompt(project, path):
            spelt = path.name.encode(errors="replace")
            reading = re.compile(_READS % re.escape(spelt))
            return [file for file in project.python_files if spelt in file.data and reading.search(file.data)]
        # Code may put a template's name together, or reach it through another template, so its folder counts too.
        clues = [
            name,
            *(folder.name.encode(errors="replace") for folder in project.folders_above(path)[:-1]),
            path.suffix.encode(errors="replace"),
        ]
        return [file for file in project.python_files if any(clue and clue in file.data for clue in clues)]

    reached = dict.fromkeys(named)
    pending = list(reached)
    while pending:
        new = [file.path for file in users(pending.pop()) if file.path not in reached]
        reached |= dict.fromkeys(new)
        pending += new
    pending = [path for path in reached if path.suffix.lower() in PYTHON_SUFFIXES]
    while pending:
        new = [path for path in imports(project.python(pending.pop())) if path not in reached]
        reached |= dict.fromkeys(new)
        pending += new
    return [file for file in project.python_files if file.path in reached]

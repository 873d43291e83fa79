"""What is found in a module without parsing it agrees with its tree."""

import ast
from pathlib import Path

import pytest

from promptflight.static.signs import Signs
from promptflight.static.source.python_file import PythonFile
from promptflight.static.source.syntax import DEFINITIONS, first_line

LIBRARY = sorted(Path(ast.__file__).parent.glob("*.py"))[::16]
MANY = 200_000
REPETITIVE = {
    "decorators": b"@d\n" * MANY,
    "spaces": b"x = [\n a" + b" " * MANY + b"]",
    "dots": b"x = 1; from " + b"." * MANY,
    "brackets": b"f(\n" * MANY,
    "quotes": b'\\"\\\n' * MANY,
    "roles": b"x = " + b'{"role": a} + ' * (MANY // 10),
}


@pytest.mark.parametrize("path", LIBRARY, ids=lambda path: path.name)
def test_each_definition_is_one_statement(path):
    data = path.read_bytes()
    units = PythonFile(path, data).sketch.units_by_name
    for node in ast.parse(data).body:
        if isinstance(node, DEFINITIONS):
            lines = {unit.lines.start: unit.lines for unit in units[node.name.encode()]}
            assert node.end_lineno in lines[first_line(node)]


@pytest.mark.parametrize("what", REPETITIVE)
def test_repetitive_source_is_read_to_its_end(what):
    file = PythonFile(Path("module.py"), b"import os\nfirst = 1\n" + REPETITIVE[what])
    assert file.sketch.globals >= {b"os", b"first"}
    assert len(file.sketch.units) == 2
    assert not [found for sign in Signs(None).among(file.words) for found in file.search(*sign)]

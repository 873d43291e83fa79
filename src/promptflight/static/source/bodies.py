"""Notes how the bodies of a file's definitions are used, whichever code uses them. Most never are, and need no memory.

Any use of a function's blocks reads its part. A block is also noted by itself, unless it is only *skimmed*: by the
slicer, or by code that passes over the statements which are in no slice. Such statements can then come and go for free.
"""

import ast
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from typing import Any

from promptflight.static.source.lookups import EVERY_KEY, Table
from promptflight.static.source.parts import BODY, has_its_own_lines
from promptflight.static.source.syntax import COMPOUND, FUNCTIONS, DefinitionNode, Function, parse_quietly

DOCSTRING = "__doc__"
_USES = ("__iter__", "__reversed__", "__getitem__", "__len__", "__contains__", "__add__", "__eq__", "copy", "index")


class _Block(list[ast.stmt]):
    __slots__ = ("_is_open", "_own_key", "_source", "key", "read")

    def __init__(self, holder: ast.AST, field: str, read: set[str], key: str, lines: Sequence[str] = ()) -> None:
        """`key` is that of the part. Given the file's lines, it lets go of its statements until they are used."""
        self.read, self.key, self._own_key, self._source = read, key, key, None
        self._is_open = not key.endswith(BODY)
        if not self._is_open:
            self._own_key = key_of_block(key, holder)
        statements = getattr(holder, field)
        if lines and has_its_own_lines(statements, lines) and not getattr(statements[0], "decorator_list", None):
            self._source = lines, statements[0].lineno, statements[-1].end_lineno
        else:
            super().__init__(statements)

    def skim(self) -> None:
        self.read.add(self.key)
        if not self._is_open:
            self._open()

    def use(self) -> None:
        self.skim()
        self.read.add(self._own_key)

    def _open(self) -> None:
        if self._source:
            lines, first, last = self._source
            block: Any = parse_quietly("\n" * (first - 2) + "\n".join(["if 1:", *lines[first - 1 : last]])).body[0]
            self.extend(block.body)
        self._is_open, self._source = True, None
        for node in list.__iter__(self):
            for field in COMPOUND.get(type(node), ()):
                setattr(node, field, _Block(node, field, self.read, self.key))

    def __radd__(self, other: list[ast.stmt]) -> list[ast.stmt]:
        return [*other, *self]


def _using(method: Callable[..., Any]) -> Callable[..., Any]:
    def use(block: _Block, *arguments: object) -> Any:
        block.use()
        return method(block, *arguments)

    return use


for _name in _USES:
    setattr(_Block, _name, _using(getattr(list, _name)))


def watch(statements: Sequence[ast.stmt], read: set[str], lines: Sequence[str], owner: str = "") -> None:
    """Make the definitions among a file's statements add the keys of their parts to `read`."""
    for node in statements:
        if isinstance(node, FUNCTIONS):
            node.body = _Block(node, "body", read, f"{owner}{node.name}{BODY}", lines)
        elif isinstance(node, ast.ClassDef) and not owner:
            watch(node.body, read, lines, f"{node.name}.")
            node.body = _Block(node, "body", read, f"{node.name}.{EVERY_KEY}")


def key_of_block(part: str, holder: ast.AST) -> str:
    """Blocks of one kind and depth share it, so that it stays when statements come and go."""
    return f"{part}{type(holder).__name__}{getattr(holder, 'col_offset', '')}"


def key_of_name(part: str, name: str) -> str:
    return f"{part}:{name}"


def skimmed(block: Sequence[ast.stmt]) -> Sequence[ast.stmt]:
    if type(block) is not _Block:
        return block
    block.skim()
    return list.copy(block)


def skimmed_children(node: ast.AST) -> Iterator[ast.AST]:
    for field in COMPOUND.get(type(node), ()):
        yield from skimmed(getattr(node, field))


def docstring_of(node: DefinitionNode) -> str:
    """It does not use a function's other statements."""
    if isinstance(node, FUNCTIONS) and type(body := node.body) is _Block:
        body.read.add(key_of_name(body.key, DOCSTRING))
        return ast.get_docstring(ast.Module([*skimmed(body)[:1]], [])) or ""
    return ast.get_docstring(node) or ""


def watched_names(function: Function, names: Iterable[str]) -> Set[str]:
    """Those that a function uses, as a set that notes which of them it is asked for."""
    if type(body := function.body) is not _Block:
        return set(names)
    return Table(dict.fromkeys(names), body.read, key_of_name(body.key, "")).keys()

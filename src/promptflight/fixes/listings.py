"""Sorts a directory listing."""

import re
from collections.abc import Iterator

import libcst as cst

from promptflight.fixes.code import Code, dotted, last_name
from promptflight.fixes.edits import Edit, Fix
from promptflight.fixes.orders import BY_TEXT, OrderUse, reader_of, sorted_edits, use_of
from promptflight.fixes.variables import variables_of
from promptflight.fixes.workspace import Workspace

# What the items of each kind of listing are sorted by.
_KEYS = {
    "listdir": "",
    "glob": "",
    "iglob": "",
    "rglob": "",
    "iterdir": "",
    "walk": "",
    "scandir": ", key=lambda entry: entry.name",
}


def is_listing(node: cst.CSTNode) -> bool:
    return isinstance(node, cst.Call) and last_name(node) in _KEYS and dotted(node.func) != "ast.walk"


def sorted_listing(code: Code, call: cst.Call, workspace: Workspace) -> Iterator[Fix]:
    """Another listing of the folder is sorted too: it may be paired with this one, as names are with contents."""
    twins = [each for each in code.all(cst.Call, code.module) if each is call or _may_pair(code, call, each)]
    edits = [_edits(code, each) for each in twins]
    if all(edits):
        is_elsewhere = any(
            is_listing(each)
            and _folder(other, each) == _folder(code, call)
            and use_of(other, each) is not OrderUse.BLIND
            for name in _KEYS
            for other in workspace.others_mentioning(name, code.path, *re.findall(r"\w+", _folder(code, call)))
            for each in other.all(cst.Call, other.module)
        )
        is_safe = not is_elsewhere and all(_takes_all(code, each) for each in twins)
        yield Fix(code.path, tuple(edit for each in edits for edit in each), is_safe)


def _may_pair(code: Code, call: cst.Call, other: cst.Call) -> bool:
    if not is_listing(other) or use_of(code, other) is OrderUse.BLIND:
        return False
    return code.scope(call) is code.scope(other) or _folder(code, call) == _folder(code, other)


def _folder(code: Code, call: cst.Call) -> str:
    """The first name or word of what says where it lists."""
    owner = _owner(call)
    where = code.source(owner or (call.args[0].value if call.args else call))
    words = (
        word
        for word in re.findall(r"\w\w+|\b[a-eg-z]\b", where)
        if word not in ("Path", "pathlib", "os", "path", "join", "str", "self")
    )
    return next(words, where)


def _owner(call: cst.Call) -> cst.BaseExpression | None:
    """The path whose method it is."""
    owner = call.func.value if isinstance(call.func, cst.Attribute) else None
    return owner if owner and dotted(owner) not in ("os", "glob") else None


def _edits(code: Code, call: cst.Call) -> list[Edit]:
    variables, name, owner = variables_of(code), last_name(call), _owner(call)
    if name == "walk":
        return _of_walk(code, call)
    # Paths can be compared, but not everything that has their methods gives paths.
    is_path = owner and (
        re.match(r"\(?(pathlib\.)?Path\b", code.source(variables.resolved(owner)))
        or variables.annotation(owner) == "Path"
    )
    key = _KEYS[name] if owner is None or is_path else BY_TEXT
    if reader_of(code, call) or (owner is None and name in ("listdir", "glob")):
        return sorted_edits(code, call, key)
    reads = _reads(code, call)
    if reads and all(use_of(code, read) is not OrderUse.ESCAPES for read in reads):
        return [edit for read in reads if reader_of(code, read) for edit in sorted_edits(code, read, key)]
    is_entered = isinstance(code.parent(call), cst.WithItem)
    is_stepped = any(last_name(code.parent(code.parent(each) or each) or each) == "next" for each in (call, *reads))
    return [] if is_entered or is_stepped else sorted_edits(code, call, key)


def _of_walk(code: Code, call: cst.Call) -> list[Edit]:
    """Sorting the whole walk would undo its pruning, so a loop that looks at the subfolders is left alone."""
    match code.parent(call):
        case cst.For(target=cst.Tuple(elements=[_, folders, files])) as loop if len(call.args) < 2:
            names = list(variables_of(code).read_in(loop.body))
            of_files = [name for name in names if name.value == dotted(files.value)]
            uses = [use_of(code, name) for name in of_files]
            if OrderUse.ESCAPES not in uses and dotted(folders.value) not in (name.value for name in names):
                read = (name for name, use in zip(of_files, uses, strict=True) if use is OrderUse.READS)
                return [edit for node in (call, *read) for edit in sorted_edits(code, node)]
    return []


def _reads(code: Code, node: cst.CSTNode) -> list[cst.CSTNode]:
    """Of the variable that it is given to."""
    match code.parent(node):
        case cst.Assign(targets=[cst.AssignTarget(target=target)]) | cst.WithItem(asname=cst.AsName(name=target)):
            return variables_of(code).reads(dotted(target), node)
    return []


def _takes_all(code: Code, node: cst.CSTNode, hops: int = 6) -> bool:
    """Where only the first few are taken, sorting changes which files the model is told of."""
    if use_of(code, node) is OrderUse.BLIND or not hops:
        return bool(hops)
    reader = reader_of(code, node)
    if isinstance(reader, cst.For):
        leaves = any(isinstance(each, cst.Break | cst.Return) for each in code.inside(reader.body))
        return not leaves and not any(_is_cut(code, read) for read in _collected(code, reader))
    whole = code.parent(reader) if isinstance(reader, cst.CompFor | cst.StarredElement) else reader
    if whole is not None:
        return last_name(whole) == "join" or _takes_all(code, whole, hops - 1)
    if reads := _reads(code, node):
        return all(_takes_all(code, read, hops - 1) for read in reads)
    return not _is_cut(code, node)


def _collected(code: Code, loop: cst.For) -> Iterator[cst.CSTNode]:
    """The reads of the lists that a loop appends to."""
    for call in code.all(cst.Call, loop.body):
        if isinstance(call.func, cst.Attribute) and last_name(call) in ("append", "extend"):
            yield from variables_of(code).reads(dotted(call.func.value), call)


def _is_cut(code: Code, node: cst.CSTNode) -> bool:
    parent = code.parent(node)
    call = code.parent(parent) if isinstance(parent, cst.Arg) else None
    return isinstance(parent, cst.Subscript) or last_name(call or node) in ("next", "islice")

"""Keeps a clock to the day, where the text around it asks only for the date."""

import re
from collections.abc import Iterator

import libcst as cst

from promptflight.core.change import Cause, Source
from promptflight.fixes.code import Code, dotted, last_name
from promptflight.fixes.edits import Edit, Fix, insertion
from promptflight.fixes.variables import variables_of
from promptflight.fixes.workspace import Workspace

_DATE = re.compile(r"\b(date|today)\b", re.IGNORECASE)
_TIME = re.compile(r"time|hour|clock|\bnow\b", re.IGNORECASE)
_CODE = re.compile(r"\{+[^{}]*\}+|\$\w+|\{[^{}]*$")
_FINER_THAN_A_DAY = r"%-?[HIMSfpXcTRzZs]"


def kept_to_the_day(cause: Cause, workspace: Workspace) -> Iterator[Fix]:
    made, entry = cause.trail[0].span, cause.trail[-1].span
    code = workspace.editable(made.path)
    clock = code.at(made) if code else None
    if cause.source is not Source.CLOCK or code is None or clock is None:
        return
    line = "".join(workspace.text(entry.path).split("\n")[entry.line - 1 : entry.line])
    sentence = re.split(r"[.!?] |\\n|= ?f?[\"']", _CODE.sub("", line[: entry.column - 1]))[-1]
    if _DATE.search(sentence) and not _TIME.search(sentence):
        call = next((each for each in code.all(cst.Call, clock) if last_name(each) in ("now", "utcnow", "today")), None)
        if call and (edit := _coarsened(code, call, workspace)):
            yield Fix(code.path, (edit,))


def _coarsened(code: Code, value: cst.CSTNode, workspace: Workspace) -> Edit | None:
    """Only a value that goes straight into a text: anything else that reads it may need the time."""
    parent = code.parent(value)
    above = parent and code.parent(parent)
    match parent, above:
        case cst.Attribute(attr=cst.Name(value="astimezone")), cst.Call() as call:
            return _coarsened(code, call, workspace)
        case cst.Attribute(attr=cst.Name(value="isoformat")), cst.Call(args=[]) as call:
            return insertion(code.end(value), ".date()") if _is_only_shown(code, call, workspace) else None
        case cst.Attribute(attr=cst.Name(value="strftime")), cst.Call(args=[cst.Arg(value=cst.SimpleString() as form)]):
            assert above
            day = _day_of(form.raw_value)
            is_shown = day and _is_only_shown(code, above, workspace)
            return Edit(code.start(form), code.end(form), f"{form.quote}{day}{form.quote}") if is_shown else None
        case cst.FormattedStringExpression(format_spec=[cst.FormattedStringText() as form]), _:
            return Edit(code.start(form), code.end(form), day) if (day := _day_of(form.value)) else None
        case cst.FormattedStringExpression(), _:
            return insertion(code.end(value), ".date()")
        case cst.Assign(), _:
            read = _only_read(code, value, workspace)
            return _coarsened(code, read, workspace) if read else None
    return insertion(code.end(value), ".date()") if _is_only_shown(code, value, workspace) else None


def _day_of(form: str) -> str:
    """Empty unless the date comes first, and whole."""
    day, *rest = re.split(rf"(?:T|,? (?:at )?)?(?={_FINER_THAN_A_DAY})", form, maxsplit=1)
    return day if rest and re.search(r"%-?[deF]", day) and "(" not in day else ""


def _is_only_shown(code: Code, value: cst.CSTNode, workspace: Workspace) -> bool:
    parent = code.parent(value)
    if isinstance(parent, cst.Assign):
        read = _only_read(code, value, workspace)
        return read is not None and _is_only_shown(code, read, workspace)
    call = code.parent(parent) if isinstance(parent, cst.Arg) else None
    fills = call is not None and re.match(r"str$|replace$|format|render|(safe_)?substitute$", last_name(call))
    return bool(fills) or isinstance(parent, cst.FormattedStringExpression)


def _only_read(code: Code, value: cst.CSTNode, workspace: Workspace) -> cst.CSTNode | None:
    match code.parent(value):
        case cst.Assign(targets=[cst.AssignTarget(target=cst.Name() as name)]):
            reads = variables_of(code).reads(dotted(name), name)
            is_shared = code.scope(name) is code.module and workspace.is_imported(name.value, code.path)
            return reads[0] if len(reads) == 1 and not is_shared else None
    return None

"""Adds the argument by which an SDK or a framework turns caching on, as `rules/switches.toml` states it."""

from collections.abc import Iterator
from functools import cache
from string import Template

import libcst as cst

from promptflight.core.finding import Finding
from promptflight.core.site import Site
from promptflight.fixes.code import Code, dotted, last_name, string_value
from promptflight.fixes.edits import Edit, Fix, insertion
from promptflight.fixes.imports import import_of, importing
from promptflight.fixes.layout import added_after
from promptflight.fixes.requests import Requests
from promptflight.fixes.workspace import Workspace
from promptflight.knowledge import Data, validated
from promptflight.rule_files import RULES, read_toml


class Switch(Data):
    rule: str = "missing-breakpoint"
    package: str = ""
    calls: tuple[str, ...]
    beside: str = ""
    """An argument that the call must have."""
    keyword: str
    value: str
    needs: str = ""
    for_history: bool = False
    with_: tuple[str, ...] = ()
    unless: tuple[str, ...] = ()


@cache
def _switches() -> list[Switch]:
    return [validated(Switch, row) for row in read_toml(RULES / "switches.toml")["switches"]]


def switched(finding: Finding, site: Site, workspace: Workspace) -> Iterator[Fix]:
    for switch in _switches():
        is_wanted = not switch.with_ or any(map(workspace.holds_word, switch.with_))
        is_ruled_out = (switch.for_history and not site.has_history) or any(map(workspace.holds_word, switch.unless))
        if switch.rule == finding.rule and is_wanted and not is_ruled_out:
            for code, call in (
                _makers(switch, finding, site, workspace) if switch.package else _request(switch, site, workspace)
            ):
                needed = importing(code, switch.needs, call) if switch.needs else []
                if needed is not None and (edits := _given(code, call, switch)):
                    yield Fix(code.path, (*needed, *edits))


def _request(switch: Switch, site: Site, workspace: Workspace) -> Iterator[tuple[Code, cst.Call]]:
    code = workspace.editable(site.span.path)
    node = code.at(site.span) if code else None
    call = node.expression if isinstance(node, cst.Await) else node
    if (
        code
        and isinstance(call, cst.Call)
        and f".{code.source(call.func)}".endswith(tuple(f".{each}" for each in switch.calls))
    ):
        yield code, call


def _makers(switch: Switch, finding: Finding, site: Site, workspace: Workspace) -> Iterator[tuple[Code, cst.Call]]:
    """The nearest first. Which of them makes this request shows when the fix is tried."""
    near = [site.span, *filter(None, [finding.span]), *(step.span for step in finding.related)]
    far = [
        code.path for name in switch.calls for code in workspace.others_mentioning(name, site.span.path, switch.package)
    ]
    for code in filter(None, map(workspace.editable, dict.fromkeys([*(span.path for span in near), *far]))):
        calls = [call for call in code.all(cst.Call, code.module) if _is_maker(code, call, switch)]
        here = next((code.offset(span) for span in near if span.path == code.path), 0)
        yield from ((code, call) for call in sorted(calls, key=lambda call: abs(code.start(call) - here)))


def _is_maker(code: Code, call: cst.Call, switch: Switch) -> bool:
    maker = call.func.value if isinstance(call.func, cst.Subscript) else call.func  # Type arguments.
    if last_name(maker) not in switch.calls or (switch.beside and not Requests(code).field(call, switch.beside)):
        return False
    statement = import_of(code, dotted(maker).partition(".")[0], call) or "import nothing"
    return statement.split()[1].partition(".")[0] == switch.package


def _given(code: Code, call: cst.Call, switch: Switch) -> list[Edit]:
    field = Requests(code).field(call, switch.keyword)
    if "$old" in switch.value:
        name = dotted(field.value) if field else ""
        value = Template(switch.value).substitute(old=name)
        return [Edit(code.start(field.value), code.end(field.value), value)] if field and name else []
    if field is None:
        entry = f"{switch.keyword}={switch.value}"
        return added_after(code, call.args[-1], entry) if call.args else [insertion(code.end(call) - 1, entry)]
    match field.value, cst.parse_expression(switch.value):
        case cst.Name(value="False" | "None") | cst.List(elements=[]) | cst.Dict(elements=[]), _:
            return [Edit(code.start(field.value), code.end(field.value), switch.value)]
        case (cst.List(elements=[*_, last]), cst.List()) | (cst.Dict(elements=[*_, last]), cst.Dict()):
            return added_after(code, last, switch.value[1:-1])
        case cst.Call(args=[*_, given]) as settings, cst.Dict(elements=entries) if last_name(settings).endswith(
            "ModelSettings"
        ):
            pairs = (each for each in entries if isinstance(each, cst.DictElement))
            keywords = (f"{string_value(each.key)}={code.module.code_for_node(each.value)}" for each in pairs)
            return added_after(code, given, ", ".join(keywords))
        case cst.Name() | cst.Attribute() as given_list, cst.List():
            return [Edit(code.start(given_list), code.end(given_list), f"[*{dotted(given_list)}, {switch.value[1:]}")]
    return []

"""Finds the parts of a request in the code that builds it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import libcst as cst

from promptflight.config import Config
from promptflight.fixes.code import Code, Display, dotted, last_name, string_value
from promptflight.fixes.edits import Edit
from promptflight.fixes.layout import added_after, added_before, line_before
from promptflight.fixes.shapes import shapes
from promptflight.fixes.texts import is_text
from promptflight.fixes.variables import VariableWrite, variables_of
from promptflight.static.rules import Rules, matches

Field = cst.Arg | cst.DictElement


@dataclass(frozen=True)
class RequestItem:
    """One item of a list, as it is written."""

    value: cst.BaseExpression
    holder: cst.CSTNode
    """The element of a display or the call of `append`. For a run of unknown items, whatever brings them."""
    is_run: bool = False


@cache
def _rules() -> Rules:
    return Rules(Config())


def members(node: cst.CSTNode | None) -> Sequence[cst.BaseDictElement | cst.Arg]:
    return node.elements if isinstance(node, cst.Dict) else node.args if isinstance(node, cst.Call) else ()


class Requests:
    def __init__(self, code: Code) -> None:
        self.code, self.variables = code, variables_of(code)

    def field(self, node: cst.CSTNode, key: str, depth: int = 0) -> Field | None:
        """Where a dict or a call is given `key`, also through `**`."""
        for member in reversed(members(self._mapping(node, key))):
            match member:
                case cst.DictElement() if string_value(member.key) == key:
                    return member
                case cst.Arg(keyword=cst.Name(value=name)) if name == key:
                    return member
                case cst.Arg(star="**") | cst.StarredDictElement() if depth < 4:
                    if found := self.field(member.value, key, depth + 1):
                        return found
        return None

    def _mapping(self, node: cst.CSTNode, key: str) -> cst.CSTNode | None:
        """A dict that is only given other keys afterwards is still the one that was written."""
        match self.variables.writes(dotted(node), node):
            case [VariableWrite(how="=", value=value), *later] if later and {None, key}.isdisjoint(
                map(self._set_key, later)
            ):
                return value
        return self.variables.resolved(node)

    def _set_key(self, write: VariableWrite) -> str | None:
        match self.code.parent(write.node):
            case cst.Subscript(slice=[cst.SubscriptElement(slice=cst.Index(value=key))]):
                return string_value(key)
        return None

    def value(self, node: cst.CSTNode, key: str) -> cst.BaseExpression | None:
        if found := self.field(node, key):
            return found.value
        call = self.variables.resolved(node)
        if not isinstance(call, cst.Call):
            return None
        rules, path = _rules(), dotted(call.func) or last_name(call)
        names = row.positional if (row := rules.sink_called(path)) else ["content"] * bool(self._class_role(call))
        given = (arg for arg in call.args if not arg.keyword and not arg.star)
        return next((arg.value for name, arg in zip(names, given, strict=False) if name == key), None)

    def _class_role(self, node: cst.CSTNode) -> str | None:
        return _rules().message_role(last_name(node)) if isinstance(node, cst.Call) else None

    def role(self, message: cst.CSTNode) -> str | None:
        return string_value(self.value(message, "role")) or self._class_role(self.variables.resolved(message))

    def is_text(self, node: cst.BaseExpression, names: tuple[str, ...] = ()) -> bool:
        """Rather than a list of parts. `names` are taken to be strings here too."""
        value = self.variables.resolved(node)
        if annotation := self.variables.annotation(node) or self.variables.annotation(value):
            return annotation == "str"
        if is_text(value) or (dotted(value) and matches((*shapes().text_names, *names), last_name(value).lower())):
            return True
        writes = self.variables.writes(dotted(value), value)
        given: list[cst.CSTNode | None] = [write.value for write in writes if write.how != "+="] or [value]
        return all(each is not None and (is_text(each) or self._returns_text(each)) for each in given)

    def _returns_text(self, call: cst.CSTNode) -> bool:
        functions = [
            each for each in self.code.all(cst.FunctionDef, self.code.module) if each.name.value == last_name(call)
        ]
        kinds = {self.code.source(each.returns.annotation) if each.returns else "" for each in functions}
        return isinstance(call, cst.Call) and kinds == {"str"}

    def is_always_text(self, node: cst.CSTNode) -> bool:
        """It was text in the request that was judged, but another branch or caller may give a list or nothing."""
        variables = self.variables
        value = variables.resolved(node)
        if isinstance(value, cst.IfExp | cst.BooleanOperation):
            arms = (value.body, value.orelse) if isinstance(value, cst.IfExp) else (value.left, value.right)
            return all(is_text(variables.resolved(arm)) for arm in arms)
        writes = variables.writes(dotted(value), value)
        is_given = any(write.how == "parameter" for write in writes)
        is_rebound = any(write.how == "=" and write.value and not is_text(write.value) for write in writes)
        return variables.annotation(value) == "str" or not (is_given or is_rebound)

    def is_list(self, node: cst.BaseExpression) -> bool:
        if annotation := self.variables.annotation(node):
            return annotation.lower().startswith("list") and "|" not in annotation.rpartition("]")[2]
        is_grown = any(write.how in ("append", "extend") for write in self.variables.writes(dotted(node), node))
        return (
            is_grown
            or any(not item.is_run for item in self.items(node))
            or matches(shapes().list_names, last_name(node).lower())
        )

    def items(self, node: cst.BaseExpression, depth: int = 0) -> list[RequestItem]:
        """What a list holds where `node` is evaluated."""
        if isinstance(node, Display):
            return [item for element in node.elements for item in self._of_element(element, depth)]
        if isinstance(node, cst.BinaryOperation) and isinstance(node.operator, cst.Add) and depth < 8:
            return self.items(node.left, depth + 1) + self.items(node.right, depth + 1)
        return self._of_variable(node, depth + 1) if dotted(node) and depth < 8 else [RequestItem(node, node, True)]

    def _of_element(self, element: cst.BaseElement, depth: int) -> list[RequestItem]:
        is_starred = isinstance(element, cst.StarredElement)
        return self.items(element.value, depth + 1) if is_starred else [RequestItem(element.value, element)]

    def _of_variable(self, node: cst.BaseExpression, depth: int) -> list[RequestItem]:
        code, unknown = self.code, RequestItem(node, node, True)
        if (value := self.variables.resolved(node)) is not node and isinstance(value, cst.BaseExpression):
            return self.items(value, depth)
        items = [unknown]
        for write in self.variables.writes(dotted(node), node):
            if code.scope(write.node) is not code.scope(node) or code.end(write.node) > code.start(node):
                continue
            if write.value is None or not self.variables.always_precedes(write.node, node):
                items = [*items, unknown] if write.how in ("append", "extend", "+=") else [unknown]
            elif write.how == "append":
                items.append(RequestItem(write.value, write.node))
            elif write.how in ("=", "extend", "+="):
                items = items * (write.how != "=") + self.items(write.value, depth)
            elif write.how == "insert" and code.source(members(write.node)[0].value) == "0":
                items.insert(0, RequestItem(write.value, write.node))
            else:
                items = [unknown]
        return items

    def follow(self, request: cst.CSTNode, path: str) -> RequestItem | None:
        """What is written for a path such as `messages[0].content`."""
        item = None
        for step in re.findall(r"\w+", path):
            node = item.value if item else request
            if step.isdigit() and isinstance(node, cst.BaseExpression):
                ahead = self.items(node)[: int(step) + 1]
                item = ahead[-1] if len(ahead) > int(step) and not any(each.is_run for each in ahead) else None
            else:
                item = RequestItem(value, value) if (value := self.value(node, step)) else None
            if item is None:
                break
        return item

    def beside(self, item: RequestItem, text: str, *, before: bool = False) -> Iterator[list[Edit]]:
        """The edits that put another item next to this one, if there are any."""
        code, holder = self.code, item.holder
        if isinstance(holder, cst.BaseElement):
            yield (added_before if before else added_after)(code, holder, text)
        elif isinstance(holder, cst.Call) and last_name(holder) == "append" and not item.is_run:
            statement = code.statement(holder)
            edit = line_before(code, statement, f"{code.source(holder.func)}({text})")
            if isinstance(statement, cst.SimpleStatementLine) and len(statement.body) == 1:
                end = code.text.find("\n", code.end(statement)) + 1
                yield [edit if before or not end else Edit(end, end, edit.text)]

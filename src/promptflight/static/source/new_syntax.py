"""Rewrites syntax that is newer than the running interpreter into older forms, keeping every line's number."""

import ast
from collections.abc import Sequence

import libcst as cst

from promptflight.static.source.concrete_syntax import parse_module
from promptflight.static.source.syntax import parse_quietly

_EMPTY = cst.Module([])
_Strings = cst.FormattedString | cst.TemplatedString | cst.ConcatenatedString
_Content = cst.BaseFormattedStringContent | cst.BaseTemplatedStringContent


def _line_breaks(*nodes: cst.CSTNode) -> str:
    return "\n" * sum(_EMPTY.code_for_node(node).count("\n") for node in nodes)


def _sum_of(parts: Sequence[_Content], is_raw: bool) -> str:
    """An f-string as a sum, in which quotes, backslashes and comments are allowed in every version."""
    terms = ["''"]
    for part in parts:
        if isinstance(part, cst.FormattedStringText | cst.TemplatedStringText):
            text = part.value.replace("{{", "{").replace("}}", "}")
            value = text if is_raw else ast.literal_eval(f'"""{text.replace(chr(34) * 3, chr(39) * 3)} """')[:-1]
            terms.append(repr(value) + _line_breaks(part))
        elif isinstance(part, cst.FormattedStringExpression | cst.TemplatedStringExpression):
            before = _line_breaks(part.whitespace_before_expression)
            after = _line_breaks(part.whitespace_after_expression)
            value = f"{'repr' if part.conversion == 'r' else ''}({before}{_code(part.expression)}{after})"
            terms.append(f"format({value}, {_sum_of(part.format_spec or (), is_raw)})")
    return " + ".join(terms)


def _code(node: cst.CSTNode, module: cst.Module = _EMPTY) -> str:
    lowered = node.visit(_Lowering())
    assert isinstance(lowered, cst.CSTNode)
    return module.code_for_node(lowered)


def _as_sum(node: cst.BaseExpression) -> str:
    terms = []
    while isinstance(node, cst.ConcatenatedString):
        terms.append(_as_sum(node.left) + _line_breaks(node.whitespace_between))
        node = node.right
    if isinstance(node, cst.FormattedString | cst.TemplatedString):
        return " + ".join([*terms, _sum_of(node.parts, "r" in node.prefix)])
    return " + ".join([*terms, _EMPTY.code_for_node(node)])


class _Lowering(cst.CSTTransformer):
    def on_leave(self, original_node: cst.CSTNodeT, updated_node: cst.CSTNodeT) -> cst.CSTNodeT:
        lowered: cst.CSTNodeT = self._lowered(updated_node)  # type: ignore[assignment]
        return lowered

    def on_visit(self, node: cst.CSTNode) -> bool:
        return not isinstance(node, _Strings)

    def _lowered(self, node: cst.CSTNode) -> cst.CSTNode:
        if isinstance(node, _Strings):
            return cst.parse_expression(f"({_line_breaks(*node.lpar)}{_as_sum(node)}{_line_breaks(*node.rpar)})")
        if isinstance(node, cst.FunctionDef | cst.ClassDef) and node.type_parameters:
            padding = cst.SimpleWhitespace(_line_breaks(node.type_parameters).replace("\n", "\\\n"))
            return node.with_changes(type_parameters=None, whitespace_after_name=padding)
        if isinstance(node, cst.TypeAlias):
            return cst.Expr(cst.parse_expression(f"({_line_breaks(node)}0)"))
        if isinstance(node, cst.ExceptHandler) and isinstance(node.type, cst.Tuple) and not node.type.lpar:
            return node.with_changes(type=node.type.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()]))
        return node


def _is_of_today(code: str) -> bool:
    try:
        return bool(parse_quietly(code))
    except SyntaxError:
        return False


def lowered(source: str) -> str | None:
    """None if it is not Python of any version. To rewrite is slow, so statements that need none are passed over."""
    try:
        module = parse_module(source)
        codes = ((node, module.code_for_node(node)) for node in (*module.header, *module.body))
        return "".join(code if _is_of_today(code) else _code(node, module) for node, code in codes)
    except (cst.ParserSyntaxError, cst.CSTValidationError, cst.CSTLogicError, SyntaxError):
        return None

"""Parses Mustache and Handlebars. The libraries for them keep no positions."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from promptflight.static.templates.source import BrokenTemplateError, Tag

MAX_NESTING = 100
_WORD = re.compile(r""""[^"]*"|'[^']*'|[()|]|[^\s()|"']+""")
_BLANK_TO_LINE_END = re.compile(r"[ \t]*(?:\n|\Z)")
_SIGILS = ("#", "^", "/", "!", ">", "=", "&", "{")
_ELSE = "else"


@dataclass
class Node:
    kind: str
    """A tag's sigil, "&" for any variable, or "" for plain text."""
    offset: int
    text: str = ""
    words: list[str] = field(default_factory=list)
    body: "list[Node]" = field(default_factory=list)
    otherwise: "list[Node] | None" = None
    is_chained: bool = False
    """It is an `else if`, which ends with the section that it continues."""


def _tag_at(text: str, start: int, opening: str, closing: str) -> tuple[str, str, int]:
    """The kind, the content and the end of the tag that opens at `start`."""
    inside = start + len(opening) + text.startswith("~", start + len(opening))
    guard = "--" if text.startswith("!--", inside) else "}" if text.startswith("{", inside) else ""
    end = re.compile(f"{re.escape(guard)}~?{re.escape(closing)}").search(text, inside)
    if end is None:
        raise BrokenTemplateError("invalid Mustache: a tag is not closed", start)
    content = text[inside : end.start()].strip()
    kind, content = (content[0], content[1:].strip()) if content.startswith(_SIGILS) else ("&", content)
    if (kind, content) == ("^", "") or (kind == "&" and content.partition(" ")[0] == _ELSE):
        return _ELSE, content.removeprefix(_ELSE).strip(), end.end()
    return "&" if kind == "{" else kind, content, end.end()


def _scan(text: str) -> tuple[list[Node], list[Tag]]:
    found: list[Node] = []
    tags: list[Tag] = []
    opening, closing, cursor = "{{", "}}", 0
    while (start := text.find(opening, cursor)) >= 0:
        kind, content, end = _tag_at(text, start, opening, closing)
        tags.append((start, end))
        before, line = text[cursor:start], text[cursor:start].rstrip(" \t")
        opens_line = line.endswith("\n") or (not line and text[cursor - 1 : cursor] in ("", "\n"))
        if kind != "&" and opens_line and (rest := _BLANK_TO_LINE_END.match(text, end)):
            before, end = line, rest.end()  # A tag that stands alone takes its line with it.
        before = before.rstrip() if text.startswith("~", start + len(opening)) else before
        while text.endswith(f"~{closing}", start, tags[-1][1]) and text[end : end + 1].isspace():
            end += 1
        found += [Node("", cursor, before), Node(kind, start, words=_WORD.findall(content) if kind != "!" else [])]
        if kind == "=":
            if len(pair := content.removesuffix("=").split()) != 2:
                raise BrokenTemplateError("invalid Mustache: a change of delimiters needs two", start)
            opening, closing = pair
        cursor = end
    return [*found, Node("", cursor, text[cursor:])], tags


@lru_cache(64)
def parse(text: str) -> tuple[list[Node], tuple[Tag, ...]]:
    flat, tags = _scan(text)
    stack = [Node("#", 0)]
    for node in flat:
        top = stack[-1]
        if node.kind == "/":
            while stack[-1].is_chained:
                stack.pop()
            if len(stack) == 1 or [word for word in stack.pop().words if word not in ("*", ">")][:1] != node.words[:1]:
                raise BrokenTemplateError("invalid Mustache: this tag closes no open section", node.offset)
            continue
        if node.kind == _ELSE and len(stack) > 1:
            top.otherwise, node.is_chained = [], True
            node.kind = "#" if node.words else "!"
        if node.words or node.text:
            (top.body if top.otherwise is None else top.otherwise).append(node)
        if node.kind in ("#", "^") and node.words:
            node.words = [word.lstrip("*") for word in node.words]
            stack.append(node)
        if len(stack) > MAX_NESTING:
            raise BrokenTemplateError("it is nested too deeply", node.offset)
    if len(stack) > 1:
        raise BrokenTemplateError("invalid Mustache: this section is not closed", stack[1].offset)
    return stack[0].body, tuple(tags)

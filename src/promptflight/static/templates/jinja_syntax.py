"""Parses Jinja with Jinja's own parser. In the tree that it gives, `lineno` holds an offset into the text."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from jinja2 import Environment, TemplateSyntaxError, nodes
from jinja2.lexer import TokenStream
from jinja2.parser import Parser

from promptflight.static.templates.source import BrokenTemplateError, Tag

Options = tuple[tuple[str, Any], ...]
"""The arguments of `Environment` that bear on syntax."""

_KEYWORDS = frozenset({"for", "if", "block", "extends", "print", "macro", "include", "from", "import", "set", "with"})
_KEYWORDS |= {"autoescape", "call", "filter", "do", "break", "continue", "else", "elif"}
_QUOTED = re.compile(r"""(['"]).*\1""")


@lru_cache(16)
def environment(options: Options = ()) -> Environment:
    return Environment(extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"], **dict(options))


class _Parser(Parser):
    def __init__(self, text: str, options: Options) -> None:
        super().__init__(environment(options), "")
        self.tags: list[Tag] = []
        self._closed = set(re.findall(r"\bend_?(\w+)", text))
        # Both are held here, as a generator that is dropped at the limit of recursion prints a traceback.
        self._lexed = self.environment.lexer.tokeniter(text, None)
        self._placed = self._tokens(text)
        self.stream = TokenStream(self.environment.lexer.wrap(self._placed), None, None)

    def _tokens(self, text: str) -> Iterator[tuple[int, str, str]]:
        cursor = opened = 0
        try:
            for _, kind, spelling in self._lexed:
                start = max(cursor, text.find(spelling, cursor))
                cursor = start + len(spelling)
                if kind.endswith("_begin"):
                    opened = cursor - len(spelling.lstrip())
                elif kind.endswith("_end"):
                    self.tags.append((opened, cursor))
                yield start, kind, spelling
        except TemplateSyntaxError as error:
            error.lineno = cursor
            raise

    def parse_statement(self) -> nodes.Node | list[nodes.Node]:
        """A tag of an extension that we do not know gives its body, or else unknown text."""
        token = self.stream.current
        if token.type != "name" or token.value in _KEYWORDS or token.value.startswith("end"):
            return super().parse_statement()
        strings = []
        while not self.stream.current.test_any("block_end", "eof"):
            strings += [each.value] if (each := next(self.stream)).type == "string" else []
        if token.value in self._closed:
            return self.parse_statements((f"name:end{token.value}", f"name:end_{token.value}"), drop_needle=True)
        made: nodes.Expr = nodes.Call(nodes.Name(token.value, "load"), [], [], None, None)
        if token.value == "now":  # jinja2-time's: a time zone, then maybe a format.
            pattern = nodes.Const(next((text for text in strings if "%" in text), "%Y-%m-%d"))
            clock = nodes.Call(nodes.ImportedName("datetime.datetime.now"), [], [], None, None)
            made = nodes.Call(nodes.Getattr(clock, "strftime", "load"), [pattern], [], None, None)
        return nodes.Output([made]).set_lineno(token.lineno)


@lru_cache(64)
def parse(text: str, options: Options = ()) -> tuple[nodes.Template, tuple[Tag, ...]]:
    try:
        parser = _Parser(text, options)
        return parser.parse(), tuple(parser.tags)
    except TemplateSyntaxError as error:
        # A message of the lexer may quote the text.
        message = (error.message or "").partition(". ")[0].rstrip(".")
        message = re.sub(r" at \d+$", "", _QUOTED.sub("", message)) if "char" in message else message[:100]
        raise BrokenTemplateError(f"invalid Jinja: {message[:1].lower()}{message[1:]}".strip(), error.lineno) from None
    except RecursionError:
        raise BrokenTemplateError("it is nested too deeply") from None
    except (AssertionError, TypeError, ValueError, re.error):
        raise BrokenTemplateError("invalid Jinja: its delimiters or one of its numbers cannot be read") from None

"""Renders Mustache, and Handlebars with its helpers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from promptflight.core.span import Span
from promptflight.static.evaluator import conditions
from promptflight.static.templates import mustache_syntax
from promptflight.static.templates.helpers import unseen_helper
from promptflight.static.templates.loaders import load
from promptflight.static.templates.mustache_syntax import Node
from promptflight.static.templates.renderer import UNDEFINED, Renderer
from promptflight.static.templates.source import Tag
from promptflight.static.values.concrete import fixed_dict
from promptflight.static.values.merging import each, options_of
from promptflight.static.values.sequences import in_fixed_order, plain
from promptflight.static.values.text import literal, text_of
from promptflight.static.values.types import (
    NO_ENTRIES,
    Call,
    Const,
    DictObj,
    Entries,
    Func,
    Instance,
    Item,
    ListObj,
    Native,
    Unknown,
    Value,
)
from promptflight.static.values.unknowns import element_of, items_of

_PATH_STEP = re.compile(r"[^./\[\]]+")
_THIS = ("this", ".")


@dataclass(eq=False)
class Mustache(Renderer):
    helpers: Entries = NO_ENTRIES
    contexts: list[Value] = field(default_factory=list)
    """The values of the sections around the current tag, outermost first."""
    inline: dict[str, Node] = field(default_factory=dict)

    @property
    def marks_roles(self) -> bool:
        return self.here.source.origin.path.suffix.lower() == ".prompt"

    def parse(self, text: str) -> tuple[list[Node], Sequence[Tag]]:
        return mustache_syntax.parse(text)

    def run(self, tree: Sequence[Node]) -> None:
        self._execute(tree)

    def _execute(self, body: Sequence[Node]) -> bool:
        parts: list[Item] = []
        for node in body:
            self.ev.spend()
            span = self.here.source.span(node.offset)
            if node.kind == "":
                parts += self.plain(node.offset, node.text)
            elif node.kind == "&":
                parts += self.placed(self.shown(self._value(node.words, span)), span, partial(_variables, node))
            elif node.kind in ("#", "^", ">"):
                self.write(tuple(parts))
                parts.clear()
                (self._partial if node.kind == ">" else self._section)(node, span)
        return self.write(tuple(parts))

    def _within(self, context: Value | None, body: Sequence[Node], bound: dict[str, Value] | None = None) -> bool:
        outer, self.contexts = self.contexts, [*self.contexts, *filter(None, [context])]
        try:
            with self.moved(names=self.inner_names(bound or {})):
                return self._execute(body)
        finally:
            self.contexts = outer

    def _partial(self, node: Node, span: Span) -> bool:
        name = node.words[0].strip("\"'")
        args, named = self._arguments(iter(node.words[1:]), span)
        if name in self.inline:
            return self.deeper(partial(self._within, next(iter(args), None), self.inline[name].body, named))
        template = load(self.ev, self.loader, literal(name), span)
        return self.include(template, partial(self._within, next(iter(args), None), bound=named))

    def _section(self, node: Node, span: Span) -> bool:
        name, *rest = node.words
        if name == "inline" and rest:
            self.inline[rest[0].strip("\"'")] = node
            return True
        aliases = [word for word in rest[rest.index("|") :] if word != "|"] if "|" in rest else []
        rest = rest[: rest.index("|") - 1] if "|" in rest else rest
        is_built_in = bool(rest) and name in ("if", "unless", "each", "with")
        value = Unknown() if rest and not is_built_in else self._term(iter(rest or [name]), span) or UNDEFINED
        otherwise = partial(self._execute, node.otherwise or ())
        if node.kind == "^" or name == "unless":
            return self.when(value, otherwise, partial(self._execute, node.body))
        if rest and name not in ("each", "with"):
            return self.when(value, partial(self._execute, node.body), otherwise)
        # An unknown value may be a flag or a list. Only a body that reads from it tells.
        is_list = any(isinstance(option, ListObj) for option in options_of(value)) or (rest and name == "each")
        if is_list or (isinstance(value, Unknown) and not rest and self._reads_context(node)):
            return self.when(value, partial(self._each, node, value, aliases, span), otherwise)
        context = value if rest or not isinstance(value, Unknown) else None
        return self.when(value, partial(self._within, context, node.body, dict.fromkeys(aliases[:1], value)), otherwise)

    def _reads_context(self, section: Node) -> bool:
        names = [node.words[0].partition(".")[0] or "." for node in section.body if node.kind in ("&", "#")]
        has_much_text = sum(len(node.text) for node in section.body) > 1_000
        return not has_much_text and any(
            name != section.words[0] and name not in self.variables.known for name in names
        )

    def _each(self, node: Node, value: Value, aliases: Sequence[str], span: Span) -> bool:
        is_table = isinstance(value, DictObj)
        items = items_of(self.ev.call(self.ev.attribute(value, "items"), Call([], {}, span)) if is_table else value)
        count = len(plain(in_fixed_order(items)) or ())
        indexes = iter(range(count))

        def turn(item: Value) -> bool:
            index = next(indexes, None)
            key: Value = Unknown() if index is None else Const(index)
            bound = {"@index": key} | {
                name: Unknown() if index is None else Const(index == at)
                for name, at in (("@first", 0), ("@last", count - 1))
            }
            if is_table and isinstance(item, ListObj):
                key, item = element_of(item.items[:1]), element_of(item.items[1:])
            return self._within(item, node.body, bound | {"@key": key} | dict(zip(aliases, (item, key), strict=False)))

        return self.loop(items, span, partial(_variables, node), turn)

    def _value(self, words: Sequence[str], span: Span) -> Value:
        """A variable, or the call of a helper."""
        name = words[0]
        if self.marks_roles and list(words) == ["history"]:
            return literal("\nhistory:\n", span)
        if len(words) == 1 and name not in self.helpers.known:
            return self._term(iter(words), span) or UNDEFINED
        args, named = self._arguments(iter(words[1:]), span)
        if helper := self.helpers.known.get(name):
            this = self.contexts[-1] if self.contexts else fixed_dict(self.variables)
            return self.ev.call(helper, Call([this, *args], named, span))
        if name == "role" and args:  # Dotprompt's, as the marker that Prompty has for it.
            return literal(f"\n{text_of(args[0])}:\n", span)
        if name == "json" and args:
            return self.library("json.dumps", span, args[0])
        guessed = self.ev.templates.slots.missing(name)
        if isinstance(guessed, Unknown) and guessed.taint and all(text_of(arg) is not None for arg in args):
            return unseen_helper(self.ev, "format", [guessed, *args])  # Such as `{{now "HH:mm"}}`.
        return unseen_helper(self.ev, name, [*args, *named.values()] or [Unknown()])

    def _arguments(self, words: Iterator[str], span: Span) -> tuple[list[Value], dict[str, Value]]:
        args: list[Value] = []
        named: dict[str, Value] = {}
        listed = list(words)
        while listed:
            key, sign, rest = ("", "", "") if listed[0][0] in "\"'" else listed[0].partition("=")
            remaining = iter([*filter(None, [rest]), *listed[1:]] if sign else listed)
            value, listed = self._term(remaining, span) or UNDEFINED, list(remaining)
            named.update({key: value}) if sign else args.append(value)
        return args, named

    def _term(self, words: Iterator[str], span: Span) -> Value | None:
        self.ev.spend()
        word = next(words, None)
        if word == "(":
            inner, depth = [], 1
            while (word := next(words, None)) and (depth := depth + (word == "(") - (word == ")")):
                inner.append(word)
            return self._value(inner, span) if inner else None
        if word is None or word[0] in "\"'":
            return (word and literal(word[1:-1], span)) or None
        if word in ("true", "false") or (word.isdecimal() and len(word) < 10):
            return Const(int(word) if word.isdecimal() else word == "true")
        value = self._path(word)
        return self.ev.call(value, Call([], {}, span)) if isinstance(value, Func | Native) else value

    def _path(self, path: str) -> Value:
        contexts = self.contexts[: max(0, len(self.contexts) - path.count("../"))]
        steps = _PATH_STEP.findall(path)
        if steps[:1] == ["@root"]:
            contexts, steps = [], steps[1:]
        if not steps or steps[0] in _THIS:
            value, steps = contexts[-1] if contexts else fixed_dict(self.variables), steps[1:]
            if not contexts and steps:
                value, steps = self.variable(steps[0]), steps[1:]
        else:
            value, steps = self.local(steps[0]) or self._look_up(steps[0], contexts), steps[1:]
        for step in steps:
            value = each(value, partial(self._step, step))
        return value

    def _step(self, name: str, owner: Value) -> Value:
        if isinstance(owner, ListObj) and name.isdecimal() and len(name) < 10:
            return element_of(owner.items[int(name) : int(name) + 1] or owner.items)
        if isinstance(owner, DictObj) and name in owner.entries.known:
            return owner.entries.known[name]
        return self.member(owner, name)

    def _look_up(self, name: str, contexts: Sequence[Value]) -> Value:
        """A context that is known to have the name comes before one that only may."""
        maybe: Value | None = None
        for context in reversed(contexts):
            if not any(isinstance(option, DictObj | Instance | Unknown) for option in options_of(context)):
                continue
            found = each(context, partial(self._step, name))
            if isinstance(context, Unknown):
                maybe = maybe or found
            elif found is not UNDEFINED:
                return found
        if maybe is None or name in self.variables.known:
            return self.variable(name)
        return maybe if conditions.decided_by(maybe) else self.ev.templates.slots.missing(name) or maybe


def _variables(node: Node) -> list[str]:
    return [word for word in node.words if word[0].isidentifier()]

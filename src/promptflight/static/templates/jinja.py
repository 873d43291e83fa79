"""Jinja's statements: output, branches, loops, macros, includes and inheritance."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from jinja2 import nodes

from promptflight.core.span import Span
from promptflight.static.evaluator import attributes, loops, subscripts
from promptflight.static.evaluator.scopes import Scope
from promptflight.static.source.syntax import last_name
from promptflight.static.templates import jinja_filters, jinja_syntax
from promptflight.static.templates.jinja_expressions import arguments, evaluate, filtered, variables_in
from promptflight.static.templates.jinja_objects import Environment, JinjaTemplate, loop_state
from promptflight.static.templates.loaders import load
from promptflight.static.templates.renderer import UNDEFINED, Renderer, TemplatePlace
from promptflight.static.templates.source import Tag
from promptflight.static.values.concrete import fixed_dict, fixed_list
from promptflight.static.values.merging import each, options_of, or_else
from promptflight.static.values.sequences import derived, in_fixed_order, plain
from promptflight.static.values.text import string
from promptflight.static.values.types import Call, Cell, Const, Entries, Func, Item, Native, Unknown, Value
from promptflight.static.values.unknowns import items_of

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

_BUILT_IN = {"range": "builtins.range", "dict": "builtins.dict", "namespace": "types.SimpleNamespace"}
_PASSING = ("pass_context", "pass_environment", "pass_eval_context", "contextfilter", "contextfunction")
_DEFINITIONS = (nodes.Assign, nodes.AssignBlock, nodes.Macro, nodes.Import, nodes.FromImport, nodes.ExprStmt, nodes.If)
_APART = " apart"
"""Bound, under a name that no template can spell, where the variables are not passed on."""


@dataclass
class _Lineage:
    """A template and those that it extends."""

    blocks: dict[str, list[tuple[TemplatePlace, nodes.Block]]] = field(default_factory=dict)
    parent: Value | None = None


@dataclass(eq=False)
class Jinja(Renderer):
    environment: Environment = field(default_factory=Environment)
    lineage: _Lineage = field(default_factory=_Lineage)
    shows_none: ClassVar[bool] = True

    def parse(self, text: str) -> tuple[nodes.Template, Sequence[Tag]]:
        return jinja_syntax.parse(text, self.environment.options)

    def span_of(self, node: nodes.Node) -> Span:
        return self.here.source.span(node.lineno or 0)

    def look_up(self, name: str) -> Value:
        if found := self.local(name):
            return found
        shared = self.environment.globals.entries
        fallback = shared.known.get(name) or (Unknown(_BUILT_IN[name], imported=True) if name in _BUILT_IN else None)
        if self.local(_APART) or (fallback and name not in self.variables.known):
            return fallback or self.ev.templates.slots.missing(name) or UNDEFINED
        found = self.variable(name)
        return Unknown(name) if found is UNDEFINED and shared.rest else or_else(found, fallback or UNDEFINED)

    def call(self, callee: Value, call: Call) -> Value:
        if isinstance(callee, Func) and any(
            last_name(each) in _PASSING for each in getattr(callee.node, "decorator_list", ())
        ):
            call = replace(call, args=[fixed_dict(self.variables), *call.args])
        return derived(*call.values) if callee is UNDEFINED else self.ev.call(callee, call)

    def run(self, tree: nodes.Template) -> None:
        outer, self.lineage = self.lineage, _Lineage()
        try:
            self._generation(tree)
        finally:
            self.lineage = outer

    def _generation(self, tree: nodes.Template) -> None:
        lineage = self.lineage
        for block in tree.find_all(nodes.Block) if "block" in self.here.source.text else ():
            lineage.blocks.setdefault(block.name, []).append((self.here, block))
        self.execute(tree.body)
        parent, lineage.parent = lineage.parent, None
        if parent:
            self.include(options_of(parent)[0], self._generation)

    def execute(self, body: Sequence[nodes.Node]) -> bool:
        """False if no path reaches the end of `body`."""
        for node in body:
            self.ev.spend()
            is_dropped = self.lineage.parent and self.here.is_output and not isinstance(node, _DEFINITIONS)
            if not is_dropped and _HANDLERS.get(type(node), Jinja._scope)(self, node) is False:
                return False
        return True

    def _output(self, node: nodes.Output) -> bool:
        parts: list[Item] = []
        for child in node.nodes:
            if isinstance(child, nodes.TemplateData):
                parts += self.plain(child.lineno, child.data)
            else:
                parts += self.placed(
                    self.shown(evaluate(self, child)), self.span_of(child), partial(variables_in, child)
                )
        return self.write(string(parts).parts)

    def _show(self, value: Value, node: nodes.Node) -> bool:
        return self.write(self.placed(self.shown(value), self.span_of(node), tuple))

    def _if(self, node: nodes.If, others: Sequence[nodes.If] = (), last: Sequence[nodes.Node] = ()) -> bool:
        others, last = node.elif_ or others, node.else_ or last
        otherwise = partial(self._if, others[0], others[1:], last) if others else partial(self.execute, last)
        return self.when(evaluate(self, node.test), partial(self.execute, node.body), otherwise)

    def _for(self, node: nodes.For) -> bool:
        def with_item(item: Value, run: Callable[[], Any], **more: Value) -> Any:
            with self.moved(names=self.inner_names(more)):
                self._bind(node.target, item)
                return run()

        def turn(item: Value) -> bool:
            return bool(with_item(item, partial(self.execute, node.body), loop=loop_state(next(indexes, None), known)))

        items = items_of(evaluate(self, node.iter))
        if node.test:
            items = jinja_filters.kept(items, lambda item: with_item(item, partial(evaluate, self, node.test)))
        known = plain(in_fixed_order(items)) or ()
        indexes = iter(range(len(known)))
        run = partial(self.loop, items, self.span_of(node), partial(variables_in, node.iter), turn)
        return self.when(fixed_list(items), run, partial(self.execute, node.else_)) if node.else_ else run()

    def _leave(self, node: nodes.Break | nodes.Continue) -> bool:
        self.has_left_loop |= isinstance(node, nodes.Break)
        return loops.leave(self.ev, ast.Break() if isinstance(node, nodes.Break) else ast.Continue())

    def _bind(self, target: nodes.Node, value: Value) -> None:
        if isinstance(target, nodes.Name):
            self._set(target.name, value)
        elif isinstance(target, nodes.NSRef):
            attributes.write(self.ev, self.look_up(target.name), target.attr, value)
        elif isinstance(target, nodes.Tuple):
            for index, item in enumerate(target.items):
                self._bind(item, subscripts.item(self.ev, value, Const(index), self.span_of(target)))

    def _set(self, name: str, value: Value) -> None:
        names = self.here.names.names
        if name not in names:  # A path that does not set it sees what it hides.
            names[name] = Cell(self.look_up(name) if self.ev.frame.conditions else None)
        self.ev.journal.write(names[name], value)

    def _scope(self, node: nodes.Node) -> bool:
        values = [evaluate(self, value) for value in getattr(node, "values", ())]
        with self.moved(names=self.inner_names({})):
            for target, value in zip(getattr(node, "targets", ()), values, strict=True):
                self._bind(target, value)
            return self.execute(getattr(node, "body", ()))

    def _text_of(self, node: nodes.AssignBlock | nodes.FilterBlock) -> Value:
        with self.moved(is_output=self.here.is_output and isinstance(node, nodes.FilterBlock)):
            text = self.captured(partial(self._scope, node))
        return filtered(self, node.filter, text) if node.filter else text

    def _macro(self, node: nodes.Macro | nodes.CallBlock) -> Value:
        home, names = self.here, [arg.name for arg in node.args]

        def run(ev: "Evaluator", call: Call) -> Value:
            given = dict(zip(names, call.args, strict=False)) | call.kwargs
            more = Entries({key: value for key, value in call.kwargs.items() if key not in (*names, "caller")})
            given |= {"varargs": fixed_list((*call.args[len(names) :],)), "kwargs": fixed_dict(more)}
            defaults = dict(zip(reversed(names), reversed(node.defaults), strict=False))
            with self.moved(home, names=self.inner_names(given, home.names), is_output=False):
                for name in names:
                    if name not in given:
                        self.here.names.names[name] = Cell(call.more_kwargs or evaluate(self, defaults.get(name)))
                return self.captured(partial(self.deeper, partial(self.execute, node.body)))

        return Native(run)

    def _call_block(self, node: nodes.CallBlock) -> bool:
        call = arguments(self, node.call)
        call.kwargs["caller"] = self._macro(node)
        return self._show(self.call(evaluate(self, node.call.node), call), node)

    def _loaded(self, node: nodes.Extends | nodes.Include | nodes.Import | nodes.FromImport) -> Value:
        def text(name: Value) -> Value:
            if isinstance(name, JinjaTemplate):
                return name.text
            return load(self.ev, self.loader, name, self.span_of(node), getattr(node, "ignore_missing", False))

        return each(evaluate(self, node.template), text)

    def _names_for(self, node: nodes.Include | nodes.Import | nodes.FromImport) -> Scope:
        return self.inner_names(
            {}, None if node.with_context else self.inner_names({_APART: Unknown()}, Scope(self.module))
        )

    def _include(self, node: nodes.Include) -> bool:
        template = self._loaded(node)
        with self.moved(names=self._names_for(node)):
            return self.include(template)

    def _import(self, node: nodes.Import | nodes.FromImport) -> None:
        template, names = self._loaded(node), self._names_for(node)
        with self.moved(names=names, is_output=False):
            output = self.captured(partial(self.include, template))
        failure = next((part for part in output.parts if isinstance(part, Unknown) and part.reason), None)
        exported = Entries({name: cell.content for name, cell in names.names.items() if cell.content}, failure)
        module = fixed_dict(exported, is_record=True)
        if isinstance(node, nodes.Import):
            return self._set(node.target, module)
        for name, alias in (one if isinstance(one, tuple) else (one, one) for one in node.names):
            self._set(alias, self.member(module, name))
        return None

    def _extends(self, node: nodes.Extends) -> None:
        self.lineage.parent = self._loaded(node)

    def _block(self, name: str, level: int = 0) -> bool:
        """The definition of the block that is `level` templates up from the youngest."""

        def text_of(name: str, level: int) -> Value:
            return Native(lambda ev, call: self.captured(partial(self._block, name, level)))

        blocks = self.lineage.blocks
        if level >= len(blocks.get(name, ())):
            return True
        home, block = blocks[name][level]
        own = fixed_dict(Entries({other: text_of(other, 0) for other in blocks}), is_record=True)
        names = self.inner_names({"super": text_of(name, level + 1), "self": own})
        with self.moved(source=home.source, names=names):
            return self.deeper(partial(self.execute, block.body))


_HANDLERS: dict[type[nodes.Node], Callable[[Jinja, Any], object]] = {
    nodes.Output: Jinja._output,
    nodes.If: Jinja._if,
    nodes.For: Jinja._for,
    nodes.Break: Jinja._leave,
    nodes.Continue: Jinja._leave,
    nodes.Assign: lambda r, node: r._bind(node.target, evaluate(r, node.node)),
    nodes.AssignBlock: lambda r, node: r._bind(node.target, r._text_of(node)),
    nodes.FilterBlock: lambda r, node: r._show(r._text_of(node), node),
    nodes.ExprStmt: lambda r, node: evaluate(r, node.node),
    nodes.Macro: lambda r, node: r._set(node.name, r._macro(node)),
    nodes.CallBlock: Jinja._call_block,
    nodes.Include: Jinja._include,
    nodes.Import: Jinja._import,
    nodes.FromImport: Jinja._import,
    nodes.Extends: Jinja._extends,
    nodes.Block: lambda r, node: r._block(node.name),
}

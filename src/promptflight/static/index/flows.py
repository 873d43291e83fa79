"""The flow of an expression: where its value may come from. On the way, uses of names and signs of prompts are noted.

A local variable holds all that was ever put into it so far, whichever branch did so. That is coarse, and enough to say
what is worth evaluating.
"""

import ast
import builtins
import sys
from collections.abc import Callable
from functools import reduce
from operator import or_
from typing import Any

from promptflight.static.index import records as r
from promptflight.static.index.records import FileRecord, Flow, Sign, Store, Unit, Use
from promptflight.static.index.vocabulary import Callee, Kind, Vocabulary
from promptflight.static.rules import MARKER_KEYS, SYSTEM_KEYS, SYSTEM_ROLES, TURN_KEYS
from promptflight.static.source.syntax import last_name

_PROSE = 24
"""Characters from which a string with a few spaces in it may be part of a prompt."""
_PARAGRAPH = 200
_LONG_PROMPT = 800
_TEMPLATE_SUFFIXES = (".md", ".txt", ".j2", ".jinja", ".jinja2", ".prompt", ".prompty", ".tmpl", ".mustache", ".hbs")
_PROMPT_SUFFIXES = (*_TEMPLATE_SUFFIXES, ".yaml", ".yml", ".toml", ".json")
_MOST_USES = 3_000
"""In one unit. Past that a use stands for its arguments, which keeps flows short."""
_GROWS = frozenset({"append", "appendleft", "extend", "insert", "add", "update", "setdefault"})
_TRIMS = frozenset({"pop", "popleft"})
_VIEWS = frozenset({"get", "setdefault", "values", "items", "enumerate", "reversed", "list", "cast"})
_ALSO_OF_CLASSES = frozenset({"get", "format", "add", "append"})
_TOOL_KEYS = frozenset({"input_schema", "parameters", "toolSpec", "function_declarations", "inputSchema"})
_FILE_WRITERS = frozenset({"write_text", "write_bytes"})
_NO_NAMES = frozenset(dir(builtins))


class Flows:
    def __init__(self, unit: Unit, record: FileRecord, vocabulary: Vocabulary) -> None:
        self.unit, self.record, self.vocabulary = unit, record, vocabulary
        self.variables: dict[str, Flow] = {}
        self.aliases: dict[str, Flow] = {}
        """What changing a variable in place changes too."""
        self.loops = self.open_loops = 0
        bases = record.classes[unit.owner][1] if unit.owner and unit.name == "__init__" else ()
        self.is_of_a_framework = any(vocabulary.callee(base, True).is_maker for base in bases)
        self._first_use = unit.first_use
        self._reads: dict[tuple[str, Flow], Flow] = {}

    def of(self, node: ast.expr | None) -> Flow:
        return _HANDLERS[type(node)](self, node)

    def sign(self, node: ast.AST, role: int, flow: Flow) -> None:
        self.unit.signs.append(Sign(getattr(node, "lineno", self.unit.line), role, self._here(flow)))

    def _here(self, flow: Flow) -> Flow:
        """What a loop has built no longer changes with it once the loop is over."""
        return flow if self.loops else flow & ~r.LOOP_VARIABLE

    def trait(self, traits: int) -> int:
        self.unit.traits |= traits
        return traits

    def use(self, use: Use) -> Flow:
        uses = self.unit.uses
        if len(uses) >= _MOST_USES:
            return use.base
        uses.append(use)
        return 1 << (self._first_use + len(uses) - 1)

    def read(self, path: str, base: Flow, line: int) -> Flow:
        if (flow := self._reads.get((path, base))) is None:
            flow = self.vocabulary.traits_of_name(path)
            if base or path.partition(".")[0] not in sys.stdlib_module_names:
                flow |= self.use(Use(sys.intern(path), base, line))
            self._reads[path, base] = flow
        return flow

    def store(self, target: Flow, how: str, line: int, value: Flow) -> None:
        unit, value = self.unit, value & ~r.LOOP_VARIABLE
        for index in unit.used_by(target):
            use = unit.uses[index]
            unit.stores.append(Store(index, how, line, value))
            target |= use.base
        if changed := target & ((1 << self._first_use) - r.SELF):
            # Only traits and uses say what is stored, so that the parameters here are those that change.
            unit.changes |= changed | (value & ~((1 << self._first_use) - r.SELF)) | r.TRIMMED * (how == "trims")

    def place(self, node: ast.expr) -> Flow:
        """The parameters, globals and attributes that `node` may be, or be a part of."""
        while True:
            if type(node) is ast.Name:
                return self.aliases.get(node.id, 0) if node.id in self.variables else self.name(node)
            if type(node) is ast.Attribute:
                return self.attribute(node)
            if type(node) is ast.Subscript or type(node) is ast.Await:
                node = node.value
            elif type(node) is ast.BoolOp:
                node = node.values[0]
            elif type(node) is ast.Call and last_name(node.func) in _VIEWS:
                if type(node.func) is not ast.Attribute and not node.args:
                    return 0
                node = node.func.value if type(node.func) is ast.Attribute else node.args[-1]
            else:
                return 0

    def name(self, node: ast.Name) -> Flow:
        if (flow := self.variables.get(node.id)) is not None:
            return flow
        if node.id in _NO_NAMES and node.id not in self.record.imports:
            return 0
        return r.FILE if node.id == "__file__" else self.read(self.record.imports.get(node.id, node.id), 0, node.lineno)

    def _chain(self, node: ast.expr) -> tuple[Flow | None, str, str]:
        """For `a.b.c`: the flow of `a` or None for a global, the path from there, and how the whole is spelt."""
        path = ""
        while type(node) is ast.Attribute:
            path, node = f"{node.attr}.{path}" if path else node.attr, node.value
        if type(node) is not ast.Name:
            return self.of(node), path, f"{last_name(node) or '_'}().{path}"
        if (flow := self.variables.get(node.id)) is not None:
            return flow, path, f"{node.id}.{path}" if path else node.id
        first = self.record.imports.get(node.id, node.id)
        return None, (path := f"{first}.{path}" if path else first), path

    def attribute(self, node: ast.Attribute) -> Flow:
        base, path, _ = self._chain(node)
        self._note_word(node.attr)
        return self.read(path, base or 0, node.lineno) if base != 0 else 0

    def _note_word(self, word: str) -> None:
        if self.open_loops and word in self.vocabulary.rules.builders.tool_rounds:
            self.trait(r.TOOL_LOOP)

    def constant(self, node: ast.Constant) -> Flow:
        value = node.value
        if type(value) is not str:
            return r.TRUE if value is True else 0
        self._note_word(value)
        if value in MARKER_KEYS:
            self.record.removes_markers = True  # Where the key is set, it is not evaluated as a value.
        return self._text(node, value) if len(value) > 2 else 0

    def _text(self, node: ast.expr, text: str) -> Flow:
        if text.endswith(_PROMPT_SUFFIXES) and " " not in text:
            return self.trait(r.FILE | r.LONG_TEXT * (text.endswith(_TEMPLATE_SUFFIXES) or "prompt" in text))
        length = len(text) if text.isascii() else len(text.encode())
        if length < _PROSE or (text.count(" ") < 3 and text.isascii()):
            return 0
        if length >= _PARAGRAPH and self.vocabulary.rules.builders.not_prose.match(text):
            return 0
        if length >= _LONG_PROMPT and self.vocabulary.rules.reads_like_a_prompt(text):
            self.record.texts.append((node.lineno, node.end_lineno or node.lineno))
        return self.trait(r.TEXT | r.LONG_TEXT * (length >= _PARAGRAPH))

    def f_string(self, node: ast.JoinedStr) -> Flow:
        flow, text = 0, ""
        for part in node.values:
            if type(part) is ast.FormattedValue:
                flow |= self.of(part.value)
            elif type(part) is ast.Constant:
                text += str(part.value)
        return flow | self._text(node, text)

    def all_of(self, nodes: list[ast.expr]) -> Flow:
        flow = 0
        for node in nodes:
            flow |= _HANDLERS[type(node)](self, node)
        return flow

    def binary(self, node: ast.expr) -> Flow:
        flow = 0
        while type(node) is ast.BinOp:  # A long sum leans left.
            if type(node.op) is ast.Mult and type(node.left) is ast.Constant and self.constant(node.left) & r.TEXT:
                flow |= r.LONG_TEXT
            flow, node = flow | self.of(node.right), node.left
        return flow | self.of(node)

    def pair(self, node: ast.Tuple) -> Flow:
        flow = self.all_of(node.elts)
        is_pair = len(node.elts) == 2 and type(node.elts[0]) is ast.Constant and flow
        return flow | self._message(node, _role(node.elts[0]), flow) if is_pair else flow

    def conditional(self, node: ast.IfExp) -> Flow:
        self.of(node.test)
        return self.of(node.body) | self.of(node.orelse)

    def compare(self, node: ast.Compare) -> Flow:
        self.of(node.left)
        self.all_of(node.comparators)
        return 0

    def subscript(self, node: ast.Subscript) -> Flow:
        flow, index = self.of(node.value), node.slice
        if type(index) is not ast.Slice:
            return flow | self.of(index)
        counts_back = type(index.lower) in (ast.UnaryOp, ast.BinOp, ast.Name) or type(index.upper) in (
            ast.UnaryOp,
            ast.BinOp,
        )
        return flow | self.trait(r.TRIMMED) if counts_back or "order_by" in last_name(node.value) else flow

    def comprehension(self, node: ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp) -> Flow:
        order = r.UNSTEADY * (type(node) is ast.SetComp)
        for clause in node.generators:
            order |= (flow := self.of(clause.iter))
            self.bind(clause.target, flow | r.LOOP_VARIABLE, 0)
            self.all_of(clause.ifs)
        self.loops += 1
        flow = self.of(node.key) | self.of(node.value) if isinstance(node, ast.DictComp) else self.of(node.elt)
        self.loops -= 1
        return self._here(flow | order)

    def bind(self, target: ast.expr, flow: Flow, alias: Flow) -> None:
        """Of local variables alone."""
        if type(target) is ast.Name:
            self.variables[target.id] = self.variables.get(target.id, 0) | flow
            if alias:
                self.aliases[target.id] = self.aliases.get(target.id, 0) | alias
        elif isinstance(target, ast.Tuple | ast.List):
            for element in target.elts:
                self.bind(element, flow, alias)
        elif type(target) is ast.Starred:
            self.bind(target.value, flow, alias)

    def put_into(self, container: ast.expr, how: str, line: int, flow: Flow) -> None:
        self.store(self.place(container), how, line, flow)
        while isinstance(container, ast.Subscript | ast.Attribute):
            container = container.value
        if type(container) is ast.Name and self.variables.get(container.id, r.SELF) != r.SELF:
            self.variables[container.id] |= flow

    def walrus(self, node: ast.NamedExpr) -> Flow:
        self.bind(node.target, flow := self.of(node.value), 0)
        return flow

    def function(self, node: ast.Lambda) -> Flow:
        for arg in node.args.args:
            self.variables.setdefault(arg.arg, 0)
        return self.of(node.body)

    def yielded(self, node: ast.Yield | ast.YieldFrom) -> Flow:
        flow = self.of(node.value)
        self.unit.result |= flow
        return 0

    def table(self, node: ast.Dict) -> Flow:
        flow, entries = 0, dict[str, tuple[ast.expr, Flow]]()
        for key, value in zip(node.keys, node.values, strict=True):
            flow |= (own := self.of(value))
            if type(key) is ast.Constant and type(key.value) is str:
                entries[key.value] = value, own
            else:
                flow |= self.of(key)
        return flow | self._entries(node, entries, flow)

    def _entries(self, node: ast.expr, entries: dict[str, tuple[ast.expr, Flow]], whole: Flow) -> int:
        """The traits of a dict or a call with these keys."""
        traits = 0
        for key, (value, flow) in entries.items():
            traits |= self.named(key, value, flow, is_key=True)
        if "role" in entries and len(entries) > 1:
            traits |= self._message(node, _role(entries["role"][0]) or "", whole)
        elif "model" in entries and type(node) is ast.Dict and not entries.keys().isdisjoint(TURN_KEYS):
            self._send(node, {key: flow for key, (_, flow) in entries.items()}, whole)
        elif "messages" in entries and type(node) is ast.Dict and "system" in entries:
            self.sign(node, r.REQUEST, whole)
        return traits | r.TOOL * (len(entries) > 1 and not _TOOL_KEYS.isdisjoint(entries))

    def named(self, name: str, value: ast.expr, flow: Flow, is_key: bool = False) -> int:
        """Note what a name says of the value that it is given. Gives the traits that this adds to its holder."""
        vocabulary = self.vocabulary
        if type(value) is ast.Dict and "state" in name:
            for key, item in zip(value.keys, value.values, strict=True):
                self.note_state(getattr(key, "value", None), item)
        if (is_key or self.unit.name == "__init__") and vocabulary.may_be_a_slot(name) and self._may_change(flow):
            self.record.offers.append((name, value.lineno))
        if vocabulary.names_an_option(name) and type(default := _literal_in(value)) is bool:
            self.record.options[name.lower()] = default or self.record.options.get(name.lower(), False)
        if name in MARKER_KEYS:
            self.sign(value, r.REQUEST, flow | r.MARKER)
            return self.trait(r.MARKER)
        if flow and (role := vocabulary.role_of_name(name)) and (role == r.SYSTEM or not is_key):
            self.sign(value, role, flow)
        elif (
            vocabulary.names_a_model(name)
            and type(model := _literal_in(value)) is str
            and vocabulary.rules.is_model(model)
        ):
            self.record.models.append((name, model))
            return r.MODEL_NAME
        return 0

    def _may_change(self, flow: Flow) -> bool:
        """Also as the result of a method, as in `now.strftime(...)`."""
        bases = (self.unit.uses[index].base for index in self.unit.used_by(flow))
        return any(each & r.CHANGING for each in (flow, *bases))

    def note_state(self, key: object, value: ast.expr) -> None:
        if type(key) is str:
            self.record.keys[key] = self.record.keys.get(key, True) and type(value) is ast.Constant

    def _message(self, node: ast.expr, role: str | None, flow: Flow) -> int:
        if role is None:
            return 0
        if role in SYSTEM_ROLES:
            self.sign(node, r.SYSTEM, flow | r.SYSTEM_MESSAGE)
            return self.trait(r.MESSAGE | r.SYSTEM_MESSAGE)
        if role in ("assistant", "tool"):
            self.trait(r.TOOL_LOOP * (role == "tool"))  # A result is made only to be sent back.
            return self.trait(r.MESSAGE | r.REPLY)
        if role:
            self.sign(node, r.TURN, flow)
        return self.trait(r.MESSAGE)

    def _send(self, node: ast.expr, given: dict[str, Flow], whole: Flow) -> None:
        self.sign(node, r.SEND | r.REQUEST, whole)
        for key, flow in given.items():
            if flow and (key in SYSTEM_KEYS or (key in TURN_KEYS and key != "messages")):
                self.sign(node, r.SEND | (r.SYSTEM if key in SYSTEM_KEYS else r.TURN), flow)

    def call(self, node: ast.Call, is_for_effect: bool = False) -> Flow:
        root = node.func
        if type(root) is ast.Subscript and (named := last_name(root))[:1].isupper() and not named.isupper():
            root = root.value  # A generic class, as in `Agent[Context](...)`.
        base, path, spelling = self._chain(root)
        while type(root) is ast.Attribute:
            root = root.value
        callee = self.vocabulary.callee(spelling, base is None and getattr(root, "id", "") in self.record.imports)
        if callee.kind is Kind.IGNORED:
            return 0
        name, given = spelling.rpartition(".")[2], node.args
        position = self.vocabulary.rules.flow.forwarders.get(name, 0 if name == "partial" else None)
        is_forwarded = position is not None and not callee.is_maker and (not callee.is_run or "to_thread" in spelling)
        if (
            is_forwarded
            and position is not None
            and type(next(iter(given[position:]), None)) in (ast.Name, ast.Attribute)
        ):
            forwarded = ast.copy_location(ast.Call(given[position], given[position + 1 :], node.keywords), node)
            is_bound = name == "partial" and self.vocabulary.rules.sink_called(ast.unparse(forwarded.func))
            return self.call(forwarded) | r.FRAMEWORK * bool(is_bound)
        if name == "locals":
            return reduce(or_, self.variables.values(), 0)
        if name == "__init__" and self.is_of_a_framework:
            callee = callee._replace(is_maker=True)
        whole, arguments, keywords, entries = 0, list[Flow](), dict[str, Flow](), {}
        for argument in given:
            whole |= (flow := self._here(self.of(argument)))
            if type(argument) is ast.Starred or "*" in keywords:
                keywords["*"] = keywords.get("*", 0) | flow
            else:
                arguments.append(flow)
        for keyword in node.keywords:
            whole |= (flow := self._here(self.of(keyword.value)))
            keywords[keyword.arg or "**"] = keywords.get(keyword.arg or "**", 0) | flow
            if keyword.arg:
                entries[keyword.arg] = keyword.value, flow
        self.trait(callee.traits & r.RETRIEVAL)
        traits = callee.traits & ~r.RETRIEVAL | (self._entries(node, entries, whole) if entries else 0)
        self._note_written(node, name)
        if callee.kind is Kind.NUMBER:
            is_count = name in ("len", "sum")
            return whole & ((1 << self._first_use) - r.SELF | r.CHANGING | r.LOOP_VARIABLE) if is_count else whole
        if callee.kind is Kind.STANDARD:
            return whole | traits | r.TRIMMED * ("maxlen" in keywords)
        if callee.kind is Kind.CONTAINER and isinstance(node.func, ast.Attribute):
            traits |= self._container_call(node, node.func.value, base, path, whole)
            if name not in _ALSO_OF_CLASSES or base not in (None, r.SELF):
                return traits
        result = (
            self.use(Use(sys.intern(path), base or 0, node.lineno, arguments, keywords or None)) if base != 0 else whole
        )
        receiver = self.read(path.rpartition(".")[0], base or 0, node.lineno) if callee.is_run and "." in path else base
        traits |= self._signs_of_call(node, callee, arguments, keywords, whole, receiver or 0)
        if traits & r.ANSWER:
            return r.ANSWER
        if is_for_effect:
            lent = [*given, *(keyword.value for keyword in node.keywords), root]
            for each in lent:
                if type(each) is ast.Name and self.variables.get(each.id, r.SELF) != r.SELF:
                    self.variables[each.id] |= result | (whole if each is root else 0)
            self.unit.changes |= result
        return result | traits

    def _container_call(self, node: ast.Call, owner: ast.expr, base: Flow | None, path: str, whole: Flow) -> Flow:
        holder, _, name = path.rpartition(".")
        if name in _GROWS:
            self.put_into(owner, "grows", node.lineno, whole | r.UNSTEADY * (name == "add"))
        elif name in _TRIMS and (name == "popleft" or (node.args and type(getattr(node.args[0], "value", 0)) is int)):
            self.put_into(owner, "trims", node.lineno, self.trait(r.TRIMMED))
        return whole | (self.read(holder, base or 0, node.lineno) if holder and base != 0 else base or 0)

    def _signs_of_call(
        self, node: ast.Call, callee: Callee, arguments: list[Flow], keywords: dict[str, Flow], whole: Flow, owner: Flow
    ) -> int:
        if row := callee.send:
            given = dict(zip(row.positional, arguments, strict=False)) | keywords
            if not row.needs or "**" in given or not given.keys().isdisjoint(row.needs):
                self._send(node, given, whole)
                return self.trait(r.ANSWER)
        if callee.is_maker:
            self.sign(node, r.SYSTEM, whole | r.SYSTEM_MESSAGE)
            return self.trait(r.FRAMEWORK)
        if (callee.is_run and owner != r.SELF) or (owner & r.FRAMEWORK and type(node.func) is ast.Name):
            self.sign(node, r.RUNNABLE, owner)
        if callee.may_be_model and whole:
            self.sign(node, r.ASKED, whole)
        if "tools" in keywords and last_name(node.func) in self.vocabulary.rules.builders.overriders:
            self.sign(node, r.REQUEST, whole | r.TOOL)
        role = callee.role or (_role(node.args[0]) if len(node.args) > 1 else None)
        return self._message(node, role, whole)

    def _note_written(self, node: ast.Call, name: str) -> None:
        if name in _FILE_WRITERS and isinstance(node.func, ast.Attribute):
            self.record.written.append(last_name(node.func.value))
        elif name == "open" and len(node.args) > 1 and str(getattr(node.args[1], "value", "r"))[:1] in "wa":
            self.record.written.append(last_name(node.args[0]))


def _role(node: ast.expr) -> str | None:
    """The role that a string, a constant's name or the member of an enum spells."""
    if type(node) is ast.Attribute and node.attr == "value":
        node = node.value
    if type(node) is ast.IfExp:
        return _role(node.body) or _role(node.orelse)
    spelt = node.value if type(node) is ast.Constant else last_name(node) if type(node) is not ast.Call else ""
    is_constant = type(node) is not ast.Name or node.id.isupper()
    word = spelt.lower().removesuffix("_role").removeprefix("role_") if type(spelt) is str and is_constant else ""
    return "user" if word == "human" else word if word in (*SYSTEM_ROLES, "user", "assistant", "tool") else None


def _literal_in(node: ast.expr) -> object:
    """A constant, also as the default of a look-up or of a field."""
    if type(node) is ast.BoolOp:
        return _literal_in(node.values[-1])
    if type(node) is ast.Call:
        defaults = [keyword.value for keyword in node.keywords if keyword.arg == "default"]
        return next(map(_literal_in, [*defaults, *node.args[-1:]]), None)
    return node.value if type(node) is ast.Constant else None


class _Handlers(dict[type, Callable[[Flows, Any], Flow]]):
    def __missing__(self, kind: type) -> Callable[[Flows, Any], Flow]:
        return lambda flows, node: 0


_HANDLERS = _Handlers(
    {
        ast.Name: Flows.name,
        ast.Constant: Flows.constant,
        ast.Attribute: Flows.attribute,
        ast.Call: Flows.call,
        ast.JoinedStr: Flows.f_string,
        ast.Dict: Flows.table,
        ast.Tuple: Flows.pair,
        ast.BinOp: Flows.binary,
        ast.IfExp: Flows.conditional,
        ast.Compare: Flows.compare,
        ast.Subscript: Flows.subscript,
        ast.NamedExpr: Flows.walrus,
        ast.Lambda: Flows.function,
        ast.List: lambda flows, node: flows.all_of(node.elts),
        ast.Set: lambda flows, node: flows.all_of(node.elts) | r.UNSTEADY,
        ast.BoolOp: lambda flows, node: flows.all_of(node.values),
        ast.UnaryOp: lambda flows, node: flows.of(node.operand) * (type(node.op) is not ast.Not),
        ast.Await: lambda flows, node: flows.of(node.value),
        ast.Starred: lambda flows, node: flows.of(node.value),
        ast.Yield: Flows.yielded,
        ast.YieldFrom: Flows.yielded,
        ast.ListComp: Flows.comprehension,
        ast.SetComp: Flows.comprehension,
        ast.DictComp: Flows.comprehension,
        ast.GeneratorExp: Flows.comprehension,
    }
)

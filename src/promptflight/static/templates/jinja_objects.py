"""Jinja's environments, templates and loaders, as code makes them. Jinja itself is imported only to render."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from promptflight.core.span import Span
from promptflight.static.library import Model, dicts, helpers, paths
from promptflight.static.templates.loaders import (
    Folders,
    Function,
    Loader,
    Several,
    TableLoader,
    folders_in,
    load,
    loader_of,
)
from promptflight.static.values.concrete import fixed_dict
from promptflight.static.values.merging import merge
from promptflight.static.values.sequences import leaves
from promptflight.static.values.text import literal, text_of
from promptflight.static.values.types import (
    ABSENT,
    NO_ENTRIES,
    NONE,
    Call,
    Const,
    DictObj,
    Entries,
    Func,
    Instance,
    Method,
    Modelled,
    Native,
    Unknown,
    Value,
)
from promptflight.static.values.unknowns import entries_of, items_of

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

_DELIMITERS = (
    *(f"{kind}_{end}_string" for kind in ("block", "variable", "comment") for end in ("start", "end")),
    "line_statement_prefix",
    "line_comment_prefix",
)
_SWITCHES = ("trim_blocks", "lstrip_blocks", "keep_trailing_newline")
_INDEX_LENGTH = 8


def _table() -> DictObj:
    return fixed_dict(NO_ENTRIES)


@dataclass(eq=False)
class Environment(Modelled):
    loader: Loader = field(default_factory=Loader)
    options: tuple[tuple[str, Any], ...] = ()
    globals: DictObj = field(default_factory=_table)
    filters: DictObj = field(default_factory=_table)
    tests: DictObj = field(default_factory=_table)

    def attribute(self, ev: "Evaluator", name: str) -> Value:
        own = {
            "globals": self.globals,
            "filters": self.filters,
            "tests": self.tests,
            "loader": self.loader,
            "env": self,
        }
        return own.get(name) or Method(self, name)

    def set_attribute(self, ev: "Evaluator", name: str, value: Value) -> None:
        changed = configured(ev, Call([], {name: value}, Span(ev.frame.scope.module.path, 1)), self)
        self.loader, self.options = changed.loader, changed.options
        if name in ("globals", "filters", "tests") and isinstance(value, DictObj):
            setattr(self, name, value)

    def call_method(self, ev: "Evaluator", name: str, call: Call) -> Value | None:
        first = call.get(0, "source", "name", "names", "template_name_or_list")
        if name == "overlay":
            return configured(ev, call, self)
        if first is None or name not in ("from_string", "get_template", "select_template", "get_or_select_template"):
            return None
        text = first if name == "from_string" else load(ev, self.loader, first, call.span)
        shared = call.get(1 if name == "from_string" else 2, "globals") or NONE
        return JinjaTemplate(text, self, fixed_dict(entries_of(shared)))


@dataclass(eq=False)
class JinjaTemplate(Modelled):
    text: Value
    environment: Environment
    globals: DictObj = field(default_factory=_table)

    def attribute(self, ev: "Evaluator", name: str) -> Value:
        return self.globals if name == "globals" else self.environment if name == "environment" else Method(self, name)

    def call_method(self, ev: "Evaluator", name: str, call: Call) -> Value | None:
        if name not in ("render", "render_async", "generate", "stream"):
            return None
        text = self.render(ev, variables_of(ev, call.get(0) or call.more_args, call), call.span)
        return text if name.startswith("render") else ev.new_list((text,))

    def render(self, ev: "Evaluator", variables: Entries, span: Span) -> Value:
        from promptflight.static.templates.jinja import Jinja

        variables = dicts.updated(self.globals.entries, variables)
        return Jinja(ev, variables, span, self.environment.loader, environment=self.environment).render(self.text)


def variables_of(ev: "Evaluator", table: Value | None, call: Call | None = None) -> Entries:
    """The keys of a table or the fields of an object, then the keywords of `call`."""
    entries = entries_of(helpers.fields_of(ev, table) if isinstance(table, Instance) else table or NONE)
    return dicts.updated(entries, dicts.of_keywords(call)) if call else entries


def loop_state(index: int | None, items: Sequence[Value]) -> Value:
    """Jinja's `loop`, on turn `index` of a loop over `items` if both are known."""
    if index is None:
        numbers = {name: Unknown(high=_INDEX_LENGTH) for name in ("index", "index0", "length")}
        return fixed_dict(Entries(dict(numbers.items()), Unknown("loop")), is_record=True)
    left = len(items) - index
    facts = {"index": index + 1, "index0": index, "revindex": left, "revindex0": left - 1, "length": len(items)}
    known: dict[Hashable, Value] = {name: Const(number) for name, number in facts.items()}
    known |= {"first": Const(index == 0), "last": Const(left == 1)}
    known |= {"previtem": items[index - 1] if index else ABSENT, "nextitem": items[index + 1] if left > 1 else ABSENT}
    known["cycle"] = Native(lambda ev, call: call.args[index % len(call.args)] if call.args else Unknown())
    return fixed_dict(Entries(known, Unknown("loop")), is_record=True)


def configured(ev: "Evaluator", call: Call, base: Environment | None = None) -> Environment:
    base = base or Environment(Folders([Unknown()]) if call.more_kwargs else Loader())
    options = dict(base.options)
    options |= {name: text for name in _DELIMITERS if (text := text_of(call.kwargs.get(name)))}
    options |= {name: bool(value.value) for name in _SWITCHES if isinstance(value := call.kwargs.get(name), Const)}
    loader = call.get(None, "loader")
    if isinstance(loader, Instance) and isinstance(method := ev.attribute(loader, "get_source"), Func):
        loader = Function(method, (Unknown(),))
    return replace(base, options=tuple(options.items()), loader=loader_of(loader) if loader else base.loader)


def _in_package(ev: "Evaluator", call: Call) -> Value:
    package = paths.package_folder(ev, call.get(0, "package_name"))
    return Folders(
        [paths.joined(package, call.get(1, "package_path") or literal("templates"))], call.get(2, "encoding")
    )


def _from_text(ev: "Evaluator", call: Call) -> Value:
    return JinjaTemplate(call.get(0, "source") or Unknown(), configured(ev, call))


def _flask(from_file: bool) -> Model:
    def render(ev: "Evaluator", call: Call) -> Value:
        # The application's own globals and context processors are out of sight.
        environment = Environment(Folders([Unknown()]), globals=fixed_dict(Entries({}, Unknown())))
        text = load(ev, environment.loader, merge(call.args[:1]), call.span) if from_file else merge(call.args[:1])
        return JinjaTemplate(text, environment).render(ev, dicts.of_keywords(call), call.span)

    return render


def _django(ev: "Evaluator", call: Call) -> Value:
    """Its templates are read as far as they are Jinja's too."""
    environment = Environment(Folders([Unknown()]), globals=fixed_dict(Entries({}, Unknown())))
    text = load(ev, environment.loader, call.get(0, "template_name") or Unknown(), call.span)
    problems = dict(ev.templates.problems)
    result = JinjaTemplate(text, environment).render(ev, variables_of(ev, call.get(1, "context")), call.span)
    is_jinja, ev.templates.problems = problems == ev.templates.problems, problems
    return result if is_jinja else Unknown(reason="the template has syntax that only Django knows")


def _starlette(ev: "Evaluator", call: Call) -> Value:
    return call.get(None, "env") or configured(ev, call, Environment(Folders(folders_in(call.get(0, "directory")))))


_LOADERS: dict[str, Model] = {
    "FileSystemLoader": lambda ev, call: Folders(folders_in(call.get(0, "searchpath")), call.get(1, "encoding")),
    "PackageLoader": _in_package,
    "DictLoader": lambda ev, call: TableLoader(call.get(0, "mapping") or NONE),
    "PrefixLoader": lambda ev, call: TableLoader(
        call.get(0, "mapping") or NONE, text_of(call.get(1, "delimiter")) or "/"
    ),
    "ChoiceLoader": lambda ev, call: Several(leaves(items_of(call.get(0, "loaders") or NONE))),
    "FunctionLoader": lambda ev, call: Function(call.get(0, "load_func") or Unknown()),
    "BaseLoader": lambda ev, call: Loader(),
}
MODELS: dict[str, Model] = {
    **{f"jinja2.{module}{name}": model for module in ("", "loaders.") for name, model in _LOADERS.items()},
    **dict.fromkeys(("jinja2.Environment", "jinja2.environment.Environment"), configured),
    **dict.fromkeys(
        ("jinja2.sandbox.SandboxedEnvironment", "jinja2.sandbox.ImmutableSandboxedEnvironment"), configured
    ),
    **dict.fromkeys(
        ("jinja2.Template", "jinja2.environment.Template", "jinja2.nativetypes.NativeTemplate"), _from_text
    ),
    **dict.fromkeys(("starlette.templating.Jinja2Templates", "fastapi.templating.Jinja2Templates"), _starlette),
    "jinja2.nativetypes.NativeEnvironment": configured,
    "django.template.loader.render_to_string": _django,
    "flask.render_template": _flask(from_file=True),
    "flask.render_template_string": _flask(from_file=False),
}

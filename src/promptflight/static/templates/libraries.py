"""The libraries for Mustache, Handlebars and Prompty, as code calls them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from promptflight.core.certainty import Certainty
from promptflight.core.prompt import Api
from promptflight.static.evaluator import sinks
from promptflight.static.library import Model, paths
from promptflight.static.templates import placeholders
from promptflight.static.templates.conversation import document_of, messages_of, request_of
from promptflight.static.templates.jinja_objects import variables_of
from promptflight.static.templates.loaders import Folders, Loader, Several, TableLoader, folders_in, load
from promptflight.static.templates.mustache import Mustache
from promptflight.static.values.concrete import fixed_dict
from promptflight.static.values.merging import each
from promptflight.static.values.text import literal, text_of
from promptflight.static.values.types import NONE, Call, Const, Entries, Items, Modelled, Native, Unknown, Value
from promptflight.static.values.unknowns import entries_of

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator


def _text(ev: "Evaluator", template: Value | None) -> Value:
    return (
        paths.read(ev, template.place, template.encoding) if isinstance(template, paths.File) else template or Unknown()
    )


def _partials(table: Value | None, folders: Value | None, suffix: Value | None) -> Loader:
    on_disk = Folders(folders_in(folders or literal(".")), suffixes=[f".{text_of(suffix) or 'mustache'}"])
    return Several([TableLoader(table or NONE), on_disk])


def _chevron(ev: "Evaluator", call: Call) -> Value:
    partials = _partials(call.get(4, "partials_dict"), call.get(2, "partials_path"), call.get(3, "partials_ext"))
    variables = variables_of(ev, call.get(1, "data"))
    return Mustache(ev, variables, call.span, partials).render(_text(ev, call.get(0, "template")))


@dataclass(eq=False)
class Pystache(Modelled):
    partials: Loader

    def call_method(self, ev: "Evaluator", name: str, call: Call) -> Value | None:
        first = call.get(0) or Unknown()
        if name == "load_template":
            return load(ev, self.partials, first, call.span)
        if name not in ("render", "render_path", "render_name"):
            return None
        text = load(ev, self.partials, first, call.span) if name == "render_name" else first
        variables = variables_of(ev, call.get(1, "context"), call)
        return Mustache(ev, variables, call.span, self.partials).render(
            paths.read(ev, text) if "path" in name else text
        )


def _pystache(ev: "Evaluator", call: Call) -> Pystache:
    return Pystache(_partials(*(call.get(None, name) for name in ("partials", "search_dirs", "file_extension"))))


@dataclass(eq=False)
class Handlebars(Modelled):
    """A template that pybars has compiled."""

    text: Value

    def call_method(self, ev: "Evaluator", name: str, call: Call) -> Value | None:
        if name != "__call__":
            return None
        given = entries_of(call.get(2, "partials") or NONE).known
        texts = fixed_dict(Entries({key: each.text for key, each in given.items() if isinstance(each, Handlebars)}))
        variables, helpers = variables_of(ev, call.get(0, "context")), entries_of(call.get(1, "helpers") or NONE)
        return Mustache(ev, variables, call.span, TableLoader(texts), helpers=helpers).render(self.text)


@dataclass(eq=False)
class Prompty(Modelled):
    place: Value

    def messages(self, ev: "Evaluator", inputs: Value | None, call: Call) -> tuple[Items, Value | None]:
        """With the model that its front matter names."""
        document = document_of(ev, paths.read(ev, self.place))
        variables = variables_of(ev, inputs)
        variables = Entries(variables.known, variables.rest or Unknown())  # The file has samples and defaults.
        return messages_of(ev, document.body, document.syntax("jinja2"), variables, call.span, Loader()), document.model


def _prompty(ev: "Evaluator", call: Call) -> Prompty:
    given = call.get(0, "prompty_file", "prompt") or Unknown()
    if isinstance(given, Prompty):
        return given
    here = Const(ev.frame.scope.module.path.parent)  # It looks beside its caller.
    return Prompty(each(given, lambda name: paths.joined(here, name)))


def _prepare(ev: "Evaluator", call: Call) -> Value:
    return ev.new_list(_prompty(ev, call).messages(ev, call.get(1, "inputs"), call)[0])


def _execute(ev: "Evaluator", call: Call) -> Value:
    request = request_of(*_prompty(ev, call).messages(ev, call.get(3, "inputs"), call))
    ev.run.watch.saw(ev, request, Api.OPENAI_CHAT, call.span, Certainty.SENT)
    return sinks.answer(ev, call)


class _Compiler(Modelled):
    def attribute(self, ev: "Evaluator", name: str) -> Value:
        return Native(lambda ev, call: Handlebars(call.get(0, "source") or Unknown()))


MODELS: dict[str, Model] = {
    **placeholders.MODELS,
    **dict.fromkeys(("chevron.render", "chevron.renderer.render"), _chevron),
    **dict.fromkeys(("pystache.Renderer", "pystache.renderer.Renderer"), _pystache),
    **{f"prompty.load{end}": _prompty for end in ("", "_async")},
    **{f"prompty.prepare{end}": _prepare for end in ("", "_async")},
    **{f"prompty.execute{end}": _execute for end in ("", "_async")},
    "pybars.Compiler": lambda ev, call: _Compiler(),
    "pystache.parse": lambda ev, call: call.get(0, "template"),
    "pystache.render": lambda ev, call: _pystache(ev, Call([], {}, call.span)).call_method(ev, "render", call),
}

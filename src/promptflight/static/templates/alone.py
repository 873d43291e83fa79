"""Lints a template that no code renders, by the names of its variables and by the settings."""

import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from promptflight.config import Config
from promptflight.core.certainty import Certainty
from promptflight.core.change import Rate
from promptflight.core.prompt import Api
from promptflight.core.span import Span, Step
from promptflight.static.evaluator.limits import ENTRY_FUEL
from promptflight.static.evaluator.machine import Evaluator, Run, Shared
from promptflight.static.evaluator.prompt_sites import PromptSite
from promptflight.static.evaluator.scopes import Frame, Module, Scope
from promptflight.static.library import data_files, formatting
from promptflight.static.source.python_file import PythonFile
from promptflight.static.templates import recognition
from promptflight.static.templates.conversation import Document, document_of, messages_of, request_of
from promptflight.static.templates.in_data import prompts_in
from promptflight.static.templates.loaders import Folders, Loader
from promptflight.static.templates.recognition import FORMAT_FIELD, Likelihood, is_called, syntax_of_text
from promptflight.static.templates.rules import Syntax, template_rules
from promptflight.static.templates.slots import Slots
from promptflight.static.values.text import literal, origin_of, text_of
from promptflight.static.values.types import NO_ENTRIES, Const, Entries, Items, Str, Unknown, Value

_MOST_PROMPTS = 500
_SINGLE_SLOT = re.compile(r"\{\{|\}\}|\{(" + FORMAT_FIELD + r")\}")


@dataclass
class Alone:
    """Renders templates with an evaluator of its own, for which names are evidence."""

    ev: Evaluator

    @classmethod
    def of(cls, shared: Shared, config: Config) -> "Alone":
        ev = Evaluator(shared)
        ev.templates.slots = Slots(config.slots, guesses=True)
        return cls(ev)

    def file(self, path: Path, text: str, standing: Likelihood) -> list[PromptSite]:
        known, suffix = template_rules().files, path.suffix.lower()
        if suffix in known.data:
            return self._data(path, text, standing)
        document = document_of(self.ev, literal(text, Span(path, 1))) if suffix in known.documents else None
        document = document or Document(literal(text, Span(path, 1)))
        syntax = recognition.syntax_of_suffix(path)
        if suffix == ".prompt" and syntax_of_text(text) in ("f-string", "jinja2") and not document.settings.known:
            syntax = None  # Many projects give this suffix to templates of any kind.
        folders = [*map(Const, self.ev.project.folders_above(path)), Unknown()]
        loader = Folders(folders, suffixes=("", path.suffix), prefixes=("", "_"))
        role = "user" if is_called(known.user_turns, path.name.partition(".")[0]) else "system"
        messages = self.messages(document.body, syntax and document.syntax(syntax), role, Span(path, 1), loader)
        return [site_of(messages, document.model, Span(path, 1))]

    def messages(
        self, text: Value, syntax: Syntax | None, role: str, span: Span, loader: Loader, variables: Entries = NO_ENTRIES
    ) -> Items:
        """With no `syntax`, the text tells."""
        ev, module = self.ev, Module(span.path, PythonFile(span.path.with_suffix(".j2"), b""))
        syntax, ev.fuel, ev.run = syntax or syntax_of_text(text_of(text) or ""), ENTRY_FUEL, Run()

        plain = text_of(text) or ""

        def look_up(name: str) -> Value | None:
            return variables.known.get(name) or (ev.templates.slots.missing(name) if name.islower() else None)

        with ev.inside(Frame(Scope(module), Rate.CALL)):
            if isinstance(text, Str) and syntax is None:
                text = formatting.dollars(ev, text, look_up, span)
            elif isinstance(text, Str) and syntax == "f-string":
                text = literal(_with_plain_braces_doubled(text.text or ""), origin_of(text.parts))
            for whole, name in dict(recognition.HOME_MADE.findall(plain)).items():
                if isinstance(text, Str) and f"</{name}>" not in plain and (value := ev.templates.slots.offered(name)):
                    text = formatting.replaced(ev, text, whole, value, -1, span)
            messages = messages_of(ev, text, syntax, variables, span, loader, role)
        ev.journal.log.clear()
        return messages

    def _data(self, path: Path, text: str, standing: Likelihood) -> list[PromptSite]:
        data = data_files.loaded(literal(text, Span(path, 1)), data_files.PARSERS[path.suffix.lower()])
        if isinstance(data, Unknown) and data.reason:
            why = re.sub("a data file( that it loads)?", "it", data.reason)
            self.ev.templates.problems.setdefault(path, Step(data_files.fault_in(path, text), why))
        found = {each.span: each for each in prompts_in(data, is_likely=standing is not Likelihood.BY_CONTENT)}
        if len(found) > _MOST_PROMPTS:
            beyond = Step(list(found)[_MOST_PROMPTS], f"only the first {_MOST_PROMPTS} templates of a file are read")
            self.ev.templates.problems.setdefault(path, beyond)
        return [
            site_of(
                tuple(item for role, text in each.turns for item in self.messages(text, None, role, span, Loader())),
                each.model,
                span,
            )
            for span, each in islice(found.items(), _MOST_PROMPTS)
        ]


def _with_plain_braces_doubled(text: str) -> str:
    """Braces that are no slot, as in an example of JSON, are fine where slots are filled by `.replace`."""
    pieces, end = [], 0
    for match in _SINGLE_SLOT.finditer(text):
        pieces += [re.sub(r"[{}]", r"\g<0>\g<0>", text[end : match.start()]), match[0]]
        end = match.end()
    return "".join(pieces) + re.sub(r"[{}]", r"\g<0>\g<0>", text[end:])


def site_of(messages: Items, model: Value | None, span: Span) -> PromptSite:
    return PromptSite(request_of(messages, model), Api.OPENAI_CHAT, span, Certainty.SENT, frozenset(), 0, None, [])

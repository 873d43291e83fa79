"""What the analysis of code gives, as plain data: each prompt once, in its fullest form."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from promptflight.core.certainty import Certainty
from promptflight.core.change import Cause, Rate, Source
from promptflight.core.errors import InputError
from promptflight.core.holes import holes_in, holes_of, is_unknown
from promptflight.core.prompt import Api, Kind, Prompt, Section
from promptflight.core.span import Span, Step
from promptflight.static.nomination.plans import Place


@dataclass(frozen=True, eq=False)
class Form:
    """One form of a prompt, as plain data."""

    span: Span
    api: Api | None
    certainty: Certainty
    request: dict[str, Any]
    marks: frozenset[Span | str]
    """Where its texts and its changing values are made, and whether it has a history."""
    unread: tuple[str, ...]
    files: frozenset[Path]
    """Those that it is made from."""
    is_model_guessed: bool = False
    entry: Place | None = None
    has_callers: bool = False
    is_unused: bool = False
    """Nothing uses its entry."""
    guess_of: Span | None = None
    """Set if no code was seen to run the framework's object that is made there."""

    def prompt(self) -> Prompt | None:
        """None if it turns out to be no request of any API."""
        from promptflight.apis import read_request

        try:
            prompt = read_request(self.request, self.api)
        except InputError:
            return None
        prompt.span = self.span
        return prompt


def blind_spot(seen: Form, prompt: Prompt) -> str | None:
    """Why the fixed part of a prompt is not all known, if it is not."""
    if seen.unread:
        return seen.unread[0]
    unknown = [
        block
        for block in prompt.blocks
        if is_unknown(block.text) and any(hole.high and not hole.cause for _, hole in holes_of(block.text))
    ]
    if any(block.section is Section.SYSTEM for block in unknown):
        return "its system prompt comes from code that is out of sight"
    if all(block.kind is Kind.UNSEEN for block in prompt.blocks if block.section is not Section.TOOLS):
        return "its messages come from code that is out of sight"
    return None


@dataclass
class Answer:
    forms: list[Form] = field(default_factory=list)
    failures: list[Step] = field(default_factory=list)
    made: frozenset[Span] = frozenset()
    used: frozenset[Span] = frozenset()
    """Where the framework's objects are made that it came across, and those that it ran."""
    rendered: frozenset[Path] = frozenset()
    """The files whose slots it filled."""
    astray: list[Form] = field(default_factory=list)
    """Templates that it rendered, and whose text it did not see reach a prompt."""
    problems: list[Step] = field(default_factory=list)
    """Of templates and data files."""


def joined(answers: Sequence[Answer]) -> Answer:
    made = frozenset[Span]().union(*(each.made for each in answers))
    used = frozenset[Span]().union(*(each.used for each in answers))
    # A guess at how a framework's object is run, and the text that it is given, yield to a run that was seen.
    forms = fullest(
        form
        for each in answers
        for form in each.forms
        if form.guess_of not in used and not (form.certainty is Certainty.MESSAGE and form.span in made)
    )
    in_prompts = set[Path]().union(*(form.files for form in forms))
    return Answer(
        forms,
        list(dict.fromkeys(failure for each in answers for failure in each.failures)),
        rendered=frozenset[Path]().union(*(each.rendered for each in answers)),
        astray=fullest(form for each in answers for form in each.astray if form.span.path not in in_prompts),
        problems=list(dict.fromkeys(problem for each in answers for problem in each.problems)),
    )


def fullest(forms: Iterable[Form]) -> list[Form]:
    """Without the forms that are only a part of another, such as a message of a list or a list that is sent."""
    kept: list[Form] = []
    holding: defaultdict[Hashable, list[Form]] = defaultdict(list)
    at_site: defaultdict[Span, list[Form]] = defaultdict(list)
    for seen in sorted(
        forms,
        key=lambda seen: (seen.certainty, len(seen.marks), _length(seen), bool(seen.unread)),
        reverse=True,
    ):
        if seen.certainty is Certainty.SENT:
            is_part = any(_repeats(seen, other) for other in _may_stand_for(seen, at_site[seen.span]))
        else:
            spans = [mark for mark in seen.marks if isinstance(mark, Span)]
            if spans:
                others = min(map(holding.__getitem__, spans), key=len)
                is_part = any(seen.marks <= other.marks for other in _may_stand_for(seen, others))
            else:  # With no text of its own, it tells only what its file does to a history.
                is_part = not is_unmarked(seen) or any(
                    other.span.path == seen.span.path and is_unmarked(other) for other in holding["history"]
                )
        if not is_part:
            kept.append(seen)
            at_site[seen.span].append(seen)
            for mark in seen.marks:
                holding[mark].append(seen)
    return kept


def _may_stand_for(seen: Form, others: list[Form]) -> Iterable[Form]:
    """A form that no code uses must not hide one that is used."""
    return (other for other in others if seen.is_unused or not other.is_unused)


def _repeats(seen: Form, other: Form) -> bool:
    """A call evaluated without its callers shows less than with them, but two callers may send two prompts."""
    if seen.entry != other.entry and seen.has_callers:
        is_as_sure = not is_unmarked(seen) or is_unmarked(other)
        return seen.marks - {"history"} <= other.marks and is_as_sure
    return seen.marks == other.marks and seen.request == other.request and _causes(seen) <= _causes(other)


def _length(seen: Form) -> int:
    messages = seen.request.get("messages")
    return len(messages) if isinstance(messages, list) else 0


def _causes(form: Form) -> set[Cause]:
    return {hole.cause for hole in holes_in(form.request) if hole.cause}


def may_lose(form: Form) -> bool:
    """Whether anything in it changes, other than a history that only grows."""
    return any(
        cause.is_unmarked or cause.rate is Rate.CALL or cause.source is not Source.HISTORY for cause in _causes(form)
    )


def is_unmarked(form: Form) -> bool:
    return any(cause.is_unmarked for cause in _causes(form))


def sharing_a_source(forms: Sequence[Form], targets: frozenset[Path]) -> set[Form]:
    """The forms outside the targets that hold a changing value which one inside them holds too."""

    def sources(form: Form) -> set[Span]:
        return {cause.trail[0].span for cause in _causes(form) if cause.trail}

    outside = {form for form in forms if targets.isdisjoint(form.files)}
    inside = {span for form in forms if form not in outside for span in sources(form)} if outside else set()
    return {form for form in outside if not inside.isdisjoint(sources(form))} if inside else set()

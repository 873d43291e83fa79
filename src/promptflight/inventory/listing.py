"""Takes stock of a project's prompts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from promptflight.config import Config
from promptflight.core.span import Step
from promptflight.inventory.item import Item
from promptflight.linting.findings import subject_of
from promptflight.linting.projects import NONE_NESTED, Nested
from promptflight.static.analysis import analyse
from promptflight.static.naming import named_prompts


@dataclass(frozen=True)
class Inventory:
    items: list[Item]
    """By name."""
    unread: list[Step]
    """Files and functions that may hold more prompts, each with why it was not read."""


def take_inventory(
    paths: Sequence[Path],
    config: Config,
    root: Path,
    nested: Nested = NONE_NESTED,
    unsaved: Mapping[Path, bytes] | None = None,
    original: Path | None = None,
) -> Inventory:
    """The prompts that touch `paths`. The whole project is read, so that names do not depend on what was asked for."""
    analysis = nested.left_out_of(analyse([root, *paths], config, root, unsaved, original))

    def is_asked_for(file: Path) -> bool:
        return any(map(file.is_relative_to, paths))

    items = [
        Item(
            named.name,
            named.span,
            subject_of(found.prompt, named.settings(nested.settings_at(named.span.path, config)), found.guesses),
            found.blind_spot,
        )
        for named in named_prompts(analysis, config)
        if any(map(is_asked_for, (found := named.found).files))
    ]
    # Of the forms that share a name, the largest comes last and stays.
    items.sort(key=lambda item: (item.name, item.tokens, -(item.traffic.share or 0)))
    unread = [step for step in (*analysis.unreadable, *analysis.cut_short) if is_asked_for(step.span.path)]
    forms = (list(alike) for _, alike in groupby(items, key=lambda item: item.name))
    kept = [replace(largest, other_forms=tuple(each.subject for each in others)) for *others, largest in forms]
    return Inventory(kept, unread)

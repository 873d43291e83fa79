"""The top-level settings."""

from copy import copy
from dataclasses import field
from typing import TYPE_CHECKING, Annotated, Self

from promptflight.config.budget import Budget
from promptflight.config.mistakes import explain
from promptflight.config.models import ModelSettings
from promptflight.config.patterns import ExcludePattern, Pattern
from promptflight.config.sinks import Sinks
from promptflight.config.slots import SlotSettings
from promptflight.config.sources import SourceRow
from promptflight.core.errors import ConfigError
from promptflight.core.finding import Severity
from promptflight.core.wording import suggestion
from promptflight.knowledge import After, Before, Bounds, Data, validated
from promptflight.rule_files import rule_names


def known_rule(name: str) -> str:
    rule = name.strip().lower()
    if rule not in rule_names():
        raise ConfigError(f"unknown rule {name!r}; {suggestion(rule, rule_names())}")
    return rule


def _folded(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


Rule = Annotated[str, After(known_rule)]
ModelName = Annotated[str, Bounds(strip_whitespace=True, min_length=1)]
ModelKey = Annotated[ModelName, Before(_folded)]


class Settings(Data):
    """`[tool.promptflight]` of pyproject.toml, or all of promptflight.toml."""

    model: ModelName | None = None
    """Stands in where a prompt names no model."""
    as_model: ModelName | None = None
    """`check` and `list` judge every prompt on this model, even where the code names another."""
    select: tuple[Rule, ...] | None = None
    """The rules to run. Without it, all do."""
    ignore: tuple[Rule, ...] = ()
    """Rules to leave out, even if selected."""
    per_file_ignores: dict[Pattern, tuple[Rule, ...]] = field(default_factory=dict)
    """Rules to silence in some files, by patterns as in .gitignore."""
    fail_on: Annotated[Severity, Before(_folded)] = Severity.WARNING
    """The least severity that fails."""
    exclude: tuple[ExcludePattern, ...] = ()
    """Patterns as in .gitignore, relative to the project root."""
    include_tests: bool = False
    """Check test files too."""
    force_exclude: bool = False
    """Leave out tests and excluded files even when they are named, as pre-commit names them."""
    warn_at: Annotated[float, Bounds(gt=0, le=1, strict=True)] = 0.9
    """The share of a price threshold or context window from which a prompt is near it."""
    budget: Budget = field(default_factory=Budget)
    """The budget of every request."""
    prompts: dict[Pattern, Budget] = field(default_factory=dict)
    """Budgets by a prompt's path or name. Later ones override earlier ones, and `budget`, key by key."""
    aliases: dict[ModelKey, ModelName] = field(default_factory=dict)
    """The model behind each name of your own."""
    models: dict[ModelKey, ModelSettings] = field(default_factory=dict)
    """Models to add, and figures to override."""
    slots: dict[ModelKey, SlotSettings] = field(default_factory=dict)
    """How often a template's variable changes and how large it gets, by its name."""
    sinks: Sinks = field(default_factory=Sinks)
    """Where libraries that we do not know take prompts."""
    sources: tuple[SourceRow, ...] = ()
    """More calls that give changing values. They override the built-in ones."""


def _valid(table: dict[str, object]) -> Settings:
    from pydantic import ValidationError

    try:
        return validated(Settings, table)
    except ValidationError as error:
        raise ConfigError("\n".join(explain(error, Settings))) from None


class Config(Settings):
    """The settings, as keywords with underscores. A mistake raises ConfigError."""

    if not TYPE_CHECKING:  # Type checkers would no longer know the keywords.

        def __init__(self, /, **settings):
            vars(self).update(vars(_valid(settings) if settings else Settings()))

    def replaced(self, **valid: object) -> Self:
        """Like `dataclasses.replace`, which would validate all the settings again."""
        changed = copy(self)
        vars(changed).update(valid)
        return changed

    def enables(self, rule: str) -> bool:
        return rule not in self.ignore and (self.select is None or rule in self.select)

    def __hash__(self) -> int:
        # A dataclass's own hash would fail on the tables.
        return hash((self.model, self.select, self.ignore))

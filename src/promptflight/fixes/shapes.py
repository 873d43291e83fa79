"""The code that fixes write for each API, as `rules/fixes.toml` states it."""

from dataclasses import field
from functools import cache
from string import Template

from promptflight.cache import Style
from promptflight.core.prompt import Api
from promptflight.knowledge import Data, validated
from promptflight.rule_files import RULES, read_toml


class MarkerShape(Data):
    key: str
    value: str
    is_a_block: bool = False
    """It follows the block that it marks, where others are a key of that block."""


class ApiShape(Data):
    turns: str
    turns_may_be_text: bool = False
    content: str = "content"
    content_is_a_list: bool = False
    message: str
    part: str
    takes_late_instructions: bool = False
    """Whether a system message may follow the turns."""
    takes_no_parts: tuple[str, ...] = ()
    markers: dict[Style, MarkerShape] = field(default_factory=dict)

    def message_of(self, text: str, role: str = "user") -> str:
        return Template(self.message).substitute(text=text, role=f'"{role}"')

    def part_of(self, text: str) -> str:
        return Template(self.part).substitute(text=text)

    def marker(self, style: str) -> MarkerShape | None:
        return self.markers.get(Style(style)) if style else None


class Runs(Data):
    """The calls that give a framework's agent the user's turn."""

    methods: tuple[str, ...]
    runners: tuple[str, ...]
    """The classes whose methods take the agent first, and the turn second."""
    keywords: tuple[str, ...]


class Shapes(Data):
    text_names: tuple[str, ...]
    turn_names: tuple[str, ...]
    list_names: tuple[str, ...]
    registrars: tuple[str, ...]
    takes_dicts: tuple[str, ...]
    runs: Runs
    long_names: tuple[str, ...]
    observers: tuple[str, ...]
    apis: dict[Api, ApiShape]


@cache
def shapes() -> Shapes:
    return validated(Shapes, read_toml(RULES / "fixes.toml"))

"""What is remembered of a request."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from promptflight.cache import CacheRules, cached_settings, fingerprint
from promptflight.cache.breakpoints import breakpoints
from promptflight.core.change import ChangeKind
from promptflight.core.prompt import Kind, Prompt, Section
from promptflight.runtime.learning import Basis
from promptflight.runtime.places.labels import Label


@dataclass(slots=True, eq=False)
class Family:
    """The requests that are built from one prompt, whatever varies in it."""

    name: str
    """The model and a number. It holds no prompt text."""
    is_continued: bool = False
    """One of its conversations was seen to keep its opening."""
    variants: dict[Hashable, tuple[int, float]] = field(default_factory=dict)
    """For each thing that differs between its conversations, how many values it has had, and since when."""
    witnesses: dict[Hashable, str] = field(default_factory=dict)
    """For each value among those, a piece of the text that has stood behind all its variants."""
    has_follow_ups: bool = False
    """Its requests hold different replies, so it has conversations, even if we never see two turns of one."""
    last_reply: int | None = None
    has_gaps: bool = False
    """Some of its turns are known to have gone to other guards."""
    recurring: set[ChangeKind] = field(default_factory=set)
    """The kinds of change that close turns have shown to be a habit."""
    sent_at: float | None = None

    @property
    def has_conversations(self) -> bool:
        return self.is_continued or self.has_follow_ups


@dataclass(slots=True, eq=False)
class Head:
    """The model, settings, tools and system text. Requests that have the same share one."""

    key: int
    settings: Mapping[str, int]
    tools: Sequence[int]
    tool_names: Sequence[str]
    tool_texts: Sequence[str]
    system: Sequence[int]
    system_texts: Sequence[str]
    family: Family | None = None
    label: Label | None = None
    clock_ticks_by: float = 0
    """Until then, that it stays the same does not show that the time in it is fixed."""
    turns: int = 0
    """How many remembered turns use it."""

    @property
    def characters(self) -> int:
        return sum(map(len, self.tool_texts)) + sum(map(len, self.system_texts))


@dataclass(slots=True, eq=False)
class Turn:
    key: int
    head: Head
    count: int
    """Of the blocks in its messages."""
    keys: Sequence[int]
    texts: Sequence[str]
    """Both are of those blocks, and are let go once a later turn has taken its place."""
    last_reply_end: int
    first_entry: int | None
    """The first of those blocks at which a cache entry ends."""
    anchors: Sequence[int] = ()
    """Under which a later request can find it."""
    number: int = 0
    """Its place in its conversation."""
    last_changed: Mapping[Hashable, tuple[int, int]] = field(default_factory=dict)
    """For each kind of change in its conversation: the earliest turn of its latest run, and how many came in that."""
    sizes: tuple[int, ...] = ()
    """Of the conversation's last few requests, in tokens."""
    basis: Basis | None = None
    is_unanswered: bool = False
    """It is still on its way, or the provider rejected it."""
    test: str = ""
    growths: int = 0
    """How many requests in a row have made one block of the request before longer."""
    label: Label | None = None
    sent_at: float | None = None


@dataclass(slots=True)
class SentBlocks:
    """A new request, hashed for looking up."""

    prompt: Prompt
    model: int
    scope: int
    """Requests are turns of one conversation only within a scope."""
    head: Head
    tool_blocks: list[int]
    system_start: int
    start: int
    """The index of the first block of the messages."""
    keys: list[int]
    prefixes: list[int]
    """The hash of the first n of those blocks, from n = 0."""
    fingerprints: list[int]
    """Of all the blocks."""
    test: str

    @classmethod
    def of(
        cls,
        prompt: Prompt,
        model_id: str,
        rules: CacheRules,
        conversation: Hashable,
        test: str = "",
        earlier: "SentBlocks | None" = None,
        shared: int = 0,
    ) -> Self:
        """The first `shared` blocks are those of `earlier`."""
        blocks = prompt.blocks
        keys = earlier.fingerprints[:shared] if earlier else []
        keys += map(fingerprint, blocks[len(keys) :])
        start = next((index for index, block in enumerate(blocks) if block.section is Section.MESSAGES), len(blocks))
        system = next((index for index in range(start) if blocks[index].section is Section.SYSTEM), start)
        tools = [index for index in range(system) if blocks[index].kind is not Kind.SCHEMA]
        settings = {key: hash(repr(value)) for key, value in cached_settings(prompt, rules).items()}
        model = hash((prompt.api, model_id))
        head = Head(
            hash((model, *sorted(settings.items()), *keys[:start])),
            settings,
            [keys[index] for index in tools],
            [str(blocks[index].data.get("name")) for index in tools],
            [blocks[index].text for index in tools],
            keys[system:start],
            [block.text for block in blocks[system:start]],
        )
        scope = hash((model, conversation, test))
        prefixes = earlier.prefixes[: max(0, shared - start) + 1] if earlier and earlier.scope == scope else [scope]
        prefix = prefixes[-1]
        prefixes += [prefix := hash((prefix, key)) for key in keys[start + len(prefixes) - 1 :]]
        return cls(prompt, model, scope, head, tools, system, start, keys[start:], prefixes, keys, test)

    def key(self, count: int) -> int:
        """Of the request that has this head and the first `count` blocks of these messages."""
        return hash((self.head.key, self.prefixes[count]))

    def is_reply(self, index: int) -> bool:
        return self.prompt.blocks[self.start + index].role == "assistant"

    def next_reply(self, index: int) -> int | None:
        return next((found for found in range(index, len(self.keys)) if self.is_reply(found)), None)

    def last_reply(self) -> range:
        """The blocks of the model's last turn. Empty if it has had none."""
        end = next((index + 1 for index in reversed(range(len(self.keys))) if self.is_reply(index)), 0)
        return range(next((index + 1 for index in reversed(range(end)) if not self.is_reply(index)), 0), end)

    def replies_from(self, index: int) -> int:
        """How many turns the model has had from this block of the messages on."""
        places = range(index, len(self.keys))
        return sum(self.is_reply(at) and (at == index or not self.is_reply(at - 1)) for at in places)

    def turn(self, rules: CacheRules) -> Turn:
        texts = [block.text for block in self.prompt.blocks[self.start :]]
        entries = (point.block - self.start for point in breakpoints(self.prompt, rules) if point.block >= self.start)
        key, first_entry = self.key(len(texts)), min(entries, default=None)
        return Turn(key, self.head, len(texts), self.keys, texts, self.last_reply().stop, first_entry, test=self.test)

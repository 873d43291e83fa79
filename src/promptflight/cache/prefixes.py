"""Names each prefix of a prompt by a hash, which is all that the store keeps of it.

Python's own hash serves: it has 64 bits, a string remembers its hash, and no key leaves the process.
"""

from array import array
from collections.abc import Sequence
from operator import eq
from typing import NamedTuple

from promptflight.cache.breakpoints import is_deferred
from promptflight.cache.rules import CacheRules
from promptflight.core.estimate import Estimate
from promptflight.core.prompt import Block, Kind, Prompt, Section

CHUNK = 256
"""Characters. A prefix that ends inside a block is measured to this precision."""


def fingerprint(block: Block) -> int:
    """Equal for blocks that the cache takes as equal, wherever they stand and whether or not they are marked."""
    shown = (block.role, block.kind, block.text)
    return hash((shown, *block.data.items()) if block.data else shown)


def chunk_hashes(text: str) -> "array[int]":
    return array("q", [hash(text[start : start + CHUNK]) for start in range(0, len(text) - CHUNK + 1, CHUNK)])


def cached_settings(prompt: Prompt, rules: CacheRules) -> dict[str, object]:
    """The settings that are part of the prefix, without those that state the default."""
    return {
        key: value
        for key, value in prompt.settings.items()
        if (rule := rules.setting(key)) and value is not None and not rules.is_default(rule, value)
    }


def is_system_level(block: Block, rules: CacheRules) -> bool:
    return block.kind is Kind.BUILTIN_TOOL and block.data.get("type", "").startswith(rules.system_level_tools)


class PrefixKeys(NamedTuple):
    starts: list[int]
    ends: list[int]
    """The key of the prefix at the start of each block, and at its end."""
    seed: tuple[object, ...]
    thoughts: list[bool]
    """Besides the blocks, the keys depend on the seed, and on which thinking is rendered."""

    def of_first(self, blocks: int) -> "PrefixKeys":
        return PrefixKeys(self.starts[:blocks], self.ends[:blocks], self.seed, self.thoughts)


def prefix_keys(
    prompt: Prompt,
    model_id: str,
    rules: CacheRules,
    estimate: Estimate,
    fingerprints: Sequence[int],
    known: PrefixKeys | None = None,
) -> PrefixKeys:
    """`known` are an earlier prompt's keys for blocks that open this one too."""
    blocks, salts, thinking = prompt.blocks, _salts(prompt, rules), Kind.THINKING
    # What the provider holds has no text to hash, so its size has to tell one conversation from another.
    salts[Section.MESSAGES] += [held_tokens(prompt, estimate), *prompt.withheld]
    seed = model_id, rules, salts
    thoughts = [_is_rendered_in_place(block, rules, estimate) for block in blocks if block.kind is thinking]
    if known and known.ends and known.seed == seed and all(map(eq, known.thoughts, thoughts)):
        starts, ends, last = known.starts, known.ends, blocks[len(known.ends) - 1]
        key, section, message = ends[-1], int(last.section), last.message
    else:
        starts, ends, key, section, message = [], [], hash(model_id), -1, -1
    has_frames, plain, first = not rules.merges_turns, Kind.TEXT, len(ends)
    for block, own in zip(blocks[first:], fingerprints[first:], strict=True):
        while section < block.section:
            section += 1
            key = hash((key, *salts[section]))
        if has_frames and block.message != message:
            key, message = hash((key, 0)), block.message
        starts.append(key)
        if block.kind is plain or _is_rendered_in_place(block, rules, estimate):
            key = hash((key, own))
        ends.append(key)
    return PrefixKeys(starts, ends, seed, thoughts)


def held_tokens(prompt: Prompt, estimate: Estimate) -> int:
    """The history that the provider holds for this request, where the estimate knows its size."""
    if not prompt.withheld:
        return 0
    return max(0, estimate.tokens - sum(estimate.blocks) - trailer_tokens(prompt, estimate))


def trailer_tokens(prompt: Prompt, estimate: Estimate) -> int:
    return sum(estimate.parts.get(path, 0) for path in {block.path for block in prompt.trailer})


def _is_rendered_in_place(block: Block, rules: CacheRules, estimate: Estimate) -> bool:
    if block.kind is Kind.THINKING:  # The count knows which models drop the thinking of earlier turns.
        return block.path in estimate.parts
    return not (is_deferred(block) or is_system_level(block, rules))


def _salts(prompt: Prompt, rules: CacheRules) -> list[list[object]]:
    """For each section, what besides its own blocks is rendered ahead of it."""
    salts: list[list[object]] = [[], [], []]
    for key, value in sorted(cached_settings(prompt, rules).items()):
        if rule := rules.setting(key):
            salts[rule.section].append((key, repr(value)))
    special = [block for block in prompt.blocks if block.data]
    if rules.system_level_tools:
        salts[Section.SYSTEM] += [fingerprint(block) for block in special if is_system_level(block, rules)]
    if rules.media_switches:
        salts[Section.SYSTEM].append(any(block.data.get("citations") for block in special))
        salts[Section.MESSAGES].append(any(block.kind is Kind.IMAGE for block in special))
    return salts

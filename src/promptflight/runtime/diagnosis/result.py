"""What a request turns out to be, in the light of those before it."""

from dataclasses import dataclass, field

from promptflight.cache import CacheRules
from promptflight.core.change import Change
from promptflight.runtime.diagnosis.blocks import BlockDiff
from promptflight.runtime.diagnosis.heads import compare_system, setting_changes, tool_changes
from promptflight.runtime.diagnosis.turn import Family, Head, SentBlocks, Turn


@dataclass(slots=True)
class Diagnosis:
    turn: Turn
    """What to remember of the request, if it is sent."""
    family: Family
    earlier: Turn | None = None
    """The last turn of its conversation."""
    extends: bool = False
    """It holds all of that turn unchanged."""
    supersedes: bool = False
    """No later request should build on that turn."""
    changes: list[Change] = field(default_factory=list)
    new_shares: dict[int, float] = field(default_factory=dict)
    """For each block that an earlier request did not hold as it is, the share of it that is new."""
    compared: int = 0
    """The blocks ahead of this one were compared with an earlier request's, so nothing need be guessed of them."""
    twin: Head | None = None
    """An earlier head whose system text is a version of this one's."""
    follows_gap: bool = False
    """Requests that this guard did not see may have come just before it."""
    turns: int = 1
    """How many turns it is on from `earlier`."""


def head_changes(diagnosis: Diagnosis, old: Head, row: SentBlocks) -> tuple[list[Change], BlockDiff]:
    system = compare_system(old, row.head, row.system_start)
    had = set(old.tools)
    diagnosis.new_shares |= system.new_shares
    diagnosis.new_shares |= {
        block: 1 for block, key in zip(row.tool_blocks, row.head.tools, strict=True) if key not in had
    }
    changes = [*setting_changes(old, row.head), *tool_changes(old, row), *system.changes]
    return [change for change in changes if change.position.block < len(row.prompt.blocks)], system


def partitions(change: Change, rules: CacheRules) -> bool:
    rule = rules.setting(change.setting) if change.setting else None
    return rule is not None and rule.partitions

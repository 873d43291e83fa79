"""How the settings, tools and system text of two requests differ."""

from collections.abc import Iterator

from promptflight.core.change import Cause, Change, ChangeKind, Position, Rate
from promptflight.runtime.diagnosis.blocks import BlockDiff, compare_blocks
from promptflight.runtime.diagnosis.turn import Head, SentBlocks


def compare_system(old: Head, new: Head, first: int = 0) -> BlockDiff:
    return compare_blocks(old.system, old.system_texts, new.system, new.system_texts, first)


def likeness(old: Head, new: Head) -> tuple[bool, int, float]:
    """Sorts the head that is most like `new` last."""
    system = compare_system(old, new)
    tools = len(set(old.tools) & set(new.tools)) + (old.settings == new.settings)
    return system.is_alike, system.prefix, system.likeness + tools


def setting_changes(old: Head, new: Head) -> Iterator[Change]:
    for key in sorted(old.settings.keys() | new.settings.keys()):
        if old.settings.get(key) != new.settings.get(key):
            cause = Cause(f"the value of {key}", Rate.CALL, kind=ChangeKind.SETTING, proven=False)
            yield Change(cause, Position(0), setting=key)


def tool_changes(old: Head, row: SentBlocks) -> Iterator[Change]:
    new = row.head
    tools = compare_blocks(old.tools, old.tool_texts, new.tools, new.tool_texts)
    if not tools.changes:
        return
    change = tools.changes[0]
    index, offset = change.position
    block = row.tool_blocks[index] if index < len(row.tool_blocks) else row.system_start
    had, has = set(old.tool_names), set(new.tool_names)
    if had != has or len(old.tools) != len(new.tools):
        what = f"the list of tools ({len(has - had)} added, {len(had - has)} removed)"
        yield Change(Cause(what, Rate.CALL, kind=ChangeKind.TOOL_SET, proven=False), Position(block))
    elif old.tool_names != new.tool_names:
        yield Change(Cause("the order of the tools", Rate.CALL, kind=ChangeKind.ORDER), Position(block))
    elif change.cause.proven:
        yield Change(change.cause, Position(block, offset), change.length)
    else:
        cause = Cause("the definition of a tool", Rate.CALL, kind=ChangeKind.TOOL_SET, proven=False)
        yield Change(cause, Position(block, offset), change.length)

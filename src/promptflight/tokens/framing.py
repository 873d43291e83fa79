"""The tokens that a chat template puts around messages, tool calls and results."""

from promptflight.core.prompt import Block, Kind, Section
from promptflight.tokens.profile import Profile

_FRAMED = (Kind.TEXT, Kind.TOOL_CALL, Kind.TOOL_RESULT, Kind.TOOL)
_UNFRAMED = (Kind.UNSEEN, Kind.THINKING)


def frames(blocks: list[Block], profile: Profile) -> list[int]:
    """The framing that goes with each block."""
    by_role = {"system": round(profile.system), "user": round(profile.user), "assistant": round(profile.assistant)}
    same_role, further_part = round(profile.same_role), round(profile.further_part)
    text, call, result, tool = _FRAMED
    messages, sizes = Section.MESSAGES, []
    message, role, before, run = -1, "", None, 0
    for block in blocks:
        kind = block.kind
        if kind is not text and kind in _UNFRAMED:
            sizes.append(0)
            continue
        if kind is call:
            run = run + 1 if before is call else 1
            size = round(profile.call + _run_frame(run, profile))
        elif kind is result:
            size = round(profile.result + profile.results * (role != "tool"))
        elif kind is tool and block.section is messages:
            size = round(profile.added_tools) if before is not tool or block.message != message else 0
        elif block.message != message:
            size = by_role.get(block.role, 0) + (same_role if block.role == role else 0)
            if block.role == "assistant" and role in ("", "system"):
                size += round(profile.opening_reply)
        else:
            size = further_part if kind is text and before is text else 0
        sizes.append(size)
        message, role, before = block.message, block.role, kind
    return sizes


def _run_frame(place: int, profile: Profile) -> float:
    if place == 1:
        return profile.calls
    return profile.parallel_call + profile.parallel_calls * (place == 2)

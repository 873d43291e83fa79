"""Names a value that was seen to change, by its looks."""

import re

from promptflight.core.change import Cause, Rate, Source
from promptflight.guessing.stamps import STAMP, STAMP_SIGN

_TIME = Cause("a timestamp", Rate.CALL, Source.CLOCK)
_DATE = Cause("a date", Rate.DAILY, Source.CLOCK)
_RANDOM = Cause("a random value or id", Rate.CALL, Source.RANDOM)

_ID = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|0\.\d{10,}"
    r"|(?<![0-9a-z])(?=[a-z]*\d)(?=\d*[a-z])(?:[0-9a-f]{8,}|[0-9a-z]{20,})(?![0-9a-z])",
    re.IGNORECASE,
)
_REACH = 80
_WEEKDAY = re.compile(r"[a-z]{1,9},? ", re.IGNORECASE)


def cause_of(old: str, new: str, offset: int) -> tuple[Cause, int] | None:
    """What both texts hold where they first differ, if it is a time or an id, and where it ends in the new one."""
    if _at(STAMP, old, offset) and (stamp := _at(STAMP, new, offset)):
        return _DATE if stamp["date"] and not stamp["time"] else _TIME, stamp.end()
    if _at(_ID, old, offset) and (found := _at(_ID, new, offset)):
        return _RANDOM, found.end()
    return None


def without_stamps(text: str) -> str:
    """Less the times near its two ends, which is where a message is stamped."""
    if len(text) <= 4 * _REACH:
        return _unstamped(text)
    return _unstamped(text[:_REACH]) + text[_REACH:-_REACH] + _unstamped(text[-_REACH:])


def _unstamped(text: str) -> str:
    return STAMP.sub("", text) if STAMP_SIGN.search(text) else text


def _at(pattern: re.Pattern[str], text: str, offset: int) -> re.Match[str] | None:
    for match in pattern.finditer(text, max(0, offset - _REACH), offset + _REACH):
        if match.end() >= offset and (match.start() <= offset or _WEEKDAY.fullmatch(text, offset, match.start())):
            return match
    return None

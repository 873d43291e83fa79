"""Names a value that was seen to change, by its looks."""

import re

from promptflight.core.change import Cause, Rate, Source
from promptflight.guessing.stamps import STAMP, STAMP_SIGN

_TIME = Cause("a timestamp", Rate.CALL, Source.CLOCK)
_DATE = Cause("a date", Rate.DAILY, Source.CLOCK)
_RANDOM = Cause("a random value or id", Rate.CALL, Source.RANDOM)
PERSON = Cause("a person's name", Rate.CONVERSATION, Source.REQUEST, proven=False)
ROLE = Cause("a piece of the model's role", Rate.CALL, proven=False)

_ID = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|0\.\d{10,}"
    r"|(?<![0-9a-z])(?=[a-z]*\d)(?=\d*[a-z])(?:[0-9a-f]{8,}|[0-9a-z]{20,})(?![0-9a-z])",
    re.IGNORECASE,
)
_REACH = 80
_WEEKDAY = re.compile(r"[a-z]{1,9},? ", re.IGNORECASE)
# What leads up to a value, with the start of the value itself.
_OF_THE_MODEL = re.compile(r"(?i:\b(?:you are|you're|act as|your (?:name|role) is)\s+(?:an? |the )?)[\w -]{0,24}\Z")
_OF_A_PERSON = re.compile(
    r"(?i:\b(?:(?:user|customer|client|patient|student|member|guest|caller|employee)(?:'s)?(?:[ _]?name)?"
    r"(?: is| named)?|(?:talking|speaking|chatting|working) (?:to|with)|helping|assisting|serving"
    r"|assistant (?:of|for|to)|hello|hi|dear)"
    r"""\b[\s:=>"'*,]+)(?P<begun>[^\W\d][\w.@+-]*(?: [A-Z]\w*){0,2} ?)?\Z"""
)
_NAME = re.compile(r"[^\W\d_a-z][\w'-]*|[\w.+-]+@\w|[a-z]+[-_]?\d+|[a-z]\w*(?=[.,\n\"<]|\Z)")


def cause_of(old: str, new: str, offset: int) -> tuple[Cause, int] | None:
    """The time, id or name that both texts hold where they first differ, and where it ends in the new one."""
    if _at(STAMP, old, offset) and (stamp := _at(STAMP, new, offset)):
        return _DATE if stamp["date"] and not stamp["time"] else _TIME, stamp.end()
    if _at(_ID, old, offset) and (found := _at(_ID, new, offset)):
        return _RANDOM, found.end()
    ahead = new[max(0, offset - _REACH) : offset]
    if lead := _OF_A_PERSON.search(ahead):
        start = offset - len(lead["begun"] or "")
        if _NAME.match(old, start) and (name := _NAME.match(new, start)):
            return PERSON, max(offset, name.end())
    return None


def tick_of(stamp: str) -> int:
    """The seconds for which a clock that is written in this way shows the same time."""
    if re.search(r"\d:\d\d:\d\d[.,]\d|\d{11}|\d{10}\.\d", stamp):
        return 0
    return 1 if re.search(r"\d:\d\d:\d\d|\d{10}", stamp) else 60


def is_role(text: str, offset: int) -> bool:
    """Whether the text describes the model there, as each of an application's agents does in its own way."""
    return _OF_THE_MODEL.search(text[max(0, offset - _REACH) : offset]) is not None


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

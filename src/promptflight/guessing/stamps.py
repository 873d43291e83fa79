"""Finds, in a text, the times that are close to now and the times and ids that it calls current."""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from promptflight.core.change import Cause, Rate, Source

_TIME = Cause("the current time", Rate.CALL, Source.CLOCK, proven=False)
_DATE = Cause("today's date", Rate.DAILY, Source.CLOCK, proven=False)
_REQUEST_ID = Cause("an id that is labelled as this request's", Rate.CALL, Source.RANDOM, proven=False)
_SESSION_ID = Cause("an id that is labelled as this session's", Rate.CONVERSATION, Source.RANDOM, proven=False)

_CLOSE = 600  # Seconds.
_ZONES = [*range(-12 * 60, 14 * 60 + 1, 60), -570, -210, -150, 210, 270, 330, 345, 390, 525, 570, 630, 765, 825]
"""The offsets in use, in minutes."""
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"({'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::\d\d(?:[.,]\d{1,9})?)?(?: ?(?P<half>[ap])\.?m\b)?"
    r"(?P<zone> ?(?:z\b|(?:utc|gmt)?[+-]\d\d:?\d\d|(?:utc|gmt)\b(?![+-])))?"
)
_DATES = (
    rf"(\d{{4}})[-/.年](\d\d?)[-/.月](\d\d?)日?|(\d\d?)[-/.](\d\d?)[-/.](\d{{4}})"
    rf"|{_MONTH} {{1,2}}{_DAY},? (\d{{4}})|{_DAY}(?: of)?[ -]{_MONTH},?[ -](\d{{4}})"
)
_DATE_ONLY = re.compile(_DATES, re.IGNORECASE)
_CTIME = re.compile(rf"{_MONTH} {{1,2}}{_DAY} {_CLOCK}(?: [a-z]{{2,5}})? (?P<year>\d{{4}})", re.IGNORECASE)
STAMP = re.compile(
    rf"(?<![0-9a-z])(?:(?P<ctime>{_MONTH} {{1,2}}\d\d? \d\d:\d\d:\d\d(?: [a-z]{{2,5}})? \d{{4}})"
    rf"|(?P<date>{_DATES})(?:(?:t|,? {{1,2}}(?:\(?[a-z]{{3,9}}\)?,? |[-|@] )?)(?P<time>{_CLOCK}))?"
    rf"|(?P<alone>{re.sub(r'[?]P<[a-z]+>', '?:', _CLOCK)})|(?P<epoch>1\d{{9}}(?:\d{{3}}){{0,3}}(?:\.\d+)?))(?![0-9])",
    re.IGNORECASE,
)
STAMP_SIGN = re.compile(r"\d[\d:]\d\d")
"""Every stamp holds a year, a clock or a longer number, and this is far quicker to search for."""
_CLOCK_ONLY = re.compile(_CLOCK, re.IGNORECASE)
_TIME_LABEL = re.compile(
    r"(?:\b(?:current|present)[ _-]?(?:(?:local|utc|system|server|unix)[ _])?(?:date\W{0,3}(?:and )?)?"
    r"(?:time(?:stamp)?|date)|\btime now|\b(?:it is|it's) (?:now|currently)|\bnow(?=\W{0,2}[:=>]| is| it is)"
    r"|\btoday(?:'s date|(?=\W{0,2}[:=>]| is))|当前时间)"
    r"(?: ?\([^()\n]{0,30}\))?(?: in [a-z/_ ]{1,25}?)?(?: it)?(?: is)?[^\w\n.]{0,8}\n? ?(?:[a-z]{3,9},? )?$",
    re.IGNORECASE,
)
_CLOCK_LABEL = re.compile(r"(?:time|clock|timestamp|it's|\bis)[^\w\n]{0,4}$", re.IGNORECASE)
_LABELLED_ID = re.compile(
    r"(?<![a-z])(?P<current>current[ _-])?"
    r"(?:(?P<session>session|conversation|thread|chat|run)|request|req|trace|correlation|invocation)"
    r"(?:[ _-]?(?:uu)?id|(?(current)|(?!)))(?: is)?[^\w\n.]{1,6}"
    r"(?P<id>(?:[a-z]{2,8}[_-])?(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|(?=[a-z]*\d)(?=\d*[a-z])(?:[0-9a-f]{8,64}|[0-9a-z]{16,64})))\b",
    re.IGNORECASE,
)
_EXAMPLE = re.compile(
    r"\be\.g\.|\b(?:examples?|for instance|such as|format(?:ted)?|looks? like|sample)\b", re.IGNORECASE
)
_PLACEHOLDER_IDS = ("123e4567", "550e8400", "00000000", "12345678", "abcd1234", "1234abcd", "abc123", "a1b2c3")

# One pass of `bytes.translate` and a few of `bytes.find` pick the places that are worth a regular expression.
_SHAPES = bytes(48 if 48 <= byte <= 57 else byte for byte in bytes(range(256)).lower())
_SEEDS = (b"0:00", b"0" * 10)
_ID_SEEDS = (b" id", b"_id", b"-id", b"id:", b'id"', b"id=", b"current")
_REACH = 100
_MOST_PLACES = 300
"""For each seed. A text with more is a table or a log, and only its two ends are read."""


class Stamp(NamedTuple):
    offset: int
    length: int
    cause: Cause


def find_stamps(text: str, now: datetime) -> list[Stamp]:
    """In order. A fixed date in the past, an example of a format and an id with no label are not stamps."""
    now = now.astimezone(UTC)
    narrow = text.encode("ascii", "replace")  # One byte for each character, so offsets carry over.
    shapes = narrow.translate(_SHAPES)
    years = {b"%d" % day.year for day in _todays(now)}
    places = [place for seed in _SEEDS for place in _places(shapes, seed)]
    places += [place for year in years for place in _places(narrow, year)]
    found = [stamp for start, stop in _windows(places) for stamp in _times(text, start, stop, now)]
    labels = [place for seed in _ID_SEEDS for place in _places(shapes, seed)]
    found += [stamp for start, stop in _windows(labels) for stamp in _ids(text, start, stop)]
    return sorted(found, key=lambda stamp: stamp.offset)


def _places(text: bytes, seed: bytes) -> Iterator[int]:
    start, stop = 0, len(text)
    for _ in range(_MOST_PLACES // 2):
        if (first := text.find(seed, start, stop)) < 0:
            return
        start = first + len(seed)
        yield first
        if (stop := text.rfind(seed, start, stop)) < 0:
            return
        yield stop


def _windows(places: list[int]) -> list[list[int]]:
    windows: list[list[int]] = []
    for place in sorted(places):
        if windows and place - _REACH <= windows[-1][1]:
            windows[-1][1] = place + _REACH
        else:
            windows.append([max(0, place - _REACH), place + _REACH])
    return windows


def _ids(text: str, start: int, stop: int) -> Iterator[Stamp]:
    for match in _LABELLED_ID.finditer(text, start, stop):
        if not _is_example(text, match.start()) and not any(fake in match["id"] for fake in _PLACEHOLDER_IDS):
            yield Stamp(match.start("id"), len(match["id"]), _SESSION_ID if match["session"] else _REQUEST_ID)


def _times(text: str, start: int, stop: int, now: datetime) -> Iterator[Stamp]:
    for match in STAMP.finditer(text, start, stop):
        if cause := _cause(match, text, now):
            yield Stamp(match.start(), len(match[0]), cause)


def _cause(match: re.Match[str], text: str, now: datetime) -> Cause | None:
    start, before = match.start(), max(0, match.start() - _REACH)
    clock = _CLOCK_ONLY.search(match["time"] or match["ctime"] or match["alone"] or "")
    if match["epoch"]:
        is_close = abs(int(match[0][:10]) - now.timestamp()) <= _CLOSE
    elif clock is None:
        return None if _todays(now).isdisjoint(_days(match["date"])) else _DATE
    elif dated := _date_of(match, text):
        is_close = any(_is_now(day, clock, now, _ZONES) for day in _days(dated))
    else:  # With neither date nor zone, only the zones that this machine would use are evidence.
        zones = [0, (now.astimezone().utcoffset() or timedelta()) // timedelta(minutes=1)]
        is_close = any(_is_now(day, clock, now, zones) for day in _todays(now))
        is_close = is_close and _CLOCK_LABEL.search(text, before, start) is not None
    return _TIME if is_close or (_TIME_LABEL.search(text, before, start) and not _is_example(text, start)) else None


def _date_of(match: re.Match[str], text: str) -> str:
    if match["ctime"] and (parts := _CTIME.match(match[0])):
        return f"{parts[1]} {parts[2]} {parts['year']}"
    # It may stand apart, as in "3:04 PM on Monday, May 5, 2025".
    found = _DATE_ONLY.match(match[0]) or _DATE_ONLY.search(text, max(0, match.start() - 40), match.end() + 40)
    return found[0] if found else ""


def _todays(now: datetime) -> set[date]:
    """The dates that it is somewhere."""
    return {(now + timedelta(hours=hours)).date() for hours in (-12, 0, 14)}


@lru_cache(maxsize=256)
def _days(text: str) -> list[date]:
    """The dates that a text may mean: 01/02/2027 has two readings."""
    match = _DATE_ONLY.match(text)
    first, second, third = filter(None, match.groups()) if match else "000"
    readings = [(first, second, third)] if len(first) == 4 and first.isdigit() else [(third, first, second)]
    readings += [(third, second, first)]
    days = []
    for year, month, day in readings:
        try:
            days.append(date(int(year), int(month) if month.isdigit() else _MONTHS.index(month.lower()) + 1, int(day)))
        except ValueError:
            continue
    return days


def _is_now(day: date, clock: re.Match[str], now: datetime, zones: list[int]) -> bool:
    hour, minute, zone = int(clock["hour"]), int(clock["minute"]), (clock["zone"] or "").strip().lower()
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"].lower() == "p")
    ahead = (datetime(day.year, day.month, day.day, tzinfo=UTC) - now).total_seconds() + (hour * 60 + minute) * 60
    if zone:
        digits = re.sub(r"\D", "", zone) or "0000"
        return abs(ahead - (int(digits[:2]) * 60 + int(digits[2:])) * (-60 if "-" in zone else 60)) <= _CLOSE
    # In some zone it is always nearly any time, so the fit must be tight, and a round time is rather a schedule's.
    if minute % 15 == 0 and re.fullmatch(r"\d+:\d+(:00)?\D*", clock[0]):
        return False
    return any(-180 <= ahead - offset * 60 <= 30 for offset in zones)


def _is_example(text: str, start: int) -> bool:
    """Whether the value's line, or the line that introduces it, speaks of an example or a format."""
    earliest = max(0, start - 2 * _REACH)
    line = max(earliest, text.rfind("\n", earliest, start))
    if text[earliest:line].rstrip().endswith(":"):
        line = max(earliest, text.rfind("\n", earliest, earliest + len(text[earliest:line].rstrip())))
    else:
        line = max(line, text.rfind(". ", line, start) - len("e.g"))
    return _EXAMPLE.search(text, line, start) is not None

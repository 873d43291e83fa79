from datetime import timedelta, timezone

import pytest
from cache_support import NOW, POLICY
from hypothesis import given, settings
from hypothesis import strategies as st

from promptflight.core.change import Rate
from promptflight.guessing.stamps import find_stamps

UUID = "3f2b8c1e-7a4d-4e9b-b1c6-0d5e8f9a2c47"
FORMATS = [
    "%Y-%m-%dT%H:%M:%S.%f%z",
    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%d %H:%M (%A)",
    "%Y/%m/%d %H:%M",
    "%d.%m.%Y, %H:%M",
    "%m/%d/%Y %I:%M %p",
    "%A, %B %d, %Y at %I:%M %p",
    "%I:%M %p on %A, %B %d, %Y",
    "%a, %d %b %Y %H:%M:%S %z",
    "%a %b %d %H:%M:%S %Y",
    "%Y年%m月%d日 %H:%M",
]


def rates(text):
    return [stamp.cause.rate for stamp in find_stamps(text, NOW)]


@pytest.mark.parametrize("hours", [0, -8, 5.5, 13])
@pytest.mark.parametrize("form", FORMATS)
def test_now_in_any_format_and_zone(form, hours):
    stamp = (NOW - timedelta(seconds=20)).astimezone(timezone(timedelta(hours=hours))).strftime(form)
    assert Rate.CALL in rates(f"Désk 📞 log {stamp}. Rules follow.")


@pytest.mark.parametrize(
    ("text", "rate"),
    [
        (f"at {NOW.timestamp()}", Rate.CALL),
        (f"at {int(NOW.timestamp() * 1000)}", Rate.CALL),
        ("Generated 2026-09-06T14:07:00Z", Rate.CALL),
        ("Current time: 2024-01-01 09:30:00", Rate.CALL),
        ("The current date and time is Monday, May 5, 2025 3:04 PM.", Rate.CALL),
        ('{"now": "2024-01-01T09:30:00Z"}', Rate.CALL),
        ("<current_time>09:30</current_time>", Rate.CALL),
        ("## Current Time\n2024-01-01 09:30 (Monday)", Rate.CALL),
        ("Use this format for replies. Current time: 09:30", Rate.CALL),
        (f"Request ID: {UUID}", Rate.CALL),
        (f"trace_id={UUID.replace('-', '')}", Rate.CALL),
        (f'"sessionId": "{UUID}"', Rate.CONVERSATION),
        ("request_id=req_8f3a9c2b1d4e", Rate.CALL),
        (f"Current session: {UUID}", Rate.CONVERSATION),
        (f"The session: {UUID}", None),
        ("The current request is unauthenticated, and its request id is unrecoverable.", None),
        ("Today is September 6th, 2026.", Rate.DAILY),
        ("As of 2026-09-07", Rate.DAILY),
        ("Current date: 2024-01-01", None),
        ("The sale ends 2026-09-06 18:00.", None),
        ("Time: 14:07:30", Rate.CALL),
        ("Start time: 09:47", None),
        ("Founded on 1998-03-04 at 09:30.", None),
        ("The outage began 2026-08-30T14:07:31Z.", None),
        ("The log of 2025-01-01 shows 14:07 as the start.", None),
        ("We open 9:00 to 14:07, and now close at 17:00.", None),
        ("Write it as, e.g. Current time: 2024-01-01 09:30", None),
        ("Example:\nCurrent time: 2024-01-01 09:30", None),
        ("Current time: YYYY-MM-DD HH:MM", None),
        (f"Product {UUID}, tenant id {UUID}", None),
        (f"A request id looks like this. For example, request id: {UUID}", None),
        ("request_id: 123e4567-e89b-12d3-a456-426614174000", None),
        ("Call 1555123456 or 2026-13-45 99:99", None),
    ],
)
def test_what_is_a_stamp(text, rate):
    assert max(rates(text), default=None) == rate


def test_offsets_count_characters():
    text = f"é📞\ud800{POLICY}Now: {NOW.isoformat()}."
    ((offset, length, _),) = find_stamps(text, NOW)
    assert text[offset : offset + length] == NOW.isoformat()


def test_both_ends_of_a_long_log_are_read():
    log = "2020-01-01 10:11:12 started\n" * 30_000
    assert rates(f"{NOW}\n{log}{NOW}") == [Rate.CALL] * 2


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*"-/:. TZ+\n٣ſ", "2026", "09", "6", "99", "0000", "sep", "ſep", "pm", "now: "])))  # noqa: RUF001
def test_any_text_gives_stamps_inside_it(pieces):
    text = "".join(pieces)
    assert all(0 <= offset < offset + length <= len(text) for offset, length, _ in find_stamps(text, NOW))

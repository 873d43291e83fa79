from os.path import commonprefix

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from promptflight.runtime.diagnosis.texts import compare
from promptflight.runtime.diagnosis.values import without_stamps

TEXT = st.text("ab1 \n", max_size=120)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(TEXT, TEXT, TEXT, TEXT)
def test_a_difference_lies_between_the_common_ends(head, old, new, tail):
    before, after = head + old + tail, head + new + tail
    difference = compare(before, after)
    assert difference.offset == len(commonprefix([before, after]))  # noqa: RUF071 - these are texts
    assert all(0 <= start <= end <= len(after) for start, end in difference.spans)
    assert len(head) + len(tail) - 80 <= difference.shared <= len(after)


def test_digits_that_swap_are_not_an_order():
    assert not compare("at 10:11 sharp", "at 11:10 sharp").is_reordered
    assert compare("use red, blue now", "use blue, red now").is_reordered


@pytest.mark.parametrize(
    "stamp", ["9:05", "3:04 PM", "2026-01-02T03:04:05Z", "1/2/2026", "May 5, 2025", "5 May 2025", "1790000000"]
)
def test_each_form_of_stamp_is_taken_out(stamp):
    assert without_stamps(f"[{stamp}] Hello") == "[] Hello"

"""Ignore comments in Python."""

import pytest

APP = """\
import time
from texts import POLICY
def ask(client, q):
    {above}
    now = time.ctime()  {made}
    system = f'''It is {{now}}. {inside}
    {{POLICY}}'''  {placed}
    return client.responses.create(
        model="gpt-5", instructions=system, input=q,  {sent}
    )
"""
PLACES = dict.fromkeys(["above", "made", "inside", "placed", "sent"], "")


def rules(linted, **comments):
    return [finding.rule for finding in linted(APP.format(**PLACES | comments)).findings]


@pytest.mark.parametrize("place", ["above", "made", "placed", "sent"])
@pytest.mark.parametrize("listed", ["[volatile-prefix] rarely called", "", "(Volatile-Prefix)"])
def test_a_comment_on_any_statement_of_the_trail_silences(linted, place, listed):
    assert rules(linted, **{place: f"# promptflight: ignore{listed}"}) == []


@pytest.mark.parametrize("listed", ["[price-tier]", "(price-tier)", "[volatile-prefx]"])
def test_another_rule_s_comment_silences_nothing_and_is_reported(linted, listed):
    assert rules(linted, made=f"# promptflight: ignore{listed}") == ["volatile-prefix", "unused-ignore"]


def test_prompt_text_is_no_comment(linted):
    assert rules(linted, inside="# promptflight: ignore[volatile-prefix]")[0] == "volatile-prefix"

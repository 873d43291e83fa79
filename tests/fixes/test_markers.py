import pytest
from fix_support import BOTH, assert_left_alone, fixed

ASK = """
BLOCK = {"type": "text", "text": POLICY}

def ask(client, question, system=POLICY):
    client.messages.create(model="claude-sonnet-4-6", GIVEN, messages=[{"role": "user", "content": question}])

def job(client):
    ask(client, input())
"""
MARKER = '"cache_control": {"type": "ephemeral"}'


@pytest.mark.parametrize(
    ("given", "marked"),
    [
        ("system=POLICY", f'system=[{{"type": "text", "text": POLICY, {MARKER}}}]'),
        ("system=[BLOCK]", f"system=[{{**BLOCK, {MARKER}}}]"),
        ('system=[BLOCK, {"type": "text", "text": "Be brief."}]', f'"Be brief.", {MARKER}}}]'),
        ('tools=[{"name": "a", "description": POLICY, "input_schema": {}}]', f'"input_schema": {{}}, {MARKER}}}]'),
    ],
)
def test_the_last_fixed_block_is_marked_where_the_request_names_it(app, given, marked):
    app(ASK.replace("GIVEN", given))
    assert marked in fixed(*BOTH)


@pytest.mark.parametrize("given", ["system=system", "system=POLICY if question else None", "system=POLICY + client.x"])
def test_what_may_not_be_that_text_is_not_marked(app, given):
    app(ASK.replace("GIVEN", given))
    assert_left_alone("missing-breakpoint", *BOTH)


def test_a_marker_is_an_unsafe_fix(app):
    app(ASK.replace("GIVEN", "system=POLICY"))
    assert_left_alone("missing-breakpoint", "--fix")


def test_a_moved_marker_keeps_its_lifetime(app):
    marker = '"cache_control": {"type": "ephemeral", "ttl": "1h"}'
    content = f'[{{"type": "text", "text": question, {marker}}}]'
    app(ASK.replace("GIVEN", "system=[BLOCK]").replace('"content": question', f'"content": {content}'))
    after = fixed(*BOTH)
    assert (f"{{**BLOCK, {marker}}}" in after, after.count("cache_control")) == (True, 1)

from decimal import Decimal

import pytest
from ci_support import HEAD, document, line_of, sender
from lsprotocol import types

from promptflight.core.wording import dollars, percent

pytestmark = pytest.mark.asyncio


async def test_a_lens_has_the_figures_of_list_at_the_call_and_at_the_text(editing):
    editor = await editing(HEAD + sender("answer"))
    await editor.open("app.py")
    await editor.open("texts.py")
    [listed] = document("list", editor.root)["prompts"]
    title = (
        f"{listed['tokens']:,} tokens + 1 slot · {percent(listed['cacheable_share'])} cacheable"
        f" · {dollars(Decimal(str(listed['dollars_per_1000_calls'])))} per 1,000 calls"
        f" · {listed['next_limit']['headroom']:,} below the context window"
    )
    assert await editor.lenses("app.py") == [(line_of(editor.root / "app.py", "responses.create"), title)]
    assert await editor.lenses("texts.py") == [(1, title)]


async def test_lenses_follow_unsaved_text_in_another_file(editing):
    editor = await editing(HEAD + sender("answer"))
    await editor.open("app.py")
    await editor.open("texts.py")
    await editor.lenses("app.py")
    editor.asked.clear()
    editor.type("texts.py", "POLICY = 'Be brief.'")
    [(_, title)] = await editor.lenses("app.py")
    assert int(title.split()[0]) < 30
    assert types.WORKSPACE_CODE_LENS_REFRESH in editor.asked


async def test_only_the_largest_prompts_on_a_line_are_shown(editing):
    editor = await editing(HEAD + "".join(sender(f"ask{size}", "{POLICY}" * size) for size in range(1, 6)))
    await editor.open("texts.py")
    titles = [title.partition(": ")[0] for _, title in await editor.lenses("texts.py")]
    assert titles == ["app.py::ask5", "app.py::ask4", "app.py::ask3", "and 2 smaller prompts"]

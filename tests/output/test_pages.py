import pytest
from browser_support import chromium
from ci_support import run
from guard_support import GPT, POLICY
from replay_support import conversation, lines

HOSTILE = "<script>alert(1)</script><img src=x>\x1b[31m"
AS_TEXT = "<script>alert(1)</script><img src=x>\\x1b[31m"


@pytest.fixture(scope="module")
def show():
    with chromium() as show:
        yield show


def forecast(*options, turns=120, system="12k"):
    sizes = ("--turns", turns, "--system", system, "--per-turn", "3k", "--output", 600)
    return run("forecast", *sizes, *options, "--output-format", "html").stdout


def replay(rows, *options):
    return run("replay", "-", *options, "--output-format", "html", stdin=lines(rows)).stdout


def test_a_forecast_draws_every_strategy_and_the_tier(show):
    page = show(forecast("--model", GPT))
    costs = page.locator("figure").first
    boxes = [path.bounding_box() for path in costs.locator(".series path").all()]
    assert [box["width"] > 300 for box in boxes] == [True] * 7 + [False]
    assert (boxes[-1]["x"] - boxes[0]["x"]) / boxes[0]["width"] == pytest.approx(88 / 120, abs=0.02)
    assert "272,000" in costs.inner_text()
    assert page.locator("tr.marked td").first.inner_text() == "compacted"


def test_a_strip_shows_where_the_cache_breaks(show):
    strip = show(replay(conversation(busted=True))).locator(".strip").first
    whole, broken, last = (
        part.bounding_box() for part in (strip, strip.locator(".break"), strip.locator(".breakpoint").last)
    )
    assert broken["x"] - whole["x"] < 20 and whole["x"] + whole["width"] - last["x"] < 10
    colours = strip.locator(".stretch").evaluate_all("all => all.map(one => getComputedStyle(one).backgroundColor)")
    assert len(set(colours)) == 3


def test_the_users_text_stays_text(show):
    rows = [*conversation(busted=True, system=HOSTILE + POLICY), {"model": HOSTILE, "messages": []}]
    for html in (replay(rows, "--quote-text"), forecast("--model", HOSTILE, "--input-price", 1, "--output-price", 2)):
        page = show(html)
        assert html.isascii() and "\x1b" not in html
        assert page.locator("script, img").count() == 0
        assert AS_TEXT in page.inner_text("body")


def test_the_smallest_pages_fit_a_phone(show):
    for html in (forecast("--model", GPT, turns=1, system=0), replay(conversation(turns=1))):
        assert show(html, width=380).evaluate("document.documentElement.scrollWidth") == 380

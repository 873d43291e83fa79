import contextlib
import io
import re
import tempfile
from itertools import combinations

import pytest
from browser_support import chromium
from ci_support import document, run
from guard_support import GPT, POLICY
from page_inputs import every_cause, many_prompts, project_files
from pypdf import PdfReader
from replay_support import conversation, lines, replayed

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
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        return run("replay", "-", *options, "--output-format", "html", stdin=lines(rows)).stdout


@pytest.fixture(scope="module")
def projects(tmp_path_factory):
    roots = {copies: tmp_path_factory.mktemp("project") for copies in (1, 8)}
    for copies, root in roots.items():
        for name, text in (project_files(copies) | {"pyproject.toml": ""}).items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
    return roots


@pytest.fixture(scope="module")
def pages(projects):
    def listed(root):
        with contextlib.chdir(root):
            return run("list", "--output-format", "html").stdout

    return {
        "small list": listed(projects[1]),
        "large list": listed(projects[8]),
        "small replay": replay(every_cause()),
        "large replay": replay(many_prompts(300, 604)),
        "small forecast": forecast("--model", GPT, turns=10),
        "large forecast": forecast("--model", GPT, turns=400),
    }


PAGES = [f"{size} {command}" for command in ("list", "replay", "forecast") for size in ("small", "large")]
BOXES = "all => all.filter(one => one.checkVisibility()).map(one => one.getBoundingClientRect().toJSON())"


def boxes(locator):
    return locator.evaluate_all(BOXES)


def overlap(a, b):
    return (
        min(a["right"], b["right"]) - max(a["left"], b["left"])
        > 1
        < min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
    )


def brightness(page, selector, name):
    colour = page.locator(selector).evaluate(f"one => getComputedStyle(one).{name}")
    return sum(map(float, re.findall(r"\d+", colour)[:3])) / 3


@pytest.mark.parametrize("width", [390, 1280])
@pytest.mark.parametrize("name", PAGES)
def test_every_page_fits_and_can_be_read(show, pages, name, width):
    page = show(pages[name], width)
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.evaluate("document.documentElement.scrollHeight") < 9000
    assert max(box["bottom"] for box in boxes(page.locator(".figures dd"))) < 800
    assert max(box["right"] for box in boxes(page.locator("td"))) <= width
    assert page.locator("main [title], svg text").count() == 0
    for plot in page.locator(".plot").all():
        labels = plot.locator(".grid span, .tick span, .end")
        assert min(labels.evaluate_all("all => all.map(one => parseFloat(getComputedStyle(one).fontSize))")) >= 12
        assert not any(overlap(*pair) for pair in combinations(boxes(labels), 2))
        assert all(0 <= box["left"] < box["right"] <= width for box in boxes(labels))


@pytest.mark.parametrize("name", PAGES[::2])
def test_every_page_follows_dark_mode_and_prints_on_white(show, pages, name):
    page = show(pages[name])
    page.emulate_media(color_scheme="dark")
    assert brightness(page, "body", "backgroundColor") < 40 < 200 < brightness(page, "h1", "color")
    page.emulate_media(media="print", color_scheme="dark")
    assert brightness(page, "h1", "color") < 60 < 250 < brightness(page, "body", "backgroundColor")
    printed = "".join(sheet.extract_text() for sheet in PdfReader(io.BytesIO(page.pdf())).pages)
    assert all(figure in printed for figure in re.findall(r"\$[\d,.]*\d", page.inner_text("main")))


def test_a_replay_opens_with_the_waste_and_the_fix_to_start_with(show, pages):
    page, result = show(pages["small replay"], 390), replayed("-", stdin=lines(every_cause()))
    assert page.inner_text("h1") == f"Wasted: ${result['wasted']:.2f} of ${result['cost']:.2f}"
    assert result["waste_by_cause"][0]["cause"] in page.inner_text(".figures")
    assert result["prompts"][0]["name"] in page.inner_text("#start h2")
    assert boxes(page.locator("#start .fix"))[0]["bottom"] < 800


def test_a_replay_draws_the_break_of_every_cause(show, pages):
    page = show(pages["small replay"])
    causes = [text.split()[0] for text in page.locator(".cause h3").all_inner_texts()]
    assert set(causes) == {
        "volatile-prefix",
        "cache-expired",
        "missing-breakpoint",
        "sliding-window",
        "unexplained-miss",
    }
    for cause, strip in zip(causes, page.locator("#start .strip, .cause .strip").all(), strict=True):
        (whole,), (broken,) = boxes(strip), boxes(strip.locator(".break"))
        place = (broken["left"] - whole["left"]) / whole["width"]
        assert place == pytest.approx(0.45 if cause == "sliding-window" else 0, abs=0.03)
        assert strip.locator(".lost").count()


def test_a_large_replay_groups_its_findings_and_every_prompt_can_be_reached(show, pages):
    page = show(pages["large replay"])
    assert page.locator(".group").count() == 1 and "in 300 prompts" in page.inner_text(".group h3")
    assert page.locator("td a").count() == page.locator(".prompt[id]").count() == 904
    page.get_by_text("894 more prompts").click()
    page.locator("td a").last.click()
    assert boxes(page.locator("#prompt-904 .strip"))[0]["bottom"] < 800


def test_in_a_list_the_strip_the_share_and_check_agree(show, pages, projects):
    page = show(pages["small list"])
    with contextlib.chdir(projects[1]):
        failing = [each for each in document("check")["findings"] if each["severity"] != "note"]
    drawn = {}
    for link in page.locator("td a").all():
        section = page.locator(link.get_attribute("href"))
        assert link.inner_text() in section.inner_text()
        drawn[link.inner_text().rpartition("::")[2]] = [
            section.locator(part).count() > 0 for part in (".break", ".lost", ".read", ".finding, .reason")
        ]
    assert drawn == {
        "clock": [True, True, False, True],
        "unmarked": [True, True, False, True],
        "dated": [False, False, True, False],
        "healthy": [False, False, True, False],
        "short": [False, False, False, True],
    }
    [finding] = failing
    assert page.inner_text("#prompt-1 .finding code") == f"{finding['path']}:{finding['line']}"


def test_a_forecast_states_its_saving_its_inputs_and_its_strategies(show, pages):
    page = show(pages["small forecast"])
    assert re.match(r"The cached strategy saves \d+%: \$", page.inner_text("h1"))
    assert all(size in page.inner_text(".inputs") for size in ("12,000 tokens", "3,000 tokens", "600 tokens", "30s"))
    assert "never fills" in page.inner_text(".figures")
    assert all(page.locator("td[data-label=sends]").all_inner_texts())
    costs = page.locator("figure").first
    assert costs.locator(".end").count() == 7 and costs.locator(".end.marked b").inner_text() == "cached"
    assert "marked" in costs.locator("svg").first.locator("polyline").last.get_attribute("class")


def test_a_forecast_marks_the_tier_and_the_full_window(show, pages):
    page = show(pages["large forecast"])
    costs = page.locator("figure").first
    (plot,), moments = boxes(costs.locator(".plot")), boxes(costs.locator(".moment"))
    turns = [400 * (moment["left"] - plot["left"]) / plot["width"] for moment in moments]
    assert turns == pytest.approx([88, 305], abs=1)
    assert "272,000" in costs.inner_text() and "fills at turn 305" in page.inner_text(".figures")


def test_a_tier_beyond_the_window_is_shown_where_it_is_priced(show, tmp_path):
    (tmp_path / "settings.toml").write_text(f'[models."{GPT}"]\nwindow = 200_000\n')
    page = show(forecast("--model", GPT, "--config", tmp_path / "settings.toml"))
    assert "price tier at 272,000" in page.inner_text(".moments")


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

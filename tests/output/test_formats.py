import io
import json
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from promptflight.core.finding import Finding, Severity
from promptflight.core.lint_result import LintResult
from promptflight.core.span import Span, Step
from promptflight.output.formats import load_format
from promptflight.output.terminal import Terminal


@pytest.fixture(autouse=True)
def _in_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Screen(io.TextIOWrapper):
    def isatty(self):
        return True


def render(findings, name="full", *, verbose=False, partly=(), kind=io.TextIOWrapper, encoding="utf-8"):
    stream = kind(io.BytesIO(), encoding=encoding, newline="\n")
    load_format(name).write(
        LintResult(tuple(findings), 3, {Span(Path("app.py"), 1): 2}, partly), Terminal(stream), verbose=verbose
    )
    return stream.buffer.getvalue().decode(encoding)


def finding(span, severity=Severity.ERROR, **more):
    return Finding("some-rule", severity, "it is wrong", span=span, **{"label": "here"} | more)


def excerpt(path, content, column, end_column, line=1, **options):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return render([finding(Span(path, line, column, line, end_column))], **options).split("\n")[3:5]


def test_a_full_diagnostic(tmp_path):
    app, clock = tmp_path / "app.py", tmp_path / "clock.py"
    app.write_text("now = stamp()\n" + "\n" * 6 + 'head = f"{now}"\n# why\nsend(head)\n')
    clock.write_text("def stamp():\n    return time.time()\n")
    related = (
        Step(Span(clock, 2, 12, 2, 23), "read here"),
        Step(Span(app, 1, 7, 1, 14), "returned here"),
        Step(Span(app, 8, 11, 8, 14), "formatted here"),
    )
    found = finding(Span(app, 10, 6, 10, 10), related=related, details=("it costs",), remedy="move it")
    assert render([found], partly=(Step(Span(app, 1), "why"),)).split("\n") == [
        "error[some-rule]: it is wrong",
        "  --> app.py:10:6",
        "   |",
        " 1 | now = stamp()",
        "   |       ------- returned here",
        "...",
        ' 8 | head = f"{now}"',
        "   |           --- formatted here",
        " 9 | # why",
        "10 | send(head)",
        "   |      ^^^^ here",
        "   |",
        "  ::: clock.py:2:12",
        "   |",
        " 2 |     return time.time()",
        "   |            ----------- read here",
        "   |",
        "   = note: it costs",
        "   = help: move it",
        "",
        "1 error. Checked 2 prompts in 3 files; 1 only partly resolved (--verbose says where).",
        "",
    ]


def test_tabs_and_wide_characters_are_aligned(tmp_path):
    assert excerpt(tmp_path / "a.py", '\t"日本" + now', 9, 12) == ['1 |     "日本" + now', "  |              ^^^ here"]


def test_control_characters_are_shown_and_not_obeyed(tmp_path):
    source, marks = excerpt(tmp_path / "a.txt", "\x1b[2J\u202e\x0c now", 8, 11)
    assert source == r"1 | \x1b[2J\u202e\x0c now"
    assert marks.index("^") == source.index("now")


def test_a_console_that_is_not_utf_8(tmp_path):
    source, marks = excerpt(tmp_path / "a.py", '"é日" + now', 8, 11, encoding="cp1252")
    assert source == '1 | "é\\u65e5" + now'
    assert marks.index("^") == source.index("now")


@pytest.mark.parametrize("content", ["# coding: latin-1\né = 1".encode("latin-1"), "\ufeff#\r\né = 1\r\n".encode()])
def test_python_is_decoded_as_python_does(tmp_path, content):
    assert excerpt(tmp_path / "a.py", content, 1, 2, line=2) == ["2 | é = 1", "  | ^ here"]


def test_a_long_line_is_clipped_around_the_span(tmp_path):
    source, marks = excerpt(tmp_path / "a.ipynb", "x" * 5000 + "now" + "y" * 5000, 5001, 5004)
    assert source.startswith("1 | ...xxx")
    assert source.endswith("yyy...")
    assert marks.index("^") == source.index("now")


def test_marks_far_apart_on_one_line_are_both_shown(tmp_path):
    (path := tmp_path / "a.py").write_text("first" + " " * 500 + "second")
    text = render([finding(Span(path, 1, 1, 1, 6), related=(Step(Span(path, 1, 506, 1, 512), "there"),))])
    assert "second\n" in text
    assert "------ there" in text


def test_a_file_that_cannot_be_read_or_no_file_still_gives_the_finding(tmp_path):
    text = render([finding(Span(tmp_path / "gone.py", 4)), finding(None)])
    assert "--> gone.py:4:1" in text
    assert text.count("it is wrong") == 2


@settings(derandomize=True, deadline=None, max_examples=80, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text("ab \t日\x1b\u0301\x9b", max_size=60), st.integers(1, 8), st.integers(0, 300), st.integers(0, 300))
def test_any_excerpt_fits_and_is_plain_text(tmp_path, line, times, column, end_column):
    for row in excerpt(tmp_path / "a.txt", line * times, column, end_column):
        assert cell_len(row) <= 100
        assert row.isprintable()


@pytest.mark.parametrize("name", ["full", "concise"])
def test_notes_take_a_line_each_and_only_a_count_past_ten(tmp_path, name):
    notes = [finding(Span(tmp_path / "a.py", line), Severity.NOTE) for line in range(1, 14)]
    lines = render(notes, name).split("\n")
    assert lines[9:11] == ["a.py:10:1: note[some-rule] it is wrong", "... and 3 more notes (--verbose shows all)"]
    assert "a.py:13:1" in render(notes, name, verbose=True)


def test_verbose_says_what_was_only_partly_resolved(tmp_path):
    text = render([], verbose=True, partly=(Step(Span(tmp_path / "a.py", 2), "it comes from a database"),))
    assert text.startswith("a.py:2:1: partly resolved: it comes from a database\nNo findings.")


def test_colour_only_on_a_terminal_that_wants_it(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "\x1b[" in render([finding(None)], kind=Screen)
    assert "\x1b[" not in render([finding(None)])
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b[" not in render([finding(None)], kind=Screen)


def test_json(tmp_path):
    span = Span(tmp_path / "app" / "é.py", 12, 9)
    found = finding(span, related=(Step(span, "made\x7f"),), tokens_at_stake=7, dollars_per_1000_calls=Decimal("1.5"))
    document = json.loads(render([found], "json", encoding="ascii"))
    place = {"path": "app/é.py", "line": 12, "column": 9}
    expected = {"rule": "some-rule", "severity": "error", "message": "It is wrong.", "tokens_at_stake": 7}
    assert document["findings"][0].items() >= (place | expected | {"dollars_per_1000_calls": 1.5}).items()
    assert document["findings"][0]["related"][0].items() >= (place | {"label": "made\x7f"}).items()
    assert document["summary"].items() >= {"files": 3, "prompts": 2, "errors": 1}.items()


@pytest.mark.parametrize("name", ["full", "concise"])
@pytest.mark.parametrize("severity", [Severity.ERROR, Severity.NOTE])
def test_verbose_says_why_a_finding_has_its_severity(tmp_path, name, severity):
    findings = [finding(Span(tmp_path / "app.py", 1), severity, proof=("it changes", "text is lost"))]
    assert "why: text is lost" in render(findings, name, verbose=True)
    assert "why" not in render(findings, name)
    assert json.loads(render(findings, "json"))["findings"][0]["proof"] == ["it changes", "text is lost"]


def test_unused_texts_are_counted_and_the_first_are_named(tmp_path):
    texts = tuple(Step(Span(tmp_path / "prompts.py", line), "no prompt uses it") for line in range(1, 8))

    def shown(name, *, verbose=False):
        stream = io.StringIO()
        load_format(name).write(LintResult((), 1, {}, unused_texts=texts), Terminal(stream), verbose=verbose)
        return stream.getvalue()

    assert "Checked 0 prompts in 1 file; 7 prompt texts not checked." in shown("full")
    counts = [shown("full"), shown("full", verbose=True), shown("json"), shown("sarif")]
    assert [text.count("no prompt uses it") for text in counts] == [5, 7, 7, 7]

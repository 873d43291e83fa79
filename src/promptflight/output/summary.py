"""The lines that the terminal formats share."""

from collections import Counter

from promptflight.core.finding import Finding, Severity
from promptflight.core.lint_result import LintResult
from promptflight.core.span import Span
from promptflight.core.wording import counted
from promptflight.output.terminal import Terminal, shown_path

_MOST_NOTES = 10
_MOST_UNUSED_TEXTS = 5


def place(span: Span) -> str:
    return f"{shown_path(span.path)}:{span.line}:{span.column}"


def write_one_line(finding: Finding, text: str, terminal: Terminal) -> None:
    where = f"{place(finding.span)}: " if finding.span else ""
    terminal.line(where, (f"{finding.severity}[{finding.rule}]", finding.severity), f" {text}")


def write_proof(finding: Finding, terminal: Terminal) -> None:
    for sentence in finding.proof:
        terminal.line("  ", ("why", "strong"), f": {sentence}")


def write_notes(result: LintResult, terminal: Terminal, *, verbose: bool) -> None:
    """One line each. Past ten, only their count."""
    notes = [finding for finding in result.findings if finding.severity is Severity.NOTE]
    shown = notes if verbose else notes[:_MOST_NOTES]
    for note in shown:
        write_one_line(note, note.message if verbose else note.title, terminal)
        if verbose:
            write_proof(note, terminal)
    if hidden := len(notes) - len(shown):
        terminal.line(f"... and {counted(hidden, 'more note')} (--verbose shows all)")


def write_summary(result: LintResult, terminal: Terminal, *, verbose: bool) -> None:
    if verbose:
        for step in result.partly_resolved:
            terminal.line(f"{place(step.span)}: ", ("partly resolved", "strong"), f": {step.label}")
    unused = result.unused_texts if verbose else result.unused_texts[:_MOST_UNUSED_TEXTS]
    for step in unused:
        terminal.line(f"{place(step.span)}: ", ("not checked", "strong"), f": {step.label}")
    if hidden := len(result.unused_texts) - len(unused):
        terminal.line(f"... and {counted(hidden, 'more text')} (--verbose shows all)")
    for path in result.passed_over:
        terminal.line(
            f"{shown_path(path)}: ", ("not checked", "strong"), ": it is no Python, template or saved request"
        )
    if result.without_model:
        terminal.line(model_hint(result.without_model))
    worst = result.findings[0].severity if result.findings else "good"
    terminal.line((verdict(result), worst), coverage(result, "" if verbose else " (--verbose says where)"))
    if made := fixes_made(result):
        terminal.line(made)


def model_hint(prompts: int) -> str:
    return (
        f"The model of {counted(prompts, 'prompt')} is unknown, so costs and limits were not checked there: "
        "pass --model NAME, or set `model` in the settings."
    )


def fixes_made(result: LintResult, held: str = "") -> str:
    """`held` is for a report that has no verdict to carry that clause."""
    if result.ignores_added is not None:
        return f"Added {counted(result.ignores_added, 'suppression')}{held}."
    fixed = "" if result.fixed is None else f"Fixed {counted(result.fixed, 'finding')}{held}."
    if result.fixed == 0 and result.baselined and not result.findings:
        return f"{fixed} Add --no-baseline to fix those that the baseline holds."
    if not result.fixable:
        return fixed or ("No finding can be fixed." if result.fixable == 0 and result.findings else "")
    return f"{fixed} {result.fixable:,}{' more' * bool(result.fixed)} can be fixed with --fix --unsafe-fixes.".strip()


def verdict(result: LintResult) -> str:
    counts = Counter(finding.severity for finding in result.findings)
    found = ", ".join(counted(counts[severity], severity) for severity in Severity if counts[severity])
    return found or ("No new findings" if result.baselined else "No findings")


def held_by_baseline(result: LintResult) -> str:
    """A clause to end a sentence with."""
    return f"; the baseline holds {result.baselined:,}" if result.baselined else ""


def coverage(result: LintResult, hint: str = "") -> str:
    """What follows the verdict."""
    if result.requests is not None:
        return f". Checked {counted(result.requests, 'request')} of {counted(result.prompts, 'prompt')}."
    held = held_by_baseline(result)
    partly = f"; {len(result.partly_resolved):,} only partly resolved{hint}" if result.partly_resolved else ""
    unused = f"; {counted(len(result.unused_texts), 'prompt text')} not checked" if result.unused_texts else ""
    return f"{held}. Checked {counted(result.prompts, 'prompt')} in {counted(result.files, 'file')}{partly}{unused}."

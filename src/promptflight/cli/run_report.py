"""The report that `promptflight run` and `pytest --promptflight` end with."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from promptflight.config import Config
from promptflight.core.finding import Finding
from promptflight.core.lint_result import LintResult
from promptflight.core.wording import counted
from promptflight.linting.identity import with_fingerprints
from promptflight.linting.suppressions import Suppressions
from promptflight.output.formats import load_format
from promptflight.output.run_sheet import write_prompts
from promptflight.output.terminal import Terminal, shown_path
from promptflight.runtime.recording.auditing import AuditingGuard
from promptflight.runtime.recording.recorder import Recorder
from promptflight.runtime.tally import Seen
from promptflight.static.source.project import Project

FOR_PEOPLE = ("full", "concise")
_NOTHING_CHECKED = (
    "no model call was checked; calls are seen in Python 3.11 or later, started without -E, -I and -S and with the "
    "PYTHONPATH that it is given, and not behind a mock of the SDK itself"
)


def unsilenced(findings: Iterable[Seen], config: Config, root: Path) -> list[Seen]:
    """Less those that an ignore comment or `per-file-ignores` covers."""
    suppressions = Suppressions(Project(root, ()), config)
    return [seen for seen in findings if not suppressions.silence(seen)]


@dataclass(frozen=True)
class RunReport:
    guard: AuditingGuard
    result: LintResult
    unchecked: list[str]
    """Why the run cannot pass, whatever was found."""

    @classmethod
    def of(cls, guard: AuditingGuard, recorder: Recorder, root: Path) -> "RunReport":
        findings = [_with_count(seen) for seen in unsilenced(guard.findings, guard.config, root)]
        placed = iter(with_fingerprints((finding for finding in findings if finding.span), Project(root, ())))
        result = LintResult(
            tuple(next(placed) if finding.span else finding for finding in findings),
            0,
            {},
            requests=guard.checked,
            traffic=tuple(map(asdict, guard.prompts())),
        )
        unchecked = [
            (f"{shown_path(span.path)}:{span.line}: " if span else "") + message + f" ({times:,} times)" * (times > 1)
            for (message, span), times in recorder.problems.items()
        ]
        if faults := guard.totals.faults:
            unchecked.append(f"{counted(faults, 'call')} could not be checked or counted; the log says why")
        return cls(guard, result, unchecked or ([] if guard.checked else [_NOTHING_CHECKED]))

    @property
    def has_failing_findings(self) -> bool:
        return any(finding.severity.reaches(self.guard.config.fail_on) for finding in self.result.findings)

    def write(self, output_format: str, terminal: Terminal, *, verbose: bool) -> None:
        if self.guard.checked or output_format not in FOR_PEOPLE:
            load_format(output_format).write(self.result, terminal, verbose=verbose)
        if self.guard.checked and output_format in FOR_PEOPLE:
            write_prompts(self.guard.prompts(), self.guard.totals, terminal)

    def write_unchecked(self, terminal: Terminal) -> None:
        for reason in self.unchecked:
            terminal.line(("error", "error"), f": {reason}")


def _with_count(seen: Seen) -> Finding:
    return replace(seen.finding, details=(*seen.details, f"seen in {counted(seen.count, 'request')} of {seen.prompt}"))

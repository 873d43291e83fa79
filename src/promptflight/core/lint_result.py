"""What a run over files found."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from promptflight.core.finding import Finding
from promptflight.core.span import Span, Step


@dataclass(frozen=True, slots=True)
class LintResult:
    findings: tuple[Finding, ...]
    """Most severe first."""
    files: int
    sent: Mapping[Span, int]
    """How many prompts each place sends or builds."""
    partly_resolved: tuple[Step, ...] = ()
    """The prompts whose fixed part could not all be read, each with the reason."""
    unused_texts: tuple[Step, ...] = ()
    """The long prompt texts and prompt files that no checked prompt uses."""
    without_model: int = 0
    """The prompts for which neither the code nor the settings name a model."""
    baselined: int = 0
    """The findings that the baseline holds. They are not among `findings`."""
    passed_over: tuple[Path, ...] = ()
    """The files that were named, and are neither source nor part of a prompt."""
    unsaved: Mapping[Path, list[str]] = field(default_factory=dict)
    """The lines of the files that were not read from the disk."""
    fixed: int | None = None
    """The findings that were fixed. This and the next two are None unless they were asked for."""
    fixable: int | None = None
    """Those among `findings` that `--fix --unsafe-fixes` would mend."""
    ignores_added: int | None = None
    requests: int | None = None
    """The model calls that `run` checked. None for a run over files."""
    traffic: tuple[Mapping[str, object], ...] = ()
    """For `run`: each prompt's figures, as JSON."""

    @property
    def prompts(self) -> int:
        return len(self.traffic) or sum(self.sent.values())

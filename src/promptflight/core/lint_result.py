"""What a run over files found."""

from dataclasses import dataclass

from promptflight.core.finding import Finding
from promptflight.core.span import Step


@dataclass(frozen=True, slots=True)
class LintResult:
    findings: tuple[Finding, ...]
    """Most severe first."""
    files: int
    prompts: int
    partly_resolved: tuple[Step, ...] = ()
    """The prompts whose fixed part could not all be read, each with the reason."""

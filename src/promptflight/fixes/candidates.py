"""Which findings a fix is tried for. Unlike the fixes, this takes no time to import."""

from promptflight.core.finding import Finding, Severity


def is_worth_trying(finding: Finding) -> bool:
    """What costs little is no reason to change what the model reads."""
    if finding.rule in ("unstable-order", "missing-breakpoint"):
        return True
    return (
        finding.rule in ("volatile-prefix", "misplaced-breakpoint", "uncached-instructions")
        and finding.severity is not Severity.NOTE
    )

"""The checks. Each is a module named after its rule, with `check(subject)`, beside its page in `rules/checks/`."""

from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from importlib.util import find_spec

from promptflight.checks.subject import Subject
from promptflight.core.finding import Finding
from promptflight.rule_files import rule_names

Check = Callable[[Subject], Iterable[Finding]]


@cache
def _checks() -> dict[str, Check]:
    """Rules about files, such as `unreadable-file`, have a page but no module here."""
    modules = {rule: f"{__name__}.{rule.replace('-', '_')}" for rule in rule_names()}
    return {rule: import_module(module).check for rule, module in modules.items() if find_spec(module)}


def run_checks(subject: Subject) -> list[Finding]:
    """The findings of the enabled rules, most severe first."""
    findings = [
        finding for rule, check in _checks().items() if subject.config.enables(rule) for finding in check(subject)
    ]
    return sorted(findings, key=lambda finding: finding.severity.rank)

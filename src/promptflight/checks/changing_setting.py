"""A setting that is part of the cached prefix, and varies between calls."""

from promptflight.cache.rules import SettingRule
from promptflight.checks.cache_findings import changing, loss_finding, matters, one_per_cause
from promptflight.checks.subject import Subject
from promptflight.core.change import Cause, ChangeKind, Rate, Source
from promptflight.core.finding import Finding, Severity

_LOST = {"tools": "the whole cache", "system": "the cached system text and messages", "messages": "the cached messages"}


def check(subject: Subject) -> list[Finding]:
    findings = []
    for change in subject.changes:
        if change.setting is None:
            continue
        layout = subject.layout
        rule = layout.rules.setting(change.setting)
        if rule and _is_fault(change.cause, rule) and matters(layout, change, loss := layout.loss(change)):
            title = f"each new {change.setting} loses {_LOST[rule.loses]}, and {changing(change)}"
            findings.append(
                loss_finding("changing-setting", Severity.WARNING, layout, change, loss, title, rule.remedy)
            )
    return one_per_cause(findings)


def _is_fault(cause: Cause, rule: SettingRule) -> bool:
    if rule.partitions:  # A key taken from the request is most likely its user's or its conversation's id.
        return cause.rate is Rate.CALL and cause.source is not Source.REQUEST
    return cause.rate >= Rate.PROCESS and cause.kind is not ChangeKind.ORDER  # That is `unstable-order`.

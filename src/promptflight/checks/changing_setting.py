"""A setting that is part of the cached prefix, and varies between calls."""

from dataclasses import replace

from promptflight.cache.rules import SettingRule
from promptflight.checks.cache_findings import changing, loss_findings, one_per_cause
from promptflight.checks.subject import Subject
from promptflight.core.change import Cause, ChangeKind, Rate, Source
from promptflight.core.finding import Finding

_LOST = {"tools": "the whole cache", "system": "the cached system text and messages", "messages": "the cached messages"}


def check(subject: Subject) -> list[Finding]:
    findings: list[Finding] = []
    for change in subject.changes:
        if change.setting is None:
            continue
        layout = subject.layout
        rule = layout.rules.setting(change.setting)
        if rule and _is_fault(change.cause, rule):
            title = f"each new {change.setting} loses {_LOST[rule.loses]}, and {changing(change)}"
            change = replace(change, cause=replace(change.cause, kind=ChangeKind.SETTING))
            findings += loss_findings("changing-setting", subject, change, layout.loss(change), title, rule.remedy)
    return one_per_cause(findings)


def _is_fault(cause: Cause, rule: SettingRule) -> bool:
    if rule.partitions:  # A key taken from the request is most likely its user's or its conversation's id.
        return cause.rate is Rate.CALL and cause.source is not Source.REQUEST
    return cause.rate >= Rate.PROCESS and cause.kind is not ChangeKind.ORDER  # That is `unstable-order`.

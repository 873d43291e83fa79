"""Sorts a set or a directory listing."""

from collections.abc import Iterator

import libcst as cst

from promptflight.core.finding import Finding
from promptflight.fixes.edits import Fix
from promptflight.fixes.listings import is_listing, sorted_listing
from promptflight.fixes.sets import sorted_set
from promptflight.fixes.variables import variables_of
from promptflight.fixes.workspace import Workspace


def sortings(finding: Finding, workspace: Workspace) -> Iterator[Fix]:
    if finding.site is None or finding.site.cause is None or not finding.site.cause.trail:
        return
    trail = [step.span for step in finding.site.cause.trail]
    maker = workspace.code(trail[0].path)
    made = maker.at(trail[0]) if maker else None
    if maker is None or made is None:
        return
    if isinstance(made, cst.Call) and is_listing(made):
        fixes = sorted_listing(maker, made, workspace)
    else:
        spans = [*trail, finding.site.span, *(step.span for step in finding.related)]
        fixes = sorted_set(maker, made, spans, workspace)
    for fix in fixes:
        files = [workspace.editable(part.path) for part in fix.parts]
        if all(code and not variables_of(code).is_bound("sorted") for code in files):
            yield fix

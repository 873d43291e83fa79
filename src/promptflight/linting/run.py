"""One run of the linter over files."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import partial
from pathlib import Path

from promptflight.config import Config
from promptflight.core.finding import Finding, Severity
from promptflight.core.lint_result import LintResult
from promptflight.core.span import Step
from promptflight.linting.baseline import BaselineMatch, Entry, read_baseline, write_baseline
from promptflight.linting.findings import (
    at_a_shared_call,
    findings_of,
    in_order,
    on_a_guessed_model,
    one_per_cause,
    unreadable,
)
from promptflight.linting.identity import with_fingerprints
from promptflight.linting.projects import NONE_NESTED, Nested
from promptflight.linting.stale_settings import stale_settings
from promptflight.linting.suppressions import Suppressions
from promptflight.settings_file import config_file_in
from promptflight.static.analysis import Analysis, FoundPrompt, analyse
from promptflight.static.caching.results import kept, price_period
from promptflight.static.caching.store import Store, opened
from promptflight.static.faults import contained
from promptflight.static.naming import NamedPrompt, named_prompts


class Baseline(Enum):
    """What a run does with the project's baseline."""

    USE = auto()
    IGNORE = auto()
    WRITE = auto()
    PRUNE = auto()


def lint(
    paths: Sequence[Path],
    config: Config,
    root: Path,
    *,
    nested: Nested = NONE_NESTED,
    baseline: Baseline = Baseline.USE,
    config_file: Path | None = None,
    unsaved: Mapping[Path, bytes] | None = None,
    analyses: list[Analysis] | None = None,
) -> LintResult:
    """Report every finding that touches `paths`, wherever in the project under `root` its prompt is built.

    `unsaved` stands in for the content of files, by resolved path. The analysis is added to `analyses`.
    """
    entries = [] if baseline is Baseline.IGNORE else read_baseline(root)
    analysis = nested.left_out_of(analyse(paths, config, root, unsaved))
    if analyses is not None:
        analyses.append(analysis)
    return _result(analysis, paths, config, nested, baseline, entries, config_file, unsaved or {})


def _result(
    analysis: Analysis,
    paths: Sequence[Path],
    config: Config,
    nested: Nested,
    baseline: Baseline,
    entries: list[Entry],
    config_file: Path | None,
    unsaved: Mapping[Path, bytes],
) -> LintResult:
    root = analysis.project.root
    project = analysis.project
    prompts = named_prompts(_beside_the_targets(analysis), config)
    with opened() as store:
        findings, leftovers = _judge(analysis, prompts, config, nested, config_file or config_file_in(root), store)

    comparison = BaselineMatch(findings, entries, project, analysis.targets)
    stale = [entry for entry in comparison.unmatched if _was_looked_for(entry, analysis, config, paths, nested)]
    if baseline is Baseline.WRITE:
        for occurrence in comparison.occurrences:
            occurrence.entry = Entry(occurrence.identity, occurrence.severity)
    if baseline is Baseline.WRITE or (baseline is Baseline.PRUNE and stale):
        gone, held = set(stale), filter(None, (occurrence.entry for occurrence in comparison.occurrences))
        write_baseline(root, [*held, *(entry for entry in comparison.unmatched if entry not in gone)])
    elif config.enables("unused-ignore"):
        leftovers += comparison.stale_notes(stale)

    def merged(*, accepted: bool) -> list[Finding]:
        chosen = (each for each in comparison.occurrences if each.is_accepted is accepted)
        return one_per_cause(finding for each in chosen for finding in each.findings)

    checked = [named for named in prompts if not analysis.targets.isdisjoint(named.found.files)]
    blind = {named.name: Step(named.span, named.found.blind_spot) for named in checked if named.found.blind_spot}
    partly_resolved = [*blind.values(), *analysis.cut_short]
    return LintResult(
        tuple(with_fingerprints(in_order([*merged(accepted=False), *leftovers]), project)),
        len(analysis.read),
        Counter({named.name: named.span for named in checked}.values()),
        tuple(sorted(partly_resolved, key=lambda step: step.span[:3])),
        without_model=len({named.name for named in checked if not _has_model(named, config, nested)}),
        baselined=len(merged(accepted=True)),
        passed_over=() if config.force_exclude else tuple(_passed_over(paths, analysis)),
        unsaved={path: project.lines(path) for path in unsaved},
        unused_texts=tuple(analysis.unused_texts),
    )


def _beside_the_targets(analysis: Analysis) -> Analysis:
    """To name a prompt takes its file's tree, and the name depends only on the other prompts that are sent there."""
    places = [(found, found.prompt.span and found.prompt.span.path) for found in analysis.prompts]
    near = {path for found, path in places if found.is_akin or not analysis.targets.isdisjoint(found.files)}
    return replace(analysis, prompts=[found for found, path in places if path in near])


def _findings_in(found: FoundPrompt, config: Config, store: Store) -> list[Finding]:
    """Where they are all in the cache, no price or vocabulary is loaded."""
    prompt = found.prompt
    work = partial(findings_of, prompt, config, found.guesses)
    if not store or found.request is None:
        return work()
    return kept(store, work, [found.request, prompt.api, prompt.span], "findings", config, price_period())


def _judge(
    analysis: Analysis,
    prompts: Sequence[NamedPrompt],
    config: Config,
    nested: Nested,
    config_file: Path | None,
    store: Store,
) -> tuple[list[Finding], list[Finding]]:
    """The findings that nothing silences, and the notes on comments and settings that do nothing."""
    project, used_budgets = analysis.project, set[str]()
    findings, akin, problems = list[Finding](), list[Finding](), list(analysis.unreadable)
    sent_from = Counter({named.name: named.span for named in prompts}.values())
    for named in prompts:
        found = named.found
        used_budgets.update(named.patterns)
        if analysis.targets.isdisjoint(found.files) and not found.is_akin:
            continue
        own: list[Finding] = []
        with contained(named.span, problems.append):
            own = _findings_in(found, named.settings(nested.settings_at(named.span.path, config)), store)
        own = list(map(on_a_guessed_model, own)) if found.is_model_guessed and not config.as_model else own
        own = list(map(at_a_shared_call, own)) if sent_from[named.span] > 1 else own
        (akin if found.is_akin else findings).extend(replace(each, span=each.span or named.span) for each in own)
    # One cause gives one finding, at its worst place, whichever of its files is named.
    causes = {(finding.rule, finding.cause_span) for finding in findings if finding.severity is not Severity.NOTE}
    findings += [finding for finding in akin if finding.cause_span and (finding.rule, finding.cause_span) in causes]
    findings += map(unreadable, problems) if config.enables("unreadable-file") else []
    suppressions = Suppressions(project, config, (found.prompt for found in analysis.prompts), nested)
    findings = [finding for finding in findings if not suppressions.silence(finding)]
    leftovers = [note for path in sorted(analysis.read) for note in suppressions.unused(path)]
    leftovers = [note for note in leftovers if not suppressions.is_ignored_by_path(note)]
    if config_file and analysis.targets.issuperset(project.paths):
        leftovers += stale_settings(config, config_file.resolve(), project, suppressions.used_settings, used_budgets)
    return findings, [note for note in leftovers if config.enables(note.rule)]


def _was_looked_for(entry: Entry, analysis: Analysis, config: Config, paths: Sequence[Path], nested: Nested) -> bool:
    """Whether this run would have found the entry's finding, were it still there."""
    path = analysis.project.root / entry.identity.path
    if not config.enables(entry.identity.rule) or path in _failed(analysis) or nested.owner(path):
        return False
    is_gone = not analysis.project.exists(path)
    return path in analysis.targets or (is_gone and any(path.is_relative_to(at.resolve()) for at in paths))


def _passed_over(paths: Sequence[Path], analysis: Analysis) -> list[Path]:
    return sorted(analysis.targets.intersection(paths).difference(analysis.read, _failed(analysis)))


def _failed(analysis: Analysis) -> Iterator[Path]:
    return (step.span.path for step in (*analysis.unreadable, *analysis.cut_short))


def _has_model(named: NamedPrompt, config: Config, nested: Nested) -> bool:
    config = nested.settings_at(named.span.path, config)
    return bool(config.as_model or named.found.prompt.model or config.model)

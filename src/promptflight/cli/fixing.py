"""The options of `promptflight check` that change files, with ruff's meaning."""

import io
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from promptflight.cli.failures import FINDINGS
from promptflight.core.finding import Finding
from promptflight.core.lint_result import LintResult
from promptflight.core.wording import counted
from promptflight.static.interpreter import with_deep_stack

if TYPE_CHECKING:
    from promptflight.fixes.workspace import Workspace
    from promptflight.linting.projects import ProjectScope

Lint = Callable[["ProjectScope", Mapping[Path, bytes]], LintResult]
"""Lints a project with other content for some files."""
Results = dict[Path, LintResult]
"""By the root of each project."""

_MOST_SECONDS = 4
"""Of the whole run, after which a plain check gives up counting the fixes."""

_OPTIONS = (
    click.option("--fix", is_flag=True, help="Apply the safe fixes, and report what is left."),
    click.option("--unsafe-fixes", is_flag=True, help="Include the fixes that change what the model reads."),
    click.option("--diff", is_flag=True, help="Print the changes as a diff, and write nothing."),
    click.option("--add-ignore", is_flag=True, help="Write a comment that silences each finding that fails the run."),
    click.option("--reason", default="", metavar="TEXT", help="The reason to give in those comments."),
)


class Fixing(NamedTuple):
    """What was asked for. It is false if that is nothing."""

    fix: bool = False
    unsafe_fixes: bool = False
    diff: bool = False
    add_ignore: bool = False
    reason: str = ""

    def __bool__(self) -> bool:
        return self.fix or self.unsafe_fixes or self.diff or self.add_ignore

    @with_deep_stack
    def run(self, lint: Lint, scopes: Sequence["ProjectScope"], root: Path, unsaved: Mapping[Path, bytes]) -> Results:
        """What is left to report. Exits if standard output was used for a diff or for the fixed standard input."""
        from promptflight.fixes.ignores import add_ignores
        from promptflight.fixes.workspace import Workspace
        from promptflight.linting.merging import merged

        results, changed = {}, dict[Path, bytes]()
        for scope in scopes:
            workspace = Workspace(scope.paths, scope.config, scope.root, unsaved, changed)
            if self.add_ignore:
                result = add_ignores(workspace, partial(lint, scope), scope.fails_on, self.reason)
                results[scope.root], changed = result, dict(workspace.changed)
            else:
                results[scope.root], changed = self._fixed(workspace, lint, scope)
        if self.diff:
            _write_diff(workspace, changed)
            _tell_what_would_be_done(merged(results, root))
            raise click.exceptions.Exit(FINDINGS if changed else 0)
        if unsaved and (self.fix or self.add_ignore):
            sys.stdout.buffer.writelines(changed.get(path, data) for path, data in unsaved.items())
            _tell_what_is_left(merged(results, root))
            raise click.exceptions.Exit(FINDINGS if fails(scopes, results) else 0)
        workspace.save(changed)
        return results

    def _fixed(self, workspace: "Workspace", lint: Lint, scope: "ProjectScope") -> tuple[LintResult, dict[Path, bytes]]:
        from promptflight.fixes.fixing import Fixer

        config, applies = scope.config, self.fix or self.diff
        every_rule = replace(scope, config=config.replaced(select=None, ignore=()))
        fixer = Fixer(workspace, partial(lint, every_rule))

        def is_enabled(finding: Finding) -> bool:
            return config.enables(finding.rule)

        fixed = fixer.run(is_enabled, unsafe=self.unsafe_fixes) if applies else None
        result = fixer.result if scope == every_rule else lint(scope, workspace.as_unsaved())
        changed = dict(workspace.changed)
        # The rest is fixed too, but only to be counted.
        fixable = 0 if applies and self.unsafe_fixes else fixer.run(is_enabled, unsafe=True)
        return replace(result, fixed=fixed, fixable=fixable), changed


def with_fixes_counted(
    results: Results, lint: Lint, scopes: Sequence["ProjectScope"], root: Path, unsaved: Mapping[Path, bytes]
) -> Results:
    """A fix is promised only once it has been tried, which is worth a short wait if the run fails."""
    from promptflight.fixes.candidates import is_worth_trying

    hopeful = [
        scope
        for scope in scopes
        if any(scope.fails_on(finding) and is_worth_trying(finding) for finding in results[scope.root].findings)
    ]

    def while_there_is_time(scope: "ProjectScope", contents: Mapping[Path, bytes]) -> LintResult:
        if time.process_time() > _MOST_SECONDS:
            raise TimeoutError
        return lint(scope, contents)

    with suppress(TimeoutError):
        if hopeful and time.process_time() < _MOST_SECONDS / 2:
            return results | Fixing(unsafe_fixes=True).run(while_there_is_time, hopeful, root, unsaved)
    return results


def fails(scopes: Sequence["ProjectScope"], results: Results) -> bool:
    return any(scope.fails_on(finding) for scope in scopes for finding in results[scope.root].findings)


def fixing_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the command all of them as one argument, `fixing`."""

    @wraps(command)
    def gathered(**options: Any) -> None:
        fixing = Fixing(**{name: options.pop(name) for name in Fixing.__annotations__})
        if fixing.add_ignore and (fixing.fix or fixing.unsafe_fixes):
            raise click.UsageError("--add-ignore silences what --fix would mend: run --fix first, on its own")
        if fixing.reason and not (fixing.add_ignore and fixing.reason.isprintable()):
            raise click.UsageError("--reason takes one line of text, and goes with --add-ignore")
        if fixing and (options["write_baseline"] or options["prune_baseline"]):
            raise click.UsageError("fix the files first, then write the baseline in a run of its own")
        command(fixing=fixing, **options)

    for option in reversed(_OPTIONS):
        option(gathered)
    return gathered


def _tell_what_would_be_done(result: LintResult) -> None:
    from promptflight.output.summary import held_by_baseline

    held = held_by_baseline(result)
    if result.ignores_added is None:
        more = f" With --unsafe-fixes, {result.fixable:,} more." if result.fixable else ""
        click.echo(f"Would fix {counted(result.fixed or 0, 'finding')}{held}.{more}", err=True)
    else:
        click.echo(f"Would add {counted(result.ignores_added, 'suppression')}{held}.", err=True)


def _tell_what_is_left(result: LintResult) -> None:
    from promptflight.output.summary import fixes_made, held_by_baseline, write_one_line
    from promptflight.output.terminal import Terminal

    terminal = Terminal(sys.stderr)
    for finding in result.findings:
        write_one_line(finding, finding.title, terminal)
    terminal.line(fixes_made(result, held_by_baseline(result)))


def _write_diff(workspace: "Workspace", changed: Mapping[Path, bytes]) -> None:
    """In the files' own bytes, for `patch -p0`. A terminal is given only text."""
    import difflib

    from promptflight.output.terminal import Terminal, shown_path

    for path, data in sorted(changed.items()):
        name = shown_path(path).encode(errors="surrogateescape")
        old, new = (io.BytesIO(each).readlines() for each in (workspace.original(path), data))
        for line in difflib.diff_bytes(difflib.unified_diff, old, new, name, name):
            whole = line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
            if sys.stdout.isatty():
                for row in whole.splitlines():
                    style = {b"+": "good", b"-": "error", b"@": "frame"}.get(row[:1], "")
                    Terminal(sys.stdout).line((row.decode(errors="backslashreplace"), style))
            else:
                sys.stdout.buffer.write(whole)

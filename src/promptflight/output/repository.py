"""What the formats for CI services share."""

from functools import cache
from pathlib import Path

from promptflight.core.finding import Finding
from promptflight.core.span import Span
from promptflight.output.terminal import shown_path


@cache
def _top(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)


def repository_path(path: Path) -> str:
    """From the top of the repository, as CI services want it wherever the command runs."""
    top = _top(Path.cwd())
    return path.relative_to(top).as_posix() if top and path.is_relative_to(top) else shown_path(path)


def place_of(finding: Finding) -> Span:
    """These formats need one, so a request whose caller is unknown stands at the working directory."""
    return finding.span or Span(Path.cwd(), 1)


def file_and_line(span: Span) -> str:
    return f"{repository_path(span.path)}:{span.line}"


def story(finding: Finding) -> list[str]:
    """The message, then a line for each place that bears on it."""
    return [finding.message, *(f"{file_and_line(step.span)}: {step.label}" for step in finding.related)]

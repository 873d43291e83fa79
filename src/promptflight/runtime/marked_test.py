"""The guard of one test that has the `promptflight` marker or the `prompt_guard` fixture."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path

from promptflight.config import load_config, with_options
from promptflight.core.wording import counted
from promptflight.runtime import hooks
from promptflight.runtime.recording import environment
from promptflight.runtime.recording.auditing import AuditingGuard
from promptflight.runtime.recording.recorder import Recorder
from promptflight.settings_file import find_root

_NOTHING_CHECKED = (
    "No model call was checked. Wrap the client with prompt_guard.wrap(client), or let the promptflight marker alone "
    "watch every call. A mock has to stand at the HTTP layer or below it."
)


class MarkedTest:
    def __init__(
        self,
        folder: Path,
        *,
        fail_on: str | None = None,
        ignore: Sequence[str] = (),
        max_tokens: int | None = None,
        max_cost: float | str | None = None,
    ) -> None:
        root = find_root(folder)
        project = load_config(root)
        limits = {"max_tokens": max_tokens, "max_cost": max_cost}
        config = with_options(
            project,
            fail_on=fail_on,
            ignore=(*project.ignore, *([ignore] if isinstance(ignore, str) else ignore)),
            budget=asdict(project.budget) | {key: limit for key, limit in limits.items() if limit is not None},
        )
        self.root, self.guard = root, AuditingGuard(config, root, quote_text=True)
        self.problems: list[str] = []

    @contextmanager
    def running(self, *, has_fixture: bool, watches_all: bool) -> Iterator[None]:
        """A test that has the guard in hand sees its results at once. Any other is recorded with its children."""
        with ExitStack() as stack:
            os.environ[environment.IGNORED] = " ".join(self.guard.config.ignore)
            stack.callback(os.environ.pop, environment.IGNORED, None)
            if not has_fixture:
                recorder = Recorder(self.guard.watch)
                stack.callback(lambda: self.problems.extend(message for message, _ in recorder.problems))
                stack.callback(recorder.close)
                stack.enter_context(recorder.in_this_process())
            elif watches_all:
                hooks.install(self.guard.watch)
                stack.callback(hooks.uninstall, self.guard.watch)
            yield

    def unchecked(self) -> list[str]:
        """Why the test cannot pass, whatever was found."""
        reasons = [f"{problem[0].upper()}{problem[1:]}." for problem in self.problems]
        if faults := self.guard.totals.faults:
            reasons.append(f"{counted(faults, 'call')} could not be checked or counted; the captured log says why.")
        return reasons or ([] if self.guard.checked else [_NOTHING_CHECKED])

"""The guard behind the `prompt_guard` fixture."""

from collections.abc import Sequence
from pathlib import Path

from promptflight.config import load_config, with_options
from promptflight.core.wording import counted
from promptflight.runtime.guard import Client, Guard


class RecordingGuard(Guard):
    """Lets every call through, to be judged when the test is over. Its findings quote the text that changed."""

    def __init__(
        self,
        root: Path,
        *,
        fail_on: str | None = None,
        ignore: Sequence[str] = (),
        max_tokens: int | None = None,
        max_cost: float | str | None = None,
    ) -> None:
        project = load_config(root)
        limits = {"max_tokens": max_tokens, "max_cost": max_cost}
        config = with_options(
            project,
            fail_on=fail_on,
            ignore=(*project.ignore, *([ignore] if isinstance(ignore, str) else ignore)),
            budget=dict(project.budget) | {key: limit for key, limit in limits.items() if limit is not None},
        )
        super().__init__("ignore", fail_on=config.fail_on, config=config, quote_text=True)
        self._clients: list[object] = []

    def wrap(self, client: Client) -> Client:
        self._clients.append(super().wrap(client))
        return client

    def unwrap_all(self) -> None:
        """A client may well outlive the test."""
        while self._clients:
            self.unwrap(self._clients.pop())

    def complaints(self) -> list[str]:
        complaints = [str(seen) for seen in self.findings if seen.finding.severity.reaches(self._fail_on)]
        if faults := self.totals.faults:
            complaints.append(f"{counted(faults, 'call')} could not be checked or counted; the captured log says why.")
        return complaints

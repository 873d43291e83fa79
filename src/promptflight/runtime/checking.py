"""`promptflight.check`."""

from datetime import UTC, date, datetime

from promptflight.apis import read_request
from promptflight.cache import arrange
from promptflight.config import Config, config_for_call
from promptflight.core.moments import moment_of
from promptflight.core.prompt import Api
from promptflight.guessing.changes import guess_changes
from promptflight.guessing.turns import mark_turns
from promptflight.pricing import resolve_model
from promptflight.runtime.report import Report, build_report
from promptflight.tokens import estimate


def check(
    request: object,
    api: Api | str | None = None,
    model: str | None = None,
    *,
    config: Config | None = None,
    at: datetime | date | str | None = None,
) -> Report:
    """Check one request, as if it were sent at `at` (now by default) to a cold cache. Nothing is remembered."""
    config, at = config_for_call(config), moment_of(at) or datetime.now(UTC)
    prompt = read_request(request, api, model)
    resolved = resolve_model(prompt.model, config, at)
    arrange(prompt, resolved)
    size = estimate(prompt, resolved)
    mark_turns(prompt)
    return build_report(prompt, guess_changes(prompt, resolved, size, at), resolved, size, config, at=at)

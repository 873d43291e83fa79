"""`promptflight.check_template`."""

from collections.abc import Mapping
from datetime import UTC, datetime

from promptflight.config import Config, config_for_call
from promptflight.core.errors import InputError
from promptflight.pricing import resolve_model
from promptflight.runtime.report import Report, build_report
from promptflight.static.templates.given import read_template
from promptflight.tokens import estimate


def check_template(
    text: str,
    model: str | None = None,
    variables: Mapping[str, object] | None = None,
    *,
    config: Config | None = None,
) -> Report:
    """Check a Jinja, Mustache or format-string template as a system prompt. It is not rendered, and no file is read.

    `variables` holds example values, which give the sizes. How often each changes is judged by its name, by its type
    and by `[slots]` in the settings.
    """
    if not isinstance(text, str):
        raise InputError(f"a template must be given as its text, not as {type(text).__name__}")
    if variables is not None and not isinstance(variables, Mapping):
        raise InputError(f"variables must be a mapping from names to values, not {type(variables).__name__}")
    config = config_for_call(config)
    prompt, changes = read_template(text, model, variables or {}, config)
    at = datetime.now(UTC)
    resolved = resolve_model(prompt.model, config, at)
    return build_report(prompt, changes, resolved, estimate(prompt, resolved), config, at=at)

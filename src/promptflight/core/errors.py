"""Errors that the user can fix. Their messages name the cause and hold no prompt text."""


class InputError(ValueError):
    """A request, response, template or path that cannot be used as given."""


class ConfigError(InputError):
    """A setting that is not valid."""

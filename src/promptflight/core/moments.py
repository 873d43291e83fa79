"""Dates and times as callers give them."""

from datetime import date, datetime, time

from promptflight.core.errors import InputError


def moment_of(at: datetime | date | str | None) -> datetime | None:
    if at is None or isinstance(at, datetime):
        return at
    if isinstance(at, date):
        return datetime.combine(at, time())
    try:
        return datetime.fromisoformat(at)
    except (TypeError, ValueError):
        raise InputError(f"at must be a datetime, a date or an ISO date such as 2026-09-06, not {at!r}") from None

"""Phrases that messages share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from decimal import Decimal


def suggestion(wrong: str, choices: Sequence[str]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(wrong.lower(), choices, n=1)
    return f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(choices)}"


def dollars(amount: "Decimal", digits: int = 2) -> str:
    """Cents, or that many significant digits where cents would hide the amount."""
    places = max(2, digits - 1 - amount.adjusted()) if amount else 2
    whole, fraction = f"{amount:,.{places}f}".split(".")
    return f"${whole}.{fraction.rstrip('0'):0<2}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(share: float) -> str:
    """Rounded down, so that a share under a limit never shows as reaching it."""
    return f"{int(share * 100 + 1e-9)}%"

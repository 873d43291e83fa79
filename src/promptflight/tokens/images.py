"""The providers' formulas for an image of a given size."""

import math
from bisect import bisect_right

from promptflight.tokens.profile import Profile


def image_tokens(profile: Profile, width: int, height: int, detail: str) -> float:
    edge, budget = profile.image_limits.get(detail) or profile.image_limits["auto"]
    long, short = max(width, height), min(width, height)
    match profile.image_style:
        case "tiles":
            units = _tiles(long, short, edge) if budget else 0
        case "patches":
            units = _patches(long, short, edge, budget, profile.patch)
        case "fitted-patches":
            units = _fitted_patches(long, short, edge, budget, profile.patch)
        case "crops":
            units = min(_crops(long, short, edge), budget)
        case "grid":
            scale = math.sqrt(budget / (long * short))
            units = min(max(1, int(long * scale)) * max(1, int(short * scale)), budget)
        case "flat":
            units = budget
    return profile.image_base + math.ceil(round(units * profile.image_unit, 6))


def _tiles(long: int, short: int, edge: int) -> int:
    scale = min(1, edge / long, 768 / short)
    return _cover(long * scale, short * scale, 512)


def _patches(long: int, short: int, edge: int, budget: int, patch: int) -> int:
    """OpenAI shrinks to the budget's area, then until one side is a whole number of patches."""
    scale = min(1, edge / long)
    if _cover(long * scale, short * scale, patch) > budget:
        scale = patch * math.sqrt(budget / (long * short))
        scale *= min(max(1, int(side)) / side for side in (long * scale / patch, short * scale / patch))
    return min(_cover(long * scale, short * scale, patch), budget)


def _fitted_patches(long: int, short: int, edge: int, budget: int, patch: int) -> int:
    """Anthropic takes the largest size that meets both limits."""

    def patches(length: int) -> int:
        return _cover(length, round(short * length / long), patch)

    return patches(bisect_right(range(1, min(long, edge) + 1), budget, key=patches))


def _crops(long: int, short: int, edge: int) -> int:
    """Gemini 2.0 sees a small image whole, and a larger one whole and in crops."""
    return 1 if long <= edge else 1 + _cover(long, short, min(max(short / 1.5, 256 * 2 / 3), 768))


def _cover(long: float, short: float, side: float) -> int:
    return max(1, math.ceil(round(long / side, 6))) * max(1, math.ceil(round(short / side, 6)))

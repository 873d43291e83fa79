"""`promptflight.cost`."""

from dataclasses import replace
from datetime import date, datetime

from promptflight.apis.usage import read_bill
from promptflight.config import Config, config_for_call
from promptflight.core.errors import InputError
from promptflight.core.moments import moment_of
from promptflight.pricing import STANDARD, Cost, price, resolve_model, service_tier_named


def cost(
    response_or_usage: object,
    model: str | None = None,
    at: datetime | date | str | None = None,
    *,
    service_tier: str | None = None,
    config: Config | None = None,
) -> Cost | None:
    """What one call cost, in US dollars, or None when its price is unknown.

    Takes a response or its usage block, as a dict or an SDK object, of any supported API. `model` and `service_tier`
    (such as "batch" or "flex") default to what the response reports. `at` is the date of the prices; today if None.
    """
    config, moment, bill = config_for_call(config), moment_of(at), read_bill(response_or_usage)
    name = model or bill.model or config.model
    if not name:
        raise InputError("the usage names no model; pass model=")
    services = map(service_tier_named, bill.service_tiers if service_tier is None else (service_tier,))
    service = next((service for service in services if service != STANDARD), STANDARD)
    costs = []
    # Each sampling of a server-side loop has its own prompt, and so its own tier. An advisor has its own model.
    for own_model, usage in bill.iterations or ((None, bill.usage),):
        sampled = name if own_model in (None, bill.model) else own_model
        if (part := price(usage, resolve_model(sampled, config, moment), service)) is None:
            return None
        costs.append(part)
    total = sum(costs[1:], costs[0])
    left_out = tuple(f"fees for {fee} are not included" for fee in bill.fees)
    return replace(total, notes=total.notes + left_out) if left_out else total

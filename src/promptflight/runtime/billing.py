"""What a bill comes to: `promptflight.cost`, and the same for a call that was watched."""

from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal

from promptflight.apis.usage import Bill, read_bill
from promptflight.config import Config, config_for_call
from promptflight.core.errors import InputError
from promptflight.core.moments import moment_of
from promptflight.pricing import Cost, Model, price, resolve_model, served_tier, service_tier_named

_PER_REQUEST = "requests"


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
    service = served_tier(bill.service_tiers) if service_tier is None else service_tier_named(service_tier)
    return _total(bill, resolve_model(name, config, moment), service, config, moment)


def charge(bill: Bill, asked: Model, asked_tier: str, config: Config, at: datetime | None) -> Cost | None:
    """What a call cost whose request is known. The model and the tier that served it win over those it asked for."""
    # A response does not say that it came in a batch.
    service = served_tier(bill.service_tiers) if bill.service_tiers and asked_tier != "batch" else asked_tier
    return _total(bill, _served(bill.model, asked, config, at), service, config, at)


def _served(name: str | None, asked: Model, config: Config, at: datetime | None) -> Model:
    """The request's name stands where the answer's adds nothing: it may tell the host, or have the user's prices."""
    if not name or name == asked.name or asked.server or asked.has_own_prices:
        return asked
    served = resolve_model(name, config, at)
    return served if served.prices and (served.id != asked.id or not asked.prices) else asked


def _total(bill: Bill, model: Model, service: str, config: Config, at: datetime | None) -> Cost | None:
    costs = []
    # Each sampling of a server-side loop has its own prompt, and so its own tier. An advisor has its own model.
    for name, usage in bill.iterations or ((None, bill.usage),):
        sampled = model if name in (None, bill.model) else resolve_model(name, config, at)
        if (part := price(usage, sampled, service)) is None:
            return None
        costs.append(part)
    total = sum(costs[1:], costs[0])
    return _with_fees(total, bill, model) if bill.fees or _PER_REQUEST in model.fees or model.bills_storage else total


def _with_fees(tokens: Cost, bill: Bill, model: Model) -> Cost:
    used = (*bill.fees, (_PER_REQUEST, 1))
    fees = sum((uses * model.fees[fee] for fee, uses in used if fee in model.fees), Decimal(0))
    left_out = [f"fees for {fee} are not included" for fee, _ in bill.fees if fee not in model.fees]
    if model.bills_storage and bill.usage.cache_read:
        left_out.append("if the tokens were read from an explicit cache, its storage is not included")
    return replace(tokens, fees=fees, notes=(*tokens.notes, *left_out))

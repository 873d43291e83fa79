"""What a model name means, and what its tokens cost."""

from promptflight.pricing.cost import Cost, price, provenance
from promptflight.pricing.model import Model
from promptflight.pricing.rates import PriceList, Rates, Tier
from promptflight.pricing.resolving import resolve_model, unknown_model_advice
from promptflight.pricing.services import STANDARD, served_tier, service_of, service_tier_named

__all__ = [
    "STANDARD",
    "Cost",
    "Model",
    "PriceList",
    "Rates",
    "Tier",
    "price",
    "provenance",
    "resolve_model",
    "served_tier",
    "service_of",
    "service_tier_named",
    "unknown_model_advice",
]

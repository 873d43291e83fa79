"""The one cache model: what a provider reads, writes and loses."""

from promptflight.cache.benefit import Benefit, benefit_of, why_no_saving
from promptflight.cache.layout import Layout, Loss
from promptflight.cache.order import arrange
from promptflight.cache.prefixes import cached_settings, fingerprint, trailer_tokens
from promptflight.cache.rules import CacheRules, Style, cache_rules, rules_for
from promptflight.cache.stated import StatedMessage, stated_prompt
from promptflight.cache.store import CacheStore, Visit
from promptflight.cache.strip import Break, Stretch, Strip, break_of, strip_of
from promptflight.cache.use import CacheUse, Miss, MissReason

__all__ = [
    "Benefit",
    "Break",
    "CacheRules",
    "CacheStore",
    "CacheUse",
    "Layout",
    "Loss",
    "Miss",
    "MissReason",
    "StatedMessage",
    "Stretch",
    "Strip",
    "Style",
    "Visit",
    "arrange",
    "benefit_of",
    "break_of",
    "cache_rules",
    "cached_settings",
    "fingerprint",
    "rules_for",
    "stated_prompt",
    "strip_of",
    "trailer_tokens",
    "why_no_saving",
]

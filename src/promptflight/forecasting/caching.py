"""Puts a forecast's requests to the cache model."""

from datetime import UTC, datetime, timedelta
from functools import lru_cache

from promptflight.cache import CacheStore, StatedMessage, Style, cache_rules, stated_prompt
from promptflight.core.errors import InputError
from promptflight.core.estimate import Estimate
from promptflight.core.prompt import Marker, Prompt
from promptflight.core.usage import Usage
from promptflight.core.wording import suggestion
from promptflight.pricing import Model

_START = datetime.fromtimestamp(0, UTC)


class Caching:
    """A model's cache, used as well as it can be: markers, where it needs them, end the head and the last message."""

    def __init__(self, model: Model, ttl: str | None) -> None:
        self.model, self.rules = model, cache_rules(model.cache_id)
        rates = model.rates()
        if not self.rules.sources and rates and "cache_write" in rates.listed:
            self.rules = cache_rules("unknown-claude")  # Only a cache that is asked for has a price for writing.
        self.ttl = ttl.strip().lower() if ttl else self.rules.default_ttl
        if self.ttl not in self.rules.lifetimes:
            choices = suggestion("", list(self.rules.lifetimes))
            raise InputError(f"{model.id or 'this model'} has no cache lifetime {ttl!r}; {choices}")
        self.stores = self.rules.style is not Style.NONE
        self.after = lru_cache(maxsize=1024)(self._after)

    def request(self, *messages: StatedMessage) -> tuple[Prompt, Estimate]:
        marker = Marker(self.ttl) if self.rules.style is Style.MARKERS else None
        marked = [message._replace(marker=marker) if message.role == "system" else message for message in messages]
        prompt, estimate = stated_prompt([message for message in marked if message.tokens], marker)
        prompt.settings[self.rules.lifetime_setting] = self.ttl
        return prompt, estimate

    def _after(self, earlier: tuple[StatedMessage, ...], messages: tuple[StatedMessage, ...], seconds: float) -> Usage:
        """The input of a request that follows another.

        Turns are evenly spaced, so whatever a still earlier request left, the last one has refreshed or superseded.
        That keeps a forecast linear in its turns.
        """
        store = CacheStore()
        prompt, estimate = self.request(*earlier)
        store.visit(prompt, self.model, estimate, _START)
        prompt, estimate = self.request(*messages)
        return store.visit(prompt, self.model, estimate, _START + timedelta(seconds=seconds), write=False).usage

"""Everything that counts for one model through one API, with what it has counted before."""

from functools import lru_cache, partial

from promptflight.core.prompt import Api
from promptflight.pricing import Model
from promptflight.pricing.names import parse_name
from promptflight.tokens.attachments import attachment_size
from promptflight.tokens.memo import Memo
from promptflight.tokens.profile import Profile, profile_of
from promptflight.tokens.structured import Structured
from promptflight.tokens.text import text_counter, uses_ctok

_CTOK_ERROR = 0.005


class Counter:
    def __init__(self, profile: Profile, known: bool = True) -> None:
        self.profile = profile
        self.measure = text_counter(profile)
        structured = Structured(profile, self.text)
        self.tool = Memo(structured.tool).get
        self.schema = Memo(structured.schema).get
        self.call = Memo(structured.call).get
        self.result = Memo(structured.result).get
        self.attachment = Memo(partial(attachment_size, profile=profile, count=self.text)).get
        self.text_error = _CTOK_ERROR if uses_ctok(profile) else profile.text_error
        self.slack = profile.slack
        if not known:  # Its name may look like a family's, yet siblings differ.
            self.text_error, self.slack = Profile().text_error, Profile().slack

    def text(self, text: str) -> int:
        return self.measure(text)[0]


def counter_for(model: Model, api: Api) -> Counter:
    return _counter(model.id, model.known, api, _endpoint(model.name or ""))


@lru_cache(maxsize=1024)
def _endpoint(name: str) -> str:
    return parse_name(name).endpoint


@lru_cache(maxsize=64)
def _counter(model_id: str, known: bool, api: Api, endpoint: str) -> Counter:
    return Counter(profile_of(model_id, api, endpoint), known)

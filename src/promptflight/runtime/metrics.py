"""OpenTelemetry metrics, under the names of the GenAI conventions where those have one."""

import weakref
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from opentelemetry.metrics import CallbackOptions, MeterProvider, Observation, get_meter

from promptflight.core.prompt import Api
from promptflight.runtime import background
from promptflight.runtime.calls import CallRecord
from promptflight.runtime.locking import LOCK

_BUCKETS = [4**power for power in range(14)]
_USAGE = "gen_ai.client.inference.usage."
_KINDS = {
    "input_tokens": ("fresh", "cache_read", "cache_write"),
    "cache_read.input_tokens": ("cache_read",),
    "cache_write.input_tokens": ("cache_write",),
    "output_tokens": ("output", "reasoning"),
    "reasoning.output_tokens": ("reasoning",),
}
# The hosts of genai-prices that the conventions spell differently.
_PROVIDERS = {"aws": "aws.bedrock", "azure": "azure.ai.openai", "google": "gcp.gen_ai", "x-ai": "x_ai"}
_OPERATIONS = {Api.GEMINI: "generate_content"}


class Metrics:
    def __init__(self, provider: MeterProvider | None, catch_up: Callable[[], object]) -> None:
        """`catch_up` is a method that records the calls which are over and still unrecorded."""
        meter = get_meter("promptflight", meter_provider=provider)
        self._sizes = meter.create_histogram(
            "gen_ai.client.token.usage", "{token}", "Tokens of a call", explicit_bucket_boundaries_advisory=_BUCKETS
        )
        self._tokens = {name: meter.create_counter(_USAGE + name, "{token}", "Tokens billed") for name in _KINDS}
        self._spent = meter.create_counter("promptflight.spent", "{USD}", "Dollars billed")
        self._wasted = meter.create_counter("promptflight.wasted", "{USD}", "Dollars that the cache could have saved")
        self._findings = meter.create_counter("promptflight.findings", "{finding}", "Findings, repeats included")
        self._headroom: dict[tuple[tuple[str, str], ...], int] = {}
        self._catch_up = weakref.WeakMethod(catch_up)
        # The SDK keeps only the first callback for a name, so the guards of one meter share it.
        is_first = meter not in _observed
        _observed.setdefault(meter, weakref.WeakSet()).add(self)
        if is_first:
            about = "The fewest tokens left below a tier, window or budget since the last collection"
            meter.create_observable_gauge(
                "promptflight.headroom", [partial(_observe, _observed[meter])], "{token}", about
            )

    def take(self, call: CallRecord) -> None:
        if call.label.is_known:
            self._write(call)
        else:
            background.later(partial(self._write, call))

    def _write(self, call: CallRecord) -> None:
        host, usage = call.report.model.host, call.usage
        about = {
            "gen_ai.operation.name": _OPERATIONS.get(call.api, "chat"),
            "gen_ai.provider.name": _PROVIDERS.get(host, host or call.api.partition("-")[0]),
            "gen_ai.request.model": call.model,
            "gen_ai.prompt.name": call.prompt,
        }
        for name, kinds in _KINDS.items():
            if tokens := sum(getattr(usage, kind) for kind in kinds):
                self._tokens[name].add(tokens, about | {"gen_ai.token.modality": "unknown"})
        for kind, tokens in (("input", usage.input), ("output", usage.output + usage.reasoning)):
            self._sizes.record(tokens, about | {"gen_ai.token.type": kind})
        if call.cost:
            self._spent.add(float(call.cost.total), about)
        if call.waste:
            self._wasted.add(float(call.waste.dollars), about | {"promptflight.rule": call.waste.rule})
        for finding in call.findings:
            kind_of = {"promptflight.rule": finding.rule, "promptflight.severity": finding.severity.value}
            self._findings.add(1, about | kind_of)
        if call.headroom is not None:
            with LOCK:
                key = tuple(about.items())
                self._headroom[key] = min(self._headroom.get(key, call.headroom), call.headroom)

    def observations(self) -> list[Observation]:
        """The SDK asks for these first, so whatever is still waiting gets into the same collection."""
        if catch_up := self._catch_up():
            catch_up()
        background.finish()
        with LOCK:
            least, self._headroom = self._headroom, {}
        return [Observation(tokens, dict(about)) for about, tokens in least.items()]


_observed: weakref.WeakKeyDictionary[Any, weakref.WeakSet[Metrics]] = weakref.WeakKeyDictionary()


def _observe(guards: Iterable[Metrics], _: CallbackOptions) -> list[Observation]:
    return [observation for metrics in list(guards) for observation in metrics.observations()]

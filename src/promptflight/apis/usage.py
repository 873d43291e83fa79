"""Reads what a provider billed from a response, a stream event, a batch result or a bare usage block."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Annotated, Any

from promptflight.core.errors import InputError
from promptflight.core.usage import Usage
from promptflight.knowledge import Bounds, Data, validated
from promptflight.rule_files import RULES, read_toml

_DEEPEST_WRAPPING = 4  # A batch result: response, body, usage.
_MOST_TOKENS = 10**15

Paths = tuple[str, ...]


class _LabelledList(Data):
    list: str
    label: str
    count: str


_Split = Annotated[_LabelledList | dict[str, str], Bounds(mode="left_to_right")]


class _Shape(Data):
    source: str
    signs: Paths
    input: Paths
    input_holds_cache: bool = True
    cache_read: Paths
    cache_write: Paths = ()
    fed_back: Paths = ()
    output: Paths
    output_holds_reasoning: bool = True
    reasoning: Paths = ()
    total: Paths = ()
    writes_by_ttl: _Split = field(default_factory=dict)
    media: dict[str, _Split] = field(default_factory=dict)
    iterations: str = ""
    services: dict[str, str] = field(default_factory=dict)
    """The service tiers that show only in the name of a count."""


class _Uses(Data):
    path: str
    type: str = ""
    holding: str = ""
    """For items of no type: what one holds if it was used."""
    count: str = ""


class _Shapes(Data):
    wrappers: Paths
    model: Paths
    service_settings: Paths
    batch_sign: str
    fees: dict[str, tuple[_Uses, ...]]
    shapes: tuple[_Shape, ...]

    @cached_property
    def fee_keys(self) -> frozenset[str]:
        return _heads(tuple(way.path for ways in self.fees.values() for way in ways))


@dataclass(frozen=True, slots=True)
class Bill:
    """All that a response says of its price."""

    usage: Usage
    model: str | None
    service_tiers: tuple[str, ...]
    """As the provider spells them, the most telling first."""
    iterations: tuple[tuple[str | None, Usage], ...]
    """Each sampling of a server-side loop, with its model. They hold tokens that `usage` leaves out."""
    fees: tuple[tuple[str, int], ...]
    """What was used that is not billed by the token, and how often."""


@cache
def _shapes() -> _Shapes:
    return validated(_Shapes, read_toml(RULES / "providers" / "usage.toml"))


def read_bill(response_or_usage: object) -> Bill:
    """The shape is told from the keys, since gateways answer in shapes of their own."""
    if isinstance(response_or_usage, Bill):
        return response_or_usage
    if isinstance(response_or_usage, Usage):
        return Bill(response_or_usage, None, (), (), ())
    known = _shapes()
    layers, shape = _unwrap(response_or_usage)
    block = layers[-1]
    batch = ("batch",) if _at(layers[0], known.batch_sign) else ()
    iterations = _items(block, shape.iterations) if shape.iterations else ()
    with_fees = [layer for layer in layers if type(layer) is not dict or not known.fee_keys.isdisjoint(layer)]
    named = tuple(service for service, path in shape.services.items() if _at(block, path) is not None)
    return Bill(
        usage=_read(block, shape),
        model=next(iter(_names(layers, known.model)), None),
        service_tiers=batch + _names(layers, known.service_settings) + named,
        iterations=tuple((_at(iteration, "model"), _read(iteration, shape)) for iteration in iterations),
        fees=tuple((fee, uses) for fee, ways in known.fees.items() if with_fees and (uses := _uses(with_fees, ways))),
    )


def _uses(layers: Sequence[object], ways: Sequence[_Uses]) -> int:
    total = 0
    for way in ways:
        for layer in layers:
            if not _at(layer, way.path):
                continue
            if not (way.type or way.holding):
                total += _count(layer, (way.path,))
            for item in _items(layer, way.path):
                if _at(item, way.holding) if way.holding else _at(item, "type") == way.type:
                    total += _count(item, (way.count,)) if way.count else 1
    return total


def _unwrap(value: object) -> tuple[list[object], _Shape]:
    """The objects from `value` down to its usage block, and the shape of that block."""
    known, layers = _shapes(), [value]
    for _ in range(_DEEPEST_WRAPPING + 1):
        if type(layers[-1]) is dict and _heads(known.wrappers).isdisjoint(layers[-1]):
            break
        inner = next((found for key in known.wrappers if _is_record(found := _at(layers[-1], key))), None)
        if inner is None:
            break
        layers.append(inner)
    for depth in range(len(layers), 0, -1):
        for shape in known.shapes:
            for sign in shape.signs:
                if _at(layers[depth - 1], sign, camel_too=False) is not None:
                    return layers[:depth], shape
    raise InputError(
        f"found no token usage in this {type(value).__name__}; pass a response, its usage "
        "block, or the event of a stream that carries the usage"
    )


def _read(block: object, shape: _Shape) -> Usage:
    input_tokens, cache_read = _count(block, shape.input), _count(block, shape.cache_read)
    output, reasoning = _count(block, shape.output), _count(block, shape.reasoning)
    writes_by_ttl, fed_back = _split(block, shape.writes_by_ttl), _count(block, shape.fed_back)
    cache_write = max(_count(block, shape.cache_write), sum(writes_by_ttl.values()))
    fresh = input_tokens - (cache_read + cache_write if shape.input_holds_cache else 0)
    if fresh < 0:
        raise InputError(
            f"the usage has {cache_read + cache_write:,} cached tokens, but {shape.input[0]}, which includes them, "
            f"is {input_tokens:,}"
        )
    # Some servers of OpenAI's shape count reasoning beside the output. Their total gives them away.
    beside = reasoning > output or _count(block, shape.total) == input_tokens + output + reasoning
    if shape.output_holds_reasoning and not beside:
        output -= reasoning
    return Usage(
        fresh + fed_back, cache_read, cache_write, output, reasoning, writes_by_ttl, _media(block, shape), fed_back
    )


def _media(block: object, shape: _Shape) -> dict[str, dict[str, int]]:
    media = {kind: _split(block, split) for kind, split in shape.media.items()}
    if not any(media.values()):
        return {}
    cached = media.get("cache_read", {})
    media["fresh"] = {medium: max(0, n - cached.get(medium, 0)) for medium, n in media.pop("input", {}).items()}
    for counts in media.values():
        counts.pop("text", None)
    return {kind: counts for kind, counts in media.items() if counts}


def _split(block: object, split: _Split) -> dict[str, int]:
    if isinstance(split, dict):
        return {label: count for label, path in split.items() if (count := _count(block, (path,)))}
    counts: dict[str, int] = {}
    for item in _items(block, split.list):
        for label in _names([item], (split.label,)):
            counts[label.lower()] = counts.get(label.lower(), 0) + _count(item, (split.count,))
    return counts


def _count(block: object, paths: Paths) -> int:
    for path in paths:
        if value := _at(block, path):
            if type(value) is bool or not isinstance(value, int | float) or not 0 < value < _MOST_TOKENS or value % 1:
                raise InputError(f"{path} in the usage must be a whole number of tokens, and not negative")
            return int(value)
    return 0


def _items(block: object, path: str) -> Sequence[object]:
    items = _at(block, path)
    return items if isinstance(items, list | tuple) else ()


def _names(layers: Sequence[object], paths: Paths) -> tuple[str, ...]:
    heads = _heads(paths)
    layers = [layer for layer in layers if type(layer) is not dict or not heads.isdisjoint(layer)]
    found = [_at(layer, path) for path in paths for layer in layers]
    return tuple([getattr(name, "value", name) for name in found if name and isinstance(name, str)])


def _is_record(value: object) -> bool:
    if value is None:
        return False
    return isinstance(value, Mapping) or (hasattr(value, "__dict__") and not callable(value))


def _at(value: Any, path: str, *, camel_too: bool = True) -> Any:
    for snake, camel in _keys(path):
        if value is None:
            break
        if type(value) is dict or isinstance(value, Mapping):
            value = value.get(camel if camel_too and snake not in value else snake)
        else:
            value = getattr(value, snake, None)
    return value


@cache
def _heads(paths: Paths) -> frozenset[str]:
    """The first keys of the paths. Most are in no given dict, which one look at these shows."""
    return frozenset(key for path in paths for key in _keys(path)[0])


@cache
def _keys(path: str) -> tuple[tuple[str, str], ...]:
    return tuple((key, key[0] + key.title().replace("_", "")[1:]) for key in path.split("."))

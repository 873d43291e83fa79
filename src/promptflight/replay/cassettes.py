"""Streams the interactions of a VCR cassette in YAML."""

from collections.abc import Iterator
from typing import Any

import yaml
from yaml.composer import Composer

from promptflight.core.errors import InputError
from promptflight.replay.documents import Row
from promptflight.replay.files import LARGEST_ROW

_Parser: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NODE = 64  # What a node weighs besides its text, in characters.


class _Loader(_Parser):  # type: ignore[misc]
    """libyaml composes only whole documents, so Python composes from its events."""

    compose_scalar_node = Composer.compose_scalar_node
    compose_sequence_node = Composer.compose_sequence_node
    compose_mapping_node = Composer.compose_mapping_node

    def __init__(self, file: object) -> None:
        super().__init__(file)
        self.anchors: dict[str, yaml.Node] = {}
        self.weight = 0
        """Of the interaction so far, with every alias spelt out."""
        self._weights: dict[str, int] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        event, before = self.peek_event(), self.weight
        node = Composer.compose_node(self, parent, index)
        if isinstance(event, yaml.AliasEvent):
            self.weight += self._weights.get(str(event.anchor), LARGEST_ROW)  # With none yet, it holds itself.
        else:
            self.weight += _NODE + len(getattr(event, "value", ""))
            if event.anchor:
                self._weights[event.anchor] = self.weight - before
        if self.weight > LARGEST_ROW:
            raise InputError(f"larger than {LARGEST_ROW // 2**20} MB with its aliases, so the rest is not read")
        return node


def _untagged(loader: _Loader, suffix: str, node: yaml.Node) -> object:
    """Recorders tag values with their own language's types. None of those is ever built."""
    if isinstance(node, yaml.ScalarNode):
        return loader.construct_yaml_binary(node) if suffix == "binary" else node.value
    return loader.construct_mapping(node) if isinstance(node, yaml.MappingNode) else loader.construct_sequence(node)


_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
_Loader.add_multi_constructor("tag:yaml.org,2002:python/", _untagged)
_Loader.add_multi_constructor("!", _untagged)


def interactions(file: object) -> Iterator[Row]:
    place = ""
    try:
        loader = _Loader(file)
        while (event := loader.get_event()) and getattr(event, "value", "") not in (
            "interactions",
            "http_interactions",
        ):
            pass
        if not isinstance(loader.get_event(), yaml.SequenceStartEvent):
            return
        while not loader.check_event(yaml.SequenceEndEvent):
            place, loader.weight = f":{loader.peek_event().start_mark.line + 1}", 0
            yield place, loader.construct_document(loader.compose_node(None, None))
    except InputError as error:
        yield place, error
    except (yaml.YAMLError, RecursionError, ValueError, LookupError):  # Its own text would quote the log.
        yield place, InputError("not valid YAML in UTF-8, so the rest is not read")

"""Counts tools, output schemas and tool calls, from their JSON, as each provider renders them."""

import json
from collections.abc import Iterator
from typing import Any

from promptflight.apis.definitions import ToolDefinition, parse_json, parse_schema, parse_tool
from promptflight.tokens.profile import Profile
from promptflight.tokens.python_stubs import stub
from promptflight.tokens.text import CountText
from promptflight.tokens.typescript import declaration

_CHILDREN = ("items", "anyOf", "any_of", "oneOf", "allOf")
_NAMED_CHILDREN = ("properties", "$defs", "definitions")
_UNSHOWN = ("required", "$schema", "default", "minimum", "maximum", "minItems", "maxItems")


class Structured:
    def __init__(self, profile: Profile, count: CountText) -> None:
        self.profile, self.count = profile, count

    def tool(self, text: str) -> int:
        profile, tool = self.profile, parse_tool(text)
        nodes = list(_nodes([tool.schema, tool.rest.get("response")]))
        size = profile.tool + profile.schema_node * (len(nodes) - 1)
        size += profile.tool_parameters * (len(nodes) > 1)
        size += profile.nested_object * max(0, sum("properties" in node for node in nodes) - 1)
        described = [*nodes, {"description"} if tool.description else set()]
        size += sum(profile.schema_keys.get(key, 0) for node in described for key in node)
        if profile.tool_style == "typescript":
            size += self.count(declaration(tool))
        elif profile.tool_style == "python":
            size += self.count(stub(tool))
        elif profile.tool_style == "json":
            shown = {"description": tool.description, "name": tool.name, "parameters": tool.schema}
            examples = tool.rest.get("input_examples")
            size += self.count(_spaced(shown)) + (self.count(_spaced(examples)) if examples else 0)
        else:
            size += self.count(tool.name) + self.count(tool.description) + self.outline(nodes)
        return max(0, round(size + self.beside_parameters(tool)))

    def beside_parameters(self, tool: ToolDefinition) -> int:
        """The grammar of a custom tool, and the schema of what a tool returns."""
        grammar = parse_json(tool.schema.get("grammar")) or tool.schema
        size = self.count(grammar["definition"]) if isinstance(grammar.get("definition"), str) else 0
        returned = parse_json(tool.rest.get("output_schema"))
        return size + (self.count(declaration(ToolDefinition("", "", returned, {}))) if returned else 0)

    def schema(self, text: str) -> int:
        profile, output = self.profile, parse_schema(text)
        if profile.schema_style == "free":
            return 0
        if profile.schema_style == "compact":
            shown = json.dumps(_without_constraints(output.schema), ensure_ascii=False, separators=(",", ":"))
            size = self.count(output.name) + self.count(output.description) + self.count(shown)
        elif profile.schema_style == "outline":
            size = self.outline(list(_nodes(output.schema)))
        else:
            size = self.count(_spaced(output.schema))
        return max(0, round(size + profile.output_schema + profile.output_node * sum(1 for _ in _nodes(output.schema))))

    def call(self, text: str) -> int:
        call = parse_json(text)
        name, arguments = call.get("name"), call.get("arguments")
        size = self.count(name) if isinstance(name, str) else 0
        if self.profile.call_style == "pairs":
            return size + self.pairs(parse_json(arguments))
        return size + self.count(arguments if isinstance(arguments, str) else _spaced(arguments))

    def result(self, text: str) -> int:
        """A result that the API takes as an object."""
        return self.pairs(parse_json(text)) or self.count(text)

    def pairs(self, values: dict[str, Any]) -> int:
        if self.profile.bare_values:
            return sum(map(self.count, _leaves(values)))
        words = (part if isinstance(part, str) else _spaced(part) for pair in values.items() for part in pair)
        return max(0, round(sum(map(self.count, words)) + self.profile.argument * len(values)))

    def outline(self, nodes: list[dict[str, Any]]) -> int:
        """The words of a schema without its syntax."""
        words: list[object] = []
        for node in nodes:
            words += [node.get("description"), node.get("format")]
            for key in ("properties", "required", "enum"):
                words += node[key] if isinstance(node.get(key), dict | list) else ()
        return sum(self.count(word) for word in words if isinstance(word, str))


def _spaced(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _leaves(value: object) -> Iterator[str]:
    """The keys and the texts in a value, at any depth."""
    if isinstance(value, dict | list):
        for member in (part for pair in value.items() for part in pair) if isinstance(value, dict) else value:
            yield from _leaves(member)
    elif isinstance(value, str):
        yield value


def _nodes(schema: object) -> Iterator[dict[str, Any]]:
    """A schema and every schema inside it."""
    waiting = [schema]
    while waiting:
        node = waiting.pop()
        if isinstance(node, list):
            waiting += node
        elif isinstance(node, dict):
            yield node
            waiting += [node[key] for key in _CHILDREN if key in node]
            waiting += [list(node[key].values()) for key in _NAMED_CHILDREN if isinstance(node.get(key), dict)]


def _without_constraints(schema: dict[str, Any]) -> dict[str, Any]:
    """OpenAI enforces these keys while it decodes, and does not show them."""
    for node in _nodes(schema):
        for key in _UNSHOWN:
            node.pop(key, None)
        if node.get("additionalProperties") is False:
            del node["additionalProperties"]
    return schema

"""Takes apart the JSON text of a tool or an output format, whichever API it came from."""

import json
from typing import Any, NamedTuple

_TOOL_SCHEMAS = (
    "parameters",
    "input_schema",
    "inputSchema",
    "parameters_json_schema",
    "parametersJsonSchema",
    "format",
)


class ToolDefinition(NamedTuple):
    name: str
    description: str
    schema: dict[str, Any]
    rest: dict[str, Any]
    """The object that held them, for what only one provider reads."""


def parse_tool(text: str) -> ToolDefinition:
    tool = parse_json(text)
    schema = parse_json(next((tool[key] for key in _TOOL_SCHEMAS if tool.get(key)), None))
    return _definition(tool, parse_json(schema.get("json")) or schema)


def parse_schema(text: str) -> ToolDefinition:
    owner = parse_json(text)
    for wrapper in ("json_schema", "structure", "jsonSchema"):
        owner = parse_json(owner.get(wrapper)) or owner
    if "schema" in owner:
        schema = owner["schema"]
        return _definition(owner, parse_json(schema) or ({"description": schema} if isinstance(schema, str) else {}))
    return ToolDefinition(str(owner.get("title", "")), "", owner, {})


def _definition(owner: dict[str, Any], schema: dict[str, Any]) -> ToolDefinition:
    description = owner.get("description") or owner.get("short_description") or ""
    return ToolDefinition(str(owner.get("name") or ""), str(description), schema, owner)


def parse_json(value: object) -> dict[str, Any]:
    if isinstance(value, str):
        try:
            value = json.loads(value)
        except ValueError:
            return {}
    return value if isinstance(value, dict) else {}

"""Renders a tool as OpenAI shows it to the model: a TypeScript declaration with comments."""

import json
from typing import Any

from promptflight.apis.definitions import ToolDefinition
from promptflight.tokens.references import References

_TYPES = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean", "null": "null"}
_KINDS = {*_TYPES, "object", "array"}


def declaration(tool: ToolDefinition) -> str:
    parameters = ""
    if tool.schema.get("properties"):
        parameters = f"_: {_comment(tool.schema.get('description'))}{_Renderer(tool.schema).type(tool.schema)}"
    return f"{_comment(tool.description)}type {tool.name} = ({parameters}) => any;\n\n"


def _comment(text: object) -> str:
    """Only the first line gets the slashes."""
    return f"// {text.strip()}\n" if text and isinstance(text, str) else ""


def _literal(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


class _Renderer:
    def __init__(self, root: dict[str, Any]) -> None:
        self.references = References(root)

    def type(self, schema: object) -> str:
        if not isinstance(schema, dict):
            return "any"
        if isinstance(schema.get("$ref"), str):
            with self.references.followed(schema["$ref"]) as target:
                return self.type(target)
        if "const" in schema:
            return _literal(schema["const"])
        if isinstance(schema.get("enum"), list):
            return " | ".join(map(_literal, schema["enum"]))
        if isinstance(choices := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"), list):
            return " | ".join(map(self.type, choices))
        kind = schema.get("type")
        if isinstance(kind, list):
            kinds = dict.fromkeys(map(str, kind))
            return " | ".join(_TYPES.get(one) or self.type(schema | {"type": one}) for one in kinds if one in _KINDS)
        if kind == "array":
            return self.type(schema.get("items")) + "[]"
        if isinstance(schema.get("properties"), dict) and schema["properties"]:
            return self.object(schema)
        return "object" if kind == "object" else _TYPES.get(str(kind), "any")

    def object(self, schema: dict[str, Any]) -> str:
        listed = schema.get("required")
        required = set(map(str, listed)) if isinstance(listed, list) else set()
        lines = []
        for name, member in schema["properties"].items():
            about = member if isinstance(member, dict) else {}
            line = _comment(about.get("title")) + _comment(about.get("description"))
            line += f"{name}{'' if name in required else '?'}: {self.type(member)},"
            if "default" in about:
                line += f" // default: {_literal(about['default'])}"
            lines.append(line)
        space = "\n" if any("//" in line for line in lines) else " "
        return _comment(schema.get("title")) + "{" + space + space.join(lines).removesuffix(",") + space + "}"

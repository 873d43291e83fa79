"""Renders a tool as Gemini 2.5 shows it to the model: a Python function, with a dataclass for each object inside it."""

import json
from typing import Any

from promptflight.apis.definitions import ToolDefinition
from promptflight.tokens.references import References

_TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None", "object": "dict"}
_RECURSION = 5
"""How often a schema that contains itself is spelt out, going by the one recording that has one."""


def stub(tool: ToolDefinition) -> str:
    renderer = _Renderer(tool.schema)
    members = renderer.members(tool.schema, tool.name)
    signature = "".join(f"    {member},\n" for member in members)
    function = f"def {tool.name}(\n{signature}) -> dict:\n{_docstring(tool.description, 'Args', tool.schema)}\n"
    return "".join([*renderer.classes, function])


def _properties(schema: dict[str, Any]) -> dict[str, dict[str, Any]]:
    found = schema.get("properties")
    return {name: each if isinstance(each, dict) else {} for name, each in found.items()} if type(found) is dict else {}


def _docstring(description: object, heading: str, schema: dict[str, Any]) -> str:
    lines = "".join(f"    {name}: {each.get('description') or ''}\n" for name, each in _properties(schema).items())
    return f'  """{description or ""}\n' + (f"\n  {heading}:\n{lines}" if lines else "") + '  """\n'


class _Renderer:
    def __init__(self, root: dict[str, Any]) -> None:
        self.references = References(root, _RECURSION)
        self.classes: list[str] = []

    def members(self, schema: dict[str, Any], owner: str) -> list[str]:
        required, members = schema.get("required"), []
        for name, member in _properties(schema).items():
            declared = f"{name}: {self.type(member, f'{owner}_{name}')}"
            is_required = isinstance(required, list) and name in required
            members.append(declared if is_required else f"{declared} | None = {member.get('default')!r}")
        return members

    def type(self, schema: object, name: str) -> str:
        if not isinstance(schema, dict):
            return "Any"
        if isinstance(pointer := schema.get("$ref"), str):
            with self.references.followed(pointer) as target:
                return self.type(target, name)
        if isinstance(schema.get("enum"), list):
            return f"Literal[{', '.join(json.dumps(value, ensure_ascii=False) for value in schema['enum'])}]"
        if isinstance(choices := schema.get("anyOf") or schema.get("any_of") or schema.get("oneOf"), list):
            return " | ".join(self.type(choice, name) for choice in choices)
        if "items" in schema:
            return f"list[{self.type(schema['items'], name)}]"
        if _properties(schema):
            return self.dataclass(schema, name)
        return _TYPES.get(str(schema.get("type")).lower(), "Any")

    def dataclass(self, schema: dict[str, Any], path: str) -> str:
        name = path.title().replace("_", "")
        body = "".join(f"  {member}\n" for member in self.members(schema, path))
        about = _docstring(schema.get("description"), "Attributes", schema)
        self.classes.append(f"@dataclasses.dataclass(kw_only=True)\nclass {name}:\n{about}{body}\n\n")
        return name

"""Writes promptflight.schema.json from the settings' classes. With --check, fails if the file is out of date."""

import ast
import inspect
import json
import sys
from enum import Enum, IntEnum
from itertools import pairwise
from pathlib import Path

from pydantic.json_schema import GenerateJsonSchema

from promptflight.config import Config
from promptflight.knowledge import Data
from promptflight.knowledge.data import REQUIRED
from promptflight.knowledge.validation import schema_of
from promptflight.rule_files import rule_names

FILE = Path(__file__).parents[1] / "promptflight.schema.json"


def _name_of(validator) -> str:
    return validator["function"]["function"].__name__


def _descriptions(kind: type[Data]) -> dict[str, str]:
    """The string that follows each field."""
    bodies = (ast.parse(inspect.getsource(base)).body[0].body for base in kind.__mro__[-3::-1])
    return {
        field.target.id: inspect.cleandoc(text.value.value)
        for body in bodies
        for field, text in pairwise(body)
        if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr)
    }


def _written(default: object) -> object:
    if isinstance(default, Enum):
        return default.name.lower() if isinstance(default, IntEnum) else default.value
    return default


class ForToml(GenerateJsonSchema):
    """TOML has no null, and writes a decimal as a number."""

    def defined(self, kind: type, described: dict) -> dict:
        text = {"description": inspect.cleandoc(kind.__doc__)} if kind.__doc__ else {}
        name, reference = self.get_cache_defs_ref_schema(kind.__name__)
        self.definitions[name] = described | text | {"title": kind.__name__}
        return dict(reference)

    def typed_dict_schema(self, schema):
        kind, properties, required = schema["cls"], {}, []
        descriptions = _descriptions(kind)
        for name, field in kind.model_fields.items():
            described = properties[field.key] = self.generate_inner(schema["fields"][name]["schema"])
            if name in descriptions:
                described["description"] = descriptions[name]
            if field.default is REQUIRED:
                required.append(field.key)
            elif not isinstance(field.default, dict | Data | None):
                described["default"] = _written(field.default)
        table = {"additionalProperties": False, "properties": properties, "type": "object"}
        return self.defined(kind, table | ({"required": required} if required else {}))

    def nullable_schema(self, schema):
        return self.generate_inner(schema["schema"])

    def decimal_schema(self, schema):
        bounds = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}
        return {"type": "number"} | {name: float(schema[key]) for key, name in bounds.items() if key in schema}

    def function_after_schema(self, schema):
        is_rule = _name_of(schema) == "known_rule"
        return {"enum": list(rule_names())} if is_rule else super().function_after_schema(schema)

    def enum_schema(self, schema):
        """A rate is written by its name."""
        names = {"enum": list(map(_written, schema["members"]))}
        return self.defined(schema["cls"], names if schema["sub_type"] == "int" else names | {"type": "string"})

    def function_before_schema(self, schema):
        inner = super().function_before_schema(schema)
        return {"anyOf": [{"type": "string"}, inner]} if _name_of(schema) == "_spelt_out" else inner


def schema_text() -> str:
    schema = ForToml().generate(schema_of(Config))
    return json.dumps({"$schema": ForToml.schema_dialect, **schema, "title": "promptflight"}, indent=2) + "\n"


if __name__ == "__main__":
    if "--check" not in sys.argv:
        FILE.write_text(schema_text(), encoding="utf-8", newline="\n")
    elif FILE.read_text(encoding="utf-8") != schema_text():
        sys.exit(f"{FILE.name} is out of date; run python scripts/{Path(__file__).name}")

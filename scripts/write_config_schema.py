"""Writes promptflight.schema.json from the settings' classes. With --check, fails if the file is out of date."""

import json
import sys
from enum import IntEnum
from pathlib import Path

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from promptflight.config.settings import Settings
from promptflight.knowledge import Data
from promptflight.rule_files import rule_names

FILE = Path(__file__).parents[1] / "promptflight.schema.json"


def _name_of(validator) -> str:
    return validator["function"]["function"].__name__


class ForToml(GenerateJsonSchema):
    """TOML has no null, and writes a decimal as a number."""

    def dataclass_schema(self, schema):
        """pydantic reads the descriptions of a dataclass's own fields only."""
        described = super().dataclass_schema(schema)
        if (base := schema["cls"].__base__) is not Data:
            for key, inherited in schema_of(base)["properties"].items():
                described["properties"][key] = inherited | described["properties"][key]
        return described

    def nullable_schema(self, schema):
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema):
        described = super().default_schema(schema)
        return {key: value for key, value in described.items() if (key, value) != ("default", None)}

    def decimal_schema(self, schema):
        bounds = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}
        return {"type": "number"} | {name: float(schema[key]) for key, name in bounds.items() if key in schema}

    def function_after_schema(self, schema):
        is_rule = _name_of(schema) == "known_rule"
        return {"enum": list(rule_names())} if is_rule else super().function_after_schema(schema)

    def enum_schema(self, schema):
        """A rate is written by its name."""
        names = [member.name.lower() for member in schema["members"]]
        return {"enum": names} if schema.get("sub_type") == "int" else super().enum_schema(schema)

    def encode_default(self, default):
        return default.name.lower() if isinstance(default, IntEnum) else super().encode_default(default)

    def function_before_schema(self, schema):
        inner = super().function_before_schema(schema)
        return {"anyOf": [{"type": "string"}, inner]} if _name_of(schema) == "_spelt_out" else inner

    def field_title_should_be_set(self, schema):
        return False


def schema_of(kind: type[Data]) -> dict:
    return TypeAdapter(kind).json_schema(schema_generator=ForToml)


def schema_text() -> str:
    # Reading the descriptions from the source is slow, so it is turned on only here.
    Data.__pydantic_config__["use_attribute_docstrings"] = True
    schema = schema_of(Settings)
    return json.dumps({"$schema": ForToml.schema_dialect, **schema, "title": "promptflight"}, indent=2) + "\n"


if __name__ == "__main__":
    if "--check" not in sys.argv:
        FILE.write_text(schema_text(), encoding="utf-8", newline="\n")
    elif FILE.read_text(encoding="utf-8") != schema_text():
        sys.exit(f"{FILE.name} is out of date; run python scripts/{Path(__file__).name}")

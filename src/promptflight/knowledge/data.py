"""Settings and rule data are frozen dataclasses, which pydantic validates.

Importing pydantic takes longer than the rest of a check after an edit, so it waits for a table to validate.
For that reason `Before`, `After` and `Bounds` are written in `Annotated` where pydantic's own markers would be.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeVar, dataclass_transform

if TYPE_CHECKING:
    from pydantic import ConfigDict, GetCoreSchemaHandler, TypeAdapter


def key_of(field_name: str) -> str:
    """As a file spells it: `max_tokens` is `max-tokens`, and `with_` is `with`."""
    return field_name.rstrip("_").replace("_", "-")


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(field,))
class Data:
    """Each subclass is a frozen dataclass. Calling it validates nothing; `validated` does."""

    __pydantic_config__: ClassVar["ConfigDict"] = {
        "extra": "forbid",
        "alias_generator": key_of,
        "populate_by_name": True,
    }

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: "GetCoreSchemaHandler") -> object:
        """A table may be any mapping, where pydantic takes only a dict for a dataclass."""
        as_dict = Before(lambda table: dict(table) if isinstance(table, Mapping) else table)
        return as_dict.__get_pydantic_core_schema__(source, handler)


Schema = TypeVar("Schema", bound=Data)


def validated(schema: type[Schema], table: object) -> Schema:
    """Raises pydantic's ValidationError."""
    kind: type = schema
    record: Schema = _adapter(kind).validate_python(table)
    return record


@cache
def _adapter(schema: type) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter

    return TypeAdapter(schema)


class Before(NamedTuple):
    """Changes a value ahead of its validation. It refuses one by raising ValueError."""

    function: Callable[[Any], Any]

    def __get_pydantic_core_schema__(self, source: object, handler: "GetCoreSchemaHandler") -> object:
        from pydantic_core import core_schema

        return core_schema.no_info_before_validator_function(self.function, handler(source))


class After(NamedTuple):
    """Like `Before`, for a value that is of the right type."""

    function: Callable[[Any], Any]

    def __get_pydantic_core_schema__(self, source: object, handler: "GetCoreSchemaHandler") -> object:
        from pydantic_core import core_schema

        return core_schema.no_info_after_validator_function(self.function, handler(source))


class Bounds:
    """Options of the type's core schema, such as `gt`, `min_length` and `strict`."""

    def __init__(self, **options: object) -> None:
        self.options = options

    def __get_pydantic_core_schema__(self, source: object, handler: "GetCoreSchemaHandler") -> object:
        return {**handler(source), **self.options}

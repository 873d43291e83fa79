"""Turns the annotations of a `Data` class into a validator."""

import re
from datetime import date, time
from decimal import Decimal
from enum import Enum
from functools import cache, partial
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic_core import SchemaValidator, core_schema

from promptflight.knowledge.data import REQUIRED, After, Before, Data, Field

Record = TypeVar("Record", bound=Data)
_SCALARS = {
    bool: "bool",
    int: "int",
    float: "float",
    str: "str",
    Decimal: "decimal",
    date: "date",
    time: "time",
    object: "any",
}


def validated(schema: type[Record], table: object) -> Record:
    kind: type = schema
    record: Record = _validator(kind).validate_python(table)
    return record


@cache
def _validator(schema: type) -> SchemaValidator:
    return SchemaValidator(schema_of(schema))


def schema_of(annotation: Any) -> Any:
    """Its core schema."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is None:
        return _of_class(annotation)
    if origin is Annotated:
        return _annotated(*arguments)
    if origin is Literal:
        return core_schema.literal_schema(list(arguments))
    if origin is re.Pattern:
        return core_schema.no_info_plain_validator_function(re.compile)
    inner = [schema_of(each) for each in arguments if each is not NoneType and each is not ...]
    if origin in (Union, UnionType):
        either = core_schema.union_schema(inner, mode="left_to_right") if len(inner) > 1 else inner[0]
        return core_schema.nullable_schema(either) if NoneType in arguments else either
    if origin is tuple:
        return core_schema.tuple_schema(inner, variadic_item_index=0 if arguments[-1] is ... else None)
    return {dict: core_schema.dict_schema, frozenset: core_schema.frozenset_schema}[origin](*inner)  # type: ignore[operator]


def _annotated(annotation: Any, *marks: Any) -> Any:
    schema = schema_of(annotation)
    for mark in marks:
        if isinstance(mark, Before):
            schema = core_schema.no_info_before_validator_function(mark.function, schema)
        elif isinstance(mark, After):
            schema = core_schema.no_info_after_validator_function(mark.function, schema)
        else:
            schema = schema | mark.options
    return schema


@cache
def _of_class(kind: type) -> Any:
    if issubclass(kind, Enum):
        return core_schema.enum_schema(kind, list(kind), sub_type="int" if issubclass(kind, int) else "str")
    if not issubclass(kind, Data):
        return {"type": _SCALARS[kind]}
    fields = {name: _of_field(name, field) for name, field in kind.model_fields.items()}
    table = core_schema.typed_dict_schema(fields, cls=kind, extra_behavior="forbid")
    return core_schema.no_info_wrap_validator_function(partial(_record, kind), table)


def _of_field(name: str, field: Field) -> core_schema.TypedDictField:
    spellings: list[list[str | int]] = [[field.key], [name]]
    return core_schema.typed_dict_field(
        schema_of(field.annotation), required=field.default is REQUIRED, validation_alias=spellings
    )


def _record(kind: type[Data], given: object, validate: core_schema.ValidatorFunctionWrapHandler) -> Data:
    if isinstance(given, kind):
        return given
    record = kind.model_construct(validate(given))
    record.model_check()
    return record

"""The base of every schema for rule data and settings.

It stands in for pydantic's `BaseModel`, whose import and classes take longer than the rest of a short run. The same
engine, pydantic-core, validates it, and is loaded only when there is something to validate.
"""

import dataclasses
from collections.abc import Callable, Mapping
from inspect import get_annotations
from typing import Any, ClassVar, NamedTuple, Self, dataclass_transform

REQUIRED = object()


class Before(NamedTuple):
    """In `Annotated`: changes a value ahead of its validation. It refuses one by raising ValueError."""

    function: Callable[[Any], Any]


class After(NamedTuple):
    """In `Annotated`: like `Before`, for a value that is of the right type."""

    function: Callable[[Any], Any]


class Bounds:
    """In `Annotated`: options of the type's core schema, such as `gt`, `min_length` and `strict`."""

    def __init__(self, **options: object) -> None:
        self.options = options


class Field(NamedTuple):
    key: str
    """As a file spells it."""
    annotation: Any
    default: Any


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(dataclasses.field,))
class Data:
    """A frozen record whose fields are its annotations. Unknown keys are errors, and keys are spelt with dashes."""

    model_fields: ClassVar[dict[str, Field]]
    _defaults: ClassVar[dict[str, object]]

    def __init_subclass__(cls) -> None:
        cls.model_fields = {
            name: Field(name.rstrip("_").replace("_", "-"), annotation, _default(getattr(cls, name, REQUIRED)))
            for base in reversed(cls.__mro__)
            if base is not Data
            for name, annotation in get_annotations(base).items()
        }
        cls._defaults = {name: each.default for name, each in cls.model_fields.items() if each.default is not REQUIRED}

    def __init__(self, /, **values: Any) -> None:
        is_valid = not values and len(self._defaults) == len(self.model_fields)
        vars(self).update(self._defaults if is_valid else vars(self.model_validate(values)))

    @classmethod
    def model_validate(cls, table: object) -> Self:
        """Raises pydantic-core's ValidationError."""
        from promptflight.knowledge.validation import validated

        return validated(cls, table)

    @classmethod
    def model_construct(cls, values: Mapping[str, object]) -> Self:
        """From values that are known to be valid."""
        record = object.__new__(cls)
        vars(record).update(cls._defaults, **values)
        return record

    def model_copy(self, *, update: Mapping[str, object]) -> Self:
        return self.model_construct({**self.model_values(), **update})

    def model_values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.model_fields}

    def model_dump(self, *, exclude_defaults: bool = False) -> dict[str, Any]:
        """With new tables in place of records, at every depth."""

        def plain(value: object) -> object:
            if isinstance(value, Data):
                return value.model_dump(exclude_defaults=exclude_defaults)
            if isinstance(value, dict):
                return {key: plain(item) for key, item in value.items()}
            return tuple(map(plain, value)) if isinstance(value, tuple) else value

        left_out = self._defaults if exclude_defaults else {}
        values = self.model_values().items()
        return {name: plain(value) for name, value in values if value != left_out.get(name, REQUIRED)}

    def model_check(self) -> None:
        """Raises ValueError if fields that are each valid do not fit together."""

    def __setattr__(self, name: str, value: object) -> None:
        raise dataclasses.FrozenInstanceError(f"cannot assign to field {name!r}")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Data) and type(other) is type(self) and self.model_values() == other.model_values()

    def __hash__(self) -> int:
        return hash(tuple(self.model_values().values()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self.model_values().items())})"


def _default(written: Any) -> object:
    """Records never change, so they can share what a `field(default_factory=...)` gives."""
    factory = getattr(written, "default_factory", None)
    if callable(factory):
        return factory()
    return written.default if hasattr(written, "default_factory") else written

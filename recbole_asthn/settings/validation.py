"""pydantic's models, taking values as people type them and refusing with one sentence that names the cause."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from types import NoneType, UnionType
from typing import Annotated, ClassVar, Literal, Self, Union, get_args, get_origin

from pydantic import (
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)
from pydantic.fields import FieldInfo

from recbole_asthn.errors import UserError, unknown
from recbole_asthn.settings.parsing import parse_value

_OUT_OF_RANGE = {"greater_than", "greater_than_equal", "less_than", "less_than_equal", "finite_number"}


class Checked(BaseModel):
    """Make one with `read`. A subclass that gives a field a new default keeps its range and description."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False, protected_namespaces=()
    )
    kind_of_key: ClassVar[str] = "key"
    """As in "Unknown key 'epoch'"."""

    @classmethod
    def read(cls, values: object) -> Self:
        """From a mapping of keys to values or to their YAML text. Raises a UserError for the first mistake."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            if cause := first.get("ctx", {}).get("error"):
                raise UserError(str(cause)) from None
            raise UserError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}.".removeprefix(": ")) from None

    @classmethod
    def __pydantic_init_subclass__(cls, **_: object) -> None:
        for base in (base for base in cls.__bases__ if issubclass(base, Checked)):
            for name, inherited in base.model_fields.items():
                field = cls.model_fields[name]
                field.description = field.description or inherited.description
                if not field.metadata and field.annotation == inherited.annotation:
                    field.metadata = inherited.metadata

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: object) -> object:
        for key in values if isinstance(values, Mapping) else ():
            if key not in cls.model_fields:
                raise unknown(cls.kind_of_key, key, cls.model_fields)
        return values

    @field_validator("*", mode="wrap")
    @classmethod
    def _read_field(cls, value: object, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> object:
        key = str(info.field_name)
        field = cls.model_fields[key]
        try:
            return validate(_as_typed(key, value, field.annotation))
        except ValidationError as error:
            raise _refusal(key, field, error) from None


def interval_of(field: FieldInfo) -> str:
    """The range of a field's numbers, as in `[1,inf)`; empty if it has none."""
    low, high = "(-inf", "inf)"
    for rule in _rules(field.annotation, *field.metadata):
        for name, bracket in (("ge", "["), ("gt", "(")):
            low = f"{bracket}{getattr(rule, name):.10g}" if hasattr(rule, name) else low
        for name, bracket in (("le", "]"), ("lt", ")")):
            high = f"{getattr(rule, name):.10g}{bracket}" if hasattr(rule, name) else high
    return f"{low},{high}".removeprefix("(-inf,inf)")


def choice(key: str, value: object, choices: tuple[str, ...]) -> str:
    """The one of `choices` that `value` spells, in any case."""
    for option in choices:
        if option.lower() == str(value).lower():
            return option
    raise unknown(key, value, choices)


def _rules(*parts: object) -> Iterator[object]:
    for part in parts:
        yield part
        yield from _rules(*(part.metadata if isinstance(part, FieldInfo) else get_args(part)))


def _as_typed(key: str, value: object, annotation: object) -> object:
    """What pydantic would not take as meant: YAML text, numpy's numbers, a lone item of a list, a choice's case."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _as_typed(key, value, arguments[0])
    if origin in (Union, UnionType) and len(arguments) == 2 and arguments[1] is NoneType:
        is_empty = value is None or (isinstance(value, str) and value in ("None", "null", "~"))
        return None if is_empty else _as_typed(key, value, arguments[0])
    if type(value).__module__ == "numpy":
        value = value.tolist()  # type: ignore[attr-defined]
    if annotation is str:
        if isinstance(value, bool) or not isinstance(value, str | int | os.PathLike):
            raise UserError(f"{key} must be text, not {value!r}. In a YAML file, put it in quotes.")
        return str(value)
    if origin is Literal and all(isinstance(option, str) for option in arguments):
        return choice(key, value, arguments)
    if isinstance(value, str):
        value = parse_value(value, f"The value of {key}")
    if origin is list:
        items = [] if value is None else value if isinstance(value, list | tuple | range) else [value]
        return [_as_typed(key, item, arguments[0]) for item in items]
    if annotation in (int, float) and isinstance(value, bool):
        raise UserError(f"{key} must be a number, not {value}.")
    return value


def _refusal(key: str, field: FieldInfo, error: ValidationError) -> UserError:
    first = error.errors()[0]
    kind, value = first["type"], first["input"]
    if cause := first.get("ctx", {}).get("error"):
        return UserError(str(cause))
    example = "" if field.is_required() or field.default_factory else f" The default is {field.default}."
    if kind in _OUT_OF_RANGE:
        return UserError(f"{key} must be in {interval_of(field) or '(-inf,inf)'}, not {value}.{example}")
    wanted = {
        "int": "a number",
        "float": "a number",
        "bool": "true or false",
        "model": "a mapping",
        "dict": "a mapping",
    }
    if what := "a whole number" if kind == "int_from_float" else wanted.get(kind.partition("_")[0]):
        return UserError(f"{key} must be {what}, not {value!r}.{example}")
    return UserError(f"{'.'.join(map(str, (key, *first['loc'])))}: {first['msg']}.")

"""The kinds of value that an experiment file is made of."""

from collections.abc import Iterable, Mapping
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, ValidationInfo, field_validator

from recbole_asthn.errors import UserError
from recbole_asthn.settings.validation import Checked

Values = dict[str, object]
"""Settings as they were written. They are checked once their model is known."""

# Settings that the experiment decides, and where it does.
_RESERVED = {
    "model": "`models`",
    "dataset": "`datasets` or --datasets",
    "protocol": "`protocols` or --protocols",
    "seed": "`seeds` or --seeds",
    "output_dir": "--output_dir",
}


class Entry(Checked):
    @field_validator("*", mode="before")
    @classmethod
    def _keep_lone_text(cls, value: object, info: ValidationInfo) -> object:
        """A lone name or path, such as `{model}.yaml`, is not YAML to be read again."""
        is_texts = cls.model_fields[str(info.field_name)].annotation == list[str]
        return [value] if is_texts and isinstance(value, str) else value


def read_entry[C: Checked](kind: type[C], value: object, where: str) -> C:
    """An inner entry, whose mistakes say where it is."""
    values = mapping(value, where)
    try:
        return kind.read(values)
    except UserError as error:
        raise UserError(f"In {where}: {error}") from None


def mapping(value: object, where: str) -> Values:
    if not isinstance(value, Mapping | None):
        raise UserError(f"Expected `key: value` lines in {where}, not {value!r}.")
    return {str(key): item for key, item in (value or {}).items()}


def free_settings(value: object, where: str = "`settings`") -> Values:
    """Settings without those that the experiment itself decides."""
    settings = mapping(value, where)
    for key in settings.keys() & _RESERVED.keys():
        raise UserError(f"{key} cannot be set in {where}; use {_RESERVED[key]}.")
    return settings


def listed(value: object) -> list[object]:
    return [] if value is None else list(value) if isinstance(value, list | tuple | range) else [value]


def named(value: object, key: str) -> list[tuple[object, object]]:
    """Names with their entries, from a mapping or a list."""
    items = (item.items() if isinstance(item, Mapping) else [(item, None)] for item in listed(value))
    pairs = [pair for item in items for pair in item]
    for name, _ in pairs:
        if isinstance(name, bool) or not isinstance(name, str | int | float | type):
            raise UserError(f"A name in `{key}` must be text, not {name!r}. In a YAML file, put it in quotes.")
    return pairs


def distinct[T](values: Iterable[T], kind: str) -> list[T]:
    seen: list[T] = []
    for value in values:
        if value in seen:
            raise UserError(f"{kind} {value!r} is listed twice.")
        seen.append(value)
    return seen


def _distinct_items[T](values: list[T], info: ValidationInfo) -> list[T]:
    return distinct(values, str(info.field_name).removesuffix("s"))


DISTINCT = AfterValidator(_distinct_items)
FreeSettings = Annotated[Values, BeforeValidator(lambda value: free_settings(value))]

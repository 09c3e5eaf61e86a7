"""Settings from text: YAML files and `--key=value` arguments. Nothing is evaluated."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from recbole_asthn.errors import UserError


class _Loader(yaml.SafeLoader):
    """Also reads `1e-3` as a number and `None` as nothing, as RecBole's users expect."""


_Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?\d+\.?\d*[eE][-+]?\d+$"), "-+0123456789")
_Loader.add_implicit_resolver("tag:yaml.org,2002:null", re.compile(r"None$"), "N")


def parse_value(text: str | bytes, source: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError) as error:
        raise UserError(f"{source} is not valid YAML: {' '.join(str(error).split())}") from error


def read_yaml(path: str | Path) -> dict[str, Any]:
    """A YAML file of keys and values."""
    if not Path(path).is_file():
        raise UserError(f"There is no file {path}.")
    content = parse_value(Path(path).read_bytes(), str(path))
    if not isinstance(content, dict | None):
        raise UserError(f"{path} must hold `key: value` lines.")
    return content or {}


def parse_arguments(arguments: Sequence[str]) -> dict[str, str]:
    """`--key=value`, `--key value` or a bare `--switch`. Values stay text until their key's type is known."""
    values: dict[str, str] = {}
    rest = list(arguments)
    while rest:
        argument = rest.pop(0)
        if not argument.startswith("--"):
            raise UserError(f"Unexpected argument {argument!r}. Settings are written --key=value.")
        key, equals, value = argument[2:].partition("=")
        if not equals:
            value = rest.pop(0) if rest and not rest[0].startswith("--") else "true"
        if values.setdefault(key, value) != value:
            raise UserError(f"--{key} is given twice, as {values[key]!r} and {value!r}.")
    return values

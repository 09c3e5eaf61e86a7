"""Classes that no other process can import: those of a script, a notebook or a function. They travel by value."""

import dis
import hashlib
import io
import pickle
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from types import CodeType, FunctionType, ModuleType

import cloudpickle
from pydantic import BaseModel

from recbole_asthn.errors import UserError
from recbole_asthn.experiments.provenance.imports import locate

_METHODS = (FunctionType, classmethod, staticmethod, property, cached_property)


@dataclass(frozen=True)
class Definition:
    pickled: bytes
    """The class and its settings class, which may have been inferred from source text that only this process has."""
    digest: str
    """Of what the class does. Its pickle differs from process to process, and when a line above it is added."""
    modules: tuple[str, ...]
    """Those that it refers to."""


def is_importable(defined: type | FunctionType) -> bool:
    module = defined.__module__ or "__main__"
    if module == "__main__" or "<" in defined.__qualname__:
        return False
    return module.partition(".")[0] in sys.stdlib_module_names or locate(module) is not None


def definition_of(model: type, schema: type[BaseModel]) -> Definition:
    try:
        with ExitStack() as stack:
            if (module := sys.modules.get(model.__module__)) and "<" not in model.__qualname__:
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
            pickled = cloudpickle.dumps((model, schema))
        digester = _Digester(content := io.BytesIO())
        digester.dump(model)
    except (pickle.PicklingError, TypeError) as error:
        raise UserError(
            f"{model.__name__} cannot be sent to a run's process: {error}. Put it in a file, and name it as "
            f"file.py:{model.__name__}."
        ) from error
    return Definition(pickled, hashlib.sha256(content.getvalue()).hexdigest(), tuple(sorted(digester.modules)))


class _Digester(cloudpickle.Pickler):
    """Writes what is the same in every process in place of classes, functions and code."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()
        self._seen: list[object] = []

    def persistent_id(self, value: object) -> object:
        if type(value) is str:
            return value.encode(errors="surrogatepass").hex().encode()  # equal texts need not be one object
        if isinstance(value, set | frozenset):
            return sorted(value, key=repr)
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
            return [value.__name__]
        if isinstance(value, CodeType):
            return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
        if isinstance(value, type | FunctionType):
            if is_importable(value):
                self.modules.add(value.__module__)
                return [value.__module__, value.__qualname__]
            if value in self._seen:
                return self._seen.index(value)
            self._seen.append(value)
            return self._of_class(value) if isinstance(value, type) else self._of_function(value)
        if callable(value) and hasattr(type(value), "__get__") and hasattr(value, "__wrapped__"):
            return [value.__wrapped__]  # compiled or cached
        if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
            return [value.tolist()]
        return None

    def _of_class(self, defined: type) -> object:
        def counts(name: str, member: object) -> bool:
            """The values of settings count apart from the code."""
            is_bookkeeping = name.startswith(("__", "_abc_", "_is_")) or issubclass(defined, BaseModel)
            is_method = isinstance(member, _METHODS) and not name.startswith("__annotate")  # Python 3.14 adds that
            return is_method or not is_bookkeeping

        members = [(name, member) for name, member in sorted(vars(defined).items()) if counts(name, member)]
        return [defined.__name__, defined.__bases__, [(name, getattr(m, "func", m)) for name, m in members]]

    def _of_function(self, function: FunctionType) -> object:
        steps = list(_instructions(function.__code__))
        self.modules |= {step.argval for step in steps if step.opname == "IMPORT_NAME"}
        names = sorted({step.argval for step in steps if step.opname == "LOAD_GLOBAL"} & function.__globals__.keys())
        used = [function.__globals__[name] for name in names]
        # `package.module.f` loads only `package` as a global.
        attributes = {step.argval for step in steps if isinstance(step.argval, str)}
        for package in (value.__name__ for value in used if isinstance(value, ModuleType)):
            inner = (name for name in list(sys.modules) if name.startswith(f"{package}."))
            self.modules |= {name for name in inner if attributes.issuperset(name[len(package) + 1 :].split("."))}
        return [function.__code__, function.__defaults__, function.__kwdefaults__, function.__closure__, used]


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _instructions(inner)

"""A digest of all that goes into a stage's machine code, and of nothing else.

numba's own cache looks only at the file that a function is in, so it misses a change to a helper, a constant or a
struct in another. This follows the names in the function's bytecode wherever they lead, and types to what implements
them.
"""

import hashlib
import re
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from llvmlite import ir
from numba.core.typing.templates import builtin_registry

from sim_core.jit.compiler import HAS_NEAR_DATA
from sim_core.jit.kernel import CHECK_BOUNDS, is_engine

LIBRARIES = {*sys.stdlib_module_names, "llvmlite", "numba", "numpy"}  # which their versions stand for
TOOLCHAIN = ("compiler.py", "kernel.py", "lowering.py", "passes.py")  # which no name leads to
ADDRESS = re.compile(r" at 0x\w+")  # in an object's repr, which is another in each process


def _module_of(value: Any) -> str:
    return getattr(value, "__module__", None) or "builtins"


def _is_library(module: str) -> bool:
    return module.partition(".")[0] in LIBRARIES


@cache
def _toolchain() -> bytes:
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    settings = repr((versions, CHECK_BOUNDS, numba.config.BOUNDSCHECK, numba.config.OPT, HAS_NEAR_DATA))
    sources = [Path(__file__).with_name(name).read_bytes() for name in TOOLCHAIN]
    return hashlib.sha256(b"".join([settings.encode(), *sources])).digest()


@cache
def _source_of(module: str) -> str:
    file = getattr(sys.modules.get(module), "__file__", None)
    return hashlib.sha256(Path(file).read_bytes()).hexdigest() if file and Path(file).is_file() else ""


@cache
def _overloads(_registered: int) -> dict[int, list[Any]]:
    """What `numba.extending.overload` compiles in each function's place, by the function's id."""
    found: dict[int, list[Any]] = {}
    for value, kind in builtin_registry.globals:
        for template in getattr(kind, "templates", ()):
            if hasattr(template, "_overload_func"):
                found.setdefault(id(value), []).append(template._overload_func)
    return found


def _code_of(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_of(constant)


class _Part:
    """One function, class or type: a digest of what it says itself, and the other parts that it refers to."""

    def __init__(self, value: Any) -> None:
        self.value, self.refers_to, self._facts = value, list[Any](), list[object]()
        if isinstance(value, tuple):
            self._add(value)
        elif isinstance(value, numba.types.Type):
            self._add_type(value)
        else:
            self._add_callable(value)
        self.digest = hashlib.sha256(repr(self._facts).encode()).digest()
        self._facts.clear()

    def _add(self, value: Any) -> None:
        note = self._facts.append
        if value is None or isinstance(value, float | int | str):
            note(value)
        elif isinstance(value, dict):
            self._add(list(value.items()))
        elif isinstance(value, tuple | list | set | frozenset):
            note((type(value).__name__, len(value)))
            for item in value if isinstance(value, tuple | list) else sorted(value, key=repr):
                self._add(item)
            if hasattr(value, "_fields"):
                self._add(type(value))
        elif isinstance(value, np.ndarray):
            note((value.dtype, value.shape, value.tobytes()))
        elif isinstance(value, numba.types.Type):
            note(getattr(value, "layout", value.name))
            self.refers_to.append(value)
        elif isinstance(value, ModuleType):
            note(value.__name__)
        elif isinstance(value, ir.Type) or not callable(value):
            note(ADDRESS.sub("", repr(value)))
        else:
            note((_module_of(value), getattr(value, "__name__", None)))
            self.refers_to.append(value)

    def _add_type(self, kind: Any) -> None:
        """Operators and fields are used without being named."""
        if isinstance(kind, numba.types.BaseTuple):
            self._add((getattr(kind, "instance_class", None), list(kind)))
        elif isinstance(kind, numba.types.ExternalFunction):
            self._add((kind.sig.return_type, kind.sig.args))
        elif not _is_library(module := type(kind).__module__):
            self._add((_source_of(module), {name: part for name, part in vars(kind).items() if name[0] != "_"}))

    def _add_callable(self, value: Any) -> None:
        if linked := getattr(value, "stage", None):
            self._add((linked.signature.return_type, linked.signature.args, linked.feature is None))
        elif isinstance(value, partial):
            self._add((value.func, value.args, value.keywords))
        elif _is_library(_module_of(value)):
            pass
        elif inner := getattr(value, "py_func", None) or getattr(value, "_defn", None):  # numba's jit and intrinsic
            self._add((inner, sorted(map(str, getattr(value, "targetoptions", {}).items()))))
        elif isinstance(value, type):
            members = [member for member in vars(value).values() if isinstance(member, FunctionType)]
            self._add((getattr(value, "_fields", ()), getattr(value, "_numba_type_", None), members))
            self._facts.append(getattr(value, "__members__", None))
        elif isinstance(value, FunctionType):
            self._add_function(value)
        elif wrapped := getattr(value, "__wrapped__", None):
            self._add(wrapped)

    def _add_function(self, function: FunctionType) -> None:
        names: list[str] = []
        for code in _code_of(function.__code__):
            self._facts.append((code.co_code, code.co_names, code.co_argcount))
            self._add([constant for constant in code.co_consts if not isinstance(constant, CodeType)])
            names += code.co_names
        if not is_engine(function):  # what it raises names its file and line
            self._facts.append((function.__code__.co_filename, list(function.__code__.co_lines())))
        if not is_engine(function) or "kernel_options" not in vars(function):
            self._add(_overloads(len(builtin_registry.globals)).get(id(function), []))
        reached = [function.__globals__[name] for name in dict.fromkeys(names) if name in function.__globals__]
        reached += [cell.cell_contents for cell in function.__closure__ or ()]
        for value in reached:  # which grows by the attributes that the code may take from a module
            if isinstance(value, ModuleType) and not _is_library(value.__name__):
                members = [vars(value)[name] for name in names if name in vars(value)]
                reached += [member for member in members if not any(member is known for known in reached)]
        self._add((reached, function.__defaults__, vars(function)))


_constant_parts: dict[int, _Part] = {}  # by id. A user's globals may change between two compilations; ours do not.


def _part_of(value: Any) -> _Part:
    if not (part := _constant_parts.get(id(value))):
        part, module = _Part(value), _module_of(value)
        if module.startswith("sim_core.") or isinstance(value, numba.types.Type):
            _constant_parts[id(value)] = part
    return part


class Fingerprint:
    """Of a function and all that is compiled into it. A stage that it calls is linked, so only its signature counts."""

    def __init__(self, function: Callable[..., Any], signature: Any, *options: object) -> None:
        parts = [_Part((function, function.__qualname__, signature.return_type, signature.args, options))]
        places: dict[int, int] = {}
        links = []
        for part in parts:  # which grows
            for value in part.refers_to:
                if id(value) not in places:
                    places[id(value)] = len(parts)
                    parts.append(_part_of(value))
                links.append(places[id(value)])
        self.callees = [linked for part in parts if (linked := getattr(part.value, "stage", None))]
        self.size = sum(len(part.value.__code__.co_code) for part in parts if isinstance(part.value, FunctionType))
        digests = [_toolchain(), repr(links).encode(), *(part.digest for part in parts)]
        self.digest = hashlib.sha256(b"".join(digests)).hexdigest()[:32]

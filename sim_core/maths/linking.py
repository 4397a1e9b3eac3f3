"""Stages: the units of compiled code that Python can call and that are cached on disk.

numba optimises a callee again inside every caller above it. A stage is instead compiled once and called by name,
which about halves the time and memory that a first start takes.
"""

import functools
import hashlib
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast, get_type_hints

import numba
from llvmlite.binding import Linkage, add_symbol, newpassmanagers
from numba import types
from numba.core import cgutils, event
from numba.core.codegen import CPUCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import lower_builtin, type_callable

from sim_core.description.cache import cache_root
from sim_core.maths.kernel import CHECK_BOUNDS, OPTIONS, Function
from sim_core.maths.structs import numba_type

_IMPORT = re.compile(r"^from (sim_core[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_waiting: list[tuple[Any, Any, str]] = []  # in order of definition, so callees come before their callers

# In llvmlite 0.50's pass managers an empty destructor hides the real one, which leaks 150 MB over a first start.
if _dispose := getattr(getattr(newpassmanagers, "NewPassManager", None), "_dispose", None):
    newpassmanagers.ModulePassManager._dispose = newpassmanagers.FunctionPassManager._dispose = _dispose


@functools.cache
def _source_of(module: str) -> tuple[bytes, list[str]]:
    """A module's text, and the modules of the engine that it may import at its top level."""
    path = Path(__file__).parents[2].joinpath(*module.split("."))
    file = next((file for file in (path.with_suffix(".py"), path / "__init__.py") if file.is_file()), None)
    if file is None:
        return b"", []
    text, imported = file.read_bytes(), []
    for package, names in _IMPORT.findall(text.decode()):
        is_package = Path(__file__).parents[2].joinpath(*package.split(".")).is_dir()
        imported += [package, *(f"{package}.{name}" for name in re.findall(r"\w+", names) if is_package)]
    return text, imported


@functools.cache
def _cache_directory(module: str) -> str:
    """A folder named after all that a module imports, since numba does not notice a change in another file."""
    reached, digest = [module], hashlib.sha256(f"{numba.__version__} {CHECK_BOUNDS}".encode())
    for name in reached:
        text, imported = _source_of(name)
        digest.update(text)
        reached += [other for other in dict.fromkeys(imported) if other not in reached]
    return str(cache_root() / "kernels" / digest.hexdigest()[:16])


@functools.cache
def _announce_once() -> None:
    logging.getLogger("grouser").warning("Compiling the physics for this machine: about a minute, and only this once.")


class _Announcer(event.Listener):
    def on_start(self, _event: Any) -> None:
        _announce_once()

    def on_end(self, _event: Any) -> None:
        pass


@contextmanager
def _numba_setting(name: str, value: object) -> Iterator[None]:
    """Change one of numba's settings for a while, so that the user's own numba code does not get it."""
    usual = getattr(numba.config, name)
    setattr(numba.config, name, value)
    try:
        yield
    finally:
        setattr(numba.config, name, usual)


@contextmanager
def _own_copies(name: str) -> Iterator[None]:
    """Keep the stage of that name to its own copies of the kernels that it calls.

    Otherwise it calls whichever copy the process got first, and a first start rounds differently from later ones.
    """
    optimise = CPUCodeLibrary._optimize_final_module

    def optimise_and_hide(library: Any) -> None:
        optimise(library)
        for function in library._final_module.functions if library.name == name else ():
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal

    CPUCodeLibrary._optimize_final_module = optimise_and_hide
    try:
        yield
    finally:
        CPUCodeLibrary._optimize_final_module = optimise


def load_stages() -> None:
    """Load every stage defined so far from the cache, or compile it and tell the user so."""
    with global_compiler_lock, event.install_listener("numba:compile", _Announcer()):
        while _waiting:
            dispatcher, signature, symbol = _waiting[0]
            # The loops are too short to repay vectorising, but a vector's three parts are worth doing together.
            with (
                _numba_setting("LOOP_VECTORIZE", 0),
                _numba_setting("SLP_VECTORIZE", 1),
                _own_copies(dispatcher.py_func.__qualname__),
            ):
                dispatcher.compile(signature)
            dispatcher.disable_compile()
            compiled = dispatcher.overloads[signature.args]
            add_symbol(symbol, compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))
            del _waiting[0]


def stage(function: Function) -> Function:
    """Compile a function for the types in its annotations. It runs without the interpreter lock."""
    hints = get_type_hints(function)
    result = hints.pop("return")
    signature = (types.none if result is type(None) else numba_type(result))(*map(numba_type, hints.values()))
    symbol = f"{function.__module__}.{function.__name__}"
    with _numba_setting("CACHE_DIR", _cache_directory(function.__module__)):
        dispatcher = numba.njit(cache=True, nogil=True, no_cfunc_wrapper=True, **OPTIONS)(function)
    _waiting.append((dispatcher, signature, symbol))

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        if _waiting:
            load_stages()
        return dispatcher(*arguments)

    @type_callable(call)
    def type_call(_context: Any) -> Any:
        return functools.wraps(function)(lambda *_arguments: signature)

    @lower_builtin(call, *signature.args)
    def lower_call(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        convention, result, parameters = context.call_conv, signature.return_type, signature.args
        callee = cgutils.get_or_insert_function(
            builder.module, convention.get_function_type(result, parameters), symbol
        )
        return convention.call_function(builder, callee, result, parameters, arguments)[1]  # kernels never raise

    return cast(Function, call)

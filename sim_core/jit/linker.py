"""Puts a stage's machine code into this process, without the half second that numba takes to get ready to compile."""

import ctypes
from functools import cache
from typing import Any

from llvmlite.binding import ObjectFileRef, address_of_symbol
from numba import _dynfunc
from numba.core.compiler import compile_result
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

from sim_core.jit.compiler import WRAPPER, MachineCode

_defined: set[str] = set()


@cache
def _process() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def _is_defined(symbol: str) -> bool:
    engine = cpu_target.target_context.codegen()._engine
    if (
        symbol in _defined
        or address_of_symbol(symbol)
        or engine.is_symbol_defined(symbol)
        or hasattr(_process(), symbol)
    ):
        _defined.add(symbol)
    return symbol in _defined


def can_link(code: MachineCode) -> bool:
    """LLVM ends the process if a symbol is undefined. numba defines some only as it gets ready to compile."""
    context = cpu_target.target_context
    for define in (lambda: rtsys.initialize(context), context.refresh):
        if not all(map(_is_defined, code.needs)):
            define()
    return all(map(_is_defined, code.needs))


def link(code: MachineCode, dispatcher: Any, signature: Any) -> int:
    """Returns the function's address. Python can then call it through the dispatcher, which checks the types."""
    codegen, function = dispatcher.targetctx.codegen(), dispatcher.py_func
    engine = codegen._engine._ee
    engine.add_object_file(ObjectFileRef.from_data(code.object_file))
    engine.finalize_object()
    for environment in code.environments:
        codegen.set_env(environment.env_name, environment)
    wrapper, kept = engine.get_function_address(code.name + WRAPPER), tuple(code.environments)
    entry_point = _dynfunc.make_function(_dynfunc, function.__name__, "", wrapper, kept[0], kept)
    dispatcher.add_overload(compile_result(entry_point=entry_point, signature=signature, objectmode=False))
    dispatcher.disable_compile()
    return int(engine.get_function_address(code.name))

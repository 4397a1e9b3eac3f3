"""Stages: the units of compiled code that Python can call and that are cached on disk.

numba optimises a callee again inside every caller above it. A stage is instead compiled once and called by name,
which about halves the time and memory that a first start takes. It can also be called by its address, so that the step
needs no knowledge of the media, forces and controllers that a world has.
"""

import functools
from collections.abc import Callable
from typing import Any, cast, get_type_hints

from llvmlite.binding import add_symbol
from numba import types
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic, lower_builtin, type_callable

from sim_core.host.locks import hold_for_forks
from sim_core.jit.cache import StageCache
from sim_core.jit.compiler import dispatcher_of, emit_call, emit_linked_call, short_loops
from sim_core.jit.fingerprint import Fingerprint
from sim_core.jit.kernel import Function, is_engine
from sim_core.jit.structs import numba_type

_waiting: list["Stage"] = []
hold_for_forks(global_compiler_lock._lock)


class Stage:
    def __init__(self, function: Callable[..., Any], result: Any, *parameters: Any) -> None:
        self.signature = (types.none if result is type(None) else numba_type(result))(*map(numba_type, parameters))
        self.function, self.symbol = function, f"{function.__module__}.{function.__qualname__}"
        self.dispatcher = dispatcher_of(function)
        self.address = 0  # of its machine code, once that is loaded

    def load(self) -> int:
        """Load it and the stages that it calls from the cache, or compile them. Returns its address."""
        with global_compiler_lock:
            if not self.address:
                fingerprint = Fingerprint(self.function, self.signature)
                for callee in fingerprint.callees:
                    callee.load()
                self.dispatcher._cache = StageCache(self.function, fingerprint.digest)
                with short_loops():
                    self.dispatcher.compile(self.signature)
                self.dispatcher.disable_compile()
                compiled = self.dispatcher.overloads[self.signature.args]
                self.address = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
                add_symbol(self.symbol, self.address)
        return self.address


def load_stages() -> None:
    """Load every stage of the engine that has been imported, so that none compiles while a clock runs."""
    with global_compiler_lock:
        while _waiting:
            _waiting[0].load()
            del _waiting[0]


def address_of(function: Callable[..., Any]) -> int:
    """Of a stage, for `call_at`."""
    return int(vars(function)["stage"].load())


def stage(function: Function) -> Function:
    """Compile a function for the types in its annotations. It runs without the interpreter lock."""
    hints = get_type_hints(function)
    own = Stage(function, hints.pop("return"), *hints.values())
    dispatcher, parameters = own.dispatcher, own.signature.args
    if is_engine(function):
        _waiting.append(own)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        if not own.address:
            own.load()
        return dispatcher(*arguments)

    @type_callable(call)
    def type_call(_context: Any) -> Any:
        return functools.wraps(function)(lambda *_arguments: own.signature)

    @lower_builtin(call, *parameters)
    def lower_call(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        own.load()
        return emit_linked_call(context, builder, own.symbol, own.signature, arguments)

    vars(call)["stage"] = own
    return cast(Function, call)


def _callee_at(context: Any, builder: Any, result: Any, signature: Any, values: Any) -> tuple[Any, ...]:
    parameters = [types.unliteral(kind) for kind in signature.args[1]]
    callee = builder.inttoptr(values[0], context.call_conv.get_function_type(result, parameters).as_pointer())
    return callee, result, parameters, cgutils.unpack_tuple(builder, values[1])


@intrinsic
def call_at(_typing: Any, _address: Any, arguments: Any) -> Any:
    """Call the stage at an address with a tuple of arguments, and give the int that it returns.

    Nothing checks their types. An int that is a struct's address may stand for the struct.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit_call(context, builder, *_callee_at(context, builder, types.int64, signature, values))

    return types.int64(types.int64, arguments), generate


@intrinsic
def succeeds_at(_typing: Any, _address: Any, arguments: Any) -> Any:
    """As `call_at`, for a stage that returns nothing. False if it raised."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        callee = _callee_at(context, builder, types.none, signature, values)
        return context.call_conv.call_function(builder, *callee)[0].is_ok

    return types.boolean(types.int64, arguments), generate

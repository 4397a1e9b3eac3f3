"""Stages: the units of compiled code that Python can call and that are cached on disk.

numba optimises a callee again inside every caller above it. A stage is instead compiled once and called by name, so
stages can be compiled in any order and side by side. It can also be called by its address, so that the step needs no
knowledge of the media, forces and controllers that a world has.
"""

import ctypes
import functools
import logging
from collections.abc import Callable, Hashable, Iterable
from typing import Any, ClassVar, cast, get_type_hints

from llvmlite.binding import add_symbol
from numba import types
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic, lower_builtin, type_callable

from sim_core.host.locks import cached_property, hold_for_forks
from sim_core.jit.cache import entry_name, pack, read_code, unpack, write_code
from sim_core.jit.compiler import (
    RESOLVER,
    SLOT,
    MachineCode,
    compile_stage,
    dispatcher_of,
    emit_call,
    emit_lazy_call,
    emit_linked_call,
)
from sim_core.jit.fingerprint import Fingerprint
from sim_core.jit.kernel import Function, is_engine
from sim_core.jit.linker import can_link, link
from sim_core.jit.structs import numba_type

FEWEST_FOR_WORKERS = 6  # stages; fewer are compiled here sooner than another process starts

engine_stages: list["Stage"] = []
_waiting: dict[Hashable, list["Stage"]] = {}  # by feature
_common: list[Hashable] = [None]
_by_slot: dict[int, "Stage"] = {}
hold_for_forks(global_compiler_lock._lock)


class Stage:
    is_linking: ClassVar[bool] = True  # a worker only compiles

    def __init__(
        self, function: Callable[..., Any], result: Any, *parameters: Any, feature: Hashable = None, nogil: bool = True
    ) -> None:
        self.signature = (types.none if result is type(None) else numba_type(result))(*map(numba_type, parameters))
        self.function, self.symbol = function, f"{function.__module__}.{function.__qualname__}"
        self.feature, self._nogil = feature, nogil
        self.address = 0  # of its machine code, once that is loaded
        self.was_cached = False
        self._slot = ctypes.c_int64(0)
        if feature is not None:
            _by_slot[ctypes.addressof(self._slot)] = self
            add_symbol(self.symbol + SLOT, ctypes.addressof(self._slot))
        if is_engine(function):
            engine_stages.append(self)
            _waiting.setdefault(feature, []).append(self)

    @cached_property
    def dispatcher(self) -> Any:
        return dispatcher_of(self.function, nogil=self._nogil)

    def fingerprint(self) -> Fingerprint:
        return Fingerprint(self.function, self.signature, self._nogil)

    def compile(self, digest: str) -> MachineCode:
        with global_compiler_lock:
            return compile_stage(self.dispatcher, self.signature, f"{self.symbol}.{digest}")

    def load(self) -> int:
        """Load it and the stages that it calls from the cache, or compile them. Returns its address."""
        if not self.address:
            load_together([self])
        return self.address

    def _link(self, digest: str, code: MachineCode | None) -> None:
        if code is None or not can_link(code):
            code, self.was_cached = self.compile(digest), False
            if code.is_portable:
                write_code(entry_name(self.symbol, digest), pack(code))
        address = link(code, self.dispatcher, self.signature)
        add_symbol(self.symbol, address)
        self.address = self._slot.value = address


def _callees_first(stages: Iterable[Stage]) -> dict[Stage, Fingerprint]:
    """Those that are not loaded, and all that they cannot be linked without."""
    found: dict[Stage, Fingerprint] = {}

    def visit(each: Stage) -> None:
        if not each.address and each not in found:
            fingerprint = each.fingerprint()
            for callee in fingerprint.callees:
                if callee.feature is None:
                    visit(callee)
            found[each] = fingerprint

    for each in stages:
        visit(each)
    return found


@functools.cache
def _announce_once() -> None:
    logging.getLogger("grouser").warning("Compiling the physics for this machine: half a minute, and only this once.")


def load_together(stages: Iterable[Stage]) -> None:
    with global_compiler_lock:
        prints = _callees_first(stages)
        packed = {each: read_code(entry_name(each.symbol, prints[each].digest)) for each in prints}
        for each in prints:
            each.was_cached = bool(packed[each])
        missing = [each for each in prints if not packed[each] and is_engine(each.function)]
        if len(missing) >= FEWEST_FOR_WORKERS:
            from sim_core.jit.workers import Job, compile_in_workers

            _announce_once()
            jobs = {
                each: Job(each.function.__module__, each.symbol, prints[each].digest, prints[each].size)
                for each in missing
            }
            made = compile_in_workers(list(jobs.values()))
            packed |= {each: made.get(job, b"") for each, job in jobs.items()}
        for each, fingerprint in prints.items():
            if not each.address:
                each._link(fingerprint.digest, unpack(packed[each]) if packed[each] else None)


def make_common(*features: Hashable) -> None:
    """Have these loaded with the common stages from now on. On a first start they then compile in the same batch."""
    _common.extend(features)


def load_stages(*features: Hashable) -> None:
    """Load the engine's imported stages, common or of these features, so that none compiles while a clock runs."""
    if any(_waiting.get(feature) for feature in (*_common, *features)):
        with global_compiler_lock:
            wanted = {feature: list(_waiting.get(feature, ())) for feature in (*_common, *features)}
            load_together(each for stages in wanted.values() for each in stages)
            for feature, stages in wanted.items():
                del _waiting.get(feature, [])[: len(stages)]


@ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p)
def _resolve(slot: int) -> int:
    try:
        return _by_slot[slot].load()
    except BaseException:  # which cannot pass through compiled code
        logging.getLogger("grouser").exception("A stage could not be compiled.")
        return 0


add_symbol(RESOLVER, ctypes.cast(_resolve, ctypes.c_void_p).value)


def address_of(function: Callable[..., Any]) -> int:
    """Of a stage, for `call_at`."""
    return int(vars(function)["stage"].load())


def stage(function: Function) -> Function:
    """Compile a function for the types in its annotations. It runs without the interpreter lock."""
    return _stage(function, None)


def stage_of(feature: Hashable) -> Callable[[Function], Function]:
    """As `stage`, for one that only some worlds use. It is loaded with its feature, or else when first called."""
    return lambda function: _stage(function, feature)


def _stage(function: Function, feature: Hashable) -> Function:
    hints = get_type_hints(function)
    own = Stage(function, hints.pop("return"), *hints.values(), feature=feature)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        if not own.address:
            own.load()
        return own.dispatcher(*arguments)

    @type_callable(call)
    def type_call(_context: Any) -> Any:
        return functools.wraps(function)(lambda *_arguments: own.signature)

    @lower_builtin(call, *own.signature.args)
    def lower_call(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        if feature is None and own.is_linking:
            own.load()
        emit = emit_linked_call if feature is None else emit_lazy_call
        return emit(context, builder, own.symbol, own.signature, arguments)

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

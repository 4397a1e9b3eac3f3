"""Atomics and clocks, for kernels.

A field that two threads share needs these: the compiler hoists a plain read out of a loop, and Arm reorders writes.
"""

import resource
import time
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sim_core.jit.lowering import field_pointer

_WORD, _INT = ir.IntType(64), ir.IntType(32)
_TIMESPEC = ir.LiteralStructType([_WORD, _WORD])
_SECOND = _WORD(1_000_000_000)
_TIMER_ABSTIME = 1  # Linux's <time.h>
_RUSAGE, _VOLUNTARY_SWITCHES = ir.ArrayType(_WORD, 18), 16  # and <sys/resource.h>


@intrinsic(prefer_literal=True)
def load_acquire(_typing: Any, struct: Any, field: Any) -> Any:
    """Read an int field, and see all that was written before it was stored."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        pointer = field_pointer(context, builder, struct, arguments[0], field.literal_value)
        return builder.load_atomic(pointer, "acquire", 8)

    return types.int64(struct, field), generate


def _atomic_update(operation: str, struct: Any, field: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        pointer = field_pointer(context, builder, struct, arguments[0], field.literal_value)
        return builder.atomic_rmw(operation, pointer, arguments[2], "acq_rel")

    return types.int64(struct, field, types.int64), generate


@intrinsic(prefer_literal=True)
def swap(_typing: Any, struct: Any, field: Any, _value: Any) -> Any:
    """Store an int field and return what it held, with acquire and release ordering."""
    return _atomic_update("xchg", struct, field)


@intrinsic(prefer_literal=True)
def add_to(_typing: Any, struct: Any, field: Any, _value: Any) -> Any:
    """Add to an int field and return what it held, likewise."""
    return _atomic_update("add", struct, field)


@intrinsic
def fence(_typing: Any) -> Any:
    """Keep reads before later reads and writes, and writes before later writes."""

    def generate(context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        builder.fence("acq_rel")
        return context.get_dummy_value()

    return types.none(), generate


def _call(builder: Any, name: str, *arguments: Any) -> None:
    signature = ir.FunctionType(_INT, [argument.type for argument in arguments])
    builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _read_clock(builder: Any, clock: int) -> Any:
    moment = cgutils.alloca_once(builder, _TIMESPEC)
    _call(builder, "clock_gettime", _INT(clock), moment)
    seconds, nanoseconds = (builder.extract_value(builder.load(moment), part) for part in range(2))
    return builder.add(builder.mul(seconds, _SECOND), nanoseconds)


@intrinsic
def now(_typing: Any) -> Any:
    """Nanoseconds on the clock of `time.monotonic_ns`."""
    return types.int64(), lambda _context, builder, *_: _read_clock(builder, time.CLOCK_MONOTONIC)


@intrinsic
def thread_time(_typing: Any) -> Any:
    """Nanoseconds for which this thread has run."""
    return types.int64(), lambda _context, builder, *_: _read_clock(builder, time.CLOCK_THREAD_CPUTIME_ID)


@intrinsic
def times_blocked(_typing: Any) -> Any:
    """How often this thread has left its processor of its own accord."""

    def generate(_context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        usage = cgutils.alloca_once(builder, _RUSAGE)
        _call(builder, "getrusage", _INT(resource.RUSAGE_THREAD), usage)
        return builder.extract_value(builder.load(usage), _VOLUNTARY_SWITCHES)

    return types.int64(), generate


@intrinsic
def sleep_until(_typing: Any, _deadline: Any) -> Any:
    """Sleep until a time from `now`. A signal may end the sleep early."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        parts = [builder.sdiv(arguments[0], _SECOND), builder.srem(arguments[0], _SECOND)]
        moment = cgutils.alloca_once_value(builder, cgutils.make_anonymous_struct(builder, parts))
        _call(builder, "clock_nanosleep", _INT(time.CLOCK_MONOTONIC), _INT(_TIMER_ABSTIME), moment, moment.type(None))
        return context.get_dummy_value()

    return types.none(types.int64), generate


@intrinsic
def give_way(_typing: Any) -> Any:
    """Let another thread have this processor."""

    def generate(context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        _call(builder, "sched_yield")
        return context.get_dummy_value()

    return types.none(), generate

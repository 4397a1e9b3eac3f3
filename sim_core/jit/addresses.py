"""Memory by its address, for kernels that work on any struct from a list of its fields. Nothing here is checked."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sim_core.jit.kernel import inline

WORD = 8  # bytes
_BYTE = ir.IntType(8)


def _accessors(kind: Any) -> tuple[Any, Any]:
    @intrinsic
    def read(_typing: Any, _address: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            return builder.load(builder.inttoptr(values[0], context.get_value_type(kind).as_pointer()), align=1)

        return kind(types.int64), generate

    @intrinsic
    def write(_typing: Any, _address: Any, _value: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            builder.store(values[1], builder.inttoptr(values[0], context.get_value_type(kind).as_pointer()), align=1)
            return context.get_dummy_value()

        return types.none(types.int64, kind), generate

    return read, write


read_float, write_float = _accessors(types.float64)
read_int, write_int = _accessors(types.int64)
read_byte, write_byte = _accessors(types.uint8)
read_single, read_short = _accessors(types.float32)[0], _accessors(types.int32)[0]


@intrinsic
def start_of(_typing: Any, memory: Any) -> Any:
    """The address of a table's first element, or of a struct."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        is_struct = isinstance(values[0].type, ir.PointerType)
        return builder.ptrtoint(values[0] if is_struct else builder.extract_value(values[0], 0), ir.IntType(64))

    return types.int64(memory), generate


@inline
def table_in(field: int) -> tuple[int, int]:
    """The start and the length of the table that is in the field at an address."""
    return read_int(field), read_int(field + WORD)


@intrinsic
def copy_bytes(_typing: Any, _source: Any, _target: Any, _count: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        source, target = (builder.inttoptr(address, _BYTE.as_pointer()) for address in values[:2])
        cgutils.raw_memcpy(builder, target, source, values[2], 1)
        return context.get_dummy_value()

    return types.none(types.int64, types.int64, types.int64), generate


@intrinsic
def clear_bytes(_typing: Any, _target: Any, _count: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        cgutils.memset(builder, builder.inttoptr(values[0], _BYTE.as_pointer()), values[1], 0)
        return context.get_dummy_value()

    return types.none(types.int64, types.int64), generate

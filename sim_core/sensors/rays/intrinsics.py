"""The few things that a fast walk needs and numba lacks."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sim_core.jit.lowering import TableType, field_pointer
from sim_core.maths.lanes import QUAD


@intrinsic(prefer_literal=True)
def floats_on_stack(_typing: Any, length: Any) -> Any:
    """A table of a constant length, with no values yet, that lasts as long as the call of its kernel."""
    kind = TableType(types.float64)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        with builder.goto_entry_block():
            memory = builder.alloca(ir.DoubleType(), length.literal_value)
        table = cgutils.create_struct_proxy(kind)(context, builder)
        table.address, table.length = builder.bitcast(memory, cgutils.voidptr_t), arguments[0]
        return table._getvalue()

    return kind(length), generate


@intrinsic
def lanes_of(_typing: Any, value: Any) -> Any:
    """Single lanes as a tuple of floats."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = builder.fpext(arguments[0], ir.VectorType(ir.DoubleType(), QUAD))
        parts = [builder.extract_element(wide, ir.IntType(32)(lane)) for lane in range(QUAD)]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(types.float64, QUAD)(value), generate


@intrinsic
def acquire_height(_typing: Any, cell: Any) -> Any:
    """Read a soil cell's height, and see all that was written before it was."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(field_pointer(context, builder, cell, arguments[0], "height"), "acquire", 8)

    return types.float64(cell), generate

"""The way into and out of lanes: one lane at a time, and from and to tables of numbers."""

from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from sim_core.jit.lowering import StructType, element_pointer
from sim_core.maths.lanes import (
    _MASKS,
    QUAD,
    SINGLES,
    WIDTH,
    _call,
    _converted,
    _folded,
    _for_each,
    _leaf,
    _retyped,
    _wide,
    shuffled,
)

_WORD, _LANE = ir.IntType(64), ir.IntType(32)


@intrinsic
def like(_typing: Any, model: Any, value: Any) -> Any:
    """A number, vector or matrix in the same kind of lanes as a model, which may be a plain number."""
    if _leaf(model) in _MASKS:
        return _retyped(value, _leaf(model))(model, value), lambda context, builder, signature, values: _for_each(
            context, builder, signature.return_type, values[1:], partial(_wide, builder, _leaf(model))
        )
    return value(model, value), lambda _context, _builder, _signature, values: values[1]


@intrinsic
def lane_at(_typing: Any, value: Any, _index: Any) -> Any:
    """One lane of a number or vector. The index is taken modulo the width."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def extract(vector: Any) -> Any:
            index = builder.and_(values[1], _WORD(vector.type.count - 1))
            return _converted(builder, builder.extract_element(vector, index), ir.DoubleType())

        return _for_each(context, builder, signature.return_type, values[:1], extract)

    return _retyped(value, types.float64)(value, types.int64), lower


@intrinsic
def with_lane(_typing: Any, value: Any, _index: Any, _number: Any) -> Any:
    """The same lanes but for one, likewise."""

    def lower(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        def insert(vector: Any, number: Any) -> Any:
            index = builder.and_(values[1], _WORD(vector.type.count - 1))
            return builder.insert_element(vector, _converted(builder, number, vector.type.element), index)

        return _for_each(context, builder, value, [values[0], values[2]], insert)

    return value(value, types.int64, _retyped(value, types.float64)), lower


@intrinsic
def bits_of(_typing: Any, mask: Any) -> Any:
    """An integer with a bit for each lane in which a comparison holds."""

    def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(mask.stored.count)), _WORD)

    return types.int64(mask), lower


@intrinsic
def lowest_bit(_typing: Any, _bits: Any) -> Any:
    """Its place, in an integer that is not zero. `bits & bits - 1` is the rest."""
    return types.int64(types.int64), lambda _context, builder, _signature, values: builder.cttz(
        values[0], ir.IntType(1)(1)
    )


@intrinsic
def greatest(_typing: Any, value: Any) -> Any:
    """Over the lanes."""
    return _folded(value, _call("maxnum"))


def _run_pointer(context: Any, builder: Any, table: Any, value: Any, index: Any, count: int) -> Any:
    """To a run of numbers, as one vector."""
    element_pointer(context, builder, table, value, builder.add(index, _WORD(count - 1)))  # which may check the bounds
    pointer = element_pointer(context, builder, table, value, index)
    return builder.bitcast(pointer, ir.VectorType(pointer.type.pointee, count).as_pointer())


@intrinsic
def load(_typing: Any, table: Any, _index: Any) -> Any:
    """A table's numbers from an index on, in single lanes."""

    def lower(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        run = builder.load(_run_pointer(context, builder, table, values[0], values[1], WIDTH), align=4)
        return _converted(builder, run, SINGLES.stored)

    return SINGLES(table, types.int64), lower


@intrinsic
def store(_typing: Any, table: Any, _index: Any, value: Any) -> Any:
    """The reverse. A table of whole numbers takes only whole numbers."""

    def lower(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        pointer = _run_pointer(context, builder, table, values[0], values[1], WIDTH)
        builder.store(_converted(builder, values[2], pointer.type.pointee), pointer, align=4)
        return context.get_dummy_value()

    return types.none(table, types.int64, value), lower


def _gather(table: Any, rows: Any, count: int, *, wraps: bool = False) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole = ir.VectorType(_LANE, WIDTH)
        stride = builder.insert_element(whole(None), builder.trunc(values[3], _LANE), _LANE(0))
        stride, runs = shuffled(builder, stride, stride, [0] * WIDTH), []
        row, column = builder.fptosi(values[2], whole), builder.fptosi(values[4], whole)
        if wraps:
            row, column = (builder.and_(each, builder.sub(stride, whole([1] * WIDTH))) for each in (row, column))
        places = builder.add(builder.mul(row, stride), column)
        for lane in range(WIDTH):
            index = builder.add(values[1], builder.sext(builder.extract_element(places, _LANE(lane)), _WORD))
            if isinstance(table.element, StructType):
                pointer = element_pointer(context, builder, table, values[0], index)
                pointer = builder.bitcast(pointer, ir.VectorType(ir.FloatType(), count).as_pointer())
            else:
                pointer = _run_pointer(context, builder, table, values[0], index, count)
            runs.append(builder.load(pointer, align=4))
        while len(runs) > 1:
            pairs = zip(runs[::2], runs[1::2], strict=True)
            runs = [shuffled(builder, first, second, range(2 * first.type.count)) for first, second in pairs]
        parts = [shuffled(builder, runs[0], runs[0], range(part, count * WIDTH, count)) for part in range(count)]
        lanes = signature.return_type.dtype.stored
        return context.make_tuple(builder, signature.return_type, [_converted(builder, part, lanes) for part in parts])

    result = types.UniTuple(rows, count)
    return result(table, types.int64, rows, types.int64, rows), lower


@intrinsic
def pairs_at(_typing: Any, table: Any, _start: Any, rows: Any, _stride: Any, _columns: Any) -> Any:
    """For each lane, the number at start + row * stride + column and the next."""
    return _gather(table, rows, 2)


@intrinsic
def quads_at(_typing: Any, table: Any, _start: Any, rows: Any, _stride: Any, _columns: Any) -> Any:
    """Likewise, the four fields of a struct of four singles."""
    return _gather(table, rows, QUAD)


@intrinsic
def tiled_quads_at(_typing: Any, table: Any, _start: Any, rows: Any, _side: Any, _columns: Any) -> Any:
    """Likewise, in a square that repeats for ever. Its side is a power of two."""
    return _gather(table, rows, QUAD, wraps=True)

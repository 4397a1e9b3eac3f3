"""Several numbers worked on at once, in the processor's vector registers.

Lanes take arithmetic, `math.sqrt`, `np.floor`, `abs`, `min`, `max` and comparison like floats, also beside floats and
inside vectors and matrices, so a formula is written once. A comparison gives a mask, which takes `&` and `|`, and
`where` stands in for a branch. To the type checker they are floats.

There are three kinds, which do not mix on any processor. Doubles and singles have `WIDTH` lanes, which depends on the
processor, so they are never stored in a file. Quads are always four singles: a vector, or four things that belong
together. Singles have half the digits of doubles and take half the time.
"""

import math
import operator
from collections.abc import Callable, Iterable
from typing import Annotated, Any, Final

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    type_callable,
)

from sim_core.jit.kernel import inline
from sim_core.jit.lowering import StructType, element_pointer, field_pointer
from sim_core.jit.processor import WIDTH
from sim_core.maths.vectors import Vec3

QUAD: Final = 4

_WORD, _LANE = ir.IntType(64), ir.IntType(32)


class _LanesType(types.Type):
    def __init__(self, name: str, number: Any, width: int) -> None:
        self.stored = ir.VectorType(number, width)
        super().__init__(name)


class _AbreastType(types.Type):
    """One struct in each lane."""

    def __init__(self, struct: StructType, lanes: _LanesType) -> None:
        self.struct, self.lanes, self.stored = struct, lanes, ir.ArrayType(ir.IntType(8).as_pointer(), WIDTH)
        super().__init__(f"Abreast[{struct}, {lanes}]")


@register_model(_AbreastType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, kind.stored)


@register_model(_LanesType)
class _LanesModel(_Model):
    """Tables are aligned to 16 bytes, and x86-64 faults on a longer vector that is not marked as packed."""

    def get_data_type(self) -> Any:
        return ir.LiteralStructType([self.be_type], packed=True) if self.be_type.count > QUAD else self.be_type

    def as_data(self, builder: Any, value: Any) -> Any:
        return builder.insert_value(self.get_data_type()(ir.Undefined), value, 0) if value.type.count > QUAD else value

    def from_data(self, builder: Any, value: Any) -> Any:
        return builder.extract_value(value, 0) if self.be_type.count > QUAD else value


DOUBLES, SINGLES = _LanesType("Doubles", ir.DoubleType(), WIDTH), _LanesType("Singles", ir.FloatType(), WIDTH)
QUADS, _INDICES = _LanesType("Quads", ir.FloatType(), QUAD), types.UniTuple(types.int64, WIDTH)
_MASKS = dict.fromkeys((DOUBLES, SINGLES), _LanesType("Mask", ir.IntType(1), WIDTH))
_MASKS[QUADS] = _LanesType("QuadMask", ir.IntType(1), QUAD)
_QUAD_VECTORS = types.NamedUniTuple(QUADS, 3, Vec3)


def _retyped(kind: Any, leaf: Any) -> Any:
    """A number's or a named tuple's type, with another for its numbers."""
    if isinstance(kind, types.BaseTuple):
        return types.BaseTuple.from_types(
            [_retyped(part, leaf) for part in kind], getattr(kind, "instance_class", None)
        )
    return leaf


def _held_in(lanes: _LanesType) -> Callable[..., tuple[Any, Any]]:
    def held(value: Any, describe: Any) -> tuple[Any, Any]:
        kind, storage = describe(value)
        return _retyped(kind, lanes), np.dtype(("f4", (*storage.shape, lanes.stored.count)))

    return held


# Fields of a struct. The processor may need them aligned, so they come first, in a struct of 16 n bytes.
Singles = Annotated[float, _held_in(SINGLES)]
SingleVectors = Annotated[Vec3, _held_in(SINGLES)]
Quad = Annotated[float, _held_in(QUADS)]  # a vector lies along the first three lanes
QuadVectors = Annotated[Vec3, _held_in(QUADS)]
Indices = Annotated[tuple[int, ...], lambda *_: (types.UniTuple(types.int32, WIDTH), np.dtype(("i4", (WIDTH,))))]


def _for_each(context: Any, builder: Any, result: Any, values: Any, convert: Callable[..., Any]) -> Any:
    """Make each number of a result from the same numbers of several values."""
    if not isinstance(result, types.BaseTuple):
        return convert(*values)
    parts = [
        _for_each(context, builder, part, [builder.extract_value(value, index) for value in values], convert)
        for index, part in enumerate(result)
    ]
    return context.make_tuple(builder, result, parts)


def _joined(builder: Any, lanes: _LanesType, numbers: Any) -> Any:
    vector = ir.VectorType(ir.DoubleType(), lanes.stored.count)(ir.Undefined)
    for lane, number in enumerate(numbers):
        double = builder.fpext(number, ir.DoubleType()) if number.type == ir.FloatType() else number
        vector = builder.insert_element(vector, double, _LANE(lane))
    return vector if lanes == DOUBLES else builder.fptrunc(vector, lanes.stored)


def _parted(builder: Any, vector: Any) -> list[Any]:
    doubles = ir.VectorType(ir.DoubleType(), vector.type.count)
    vector = vector if vector.type == doubles else builder.fpext(vector, doubles)
    return [builder.extract_element(vector, _LANE(lane)) for lane in range(doubles.count)]


def _converted(builder: Any, value: Any, kind: Any) -> Any:
    if value.type == kind:
        return value
    if isinstance(getattr(kind, "element", kind), ir.IntType):
        return builder.fptosi(value, kind)
    if isinstance(getattr(value.type, "element", value.type), ir.IntType):
        return builder.sitofp(value, kind)
    is_double = getattr(kind, "element", kind) == ir.DoubleType()
    return builder.fpext(value, kind) if is_double else builder.fptrunc(value, kind)


def _wide(builder: Any, lanes: _LanesType, value: Any) -> Any:
    if value.type == lanes.stored:
        return value
    number = _converted(builder, value, lanes.stored.element)  # first, so that it takes one instruction
    vector = builder.insert_element(lanes.stored(ir.Undefined), number, _LANE(0))
    return shuffled(builder, vector, vector, [0] * lanes.stored.count)


def _whole(numbers: Iterable[int]) -> Any:
    listed = list(numbers)
    return ir.VectorType(_LANE, len(listed))(listed)


def shuffled(builder: Any, first: Any, second: Any, order: Iterable[int]) -> Any:
    """For an intrinsic: some lanes of two vectors, which are numbered end to end."""
    return builder.shuffle_vector(first, second, _whole(order))


def _call(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        vector = values[0].type
        symbol = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
        kind = ir.FunctionType(vector, [vector] * len(values))
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, symbol), values)

    return emit


def _define(function: Any, arity: int, emit: Callable[..., Any], *, compares: bool = False) -> None:
    """Make a function of floats take lanes. Its result is of the same lanes, or their mask."""
    known = {}
    for lanes, mask in _MASKS.items():
        pairs = [(lanes, lanes), (lanes, types.float64), (types.float64, lanes), (lanes, types.float32)]
        for kinds in [(lanes,)] if arity == 1 else pairs:
            known[kinds] = mask if compares else lanes

            @lower_builtin(function, *kinds)
            def lower(_context: Any, builder: Any, _signature: Any, values: Any, lanes: Any = lanes) -> Any:
                return emit(builder, *(_wide(builder, lanes, value) for value in values))

    typer = (lambda a: known.get((a,))) if arity == 1 else (lambda a, b: known.get((a, b)))
    type_callable(function)(lambda _context: typer)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _operation in (getattr(operator, _name), getattr(operator, "i" + _name)):
        _define(_operation, 2, lambda builder, a, b, name=_instruction: getattr(builder, name)(a, b))
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define(getattr(operator, _name), 2, lambda builder, a, b, s=_sign: builder.fcmp_ordered(s, a, b), compares=True)
_define(operator.neg, 1, lambda builder, a: builder.fneg(a))
_define(math.sqrt, 1, _call("sqrt"))
_define(min, 2, _call("minnum"))
_define(max, 2, _call("maxnum"))
_define(abs, 1, _call("fabs"))
_define(np.floor, 1, _call("floor"))


def _define_for_masks(function: Any, instruction: str) -> None:
    type_callable(function)(lambda _context: lambda a, b: a if a == b and a in _MASKS.values() else None)
    for mask in set(_MASKS.values()):
        lower_builtin(function, mask, mask)(lambda _c, builder, _s, values: getattr(builder, instruction)(*values))


_define_for_masks(operator.and_, "and_")
_define_for_masks(operator.or_, "or_")


def _leaf(kind: Any) -> Any:
    return _leaf(kind[0]) if isinstance(kind, types.BaseTuple) else kind


@intrinsic
def where(_typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """In each lane, a number or vector of lanes where a comparison holds, and otherwise another. Or of plain ones."""
    if isinstance(mask, types.Boolean):
        return chosen(mask, chosen, chosen), lambda _context, builder, _signature, values: builder.select(*values)

    def lower(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        def choose(first: Any, second: Any) -> Any:
            return builder.select(values[0], first, _wide(builder, _leaf(chosen), second))

        return _for_each(context, builder, chosen, values[1:], choose)

    fits = mask == _MASKS.get(_leaf(chosen)) and _leaf(otherwise) not in _MASKS.keys() - {_leaf(chosen)}
    return (chosen(mask, chosen, otherwise), lower) if fits else None


@intrinsic
def any_lane(_typing: Any, mask: Any) -> Any:
    def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], ir.IntType(mask.stored.count))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(mask), lower


def transposed_rows(builder: Any, rows: list[Any]) -> list[Any]:
    """For an intrinsic: transpose four vectors, each quad of their lanes by itself."""
    width = rows[0].type.count

    def zipped(first: Any, second: Any) -> list[Any]:
        order = [start + lane for start in range(0, width, QUAD) for lane in (0, width, 1, width + 1)]
        return [shuffled(builder, first, second, (lane + half for lane in order)) for half in (0, 2)]

    (a, b), (c, d) = zipped(rows[0], rows[2]), zipped(rows[1], rows[3])
    return [*zipped(a, c), *zipped(b, d)]


@intrinsic
def vectors_of(_typing: Any, _first: Any, _second: Any, _third: Any, _fourth: Any) -> Any:
    """Four vectors, each in a quad, as one vector with a lane for each."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.make_tuple(builder, signature.return_type, transposed_rows(builder, list(values))[:3])

    return _QUAD_VECTORS(*[QUADS] * QUAD), lower


@intrinsic
def quads_of(_typing: Any, _vectors: Any) -> Any:
    """The reverse."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rows = [*cgutils.unpack_tuple(builder, values[0]), QUADS.stored(None)]
        return context.make_tuple(builder, signature.return_type, transposed_rows(builder, rows))

    return types.UniTuple(QUADS, QUAD)(_QUAD_VECTORS), lower


@intrinsic
def transposed(_typing: Any, _first: Any, _second: Any, _third: Any, _fourth: Any) -> Any:
    """Four quads, as the rows of a matrix."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.make_tuple(builder, signature.return_type, transposed_rows(builder, list(values)))

    return types.UniTuple(QUADS, QUAD)(*[QUADS] * QUAD), lower


@intrinsic(prefer_literal=True)
def lane(_typing: Any, _quad: Any, index: Any) -> Any:
    """One of a quad's numbers, in every lane. The index is a constant."""

    def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return shuffled(builder, values[0], values[0], [index.literal_value] * QUAD)

    return QUADS(QUADS, index), lower


@intrinsic
def quad(_typing: Any, _first: Any, _second: Any, _third: Any, _fourth: Any) -> Any:
    def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return _joined(builder, QUADS, values)

    return QUADS(*[types.float64] * QUAD), lower


@intrinsic
def numbers_of(_typing: Any, _quad: Any) -> Any:
    """The reverse."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.make_tuple(builder, signature.return_type, _parted(builder, values[0]))

    return types.UniTuple(types.float64, QUAD)(QUADS), lower


@intrinsic
def quad_of(_typing: Any, vector: Any) -> Any:
    def lower(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return _joined(builder, QUADS, [*cgutils.unpack_tuple(builder, values[0]), ir.DoubleType()(0.0)])

    return QUADS(vector), lower


@intrinsic
def vector_of(_typing: Any, _quad: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.make_tuple(builder, signature.return_type, _parted(builder, values[0])[:3])

    return types.NamedUniTuple(types.float64, 3, Vec3)(QUADS), lower


def _spread(lanes: _LanesType, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _for_each(context, builder, signature.return_type, values, lambda one: _wide(builder, lanes, one))

    return None if _leaf(value) in _MASKS.keys() - {lanes} else (_retyped(value, lanes)(value), lower)


@intrinsic
def singles(_typing: Any, value: Any) -> Any:
    """A number, vector or matrix in every one of the single lanes."""
    return _spread(SINGLES, value)


@intrinsic
def quads(_typing: Any, value: Any) -> Any:
    """The same, in every lane of quads."""
    return _spread(QUADS, value)


def _folded(value: Any, combine: Callable[..., Any]) -> tuple[Any, Any]:
    """For an intrinsic that makes one number of all the lanes, by halves."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def fold(vector: Any) -> Any:
            half = width = vector.type.count
            while half := half // 2:
                other = shuffled(builder, vector, vector, (lane ^ half for lane in range(width)))
                vector = combine(builder, vector, other)
            return _parted(builder, vector)[0]

        return _for_each(context, builder, signature.return_type, values, fold)

    return _retyped(value, types.float64)(value), lower


@intrinsic
def total(_typing: Any, value: Any) -> Any:
    """The sum over the lanes."""
    return _folded(value, ir.IRBuilder.fadd)


def _abreast(lanes: _LanesType, table: Any, places: Any) -> Any:
    def lower(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        if places == _INDICES:
            indices = cgutils.unpack_tuple(builder, values[1])
        else:
            indices = [builder.add(values[1], _WORD(lane)) for lane in range(WIDTH)]
        return cgutils.pack_array(builder, [element_pointer(context, builder, table, values[0], i) for i in indices])

    return _AbreastType(table.element, lanes)(table, places), lower


@intrinsic
def doubles_of(_typing: Any, table: Any, places: Any) -> Any:
    """A table's structs from one index on, or at an index for each lane. Their float fields are double lanes."""
    return _abreast(DOUBLES, table, places)


@intrinsic
def singles_of(_typing: Any, table: Any, places: Any) -> Any:
    """The same, with single lanes."""
    return _abreast(SINGLES, table, places)


@infer_getattr
class _Fields(AttributeTemplate):
    key = _AbreastType

    def generic_resolve(self, structs: _AbreastType, name: str) -> Any:
        field = structs.struct.fields[name][0]
        return _INDICES if field == types.int64 else _retyped(field, structs.lanes)


def _pointers(context: Any, builder: Any, structs: _AbreastType, value: Any, name: str) -> list[Any]:
    starts = cgutils.unpack_tuple(builder, value, WIDTH)
    return [field_pointer(context, builder, structs.struct, start, name) for start in starts]


@lower_getattr_generic(_AbreastType)
def _gather(context: Any, builder: Any, structs: _AbreastType, value: Any, name: str) -> Any:
    field, lanes = structs.struct.fields[name][0], structs.lanes
    each = [context.unpack_value(builder, field, at) for at in _pointers(context, builder, structs, value, name)]
    if field == types.int64:
        return context.make_tuple(builder, _INDICES, each)
    return _for_each(context, builder, _retyped(field, lanes), each, lambda *numbers: _joined(builder, lanes, numbers))


@lower_setattr_generic(_AbreastType)
def _scatter(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    field = signature.args[0].struct.fields[name][0]
    for lane, pointer in enumerate(_pointers(context, builder, signature.args[0], values[0], name)):
        own = _for_each(context, builder, field, [values[1]], lambda vector, at=lane: _parted(builder, vector)[at])
        context.pack_value(builder, field, own, pointer)


def _bits(number: int, lanes: _LanesType) -> Any:
    return _whole([number] * lanes.stored.count)


@intrinsic
def _binary_exponent(_typing: Any, value: Any) -> Any:
    """The whole k for which value / 2^k lies between the square roots of a half and of two, and that quotient."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        digits, stored = _bits(23, value), value.stored
        bits = builder.bitcast(values[0], digits.type)
        exponent = builder.ashr(builder.sub(bits, _bits(0x3F3504F3, value)), digits)
        quotient = builder.bitcast(builder.sub(bits, builder.shl(exponent, digits)), stored)
        return context.make_tuple(builder, signature.return_type, [builder.sitofp(exponent, stored), quotient])

    return (types.UniTuple(value, 2)(value), lower) if value in (SINGLES, QUADS) else None


@intrinsic
def _nearest_power(_typing: Any, exponent: Any) -> Any:
    """The nearest whole k, and 2^k."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole, digits = _call("rint")(builder, values[0]), _bits(23, exponent)
        bits = builder.shl(builder.add(builder.fptosi(whole, digits.type), _bits(127, exponent)), digits)
        return context.make_tuple(builder, signature.return_type, [whole, builder.bitcast(bits, exponent.stored)])

    return (types.UniTuple(exponent, 2)(exponent), lower) if exponent in (SINGLES, QUADS) else None


@inline
def log2(value: float) -> float:
    """Of positive singles or quads, by the series for the inverse hyperbolic tangent."""
    whole, quotient = _binary_exponent(value)
    s = (quotient - 1.0) / (quotient + 1.0)
    square = s * s
    return whole + s * (2.0 / math.log(2.0)) * (1.0 + square * (1.0 / 3.0 + square * (0.2 + square * (1.0 / 7.0))))


@inline
def exp2(exponent: float) -> float:
    """Of singles or quads between -126 and 127, by Taylor's series."""
    whole, power = _nearest_power(exponent)
    x = (exponent - whole) * math.log(2.0)
    square = x * x
    high = 1.0 / 24.0 + x * (1.0 / 120.0) + square * (1.0 / 720.0)
    return power * (1.0 + x + square * (0.5 + x * (1.0 / 6.0) + square * high))

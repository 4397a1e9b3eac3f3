"""Moves vectors between the spheres, which hold them as quads, and the lanes of a batch."""

from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sim_core.jit.lowering import element_pointer, field_pointer
from sim_core.maths.lanes import QUAD, SINGLES, shuffled, transposed_rows
from sim_core.maths.vectors import Vec3, with_operators


@with_operators
class Gathered(NamedTuple):
    """A quad for each lane, not yet transposed: adding two of these first saves transposing one."""

    a: float  # the quads of lanes 0, 4 and so on
    b: float
    c: float
    d: float

    def __add__(self, other: "Gathered") -> "Gathered":  # type: ignore[override]
        return Gathered(self.a + other.a, self.b + other.b, self.c + other.c, self.d + other.d)

    def __sub__(self, other: "Gathered") -> "Gathered":
        return Gathered(self.a - other.a, self.b - other.b, self.c - other.c, self.d - other.d)


def _pointers(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    table, _, field = signature.args[:3]
    pointers = []
    for index in cgutils.unpack_tuple(builder, values[1]):
        struct = element_pointer(context, builder, table, values[0], builder.zext(index, ir.IntType(64)))
        pointers.append(field_pointer(context, builder, table.element, struct, field.literal_value))
    return pointers


def _end_to_end(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        order = range(2 * parts[0].type.count)
        parts = [shuffled(builder, *pair, order) for pair in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


@intrinsic(prefer_literal=True)
def gather(_typing: Any, table: Any, indices: Any, field: Any) -> Any:
    """A quad field of the struct at each lane's index."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        quads = [builder.load(pointer) for pointer in _pointers(context, builder, signature, values)]
        rows = [_end_to_end(builder, quads[row::QUAD]) for row in range(QUAD)]
        return context.make_tuple(builder, signature.return_type, rows)

    return types.NamedUniTuple(SINGLES, QUAD, Gathered)(table, indices, field), lower


@intrinsic
def vectors_in(_typing: Any, gathered: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rows = transposed_rows(builder, cgutils.unpack_tuple(builder, values[0]))
        return context.make_tuple(builder, signature.return_type, rows[:3])

    return types.NamedUniTuple(SINGLES, 3, Vec3)(gathered), lower


def _scatter(instruction: str, *arguments: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rows = transposed_rows(builder, [*cgutils.unpack_tuple(builder, values[3]), SINGLES.stored(None)])
        for lane, pointer in enumerate(_pointers(context, builder, signature, values)):
            row, start = rows[lane % QUAD], lane - lane % QUAD
            own = shuffled(builder, row, row, range(start, start + QUAD))
            builder.store(getattr(builder, instruction)(builder.load(pointer), own), pointer)
        return context.get_dummy_value()

    return types.none(*arguments), lower


@intrinsic(prefer_literal=True)
def add_at(_typing: Any, table: Any, indices: Any, field: Any, vectors: Any) -> Any:
    """Add each lane's vector to a quad field of the struct at its index. Lanes may share an index."""
    return _scatter("fadd", table, indices, field, vectors)


@intrinsic(prefer_literal=True)
def subtract_at(_typing: Any, table: Any, indices: Any, field: Any, vectors: Any) -> Any:
    return _scatter("fsub", table, indices, field, vectors)

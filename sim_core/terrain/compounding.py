"""How soil sees a robot's or an object's shapes: their walls, compounds, wheels and hollows."""

from collections.abc import Mapping, Sequence

import numpy as np

from sim_core.jit.addresses import WORD
from sim_core.jit.structs import Struct, Table, copy_of
from sim_core.rigid.compounds import find_compounds, find_neighbours
from sim_core.rigid.model.declared import Indices, joined, renumber
from sim_core.rigid.model.model import NONE
from sim_core.rigid.model.shapes import CYLINDER, Shape
from sim_core.terrain.data import Compound, Part, SoilData
from sim_core.terrain.grousers import absorb_lugs, bounds_of, is_round
from sim_core.terrain.hollows import Hollow, find_hollows
from sim_core.terrain.walls import POST_FACES, SEAM


class Compounding:
    """Of one entity, whose shapes it marks. A body that has a hollow is no wheel."""

    def __init__(self, shapes: list[Shape], wheels: set[int], cell: float) -> None:
        """`wheels` are the bodies that can turn without end."""
        moved = [index for index, shape in enumerate(shapes) if shape.tree != NONE and not shape.misses_ground]
        self.walls, is_moved = 0, set(moved)
        for index, shape in enumerate(shapes):
            shape.first_wall = self.walls
            if index in is_moved:
                self.walls += POST_FACES if shape.kind <= CYLINDER else len(shape.faces)
        neighbours, lugs = find_neighbours(shapes, moved, SEAM * cell), set[int]()
        self.hollows = list(find_hollows(shapes, find_compounds(neighbours, moved), wheels))
        for body in wheels - {int(shapes[hollow.shape].body) for hollow in self.hollows}:
            wheel = [index for index in moved if shapes[index].body == body]
            is_wheel = bool(wheel) and is_round([shapes[index] for index in wheel])
            for index in wheel:
                shapes[index].is_wheel = is_wheel
            lugs |= absorb_lugs(shapes, neighbours, wheel) if len(wheel) > 1 else set()
        neighbours = [[other for other in own if other not in lugs] for own in neighbours]
        compounds = find_compounds(neighbours, [index for index in moved if index not in lugs])

        # Until they are joined, a table in these rows has a place among the numbers where its address will be.
        numbers, parts, rows = list[int](), Table(Part, len(shapes)).array, Table(Compound, len(compounds)).array

        def listed(items: Sequence[int]) -> tuple[int, int]:
            numbers.extend(items)
            return len(numbers) - len(items), len(items)

        for row, members in enumerate(compounds):
            rows["shapes"][row] = place = listed(members.tolist())
            centre, size = bounds_of([shapes[index] for index in members])
            for index in members:
                parts[index] = listed(neighbours[index]), place, centre, size
        self.numbers, self.parts, self.compounds = (
            np.array(numbers, np.int64).tobytes(),
            parts.tobytes(),
            rows.tobytes(),
        )


def _counts(chunks: Sequence[bytes], size: int) -> Indices:
    return np.fromiter(map(len, chunks), np.int64, len(chunks)) // size


def _renumbered(hollow: Hollow, shifts: Mapping[str, int]) -> Hollow:
    """Its shapes are copies, of which only the geometry and the numbers are read."""
    copy = copy_of(hollow)
    copy.shapes, copy.numbers = (
        hollow.shapes.resized(len(hollow.shapes)),
        Table.of(int, hollow.numbers.array + shifts["shapes"]),
    )
    renumber(copy._record.base, Hollow, shifts)
    renumber(copy.shapes.array, Shape, shifts)
    return copy


def join_compounds(data: SoilData, entities: Sequence[Compounding], shifts: Mapping[str, Indices]) -> list[Hollow]:
    """Give the soil the parts and compounds of a model's entities. Returns their hollows."""
    chunks = [entity.numbers for entity in entities]
    counts = _counts(chunks, WORD)
    numbers = Table.over(int, np.frombuffer(b"".join(chunks), np.int64) + np.repeat(shifts["shapes"][:-1], counts))
    kinds: dict[str, tuple[type[Struct], list[str]]] = {
        "parts": (Part, ["neighbours", "members"]),
        "compounds": (Compound, ["shapes"]),
    }
    for name, (kind, fields) in kinds.items():
        chunks = [getattr(entity, name) for entity in entities]
        table, firsts = (
            joined(kind, chunks, {}),
            np.repeat(counts.cumsum() - counts, _counts(chunks, kind.storage.itemsize)),
        )
        for places, lengths in (table.array[field].T for field in fields):
            places[:] = (numbers.address + WORD * (firsts + places)) * (lengths > 0)
        table._referred_to = numbers
        setattr(data, name, table)
    return [
        _renumbered(hollow, {items: int(own[number]) for items, own in shifts.items()})
        for number, entity in enumerate(entities)
        for hollow in entity.hollows
    ]


def moved_shapes(data: SoilData) -> Indices:
    """Those that are in a compound."""
    return np.flatnonzero(data.parts.array["members"][:, 1])

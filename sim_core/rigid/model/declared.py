"""State is declared once, on the fields of its owner's struct. Allocation, snapshots, resets and spawns follow.

    class Tethers(Struct):
        tensions: Annotated[Table[float], Per("mounts")]  # a row for each link, which follows it through a spawn
        knots: Annotated[Table[Knot], Used("knot_count")]
        knot_count: int
        last_jerk: Step
        scratch: Annotated[Table[float], NOT_STORED]

A stored file names each value by its owner's tag and its fields' names, so renaming one needs a migration.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Final, NamedTuple, TypeVar, cast, get_args, get_origin

import numpy as np
from numpy.typing import NDArray

from sim_core.jit.structs import Struct, Table

NEVER: Final = 2**62  # in place of a step
GONE = -2  # in place of the new number of something that was deleted

Arrays = dict[str, NDArray[Any]]
Indices = NDArray[np.int64]
Owner = TypeVar("Owner", bound=Struct)


@dataclass(frozen=True)
class _Note:
    def __call__(self, kind: Any, describe: Any) -> Any:
        """It leaves the field's storage as it is."""
        return describe(kind)


@dataclass(frozen=True)
class Per(_Note):
    """A table with a row for each item of a kind. If it is stored, `Renumbering` must know that kind."""

    items: str


@dataclass(frozen=True)
class Used(_Note):
    """A table that grows, of which `each` times a count, and `extra` more, are in use. The rest is zero or unread."""

    count: str
    each: int = 1
    extra: int = 0


@dataclass(frozen=True)
class Names(_Note):
    """A row's field that numbers an item. When that is deleted, a stored row goes too, unless it `outlives` it."""

    items: str
    outlives: bool = False
    least: int = 0  # negative, if such a number may stand for something that is no item


@dataclass(frozen=True)
class _Flag(_Note):
    meaning: str


NOT_STORED = _Flag("scratch, or worked out from the rest, or kept by its owner in another form")
OF_SENSORS = _Flag("no motion depends on it, so `get_state` leaves it out")
ON_CLOCK = _Flag("moves when the clock is set")
Step = Annotated[int, ON_CLOCK]


class Renumbering(NamedTuple):
    """The old and the new numbers of the items that outlast a spawn or a delete, by their kind."""

    before: Mapping[str, Indices]
    after: Mapping[str, Indices]

    def of(self, items: str, numbers: Indices) -> Indices:
        """GONE for what was deleted. A negative number stays as it is."""
        new = np.full(max(numbers.max(initial=0), self.before[items].max(initial=0)) + 1, GONE)
        new[self.before[items]] = self.after[items]
        return np.where(numbers < 0, numbers, new[np.maximum(numbers, 0)])


@cache
def _notes(kind: Any) -> dict[str, dict[Any, Any]]:
    """By stored field, each note under its class or, for a flag, under itself."""
    fields = kind.__annotations__ if isinstance(kind, type) and issubclass(kind, Struct) else {}
    notes = {name: get_args(hint)[1:] if get_origin(hint) is Annotated else () for name, hint in fields.items()}
    return {
        name: {note if isinstance(note, _Flag) else type(note): note for note in own}
        for name, own in notes.items()
        if NOT_STORED not in own
    }


@cache
def _sized_tables(kind: Any) -> list[tuple[str, Any, str]]:
    """Each one's name, its element, and the kind of item that it has a row for."""
    notes = [(name, hint, note) for name, hint in kind.__annotations__.items() for note in get_args(hint)[1:]]
    return [(name, get_args(hint.__origin__)[0], note.items) for name, hint, note in notes if isinstance(note, Per)]


def allocate(struct: Owner, **counts: int) -> Owner:
    """Give new zeros to each table that goes by one of these counts, here and in the structs that this one has."""
    for inner in vars(struct).values():
        if isinstance(inner, Struct):
            allocate(inner, **counts)
    for name, element, items in _sized_tables(cast(Any, type(struct))):
        if items in counts:
            setattr(struct, name, Table(element, counts[items]))
    return struct


def renumber(rows: NDArray[Any], kind: type[Struct], shifts: Mapping[str, Any]) -> None:
    """Add to the fields that number items, but not where they stand for none, or for the world as a body."""
    for name, notes in _notes(cast(Any, kind)).items():
        if note := notes.get(Names):
            column = rows[name]
            column += shifts[note.items] * (column >= (note.items == "bodies"))


def joined(kind: type[Owner], chunks: Sequence[bytes], shifts: Mapping[str, Indices]) -> Table[Owner]:
    """The rows of several tables in one. Each table's numbers move on by its own shift for their kind of item."""
    rows = np.frombuffer(b"".join(chunks), np.uint8).copy().view(kind.storage)  # as bytes, which is much the quickest
    counts = np.fromiter(map(len, chunks), np.int64, len(chunks)) // kind.storage.itemsize
    named = {notes[Names].items for notes in _notes(cast(Any, kind)).values() if Names in notes}
    renumber(rows.view(kind._plain_storage), kind, {items: np.repeat(shifts[items], counts) for items in named})
    return Table.over(kind, rows)


class Field(NamedTuple):
    """One stored field of an owner's struct, or of a struct within that."""

    path: str
    owner: Struct
    name: str
    notes: dict[Any, Any]

    @property
    def table(self) -> Table[Any] | None:
        return vars(self.owner).get(self.name)

    def view(self) -> NDArray[Any]:
        """Of the part that is in use."""
        if (table := self.table) is None:
            return np.asarray(self.owner._record[self.name])
        if used := self.notes.get(Used):
            return table.array[: self.owner._record[used.count] * used.each + used.extra]
        return table.array

    def copy(self) -> NDArray[Any]:
        """Numpy's own would leave whatever was in memory in the padding between a struct's fields."""
        view = self.view()
        values = np.zeros(view.shape, view.dtype)
        values[...] = view
        return values

    def put(self, values: NDArray[Any]) -> None:
        if (table := self.table) is None:
            self.owner._record[self.name] = values
            return
        if len(values) > len(table) and Used in self.notes:
            setattr(self.owner, self.name, table := table.resized(1 << (len(values) - 1).bit_length()))
        rows = table.array[: len(values)]
        if values.dtype.names and values.dtype != rows.dtype:  # numpy would match the fields by their order
            for column in rows.dtype.names or ():
                rows[column] = values[column]
        else:
            rows[:] = values

    def columns(self, note: Any) -> Iterator[tuple[str, Any]]:
        table = self.table
        return (
            ((name, own[note]) for name, own in _notes(cast(Any, table.element)).items() if note in own)
            if table
            else iter(())
        )


def _fields(struct: Struct, prefix: str) -> Iterator[Field]:
    for name, notes in _notes(cast(Any, type(struct))).items():
        if isinstance(inner := vars(struct).get(name), Struct):
            yield from _fields(inner, f"{prefix}/{name}")
        else:
            yield Field(f"{prefix}/{name}", struct, name, notes)


class Stateful:
    """An owner of state. One whose state is not all declared on a struct extends these methods."""

    entity: str | None = None  # the robot or object with which it comes and goes
    fields: Sequence[Field] = ()

    def __init__(self, tag: str, state: Struct) -> None:
        self.tag, self.state = tag, state
        self.fields = list(_fields(state, tag))

    def save(self) -> Arrays:
        """A copy, which disturbs nothing. Each name starts with the tag and a slash."""
        return {field.path: field.copy() for field in self.fields}

    def load(self, arrays: Arrays) -> None:
        for field in self.fields:
            field.put(arrays[field.path])

    def lengths_in(self, arrays: Arrays) -> Iterator[tuple[str, int]]:
        """For each table that grows, how many rows the count among those arrays says that it has."""
        for field in self.fields:
            if used := field.notes.get(Used):
                yield field.path, int(arrays[f"{field.path.rpartition('/')[0]}/{used.count}"]) * used.each + used.extra

    def move_clock(self, jump: int) -> None:
        """The present is called a step so much later. Every wait and age stays as it is."""
        for field in self.fields:
            if ON_CLOCK in field.notes:
                field.put(field.view() + jump)
            for column, _ in field.columns(ON_CLOCK):
                steps = field.view()[column]
                steps[steps != NEVER] += jump

    def carry_from(self, old: "Stateful", numbers: Renumbering) -> None:
        """Go on from the owner of the same tag in the world as it was before a spawn or a delete."""
        counts = []
        for field, earlier in zip(self.fields, old.fields, strict=True):
            values, names = earlier.view(), list(field.columns(Names))
            if per := field.notes.get(Per):
                field.view()[numbers.after[per.items]] = values[numbers.before[per.items]]
            elif names:
                values = values.copy()
                for column, note in names:
                    values[column] = np.maximum(numbers.of(note.items, values[column]), GONE + note.outlives)
                    values = values[values[column] != GONE]
                field.put(values)
                counts.append((field.owner, field.notes[Used].count, len(values)))
            elif field.owner is not earlier.owner:
                field.put(values)
        for count in counts:
            setattr(*count)

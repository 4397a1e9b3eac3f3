"""Structs and tables: memory that Python owns and kernels read and write in place.

A struct declares its fields by annotation. A field is a float, an int, a bool, a named tuple of floats such as `Vec3`,
a table, or a reference to another struct. A table holds any of these but tables, with its structs side by side.
Python sees a named tuple as an array, and a struct inside a table as a numpy record.
"""

from collections.abc import Sequence
from functools import cache
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    Generic,
    NoReturn,
    TypeVar,
    get_args,
    get_origin,
    get_type_hints,
)

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import ArrayLike, NDArray

from sim_core.jit.kernel import inline
from sim_core.jit.lowering import StructType, TableType, range_pointers

Element = TypeVar("Element")
Own = TypeVar("Own", bound="Struct")

if TYPE_CHECKING:
    Byte = int
    Short = int
    Single = float
else:
    Byte, Short, Single = np.uint8, np.int32, np.float32  # smaller fields

_SCALARS = {
    float: (types.float64, "f8"),
    int: (types.int64, "i8"),
    np.uint8: (types.uint8, "u1"),
    np.int32: (types.int32, "i4"),
    np.float32: (types.float32, "f4"),
    bool: (types.boolean, "?"),
}


def _is_struct(kind: Any) -> bool:
    return get_origin(kind) is None and issubclass(kind, Struct)


@cache
def _describe(kind: Any) -> tuple[Any, np.dtype[Any]]:
    """The numba type and the storage of a field."""
    if kind in _SCALARS:
        return _SCALARS[kind][0], np.dtype(_SCALARS[kind][1])
    if get_origin(kind) is Annotated:  # its annotation says how it is held
        return kind.__metadata__[0](get_args(kind)[0], _describe)
    if get_origin(kind) is Table:
        return TableType(numba_type(get_args(kind)[0])), np.dtype(("i8", (2,)))
    if _is_struct(kind):
        return kind._numba_type_, np.dtype("i8")
    numba_types, storage = zip(*map(_describe, get_type_hints(kind).values()), strict=True)
    uniform = len(set(storage)) == 1
    shape = (len(storage), *storage[0].shape) if uniform else (sum(part.itemsize for part in storage) // 8,)
    return types.BaseTuple.from_types(numba_types, kind), np.dtype(("f8", shape))


def numba_type(kind: Any) -> Any:
    return (
        types.Tuple([numba_type(part) for part in get_args(kind)]) if get_origin(kind) is tuple else _describe(kind)[0]
    )


@cache
def _describe_table(element: Any) -> tuple[TableType, np.dtype[Any]]:
    return TableType(numba_type(element)), element.storage if _is_struct(element) else _describe(element)[1]


class Table(Generic[Element]):
    """A fixed number of elements, zero at first. Kernels do not check an index, and a negative one does not wrap."""

    def __init__(self, element: type[Element], length: int) -> None:
        self._numba_type_, storage = _describe_table(element)  # type: ignore[arg-type]
        self.element = element
        self.array: NDArray[Any] = np.zeros(length, storage)
        self.address = self.array.ctypes.data
        self.length = length
        self._referred_to: Any = None

    @classmethod
    def of(cls, element: type[Element], values: Sequence[Element] | ArrayLike) -> "Table[Element]":
        items: Any = values
        table = cls(element, len(items))
        if _is_struct(element):
            table._referred_to = list(items)
            for index, item in enumerate(items):
                table.array[index] = item._record
        elif len(items):
            table.array[:] = items
        return table

    @classmethod
    def over(cls, element: type[Element], array: NDArray[Any]) -> "Table[Element]":
        """A table in an array's own memory, if that is contiguous and of the element's type; otherwise in a copy."""
        table = cls(element, 0)
        table.array = np.ascontiguousarray(array, table.array.dtype)
        table.address, table.length = table.array.ctypes.data, len(array)
        return table

    def resized(self, length: int) -> "Table[Element]":
        """A copy with more room."""
        table = Table(self.element, length)
        table.array[: self.length] = self.array
        return table

    def refer(self, field: str, kind: type["Struct"]) -> "Table[Any]":
        """Give each element a struct of its own in a field. What is seldom used thus stays out of the cache."""
        targets = Table(kind, self.length)
        self.array[field] = targets.address + kind.storage.itemsize * np.arange(self.length)
        self._referred_to = self._referred_to, targets
        return targets

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy must not keep the address, of its own memory or of any that its elements point to."""
        if _is_struct(self.element):
            raise TypeError(
                f"a table of {self.element.__name__} is the engine's memory, and cannot be pickled or copied"
            )
        return Table.over, (self.element, self.array)

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: int) -> Element:
        return self.array[index]

    def __setitem__(self, index: int, value: Element) -> None:
        self.array[index] = value


class Struct:
    """A record whose fields are zero unless given."""

    storage: ClassVar[np.dtype[Any]]
    _plain_storage: ClassVar[np.dtype[Any]]
    _numba_type_: ClassVar[StructType]
    address: int
    _record: Any

    def __init_subclass__(cls) -> None:
        fields = {name: _describe(kind) for name, kind in cls.__annotations__.items()}
        layout = np.dtype([(name, storage) for name, (_, storage) in fields.items()], align=True)
        assert layout.fields is not None
        for name, (storage, offset, *_) in layout.fields.items():
            if storage.base == np.float32 and storage.shape and (offset % 16 or layout.itemsize % 16):
                raise TypeError(f"{cls.__name__}.{name}: x86-64 needs lanes at 16 n bytes, in a struct of 16 n bytes")
        cls.storage, cls._plain_storage = np.dtype((np.record, layout)), layout
        places = {name: (kind, layout.fields[name][1]) for name, (kind, _) in fields.items()}
        cls._numba_type_ = StructType(cls.__qualname__, layout.itemsize, places)

    def __init__(self, **fields: Any) -> None:
        memory = np.zeros(1, self._plain_storage)  # numpy's record class is slow to index
        self.__dict__.update(_record=memory[0], address=memory.ctypes.data)
        for name, value in fields.items():
            setattr(self, name, value)

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} is the engine's memory, and cannot be pickled or copied")

    if not TYPE_CHECKING:  # hidden, so that mypy reports a misspelt field

        def __getattr__(self, name):
            if name not in self.storage.fields:
                raise AttributeError(name)
            return self._record[name]

        def __setattr__(self, name, value):
            if isinstance(value, Table | Struct):
                wanted = self._numba_type_.fields[name][0]
                if value._numba_type_ is not wanted and value._numba_type_ != wanted:
                    raise TypeError(f"{type(self).__name__}.{name} cannot hold a {value._numba_type_}")
                self._record[name] = (value.address, value.length) if isinstance(value, Table) else value.address
                self.__dict__[name] = value
            else:
                self._record[name] = value


def copy_of(struct: Own) -> Own:
    """It points to the same tables and structs."""
    copy = type(struct)()
    vars(copy).update(vars(struct) | vars(copy))
    copy._record.base[0] = struct._record
    return copy


@intrinsic
def copy_range(_typing: Any, source: Any, target: Any, _first: Any, _end: Any) -> Any:
    """To the same places in another table."""

    def lower(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        with range_pointers(context, builder, source, values[:2], *values[2:]) as ((origin, destination), size):
            cgutils.raw_memcpy(builder, destination, origin, size, 1)
        return context.get_dummy_value()

    return types.none(source, source, types.int64, types.int64), lower


@intrinsic
def clear_range(_typing: Any, table: Any, _first: Any, _end: Any) -> Any:
    def lower(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        with range_pointers(context, builder, table, values[:1], *values[1:]) as ((start,), size):
            cgutils.memset(builder, start, size, 0)
        return context.get_dummy_value()

    return types.none(table, types.int64, types.int64), lower


@inline
def copy_table(source: Table[Element], target: Table[Element]) -> None:
    for index in range(len(source)):
        target[index] = source[index]

"""Direct stages: those that take and return Python's own objects, and so cost a tenth of a microsecond to call.

Any other stage has numba look up its arguments' types, which takes longer than a small robot's step. A direct one is
entered with no check at all. It keeps the interpreter lock, so to every other thread it happens at one instant.

In a kernel an object is its address. An argument is borrowed, and what is returned is a new reference, or zero with
Python's error set. A struct is given as `memory_of` it. Only the public C interfaces of CPython and numpy are used.
"""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, get_type_hints

import numpy as np
from llvmlite import ir
from llvmlite.binding import add_symbol
from numba import types
from numba.core.typeconv import Conversion
from numba.extending import NativeValue, box, intrinsic, lower_cast, models, register_model, unbox
from numpy.typing import NDArray

from sim_core.host.locks import cached_property
from sim_core.jit.addresses import WORD, copy_bytes, read_float, read_int, read_short, read_single, start_of
from sim_core.jit.kernel import inline, kernel
from sim_core.jit.lowering import StructType
from sim_core.jit.stages import Stage, load_together
from sim_core.jit.structs import Struct, Table

# Of direct stages, and of the stages that only they call. A runner's threads may need the second.
FEATURES = CALLS, COMMANDS = "calls", "commands"

_HEAD = object.__basicsize__  # bytes before an object's own fields; the last word of them is its type
_DATA, _AXES, _SHAPE, _STRIDES, _, _DTYPE = range(_HEAD, _HEAD + 6 * WORD, WORD)  # of numpy's PyArrayObject
_NEW_ARRAY, _FLOAT64 = 93, np.dtype(float).num  # the first is the place of PyArray_New in numpy's C API
_NEW_SLOT = 65  # Py_tp_new
_INT, _POINTER = ir.IntType(64), ir.IntType(8).as_pointer()


class _ObjectType(types.Type):
    """It converts to and from an int."""

    def can_convert_to(self, _context: Any, other: Any) -> Any:
        return Conversion.safe if other == types.int64 else None

    can_convert_from = can_convert_to


class _MemoryType(StructType):
    """A struct that Python gives as the array which holds it. That keeps it alive, and its address is at hand."""


register_model(_ObjectType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _INT))
register_model(_MemoryType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _POINTER))
_OBJECT = _ObjectType("PyObject")


@lower_cast(_ObjectType, types.int64)
@lower_cast(types.int64, _ObjectType)
def _cast_object(_context: Any, _builder: Any, _given: Any, _wanted: Any, value: Any) -> Any:
    return value


@unbox(_ObjectType)
def _unbox_object(_kind: Any, instance: Any, boxing: Any) -> Any:
    return NativeValue(boxing.builder.ptrtoint(instance, _INT))


@box(_ObjectType)
def _box_object(_kind: Any, value: Any, boxing: Any) -> Any:
    return boxing.builder.inttoptr(value, boxing.pyapi.pyobj)


@unbox(_MemoryType)
def _unbox_memory(_kind: Any, instance: Any, boxing: Any) -> Any:
    builder = boxing.builder
    field = builder.add(builder.ptrtoint(instance, _INT), _INT(_DATA))
    return NativeValue(builder.load(builder.inttoptr(field, _POINTER.as_pointer())))


if TYPE_CHECKING:
    PyObject = int
else:
    PyObject = Annotated[int, lambda _kind, _describe: (_OBJECT, np.dtype("i8"))]


def memory_of(struct: Struct) -> NDArray[Any]:
    return struct._record.base  # type: ignore[no-any-return]


def _as_memory(kind: type[Struct], _describe: Any) -> Any:
    own = kind._numba_type_
    return _MemoryType(own.name, own.size, own.fields), np.dtype("i8")


def _entry_of(stage: Stage) -> Callable[..., Any]:
    stage.load()
    return stage.dispatcher.overloads[stage.signature.args].entry_point  # type: ignore[no-any-return]


@cache
def unchecked(stage: Callable[..., Any]) -> Callable[..., Any]:
    """An ordinary stage with no check of its arguments' types, for a caller that is sure of them."""
    return _entry_of(vars(stage)["stage"])


class Direct:
    """A direct stage, of a function whose first parameter is a struct. Call its `entry`."""

    def __init__(self, function: Callable[..., Any], feature: str | None) -> None:
        hints = get_type_hints(function, include_extras=True)
        result, (self.struct, *others) = hints.pop("return"), hints.values()
        self._stage = Stage(function, result, Annotated[self.struct, _as_memory], *others, feature=feature, nogil=False)

    @cached_property
    def entry(self) -> Callable[..., Any]:
        """What it calls is loaded now, since that would let other threads run if it happened in the middle."""
        stages = [self._stage]
        for each in stages:
            stages += [
                new
                for new in dict.fromkeys(each.fingerprint().callees)
                if new.feature in FEATURES and new not in stages
            ]
        load_together(stages)
        return _entry_of(self._stage)


def direct(feature: str | None) -> Callable[[Callable[..., Any]], Direct]:
    return lambda function: Direct(function, feature)


def _constant(name: str, value: object) -> Any:
    """A function that gives an object which lasts. Cached code finds it by its name."""
    add_symbol(symbol := f"grouser.object.{name}", id(value))

    @intrinsic
    def address(_typing: Any) -> Any:
        def generate(_context: Any, builder: Any, _signature: Any, _values: Any) -> Any:
            known = builder.module.globals.get(symbol) or ir.GlobalVariable(builder.module, ir.IntType(8), symbol)
            return builder.ptrtoint(known, _INT)

        return types.int64(), generate

    return address


def _function(name: str, result: Any, *parameters: Any, address: int | None = None) -> Any:
    add_symbol(f"grouser.{name}", address or ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p).value)
    return types.ExternalFunction(f"grouser.{name}", result(*parameters))


def _numpy_function(place: int) -> int:
    open_capsule = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_size_t), ctypes.py_object, ctypes.c_char_p)
    core: Any = getattr(np, "_core", None) if np.lib.NumpyVersion(np.__version__) >= "2.0.0" else vars(np)["core"]
    return int(open_capsule(("PyCapsule_GetPointer", ctypes.pythonapi))(core.multiarray._ARRAY_API, None)[place])


none, _not_implemented = _constant("None", None), _constant("NotImplemented", NotImplemented)
_float, _int, _str, _list, _tuple, _dict, _array, _numpy_float, _numpy_str = (
    _constant(kind.__name__, kind) for kind in (float, int, str, list, tuple, dict, np.ndarray, np.float64, np.str_)
)
_no_arguments = _constant("no_arguments", ())
_doubles, _singles = _constant("f8", np.dtype("f8")), _constant("f4", np.dtype("f4"))

_word, _c_int = types.int64, types.int32
_keep, drop = _function("Py_IncRef", types.none, _word), _function("Py_DecRef", types.none, _word)
new_float, new_int = (
    _function("PyFloat_FromDouble", _word, types.float64),
    _function("PyLong_FromSsize_t", _word, _word),
)
_float_of, _int_of = _function("PyFloat_AsDouble", types.float64, _word), _function("PyLong_AsSsize_t", _word, _word)
_has_error, _clear_error = _function("PyErr_Occurred", _word), _function("PyErr_Clear", types.none)
_length_of = _function("PyObject_Size", _word, _word)
_list_item, _tuple_item, _dict_item = (
    _function(f"Py{kind}_GetItem", _word, _word, _word) for kind in ("List", "Tuple", "Dict")
)
_dict_next = _function("PyDict_Next", _c_int, _word, _word, _word, _word)
set_item = _function("PyDict_SetItem", _c_int, _word, _word, _word)
new_dict = _function("PyDict_New", _word)
_call_with = _function("PyObject_VectorcallDict", _word, _word, _word, _word, _word)  # 3.10 exports no simpler one
_slot_of = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.py_object, ctypes.c_int)(("PyType_GetSlot", ctypes.pythonapi))
_new_object = _function("object_new", _word, _word, _word, _word, address=_slot_of(object, _NEW_SLOT))
_set_attribute = _function("PyObject_GenericSetAttr", _c_int, _word, _word, _word)
_stop_collecting, _collect = _function("PyGC_Disable", _c_int), _function("PyGC_Enable", _c_int)
_new_array = _function(
    "PyArray_New", _word, _word, _c_int, _word, _c_int, _word, _word, _c_int, _c_int, _word,
    address=_numpy_function(_NEW_ARRAY),
)  # fmt: skip


@intrinsic
def _on_stack(_typing: Any, words: Any) -> Any:
    """The address of a copy of a tuple of ints, which lasts as long as the calling function."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        with builder.goto_entry_block():
            room = builder.alloca(context.get_value_type(kind))
        builder.store(values[0], room)
        return builder.ptrtoint(room, _INT)

    kind = types.UniTuple(types.int64, len(words))
    return types.int64(kind), generate


@inline
def kept(thing: int) -> int:
    """A new reference."""
    _keep(thing)
    return thing


@inline
def done() -> int:
    return kept(none())


@inline
def declined() -> int:
    """Returns NotImplemented, for a call that Python must see to."""
    return kept(_not_implemented())


@inline
def _type_of(thing: int) -> int:
    return read_int(thing + _HEAD - WORD)


@inline
def is_dict(thing: int) -> bool:
    return bool(_type_of(thing) == _dict())


@inline
def count_in(thing: int) -> int:
    """An int's value. For anything else, and for one that is too large, it is negative."""
    count = _int_of(thing) if _type_of(thing) == _int() else -2
    if count == -1:
        _clear_error()
    return count


@inline
def number_in(thing: int) -> float:
    """The value of a float or an int. For anything else it is NaN."""
    kind = _type_of(thing)
    if kind == _float() or kind == _numpy_float():
        return float(_float_of(thing))
    value = _float_of(thing) if kind == _int() else np.nan
    if value == -1.0 and _has_error() != 0:
        _clear_error()
        return np.nan
    return float(value)


@inline
def number_of(name: int, numbers: int) -> int:
    """What a dict of counts has for a string, or negative."""
    found = _dict_item(numbers, name) if _type_of(name) == _str() or _type_of(name) == _numpy_str() else 0
    return int(_int_of(found)) if found != 0 else -1


@inline
def next_item(mapping: int, place: int) -> tuple[int, int, int]:
    """A dict's next place, key and value, from a place that is zero at first. After the last, the key is zero."""
    found = _on_stack((place, 0, 0))
    if _dict_next(mapping, found, found + WORD, found + 2 * WORD) == 0:
        return 0, 0, 0
    return read_int(found), read_int(found + WORD), read_int(found + 2 * WORD)


@inline
def _vector_in(thing: int, dtype: int) -> tuple[int, int, int]:
    """The start, the stride and the length of an array of one axis. The length is negative for anything else."""
    if _type_of(thing) != _array() or read_short(thing + _AXES) != 1 or read_int(thing + _DTYPE) != dtype:
        return 0, 0, -1
    return read_int(thing + _DATA), read_int(read_int(thing + _STRIDES)), read_int(read_int(thing + _SHAPE))


@inline
def floats_in(thing: int) -> tuple[int, int]:
    """The start and the length of a contiguous vector of float64. The length is negative for anything else."""
    start, stride, length = _vector_in(thing, _doubles())
    return start, length if stride == WORD else -1


@kernel
def read_numbers(thing: int, out: Table[float], first: int, count: int, largest: float) -> bool:
    """From a list, a tuple or an array of floats. False unless it is just so many, and none larger than that."""
    kind, is_single, start, stride = _type_of(thing), False, 0, 0
    if kind == _list() or kind == _tuple():
        length = _length_of(thing)
    else:
        start, stride, length = _vector_in(thing, _doubles())
        if length < 0:
            (start, stride, length), is_single = _vector_in(thing, _singles()), True
    sound = length == count
    for index in range(count if sound else 0):
        if kind != _array():
            value = number_in(_list_item(thing, index) if kind == _list() else _tuple_item(thing, index))
        else:
            value = read_single(start + index * stride) if is_single else read_float(start + index * stride)
        out[first + index] = value
        sound &= abs(value) <= largest
    return bool(sound)


@inline
def _new_floats(axes: int, rows: int, columns: int) -> tuple[int, int]:
    array = _new_array(_array(), axes, _on_stack((rows, columns)), _FLOAT64, 0, 0, 0, 0, 0)
    return array, read_int(array + _DATA) if array != 0 else 0


@inline
def new_vector(length: int) -> tuple[int, int]:
    """An array that has yet to be filled, and where its numbers start."""
    return _new_floats(1, length, 0)


@inline
def vector_of(start: int, length: int) -> int:
    """An array with a copy of the floats at an address."""
    array, target = new_vector(length)
    copy_bytes(start, target, length * WORD * (array != 0))
    return array


@inline
def matrix_of(values: Table[float], rows: int, columns: int) -> int:
    array, target = _new_floats(2, rows, columns)
    copy_bytes(start_of(values), target, rows * columns * WORD * (array != 0))
    return array


@inline
def stop_collecting() -> bool:
    """Before instances or dicts are made, since a finaliser could let another thread run. Returns whether it was."""
    return bool(_stop_collecting() != 0)


@inline
def resume_collecting(was_collecting: bool) -> None:
    if was_collecting:
        _collect()


@inline
def new_instance(kind: int) -> int:
    """As `object.__new__` makes one."""
    return int(_new_object(kind, _no_arguments(), 0))


@inline
def set_attribute(instance: int, name: int, value: int) -> bool:
    """Even a frozen dataclass's. False, with an error set, if it failed."""
    return bool(_set_attribute(instance, name, value) == 0)


@inline
def hand_to(function: int, thing: int) -> int:
    """Call it with a new reference, which is used up. Other threads may then have run, so only return the result."""
    _keep(function)
    result = _call_with(function, _on_stack((thing,)), 1, 0) if thing != 0 else 0
    drop(function)
    drop(thing)
    return int(result)

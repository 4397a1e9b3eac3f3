"""Teaches numba to treat a struct as one pointer and a table as a pointer and a length.

Neither is reference-counted, so kernels pass them for free, and a table index has no wrap-around to test for.
"""

import hashlib
import operator
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.ir import SetAttr
from numba.core.rewrites import Rewrite, register_rewrite
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_builtin,
    lower_cast,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    type_callable,
    unbox,
)

_WORD = ir.IntType(64)
_BYTES = ir.IntType(8).as_pointer()


class StructType(types.Type):
    def __init__(self, name: str, size: int, fields: dict[str, tuple[Any, int]]) -> None:
        self.size = size
        self.fields = fields  # name: (type, offset in bytes)
        places = [(field, getattr(kind, "layout", kind), offset) for field, (kind, offset) in fields.items()]
        self.layout = hashlib.sha256(repr((name, size, places)).encode()).hexdigest()
        super().__init__(name)

    @property
    def key(self) -> str:
        """Structs of one name are of one type only if their fields agree."""
        return self.layout


class TableType(types.Type):
    def __init__(self, element: Any) -> None:
        self.element, self.layout = element, f"Table[{getattr(element, 'layout', element)}]"
        super().__init__(f"Table[{element}]")

    @property
    def key(self) -> Any:
        return self.element


@register_model(StructType)
class _StructModel(models.PrimitiveModel):
    def __init__(self, manager: Any, struct: StructType) -> None:
        super().__init__(manager, struct, _BYTES)


@register_model(TableType)
class _TableModel(models.StructModel):
    def __init__(self, manager: Any, table: TableType) -> None:
        super().__init__(manager, table, [("address", types.voidptr), ("length", types.int64)])


def _unbox_integer(boxing: Any, instance: Any, name: str) -> Any:
    attribute = boxing.pyapi.object_getattr_string(instance, name)
    value = boxing.pyapi.long_as_longlong(attribute)
    boxing.pyapi.decref(attribute)
    return value


@unbox(StructType)
def _unbox_struct(_struct: StructType, instance: Any, boxing: Any) -> Any:
    return NativeValue(boxing.builder.inttoptr(_unbox_integer(boxing, instance, "address"), _BYTES))


@unbox(TableType)
def _unbox_table(table: TableType, instance: Any, boxing: Any) -> Any:
    value = cgutils.create_struct_proxy(table)(boxing.context, boxing.builder)
    value.address = boxing.builder.inttoptr(_unbox_integer(boxing, instance, "address"), _BYTES)
    value.length = _unbox_integer(boxing, instance, "length")
    return NativeValue(value._getvalue())


@infer_getattr
class _Fields(AttributeTemplate):
    key = StructType

    def generic_resolve(self, struct: StructType, name: str) -> Any:
        return struct.fields[name][0] if name in struct.fields else None


def field_pointer(context: Any, builder: Any, struct: StructType, value: Any, name: str) -> Any:
    field, offset = struct.fields[name]
    pointer = builder.gep(value, [_WORD(offset)], inbounds=True)
    return builder.bitcast(pointer, context.get_data_type(field).as_pointer())


def _tagged(builder: Any, access: Any, place: str) -> Any:
    """Tell LLVM that places of different names never overlap, so that a store to one spares its copy of another."""
    add = builder.module.add_metadata
    kind = add([place, add(["grouser"]), _WORD(0)])
    access.set_metadata("tbaa", add([kind, kind, _WORD(0)]))
    return access


def _load(context: Any, builder: Any, kind: Any, pointer: Any, place: str) -> Any:
    return context.data_model_manager[kind].from_data(builder, _tagged(builder, builder.load(pointer), place))


def _store(context: Any, builder: Any, kind: Any, value: Any, pointer: Any, place: str) -> None:
    _tagged(builder, builder.store(context.data_model_manager[kind].as_data(builder, value), pointer), place)


def _place_of(element: Any) -> str:
    """A table of vectors may be in the memory of a table of numbers."""
    return _place_of(element[0]) if isinstance(element, types.BaseTuple) else str(element)


@lower_getattr_generic(StructType)
def _get_field(context: Any, builder: Any, struct: StructType, value: Any, name: str) -> Any:
    pointer = field_pointer(context, builder, struct, value, name)
    return _load(context, builder, struct.fields[name][0], pointer, f"{struct}.{name}")


@lower_cast(types.BaseTuple, types.BaseNamedTuple)
def _to_named_tuple(context: Any, builder: Any, given: Any, wanted: Any, value: Any) -> Any:
    """numba converts nothing to a named tuple, so `Vec3(0, 0, z)` would fit no field."""
    if len(given) != len(wanted) or getattr(given, "instance_class", wanted.instance_class) != wanted.instance_class:
        raise TypingError(f"Cannot cast {given} to {wanted}")
    parts = zip(cgutils.unpack_tuple(builder, value), given, wanted, strict=True)
    return context.make_tuple(builder, wanted, [context.cast(builder, *part) for part in parts])


def _narrows(given: Any, wanted: Any) -> bool:
    return isinstance(given, types.Float) and isinstance(wanted, types.Integer)


def _stored(context: Any, builder: Any, value: Any, given: Any, wanted: Any) -> Any:
    """Where indices are checked, as they are in a user's code, so is that a float loses nothing as an int."""
    stored = context.cast(builder, value, given, wanted)
    if context.enable_boundscheck and _narrows(given, wanted):
        is_whole = builder.fcmp_ordered("==", value, context.cast(builder, stored, wanted, given))
        in_range = builder.fcmp_ordered("<", builder.fmul(value, value), value.type(2.0**126))
        with cgutils.if_unlikely(builder, builder.not_(builder.select(in_range, is_whole, in_range))):
            context.call_conv.return_user_exc(builder, TypeError, ("a fraction is stored in an int",))
    return stored


@register_rewrite("after-inference")
class _KeepFractions(Rewrite):
    """numba would convert a float to its field's int before `_set_field` saw it."""

    def match(self, _function: Any, block: Any, typemap: Any, calltypes: Any) -> bool:
        for store in block.find_insts(SetAttr):
            struct, given = typemap[store.target.name], typemap[store.value.name]
            if isinstance(struct, StructType) and _narrows(given, calltypes[store].args[1]):
                del calltypes[store]
                calltypes[store] = types.none(struct, given)
        return False


@lower_setattr_generic(StructType)
def _set_field(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    struct, given = signature.args
    field = struct.fields[name][0]
    value = _stored(context, builder, arguments[1], given, field)
    pointer = field_pointer(context, builder, struct, arguments[0], name)
    _store(context, builder, field, value, pointer, f"{struct}.{name}")


def element_pointer(context: Any, builder: Any, table: TableType, value: Any, index: Any) -> Any:
    if context.enable_boundscheck:
        with cgutils.if_unlikely(builder, builder.icmp_unsigned(">=", index, builder.extract_value(value, 1))):
            context.call_conv.return_user_exc(builder, IndexError, (f"an index is outside a {table}",))
    start = builder.extract_value(value, 0)
    if isinstance(table.element, StructType):
        return builder.gep(start, [builder.mul(index, _WORD(table.element.size), flags=["nsw"])], inbounds=True)
    start = builder.bitcast(start, context.get_data_type(table.element).as_pointer())
    return builder.gep(start, [index], inbounds=True)


@contextmanager
def range_pointers(
    context: Any, builder: Any, table: TableType, values: Any, first: Any, end: Any
) -> Iterator[tuple[list[Any], Any]]:
    """For code that runs unless a range is empty: where it starts in each of some tables, and its size in bytes."""
    with builder.if_then(builder.icmp_signed("<", first, end)):
        element = table.element
        each = (
            element.size if isinstance(element, StructType) else context.get_abi_sizeof(context.get_data_type(element))
        )
        for value in values:
            element_pointer(context, builder, table, value, builder.sub(end, _WORD(1)))  # which may check the bounds
        starts = [builder.bitcast(element_pointer(context, builder, table, value, first), _BYTES) for value in values]
        yield starts, builder.mul(builder.sub(end, first), _WORD(each))


@type_callable(operator.getitem)
def _type_getitem(_context: Any) -> Any:
    return lambda table, index: table.element(table, types.int64) if isinstance(table, TableType) else None


@lower_builtin(operator.getitem, TableType, types.int64)
def _getitem(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    table = signature.args[0]
    pointer = element_pointer(context, builder, table, *arguments)
    if isinstance(table.element, StructType):
        return pointer
    return _load(context, builder, table.element, pointer, _place_of(table.element))


@type_callable(operator.setitem)
def _type_setitem(_context: Any) -> Any:
    def signature(table: Any, index: Any, value: Any) -> Any:
        if not isinstance(table, TableType):
            return None
        return types.none(table, types.int64, value if _narrows(value, table.element) else table.element)

    return signature


@lower_builtin(operator.setitem, TableType, types.int64, types.Any)
def _setitem(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    table = signature.args[0]
    pointer = element_pointer(context, builder, table, *arguments[:2])
    if isinstance(table.element, StructType):
        cgutils.raw_memmove(builder, pointer, arguments[2], _WORD(1), table.element.size, align=8)
    else:
        value = _stored(context, builder, arguments[2], signature.args[2], table.element)
        _store(context, builder, table.element, value, pointer, _place_of(table.element))
    return context.get_dummy_value()


@type_callable(len)
def _type_len(_context: Any) -> Any:
    return lambda table: types.int64 if isinstance(table, TableType) else None


@lower_builtin(len, TableType)
def _len(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
    return builder.extract_value(arguments[0], 1)

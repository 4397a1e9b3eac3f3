"""Checks what is given for a batch's worlds: one value for all, or one for each."""

from typing import Any

import numpy as np

from sim_core.assembly.relocation import Numbers
from sim_core.description.data import Floats
from sim_core.errors import LARGEST_VALUE, CommandError


def for_each(count: int, value: Any, meaning: str, shape: tuple[int, ...] = ()) -> Floats:
    """It has one of the shapes that were allowed, so it can be assigned to a row for each world."""
    if type(value) is float and not shape and abs(value) <= LARGEST_VALUE:
        return value  # type: ignore[return-value]
    usual = type(value) is np.ndarray and value.dtype == float and value.shape == (count, *shape)
    if usual and np.abs(value).max(initial=0.0) <= LARGEST_VALUE:
        return value  # type: ignore[no-any-return]
    try:
        given = np.asarray(value).astype(float, casting="same_kind")
        values = np.broadcast_to(given, (count, *shape))
    except (TypeError, ValueError):
        each = f"{' x '.join(map(str, shape))} numbers" if shape else "a number"
        raise CommandError(f"{meaning} must be {each}, or that for each of the {count} worlds") from None
    if given.shape not in (shape, values.shape):
        raise CommandError(f"{meaning} has the shape {given.shape}; give {shape} or {values.shape}")
    if not (sound := np.abs(values) <= LARGEST_VALUE).all():
        world = int(np.argwhere(~sound)[0, 0])
        raise CommandError(
            f"{meaning} is {values[world] if values[world].size < 9 else values[~sound][0]} in world {world}; give "
            f"finite numbers up to {LARGEST_VALUE:g}"
        )
    return given


def for_chosen(count: int, numbers: Numbers, value: Any, meaning: str, shape: tuple[int, ...] = ()) -> Floats:
    """Likewise, for the rows of the worlds chosen. There may also be a value for each of those, in their order."""
    if np.ndim(value) > len(shape) and len(value) == len(numbers):
        try:
            return for_each(len(numbers), value, meaning, shape)
        except CommandError:  # whose message must have the world's own number
            whole = np.zeros((count, *np.shape(value)[1:]), np.asarray(value).dtype)
            whole[numbers], value = value, whole
    values = for_each(count, value, meaning, shape)
    return values[numbers] if np.ndim(values) > len(shape) else values

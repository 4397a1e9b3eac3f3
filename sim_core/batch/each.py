"""Any member of a simulation's handles, fetched from a batch's worlds one by one."""

from collections.abc import Mapping, Sequence
from numbers import Number
from typing import Any

import numpy as np

from sim_core.batch.worlds import Worlds


def stacked(items: Sequence[Any]) -> Any:
    """Arrays of unlike shapes, lists, text and anything that is None in some world stay a list."""
    first = items[0]
    if isinstance(first, str | list) or any(item is None for item in items):
        return None if all(item is None for item in items) else list(items)
    if isinstance(first, Number | np.ndarray | np.generic):
        return np.stack(items) if len({np.shape(item) for item in items}) == 1 else list(items)
    if isinstance(first, Mapping):
        return {key: stacked([item[key] for item in items]) for key in first}
    if callable(first):
        return lambda *arguments, **keys: stacked([item(*arguments, **keys) for item in items])
    return Each(items)


class Each:
    """Any member of the items, stacked. A method gets the same arguments in every world."""

    def __init__(self, items: Sequence[Any]) -> None:
        self._given = items

    @property
    def _items(self) -> Sequence[Any]:
        return self._given

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return stacked([getattr(item, name) for item in self._items])


class OfBatch(Each):
    """No step comes between one world's answer and the next's."""

    def __init__(self, worlds: Worlds) -> None:
        self._worlds, self._lock, self._gone = worlds, worlds.lock, ""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        with self._lock:
            member = super().__getattr__(name)

        def call(*arguments: Any, **keys: Any) -> Any:
            with self._lock:
                return member(*arguments, **keys)

        return call if callable(member) else member

"""Copies a graph of structs and tables many times over, by copying their bytes and relocating their pointers.

Each block of memory is in a layer, or is shared by all the copies. A copy takes a layer when it first needs one of its
own, and until then points to the original's. Python objects for a copy are made only when they are asked for.
"""

import mmap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sim_core.host.memory import reserve
from sim_core.jit.addresses import WORD
from sim_core.jit.structs import Struct, Table

Numbers = NDArray[np.int64]

ALIGNMENT = 16  # bytes, as lanes need
CACHE_LINE = 128  # bytes; two threads must never write to one


def _members(thing: Any) -> Iterable[Any]:
    if isinstance(thing, dict):
        return thing.values()
    if isinstance(thing, list | tuple):
        return thing
    if isinstance(thing, type | FunctionType | ModuleType) or type(thing).__module__.startswith("sim_core.description"):
        return ()
    return getattr(thing, "__dict__", {}).values()


def _reached(things: Iterable[Any]) -> dict[int, Any]:
    """Python's objects, by their ids."""
    found, waiting = dict[int, Any](), list(things)
    while waiting:
        if not isinstance(thing := waiting.pop(), int | float | str) and id(thing) not in found:
            found[id(thing)] = thing
            waiting += _members(thing)
    return found


def _address(array: NDArray[Any] | np.void) -> int:
    return int(array.__array_interface__["data"][0])


def _block(thing: Table[Any] | Struct) -> NDArray[Any]:
    """The array that owns its memory."""
    array = thing.array if isinstance(thing, Table) else thing._record.base
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def held_by(*things: Any) -> list[Table[Any] | Struct]:
    """Every table and struct that Python's references lead to."""
    return [each for each in _reached(things).values() if isinstance(each, Table | Struct)]


def array_of(thing: Table[Any] | Struct) -> NDArray[Any]:
    """A table's array, or a struct as an array of one. The struct may be a row of some table."""
    if isinstance(thing, Table):
        return thing.array
    return np.ndarray(1, thing._plain_storage, block := _block(thing), thing.address - _address(block))


def _integers(thing: Table[Any] | Struct) -> Iterator[Numbers]:
    """Those that may be pointers: (2, integers), with their addresses and their values."""
    array = array_of(thing)
    for kind, offset, *_ in (array.dtype.fields or {"": (array.dtype, 0)}).values():
        if kind.base == np.int64:
            firsts = np.ndarray(array.size, np.int64, array, offset, (array.itemsize,))  # a table's address comes first
            if len(rows := firsts.nonzero()[0]):
                yield np.array([thing.address + offset + rows * array.itemsize, firsts[rows]])


def _spread(layers: dict[int, int], sources: Mapping[int, set[int]], fixed: set[int]) -> None:
    """A block that points into a layer must be a copy's own as soon as that is, so it joins the lowest such."""
    waiting = list(layers)
    while waiting:
        target = waiting.pop()
        for source in sources[target] - fixed:
            if layers.get(source, layers[target] + 1) > layers[target]:
                layers[source] = layers[target]
                waiting.append(source)


class Copies:
    """Of the memory that some roots lead to. The original must not change afterwards.

    `layers` and `shared` list tables and structs, and the first to list one counts. All others that kernels can reach
    from the roots are in layer 0. So is any that points into it, and likewise for each higher layer, but for `apart`.
    """

    def __init__(
        self,
        original: Any,
        roots: Sequence[Struct],
        layers: Sequence[Iterable[Table[Any] | Struct]],
        shared: Iterable[Table[Any] | Struct],
        apart: int,
        count: int,
    ) -> None:
        self._objects = _reached([original, *roots])
        held = (_block(each) for each in self._objects.values() if isinstance(each, Table | Struct))
        self._blocks = sorted({id(block): block for block in held if block.nbytes}.values(), key=_address)
        self._starts = np.array([_address(block) for block in self._blocks])
        self._ends = self._starts + [block.nbytes for block in self._blocks]
        pointers = self._find_pointers()
        self._lay_out(self._assign(pointers, roots, layers, shared, apart), len(layers) + 1, count)
        self._pointers = pointers[:, self._layers[pointers[0]] >= 0]
        self.taken = np.zeros((count, len(self._images)), bool)  # by copy and layer
        self._places: dict[int, tuple[int, int]] = {}  # by the id of each object that lies in a layer
        self._to_copy = self._find_holders()

    def _locate(self, addresses: Any) -> tuple[Any, Any]:
        """The blocks that addresses lie in, or -1, and their offsets there."""
        blocks = np.searchsorted(self._starts, addresses, "right") - 1
        return np.where((blocks >= 0) & (addresses < self._ends[blocks]), blocks, -1), addresses - self._starts[blocks]

    def _find_pointers(self) -> Numbers:
        """(4, pointers): the block and offset at which each lies, and those that it points to."""
        held = (each for each in self._objects.values() if isinstance(each, Table | Struct) and _block(each).nbytes)
        found = np.hstack([integers for each in held if len(array_of(each)) for integers in _integers(each)])
        places, values = found[:, np.unique(found[0], return_index=True)[1]]
        targets, within = self._locate(values)
        return np.array([*self._locate(places), targets, within])[:, targets >= 0]

    def _assign(
        self, pointers: Numbers, roots: Sequence[Struct], layers: Sequence[Iterable[Any]], shared: Any, apart: int
    ) -> dict[int, int]:
        """The layer of each block that is not shared. A last layer has those that only Python reaches."""
        numbers = {id(block): number for number, block in enumerate(self._blocks)}

        def blocks_of(things: Iterable[Any]) -> set[int]:
            return {numbers[key] for key in (id(_block(each)) for each in things) if key in numbers}

        targets, sources = defaultdict[int, set[int]](set), defaultdict[int, set[int]](set)
        for source, target in pointers[::2].T.tolist():
            targets[source].add(target)
            sources[target].add(source)
        live, waiting = set[int](), blocks_of(roots)
        while waiting:
            live |= waiting
            waiting = {target for source in waiting for target in targets[source]} - live
        assigned = dict.fromkeys(live - blocks_of(shared), 0)
        for layer, things in reversed(list(enumerate(layers))):
            assigned |= dict.fromkeys(blocks_of(things), layer)
        unreached = set(range(len(self._blocks))) - live
        _spread(assigned, sources, unreached | {block for block, layer in assigned.items() if layer == apart})
        owned = assigned.copy()
        _spread(owned, sources, set(assigned))
        return dict.fromkeys(owned, len(layers)) | {block: layer for block, layer in assigned.items() if block in live}

    def _lay_out(self, assigned: dict[int, int], layers: int, count: int) -> None:
        """Each layer has a row for each copy. The small blocks come first, so that they share pages."""
        self._layers, self._offsets = np.full(len(self._blocks) + 1, -1), np.zeros(len(self._blocks), np.int64)
        sizes = np.zeros(layers, np.int64)
        images: list[list[Numbers]] = [[np.zeros((2, 0), np.int64)] for _ in range(layers)]
        for number in sorted(assigned, key=lambda number: (self._blocks[number].nbytes, number)):
            block, layer = self._blocks[number], assigned[number]
            self._layers[number], self._offsets[number] = layer, sizes[layer]
            content = np.frombuffer(block, np.uint8)
            words = (np.pad(content, (0, -len(content) % WORD)) if len(content) % WORD else content).view(np.int64)
            used = words.nonzero()[0]
            images[layer].append(np.array([used + sizes[layer] // WORD, words[used]]))
            sizes[layer] += block.nbytes + -block.nbytes % ALIGNMENT
        self._images = [np.hstack(image) for image in images]  # the places and values of the words that are not zero
        self._strides = sizes + -sizes % CACHE_LINE
        self._firsts = count * (np.cumsum(self._strides) - self._strides)
        self._words = np.frombuffer(reserve(int(count * self._strides.sum())), np.int64)
        self._base = _address(self._words)

    def _find_holders(self) -> set[int]:
        """The ids of the Python objects that lead to memory in a layer."""
        holders = defaultdict[int, list[int]](list)
        for key, thing in self._objects.items():
            for member in _members(thing):
                holders[id(member)].append(key)
        arrays = {key: each for key, each in self._objects.items() if isinstance(each, np.ndarray)}
        addresses = {key: _address(array) for key, array in arrays.items() if array.nbytes}
        for key, each in self._objects.items():
            if isinstance(each, Table | Struct) and _block(each).nbytes:
                addresses[key] = each.address
                addresses |= {id(each._record): each.address} if isinstance(each, Struct) else {}
        for key, block, offset in zip(addresses, *self._locate(np.array([*addresses.values()])), strict=True):
            if self._layers[block] >= 0:
                self._places[key] = int(self._layers[block]), int(self._offsets[block] + offset)
        found, waiting = set[int](), set(self._places)
        while waiting:
            found |= waiting
            waiting = {holder for key in waiting for holder in holders[key]} - found
        return found

    def written_bytes(self, layer: int) -> int:
        """Of the pages that a copy's layer starts with."""
        pages = len(np.unique(self._images[layer][0] * WORD // mmap.PAGESIZE))
        return min(pages * mmap.PAGESIZE, int(self._strides[layer]))

    def take(self, layer: int, copies: Numbers) -> None:
        """Give copies a layer of their own, as the original has it, unless they have it already."""
        if not len(copies := copies[~self.taken[copies, layer]]):
            return
        self.taken[copies, layer] = True
        places, values = self._images[layer]
        for row in (self._firsts[layer] + copies * self._strides[layer]) // WORD:
            self._words[row:][places] = values
        sources, offsets, targets, within = self._pointers
        for other in range(len(self._images)):
            rows = self._firsts + copies[self.taken[copies, other], None] * self._strides
            for source, target in {(layer, other), (other, layer)}:
                chosen = (self._layers[sources] == source) & (self._layers[targets] == target)
                at = rows[:, source, None] + (self._offsets[sources[chosen]] + offsets[chosen])
                self._words[at // WORD] = rows[:, target, None] + (
                    self._base + self._offsets[targets[chosen]] + within[chosen]
                )

    def addresses(self, struct: Struct, copies: Numbers) -> Numbers:
        """Where each of some copies has one of the original's structs."""
        if id(struct) not in self._places:
            return np.full(len(copies), struct.address)
        layer, offset = self._places[id(struct)]
        own = self._base + self._firsts[layer] + copies * self._strides[layer] + offset
        return np.where(self.taken[copies, layer], own, struct.address)

    def rows(self, thing: Table[Any] | Struct) -> NDArray[Any]:
        """Every copy's memory in place of a table's, or of a struct's as one element, if it has taken that layer."""
        array = array_of(thing)
        shape, (layer, offset) = (len(self.taken), *array.shape), self._places[id(thing)] if array.nbytes else (0, 0)
        strides = self._strides[layer], *array.strides
        return np.ndarray(shape, array.dtype, self._words, self._firsts[layer] + offset, strides)

    def objects(self, copy: int, originals: Sequence[Any], instead: Mapping[int, Any]) -> list[Any]:
        """The original's Python objects, over a copy's memory. `instead` replaces some, by their ids."""
        for layer in range(len(self._images)):
            self.take(layer, np.array([copy]))
        made, rows = dict(instead), (self._firsts + copy * self._strides).tolist()

        def start_of(thing: Any) -> int:
            layer, offset = self._places[id(thing)]
            return int(rows[layer] + offset)

        def member(thing: Any) -> Any:
            """A list or a dict is never shared, since it may yet be filled."""
            if (key := id(thing)) in made:
                return made[key]
            if key in self._to_copy:
                return copied(thing)
            return made.setdefault(key, thing.copy()) if type(thing) in (list, dict) else thing

        def copied(thing: Any) -> Any:
            key, kind = id(thing), type(thing)
            if isinstance(thing, np.ndarray):
                made[key] = np.ndarray(thing.shape, thing.dtype, self._words, start_of(thing), thing.strides)
            elif isinstance(thing, np.void):
                made[key] = np.ndarray(1, thing.dtype, self._words, start_of(thing))[0]
            elif isinstance(thing, tuple):
                made[key] = tuple.__new__(kind, [member(each) if id(each) in self._to_copy else each for each in thing])
            elif isinstance(thing, list):
                made[key] = []
                made[key] += map(member, thing)
            elif isinstance(thing, dict):
                made[key] = {}
                made[key].update(zip(thing, map(member, thing.values()), strict=True))
            else:
                made[key] = object.__new__(kind)
                fields = vars(made[key])
                fields.update(zip(vars(thing), map(member, vars(thing).values()), strict=True))
                if key in self._places:
                    fields["address"] = self._base + start_of(thing)
            return made[key]

        return [member(each) for each in originals]

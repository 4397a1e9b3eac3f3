"""Worlds that have one description, but perhaps for their seeds. One is assembled, and all are clones of that."""

from collections.abc import Iterable
from dataclasses import fields, replace
from typing import Any

import numpy as np

from sim_core.api.direct.ports import Live
from sim_core.api.edge import EdgeWatch, Running
from sim_core.assembly.clones import STATE, WORKSPACE, clones_of, reseed
from sim_core.assembly.memory import allocate_workspace, enlarge
from sim_core.assembly.relocation import Numbers
from sim_core.assembly.scaling import sensing_of
from sim_core.assembly.world import Assembly
from sim_core.description import data
from sim_core.jit.structs import Struct, Table
from sim_core.sensors.wheels import WheelMeter
from sim_core.snapshot.flat import flat_layout_of
from sim_core.snapshot.layout import owners_of, spans_of

FEW_WORLDS = 32  # whose own workspaces all stay in the processor's cache
MANY_SHAPES = 64  # whose pairs take longer to find again, in a borrowed workspace, than a step takes
_SEEDLESS = [field.name for field in fields(data.World) if field.name != "seed"]
_KEPT = {EdgeWatch, WheelMeter, owners_of, sensing_of, spans_of, flat_layout_of}  # none depends on the seed


def kin_of(worlds: Iterable[data.World]) -> list[list[int]]:
    """The numbers of each family's members."""
    keys, families = dict[int, tuple[int, ...]](), dict[tuple[int, ...], list[int]]()
    for index, world in enumerate(worlds):
        if id(world) not in keys:
            keys[id(world)] = tuple(id(getattr(world, name)) for name in _SEEDLESS)
        families.setdefault(keys[id(world)], []).append(index)
    return list(families.values())


def roots_of(parts: Assembly, live: Live) -> dict[str, Struct]:
    """By the fields of a `WorldData`."""
    own = {"owners": parts.derived(owners_of), "sensing": parts.derived(sensing_of)}
    return {"live": live, "wheels": parts.derived(WheelMeter).setting, **own}


def _is_kept(make: Any) -> bool:
    return make in _KEPT or hasattr(make, "is_constant")


def with_seed(parts: Assembly, world: data.World) -> Assembly:
    """The same memory, for a description that differs only in its seed."""
    other = replace(parts, world=world)
    other.keep_derived(parts, _is_kept)
    return other


class Family:
    """The assembly that it is given stays at its start, and answers for whatever is constant."""

    def __init__(self, parts: Assembly, live: Live, count: int, threads: int) -> None:
        self._roots = roots_of(parts, live)
        parts.derived(flat_layout_of)
        parts.keep_derived(parts, _is_kept)
        self._original, self.parts = parts, with_seed(parts, parts.world)  # more may be derived from the second
        self.copies = clones_of(parts, list(self._roots.values()), self._roots["wheels"], count)
        is_crowded = parts.model.has_pairs and len(parts.model.shapes) > MANY_SHAPES
        self.borrows = count > FEW_WORLDS and not is_crowded and parts.soil is None
        self._works = [allocate_workspace(parts.model, parts.state) for _ in range(threads * self.borrows)]
        self.spares = Table.of(Live, [Live(work=work, running=Running(work=work)) for work in self._works])
        self.layers = [STATE] if self.borrows else [STATE, WORKSPACE]  # that each member starts with

    def addresses(self, members: Numbers) -> dict[str, Numbers]:
        return {name: self.copies.addresses(root, members) for name, root in self._roots.items()}

    def reseed(self, member: int, seed: int) -> None:
        """It must have taken the layer TUNED."""
        reseed(self._original, seed, lambda thing: self.copies.rows(thing)[member])

    def assembly(self, member: int, world: data.World) -> tuple[Assembly, Live]:
        """Python's objects for a member, which from now on has every layer."""
        parts, live = self.copies.objects(member, [self._original, self._roots["live"]], {id(self.parts.world): world})
        return parts, live

    def enlarge_spares(self, status: int) -> None:
        for work in self._works:
            enlarge(status, self.parts.model, self.parts.state, work)

    def shortfalls(self) -> list[tuple[data.Robot, int]]:
        """For each plug-in controller of a drive, every reason for which any member has missed its twist."""
        drives = self._original.sensors.elements.drives
        return [(robot, int(np.bitwise_or.reduce(self.copies.rows(own)["shortfall"], None))) for robot, own in drives]

"""A copy of all that replay needs."""

from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from sim_core.assembly.memory import make_room
from sim_core.assembly.world import Assembly, with_grains
from sim_core.errors import SnapshotError
from sim_core.maths.vectors import Vec3
from sim_core.rigid.model.ground import TILE_CELLS, Ruts
from sim_core.rigid.model.model import FREE
from sim_core.rigid.sampling.queues import held_samples, put_samples
from sim_core.snapshot.file import Arrays, read_snapshot, write_snapshot
from sim_core.snapshot.identity import first_difference, identity_of

if TYPE_CHECKING:
    from sim_core.grains.packing import Packing

_SOIL_NUMBERS = [name for name, kind in Ruts.__annotations__.items() if kind in (int, float)]
_STATE_TABLES = (
    "positions velocities accelerations joints queues slewed thrusts rests soil_wrenches other_wrenches imus "
    "sensor_memories"
)
_GRAIN_ARRAYS = "positions radii velocities spins orientations contacts"
GRAIN_BYTES = 1000  # an estimate, with its neighbours and contacts


def _views(parts: Assembly, counts: dict[str, Any]) -> Arrays:
    """The used part of every table in the state and the control."""
    state, ruts = parts.state, parts.state.ruts
    return {name: getattr(state, name).array for name in _STATE_TABLES.split()} | {
        "commands": parts.control.commands.array,
        "pushes": parts.control.pushes.array[: counts["push_count"]],
        "contacts": state.contacts.items.array[: counts["contact_count"]],
        "spoils": ruts.spoils.array,
        "hurries": ruts.hurries.array,
        "walls": ruts.walls.array,
        "changes": ruts.changes.array[: counts["change_count"] + 1],
        "grips": ruts.grips.array[: counts["grip_count"]],
        "tiles": ruts.tiles.array[: counts["tile_count"]],
        "cells": ruts.cells.array[: counts["tile_count"] * TILE_CELLS],
    }


def _list_tiles(parts: Assembly, *, listed: bool) -> None:
    ruts = parts.state.ruts
    tiles = ruts.tiles.array[: ruts.tile_count]
    places = tiles["row"] * parts.model.ground.tile_columns + tiles["column"]
    ruts.directory.array[places] = range(1, len(tiles) + 1) if listed else 0


def _free_frames(parts: Assembly) -> tuple[NDArray[Any], NDArray[Any]]:
    """Where each free body's quaternion is, and the axes of its first link in its own."""
    bodies, mounts = parts.model.bodies.array, parts.model.mounts.array
    carriers, first = np.unique(mounts["body"], return_index=True)
    free = bodies["joint_kind"][carriers] == FREE
    return bodies["coordinate"][carriers[free], None] + np.arange(3, 7), mounts["rotation"][first[free]]


class Snapshot:
    """The state, soil, commands and faults of a simulation at one step. It fits any simulation of the same world."""

    def __init__(self, header: dict[str, Any], arrays: Arrays, source: str, origin: Assembly | None = None) -> None:
        self._header, self._arrays, self._source, self.origin = header, arrays, source, origin
        self._grains = origin and origin.bed and origin.bed.system.save()
        self._scanned = origin.copies.scanned if origin and origin.copies else {}

    @classmethod
    def of(cls, parts: Assembly, faults: dict[str, Any]) -> "Snapshot":
        state, control = parts.state, parts.control
        numbers = {name: getattr(state.ruts, name).item() for name in _SOIL_NUMBERS} | {
            "step": int(state.step),
            "delivery_step": int(state.delivery_step),
            "contact_count": int(state.contacts.count),
            "push_count": int(control.push_count),
            "wind": list(control.wind),
        }
        arrays, delivered = {name: view.copy() for name, view in _views(parts, numbers).items()}, []
        for index in range(len(state.sample_queues)):
            flag, arrays[f"samples_{index}"], arrays[f"values_{index}"] = held_samples(parts.model, state, index)
            delivered.append(flag)
        header = {"world": parts.world.name, "numbers": numbers, "delivered": delivered}
        return cls(header | {"faults": faults}, arrays, "this snapshot", parts)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Snapshot":
        return cls(*read_snapshot(Path(path)), str(path))

    def save(self, path: str | PathLike[str]) -> None:
        """Safe from any thread, whatever the simulation has done since."""
        write_snapshot(Path(path), *self.portable())

    @property
    def faults(self) -> dict[str, Any]:
        """As `Faults.record` gave them."""
        return self._header["faults"]

    @cached_property
    def nbytes(self) -> int:
        """About how much memory it holds."""
        bed = self.origin and self.origin.bed
        grains = len(bed.system.bed.radii) if bed else 0
        return GRAIN_BYTES * grains + sum(array.nbytes for array in self._arrays.values())

    def write_into(self, parts: Assembly) -> Assembly:
        """Returns the assembly to go on with, which is another if its grains had to be laid anew."""
        if parts is self.origin:
            self._write_state(parts, self._arrays)
            if parts.bed and parts.copies and self._grains:
                parts.bed.restore(self._grains)
                parts.copies.restore(self._scanned)
            return parts
        header, arrays = self.portable()
        if difference := first_difference(header["identity"], identity_of(parts)):
            raise SnapshotError(
                f"{self._source} is of the world {header['world']!r}, and does not fit this one, "
                f"{parts.world.name!r}: {difference}"
            )
        self._write_state(parts, arrays)
        places, axes = _free_frames(parts)
        if not np.array_equal(axes, arrays["axes"]):  # principal axes are not unique, and libraries differ in theirs
            change = Rotation.from_matrix(arrays["axes"].transpose(0, 2, 1) @ axes)
            parts.state.positions.array[places] = (Rotation.from_quat(arrays["positions"][places]) * change).as_quat()
        return with_grains(parts, _packing_in(arrays) if parts.bed else None)

    def portable(self) -> tuple[dict[str, Any], Arrays]:
        """The header and the arrays that a file holds."""
        if (origin := self.origin) is None:
            return self._header, self._arrays
        arrays = self._arrays | {"axes": _free_frames(origin)[1]}
        if origin.bed and self._grains:
            packing = origin.bed.system.packing_of(self._grains)
            arrays |= {f"grain_{name}": getattr(packing, name) for name in _GRAIN_ARRAYS.split()}
        return self._header | {"identity": identity_of(origin)}, arrays

    def _write_state(self, parts: Assembly, arrays: Arrays) -> None:
        state, ruts, numbers = parts.state, parts.state.ruts, self._header["numbers"]
        make_room(parts.model, state, parts.work, *(numbers[f"{part}_count"] for part in ("contact", "grip", "tile")))
        _list_tiles(parts, listed=False)
        ruts.cells.array[: ruts.tile_count * TILE_CELLS] = 0
        for name in _SOIL_NUMBERS:
            setattr(ruts, name, numbers[name])
        state.step, state.delivery_step = numbers["step"], numbers["delivery_step"]
        state.contacts.count, parts.control.push_count = numbers["contact_count"], numbers["push_count"]
        parts.control.wind = Vec3(*numbers["wind"])
        for name, view in _views(parts, numbers).items():
            if name != "changes" or len(view) == len(arrays[name]):  # a lidar that was deleted leaves its ring behind
                view[:] = arrays[name]
        _list_tiles(parts, listed=True)
        for index, flag in enumerate(self._header["delivered"]):
            put_samples(parts.model, state, index, (flag, arrays[f"samples_{index}"], arrays[f"values_{index}"]))


def _packing_in(arrays: Arrays) -> "Packing":
    from sim_core.grains.packing import Packing

    fields: dict[str, Any] = {name: arrays[f"grain_{name}"] for name in _GRAIN_ARRAYS.split()}
    return Packing(**fields)

"""A copy of all that replay needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from os import PathLike
from pathlib import Path
from typing import Any
from weakref import WeakSet

import numpy as np
from numpy.typing import NDArray

from sim_core.assembly.world import Assembly
from sim_core.description.data import World
from sim_core.errors import SnapshotError
from sim_core.host.locks import cached_property
from sim_core.rigid.model.declared import Arrays
from sim_core.rigid.model.model import FREE
from sim_core.snapshot.checks import MISREADINGS, check_arrays, explained
from sim_core.snapshot.file import FORMAT, VERSION_KEY, read_snapshot, write_snapshot
from sim_core.snapshot.identity import first_difference, identity_of
from sim_core.snapshot.image import arrays_in
from sim_core.snapshot.library import present_library
from sim_core.snapshot.migrations import migrated_arrays, migrated_header


def _saved(parts: Assembly) -> Arrays:
    return {path: array for owner in parts.stateful.values() for path, array in owner.save().items()}


def _load(parts: Assembly, arrays: Arrays) -> None:
    for owner in parts.stateful.values():
        owner.load(arrays)


def _free_frames(parts: Assembly) -> tuple[NDArray[Any], NDArray[Any]]:
    """Where each free body's quaternion is, and the axes of its first link in its own."""
    bodies, mounts = parts.model.bodies.array, parts.model.mounts.array
    carriers, first = np.unique(mounts["body"], return_index=True)
    free = bodies["joint_kind"][carriers] == FREE
    return bodies["coordinate"][carriers[free], None] + np.arange(3, 7), mounts["rotation"][first[free]]


class Snapshot:
    """The state, soil, commands and faults of a simulation at one step. It fits any simulation of the same world."""

    image: NDArray[Any] | None = None  # of its origin, from which its arrays are made once they are needed

    def __init__(self, header: dict[str, Any], arrays: Arrays, source: str, origin: Assembly | None = None) -> None:
        header = {VERSION_KEY: 1} | header  # inside a journal of format 1, it does not say
        self._header, self._given, self._source, self.origin = header, arrays, source, origin

    @classmethod
    def of(cls, parts: Assembly, faults: dict[str, Any], image: NDArray[Any] | None = None) -> "Snapshot":
        header = {VERSION_KEY: FORMAT, "world": parts.world.name, "faults": faults}
        snapshot = cls(header, _saved(parts) if image is None else {}, "this snapshot", parts)
        snapshot.image = image
        return snapshot

    @cached_property
    def _arrays(self) -> Arrays:
        return self._given if self.image is None or self.origin is None else arrays_in(self.image, self.origin)

    @cached_property
    def _sound_for(self) -> WeakSet[World]:
        """The worlds that it has been checked against."""
        return WeakSet()

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Snapshot":
        return cls(*read_snapshot(Path(path)), str(path))

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """It replaces an earlier snapshot, but any other file only with `overwrite`. Safe from any thread."""
        write_snapshot(Path(path), *self.portable(), overwrite)

    def __reduce__(self) -> tuple[Any, ...]:
        """As a file holds it."""
        return Snapshot, (*self.portable(), self._source)

    def __deepcopy__(self, _copied: object) -> "Snapshot":
        return self  # it never changes, and so keeps the entities that it was taken with

    @property
    def faults(self) -> dict[str, Any]:
        """As `Faults.record` gave them."""
        return self._header["faults"]

    @cached_property
    def nbytes(self) -> int:
        """About how much memory it holds."""
        return sum(array.nbytes for array in self._given.values()) if self.image is None else self.image.nbytes

    def write_into(self, parts: Assembly) -> None:
        """One that is refused changes nothing."""
        if parts is self.origin:
            _load(parts, self._arrays)
        elif self.origin is not None or parts.world in self._sound_for:
            self._write_portable(parts, None)
        else:
            before = _saved(parts)
            with self.naming_the_damage():
                try:
                    self._write_portable(parts, before)
                except Exception:
                    _load(parts, before)
                    raise
            self._sound_for.add(parts.world)

    @contextmanager
    def naming_the_damage(self) -> Iterator[None]:
        try:
            yield
        except SnapshotError:
            raise
        except MISREADINGS as error:
            raise SnapshotError(f"{self._source}: is damaged: {explained(error)}") from None

    def _write_portable(self, parts: Assembly, checked_against: Arrays | None) -> None:
        header, arrays = self.portable()
        header = migrated_header(header, parts)
        if difference := first_difference(header["identity"], identity_of(parts)):
            raise SnapshotError(
                f"{self._source} is of the world {header['world']!r}, and does not fit this one, "
                f"{parts.world.name!r}: {difference}"
            )
        arrays = migrated_arrays(header, arrays, parts)
        if checked_against is not None:
            check_arrays(arrays, checked_against | {"axes": _free_frames(parts)[1]}, parts)
            if parts.continuum:
                from sim_core.snapshot.continuum import check_continuum  # other worlds never compile its kernels

                check_continuum(arrays, parts.continuum.soil)
        _load(parts, arrays)
        places, axes = _free_frames(parts)
        if not np.array_equal(axes, arrays["axes"]):  # principal axes are not unique, and libraries differ in theirs
            from scipy.spatial.transform import Rotation  # slow to import

            change = Rotation.from_matrix(arrays["axes"].transpose(0, 2, 1) @ axes)
            parts.state.positions.array[places] = (
                Rotation.from_quat(arrays["bodies/positions"][places]) * change
            ).as_quat()

    def portable(self) -> tuple[dict[str, Any], Arrays]:
        """The header and the arrays that a file holds."""
        if (origin := self.origin) is None:
            return self._header, self._arrays
        arrays = self._arrays | {"axes": _free_frames(origin)[1]}
        return self._header | {
            "faults": deepcopy(self.faults),
            "identity": identity_of(origin),
            "library": present_library(),
        }, arrays

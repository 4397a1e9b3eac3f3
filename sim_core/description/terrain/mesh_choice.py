"""Tells which static shapes of an SDF world are its ground, as opposed to what stands on it or hangs over it."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ..data import Floats, Geometry, Object
from ..geometry.floors import highest, surface_of
from ..geometry.resting import Heights
from ..geometry.spatial import AXES, extent
from ..geometry.transforms import transform
from .keys import is_named
from .shells import BROAD, MINOR, VAST, Mask, Shell, Solid

KINDS = ("mesh", "box", "cylinder")
GROUND_WORDS = re.compile(r"(?i)terrain|(?<![a-z])(ground|soil|sand|dunes?|landscape)(?![a-z])")
LEAST_AREA = 4.0  # m^2, of all the ground
FLUSH = 0.02  # m
STEP = 0.15  # m; an edge that is no higher above other ground runs into it
STOREY = 2.0  # m
MOST_SHELLS = 2500  # that are considered, the largest first

Verdict = Literal["ground", "solid", "doubtful"]


@dataclass
class Choice:
    shells: list[Shell] = field(default_factory=list)
    doubtful: list[Shell] = field(default_factory=list)  # left solid, though they may be meant for ground
    hides_ground: bool = False  # the plane lies over most of a shape that was named, and so must go


def choose_ground(
    things: Mapping[Object, Sequence[str]], others: Floats, base: Heights | None, named: Collection[str] | None
) -> Choice:
    """Each static object comes with its collisions' names. `others` are the (n, 3) places of the models that move.

    `base` is the world's plane, if it has one.
    """
    shapes = [(thing, *each) for thing, names in things.items() for each in zip(thing.collisions, names, strict=True)]
    bounds = np.array([_bounds(thing, shape) for thing, shape, _ in shapes]).reshape(-1, 2, 3)
    sides = bounds[:, 1] - bounds[:, 0]
    plans = sides[:, 0] * sides[:, 1] * [bool(name) and shape.kind in KINDS for _, shape, name in shapes]
    if named is None:
        wanted = plans >= _least_area(plans, base)
    else:
        wanted = (plans > 0) & np.array([is_named(name, named) for *_, name in shapes], bool)
    solids = [
        Solid(thing, shape, surface_of(shape), name) for thing, shape, name in (shapes[i] for i in wanted.nonzero()[0])
    ]
    if not solids:
        return Choice()
    least = _least_area(np.concatenate([solid.plans for solid in solids]), base if named is None else None)
    certain = [Shell(each, int(each.plans.argmax())) for each in solids if named and each.plans.any()]
    known = {(shell.solid, shell.label) for shell in certain}
    shells = [
        Shell(solid, label)
        for solid in solids
        for label in np.flatnonzero(solid.plans >= least).tolist()
        if (solid, label) not in known
    ]
    hides = bool(base and certain) and all(_mostly(s.survey < highest([], s.grid, base) - FLUSH, s) for s in certain)
    around = np.vstack([bounds[~wanted], *(solid.bounds for solid in solids), np.stack([others, others], axis=1)])
    largest = max([*certain, *shells], key=lambda each: each.area, default=None)
    if largest is None:
        return Choice()
    judge = _Judge(Choice(certain, hides_ground=hides), None if hides else base, around, largest)
    for shell in sorted(sorted(shells, key=lambda each: -each.area)[:MOST_SHELLS], key=lambda each: each.level):
        judge.consider(shell)
    if not named and sum(shell.area for shell in judge.choice.shells) < LEAST_AREA * (1 - 1e-6):
        return Choice(doubtful=judge.choice.doubtful)
    return judge.choice


def _bounds(thing: Object, shape: Geometry) -> Floats:
    reach = extent(shape, transform(thing.rotation, thing.position), AXES)
    return np.array([-reach[3:], reach[:3]])


def _least_area(plans: Floats, base: Heights | None) -> float:
    """With no plane, the ground may be made of small tiles."""
    return BROAD if base else float(np.clip(MINOR * plans.max(initial=0.0), 1e-2, BROAD))


def _mostly(holds: Mask, shell: Shell) -> bool:
    return bool(2 * holds.sum() > np.isfinite(shell.survey).sum())


class _Judge:
    """Takes shells from the lowest up, and compares each with the ground that it has found so far."""

    def __init__(self, choice: Choice, base: Heights | None, bounds: Floats, largest: Shell) -> None:
        self.choice, self._base, self._bounds, self._largest = choice, base, bounds, largest

    def consider(self, shell: Shell) -> None:
        floors = np.array([[each.floor.low[:2], each.floor.high[:2]] for each in self.choice.shells]).reshape(-1, 2, 2)
        near = np.flatnonzero(((floors[:, 0] < shell.grid.high) & (floors[:, 1] > shell.grid.low)).all(axis=1))
        on_meshes = highest((self.choice.shells[index].floor for index in near), shell.grid, None)
        under = np.fmax(on_meshes, highest([], shell.grid, self._base))
        gaps = shell.survey - under
        if _mostly(np.isfinite(gaps), shell):
            verdict = self._over_ground(shell, under, on_plane=not _mostly(np.isfinite(on_meshes + gaps), shell))
        else:
            verdict = self._over_nothing(shell, under)
        if verdict == "ground":
            self.choice.shells.append(shell)
        elif verdict == "doubtful" and shell.area >= BROAD:
            self.choice.doubtful.append(shell)

    def _count_things(self, shell: Shell, under: Floats) -> tuple[int, int]:
        """Those that stand under it, and those on it."""
        grid, middles = shell.grid, self._bounds.mean(axis=1)
        within = ((middles[:, :2] > grid.low - 0.5) & (middles[:, :2] < grid.high + 0.5)).all(axis=1)
        within &= (self._bounds != shell.solid.bounds[shell.label]).any(axis=(1, 2))
        (bottoms, tops), middles = self._bounds[within, :, 2].T, middles[within]
        floor, ground = grid.nearest(shell.survey, middles), grid.nearest(under, middles)
        is_floor = (tops < ground + STEP) & (bottoms < tops)
        below = (tops < floor + 2 * STEP) & (bottoms < floor - STOREY / 2) & ~is_floor
        return int(below.sum()), int((np.abs(bottoms - floor) < STOREY / 4).sum())

    def _lies_among_ground(self, shell: Shell) -> bool:
        """Whether it reaches over the largest shell, where a tile would only meet it."""
        overlap = np.minimum(shell.grid.high, self._largest.grid.high) - np.maximum(
            shell.grid.low, self._largest.grid.low
        )
        return bool((overlap > FLUSH).all() and shell.level > self._largest.bottom - STOREY / 2)

    def _over_nothing(self, shell: Shell, under: Floats) -> Verdict:
        height, width = shell.level - shell.bottom, min(shell.grid.size)
        if shell.area < BROAD and height > width / 4:
            return "solid"
        is_minor = shell.area < self._largest.area / 4 or width < min(self._largest.grid.size) / 4
        if is_minor and (shell.is_faceted or not shell.is_sheet) and self._lies_among_ground(shell):
            return "doubtful"  # a bridge over a gap, or a boulder in a hole
        if not shell.is_faceted:
            return "ground"
        below, on = self._count_things(shell, under)
        if below > on:
            return "solid"
        level = self.choice.shells[-1].level if self.choice.shells else 0.0
        stands = abs(shell.bottom - level) < STOREY / 4 and height > max(STOREY, MINOR * width)
        return "doubtful" if stands and not (on or GROUND_WORDS.search(shell.solid.name)) else "ground"

    def _over_ground(self, shell: Shell, under: Floats, *, on_plane: bool) -> Verdict:
        gaps, inside = shell.survey - under, np.pad(np.isfinite(shell.survey), 1)
        rim = inside[1:-1, 1:-1] & ~(inside[2:, 1:-1] & inside[:-2, 1:-1] & inside[1:-1, 2:] & inside[1:-1, :-2])
        below, on = self._count_things(shell, under)
        if np.nanmax(gaps) < -FLUSH:
            return "doubtful" if on_plane else "solid"
        if shell.area < BROAD or below > on:
            return "solid"
        is_level = np.nanmax(gaps) - np.nanmin(gaps) < STEP
        runs_in = np.mean(~(gaps[rim] > STEP + 0.5 * shell.grid.steps.max())) > 0.6
        is_low = not _mostly(gaps > STOREY, shell)
        if runs_in and not (is_level or (shell.is_walled and not shell.is_sheet)):
            return "ground"  # a hill
        if shell.area >= VAST and is_level and not _mostly(gaps > FLUSH, shell):
            return "ground"  # a floor that is flush with the ground
        if on_plane and self._is_landscape(shell, is_low=is_low):
            return "ground"
        covers = shell.area > 0.5 * sum(each.area for each in self.choice.shells)
        is_based = shell.is_sheet or shell.bottom < np.nanmax(under) + STEP
        if not on_plane and covers and is_based and (is_low or not shell.is_faceted):
            return "solid" if shell.solid.is_inverted[shell.label] else "ground"  # a landscape on its base
        if shell.is_walled and shell.is_faceted and shell.area < 0.5 * math.prod(shell.grid.size):
            return "solid"  # walls
        return "doubtful" if (is_low or not shell.is_faceted) and (on_plane or covers) else "solid"

    @staticmethod
    def _is_landscape(shell: Shell, *, is_low: bool) -> bool:
        """Of one that lies over a plane, with nothing under it."""
        if GROUND_WORDS.search(shell.solid.name) and shell.area == shell.solid.plans.max():
            return is_low or not (shell.is_walled and shell.is_faceted)
        if shell.area < VAST or shell.is_walled:
            return False
        if not shell.is_faceted:
            return True
        if shell.is_sheet:
            return is_low or shell.area >= 9 * VAST
        return is_low and shell.area >= 4 * VAST and min(shell.grid.size) ** 2 >= VAST

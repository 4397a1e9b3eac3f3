"""Where there is ground to set a body down on: the terrain, and the floors of the objects that are ground."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..data import Floats, Note, Object, Robot, Terrain
from ..geometry.floors import Grid, floors_of, highest, with_floors
from ..geometry.resting import Heights, is_free, placed_shapes
from ..geometry.spatial import AXES, extent
from ..geometry.transforms import transform

NO_GROUND = "has no ground under it"
MARGIN = 1.0  # m between a robot that is moved onto the ground and its edge
UNDER = 0.2  # m; a robot whose origin is deeper under a mesh may miss it altogether
SEARCH_SIDE = 257  # nodes


class Land:
    def __init__(self, entities: Sequence[Robot | Object], terrain: Terrain | None, ground: Heights | None) -> None:
        self.floors = floors_of(each for each in entities if isinstance(each, Object))
        self.heights = with_floors(ground, self.floors) if self.floors else ground
        self._terrain, self._ground = terrain, ground
        self._bottom = -np.inf if terrain is None or terrain.bottom is None else terrain.bottom

    def _is_ground(self, grid: Grid) -> NDArray[np.bool_]:
        x, y = np.broadcast_arrays(*grid.nodes)
        is_ground = np.isfinite(highest(self.floors, grid, None))
        return is_ground | (
            self._ground(x.ravel(), y.ravel()).reshape(x.shape) > self._bottom if self._ground else False
        )

    def bears(self, box: Floats) -> bool:
        """Whether there is ground under all of a box of six extents, or else no ground anywhere."""
        return self.heights is None or bool(self._is_ground(Grid(-box[3:5] - 1e-9, box[:2], (3, 3))).all())

    def onto_ground(self, entity: Robot | Object, notes: list[Note]) -> Robot | Object:
        """A robot with no position goes to the nearest ground, if the origin is off it or on its edge."""
        is_whole = not self.floors and self._bottom == -np.inf and not (self._terrain and any(self._terrain.centre))
        if is_whole or not is_free(entity):
            return entity
        place = np.array(entity.position[:2])
        if len(entity.position) == 3:
            if isinstance(entity, Robot):
                floor = highest(self.floors, Grid(place, place + 1e-3, (2, 2)), None)[0, 0]
                if (depth := floor - entity.position[2]) > UNDER:
                    notes.append(Note("overlap", f"'{entity.name}' starts {depth:.3g} m under the ground"))
            return entity
        if not (isinstance(entity, Robot) and entity.anywhere):
            if not self._is_ground(Grid(place - 1e-3, place + 1e-3, (2, 2))).any():
                notes.append(Note("doubtful", f"'{entity.name}' at [{place[0]:g}, {place[1]:g}] {NO_GROUND}"))
            return entity
        frames = ((replace(shape, origin=at), transform(entity.rotation)) for shape, at in placed_shapes(entity))
        box = np.max([np.zeros(6), *(extent(shape, frame, AXES) for shape, frame in frames)], axis=0)
        if self.bears(box + AXES[:, :2] @ place):
            return entity
        x, y = self._nearest_ground(place, math.hypot(box[[0, 3]].max(), box[[1, 4]].max()) + MARGIN)
        notes.append(Note("assumed", f"'{entity.name}' is moved to [{x:g}, {y:g}], where there is ground under it"))
        return replace(entity, position=(x, y))

    def _nearest_ground(self, place: Floats, reach: float) -> list[float]:
        """That goes on for `reach` all round, or as far as any does."""
        from scipy.ndimage import distance_transform_edt

        bounds = [(floor.low[:2], floor.high[:2]) for floor in self.floors]
        bounds += [Grid.of(self._terrain)[:2]] if self._terrain else []
        grid = Grid(np.min(bounds, axis=(0, 1)), np.max(bounds, axis=(0, 1)), (SEARCH_SIDE, SEARCH_SIDE))
        room = distance_transform_edt(np.pad(self._is_ground(grid), 1), grid.steps[::-1])[1:-1, 1:-1]
        x, y = (each[room >= min(reach + grid.steps.max(), room.max())] for each in np.broadcast_arrays(*grid.nodes))
        nearest = np.hypot(x - place[0], y - place[1]).argmin()
        return [round(float(x[nearest]), 2), round(float(y[nearest]), 2)]

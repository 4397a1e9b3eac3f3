"""Follows which soil tiles have changed, for whoever shows the nearest of them."""

import numpy as np

from sim_core.description.data import Floats
from sim_core.terrain.view import Terrain, Tile


class TileWatch:
    """It reads only what changed since its last look, so a long drive adds next to nothing to its cost."""

    def __init__(self, terrain: Terrain) -> None:
        self._terrain = terrain
        self._step = 0
        self._known: set[Tile] = set()
        self._tiles: list[Tile] = []
        self._middles = np.empty((0, 2))  # m, of the tiles

    def changed(self, step: int) -> list[Tile]:
        """Those changed since the last call. `step` is one that the simulation has reached."""
        undone: list[Tile] = []
        if step < self._step:  # a snapshot was restored
            undone, self._step = self._tiles, 0
            self._known, self._tiles, self._middles = set(), [], np.empty((0, 2))
        changed, self._step = self._terrain.changed_tiles(self._step), step
        if new := [tile for tile in changed if tile not in self._known]:
            self._known.update(new)
            self._tiles += new
            middles = [(tile.x + tile.size / 2, tile.y + tile.size / 2) for tile in new]
            self._middles = np.vstack([self._middles, middles])
        return undone + changed

    def nearest(self, point: Floats, count: int) -> list[Tile]:
        """Of all that have ever changed, the nearest first."""
        distances = np.hypot(*(self._middles - point[:2]).T)
        chosen = np.argpartition(distances, count)[:count] if len(distances) > count else np.arange(len(distances))
        return [self._tiles[index] for index in chosen[np.argsort(distances[chosen])].tolist()]

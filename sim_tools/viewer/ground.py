"""The ground in the scene, kept in step with the soil at a bounded cost."""

from dataclasses import dataclass

import numpy as np
import viser

from sim_core import Simulation
from sim_core.description.data import Floats
from sim_tools.viewer import surface
from sim_tools.viewer.scenery import Palette, Rgb
from sim_tools.viewer.surface import Grid, Mesh

MOST_TILES = 512  # drawn at once, nearest to the followed robot first
TILES_PER_UPDATE = 24  # so that a browser opened late in a long drive catches up without a stall
VISIBLE_CHANGE = 2e-4  # m
GRID_LIFT = 0.002  # m

TileKey = tuple[int, int]  # column, row


@dataclass
class DrawnTile:
    slot: int  # names its scene nodes; viser remembers every name that it has seen, so slots are reused
    grid: Grid
    heights: Floats


class Ground:
    def __init__(self, scene: viser.SceneApi, parent: str, sim: Simulation, palette: Palette) -> None:
        assert sim.terrain is not None and sim.world.terrain is not None
        self._scene, self._parent, self._palette = scene, parent, palette
        self._terrain, self._description = sim.terrain, sim.world.terrain
        self._since_step = 0
        self._rutted: dict[TileKey, tuple[float, float, float]] = {}  # least x, least y, side
        self._stale: set[TileKey] = set()
        self._drawn: dict[TileKey, DrawnTile] = {}

        lines = surface.ground_lines(self._description)
        self._blocks = surface.split_into_blocks(lines)
        for index in range(len(self._blocks)):
            self._draw_block(index)
        rigid = self._description.soil is None
        bottom = float(self._description.heights.min()) - (0.1 if rigid else 1.0)
        plinth = surface.plinth(lines, self._terrain.undisturbed_height, bottom)
        scene.add_mesh_simple(
            f"{parent}/plinth", *plinth, color=palette.ground, flat_shading=True, side="double", cast_shadow=False
        )
        if rigid:
            segments = surface.grid_segments(lines, self._terrain.undisturbed_height)
            scene.add_line_segments(f"{parent}/grid", segments, palette.marks, position=(0.0, 0.0, GRID_LIFT))

    def update(self, step: int, focus: Floats) -> None:
        """Draws ruts made since the last update. `step` is one that the simulation has reached."""
        for tile in self._terrain.changed_tiles(self._since_step):
            self._rutted[tile.column, tile.row] = (tile.x, tile.y, tile.size)
            self._stale.add((tile.column, tile.row))
        self._since_step = step

        wanted = self._nearest(focus)
        unwanted = self._drawn.keys() - set(wanted)
        # Tiles not yet drawn go first, or those under the wheels could take every turn.
        due = [key for key in wanted if key not in self._drawn]
        due += [key for key in wanted if key in self._drawn and key in self._stale]
        holes_changed = []
        for key in due[:TILES_PER_UPDATE]:
            if key not in self._drawn:
                slot = len(self._drawn)
                if slot == MOST_TILES:
                    dropped = self._drawn.pop(unwanted.pop())
                    slot = dropped.slot
                    holes_changed.append(dropped.grid)
                grid = surface.tile_lines(self._description, *self._rutted[key])
                self._drawn[key] = DrawnTile(slot, grid, heights=np.array(np.inf))
                holes_changed.append(grid)
            self._draw_tile(self._drawn[key])
            self._stale.discard(key)
        for index, block in enumerate(self._blocks):
            if any(block.overlaps(hole) for hole in holes_changed):
                self._draw_block(index)

    def _nearest(self, focus: Floats) -> list[TileKey]:
        keys = list(self._rutted)
        corners = np.array(list(self._rutted.values())).reshape(-1, 3)[:, :2]
        return [keys[index] for index in np.argsort(np.linalg.norm(corners - focus[:2], axis=1))[:MOST_TILES]]

    def _draw_tile(self, tile: DrawnTile) -> None:
        mesh = surface.drape(tile.grid, self._terrain.height)
        heights = mesh.vertices[:, 2]
        if np.abs(heights - tile.heights).max() > VISIBLE_CHANGE:
            tile.heights = heights.copy()
            untouched, pressed = surface.split_ruts(mesh, self._terrain.undisturbed_height)
            self._draw(f"soil_{tile.slot}", untouched, self._palette.ground)
            self._draw(f"rut_{tile.slot}", pressed, self._palette.marks)

    def _draw_block(self, index: int) -> None:
        block = self._blocks[index]
        holes = [tile.grid for tile in self._drawn.values() if block.overlaps(tile.grid)]
        mesh = surface.drape_around(block, holes, self._terrain.undisturbed_height)
        self._draw(f"block_{index}", mesh, self._palette.ground)

    def _draw(self, name: str, mesh: Mesh, colour: Rgb) -> None:
        """Adding under a name in use replaces the mesh in one message, so the browser never shows half an update."""
        self._scene.add_mesh_simple(f"{self._parent}/{name}", *mesh, color=colour, cast_shadow=False)

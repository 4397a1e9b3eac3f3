"""The ground in the scene, kept in step with the soil at a bounded cost."""

import itertools
import math
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import viser

from sim_core import Simulation
from sim_core.description.data import Floats
from sim_core.terrain.view import Tile, TileWatch, surface_soils
from sim_tools.viewer import colouring, surface
from sim_tools.viewer.blocks import Block, Layout
from sim_tools.viewer.colouring import Rgb, Shade
from sim_tools.viewer.surface import Grid, Mesh

MOST_TILES = 512  # drawn at once, nearest to the followed robot first
TILES_PER_SHEET = 4  # that share their meshes: a browser pays by the mesh, and the link by what is sent again
TILES_PER_UPDATE = 24  # so that a browser opened late in a long drive catches up without a stall
GRID_COLOUR: Rgb = (128, 132, 138)
GRID_SIDE, GRID_STRIDE = 64.0, 8.0  # m, of the square that has a grid, and of the steps in which it follows a robot
GRID_LIFT = 0.002  # m
NOTHING = Mesh(np.empty((0, 3)), np.empty((0, 3), dtype=np.int64))

Parts = dict[Shade, Mesh]


@dataclass
class DrawnTile:
    slot: int  # names its scene nodes; viser remembers every name that it has seen, so slots are reused
    grid: Grid
    heights: Floats | float = np.inf
    parts: Parts = field(default_factory=dict)

    @property
    def hole(self) -> Block:
        return Block(*self.grid.x[[0, -1]], *self.grid.y[[0, -1]])


class Painter:
    """Draws groups of meshes, one for each shade.

    viser colours a mesh by its vertices only as glTF, which a browser hides while it loads a new one, so ruts would
    flicker. A plain mesh added under a name in use replaces the old one at once.
    """

    def __init__(self, scene: viser.SceneApi, parent: str, sim: Simulation) -> None:
        self._scene, self._parent, self._soils = scene, parent, surface_soils(sim.world.terrain)
        self._mode = colouring.BY_SOIL
        self._groups: dict[str, list[tuple[Shade, viser.MeshHandle]]] = {}

    def draw(self, group: str, parts: Parts) -> None:
        for number in range(len(parts), len(self._groups.get(group, ()))):
            self._add(f"{group}_{number}", Shade(0, 0), NOTHING)
        self._groups[group] = [
            (shade, self._add(f"{group}_{number}", shade, mesh)) for number, (shade, mesh) in enumerate(parts.items())
        ]

    def colour_by(self, mode: str) -> None:
        if mode != self._mode:
            self._mode = mode
            for shade, node in itertools.chain(*self._groups.values()):
                node.color = colouring.colour_of(shade, self._soils, mode)

    def _add(self, name: str, shade: Shade, mesh: Mesh) -> viser.MeshHandle:
        colour, walls = colouring.colour_of(shade, self._soils, self._mode), name.startswith("plinth")
        return self._scene.add_mesh_simple(
            f"{self._parent}/{name}",
            *mesh,
            color=colour,
            flat_shading=walls,
            side="double" if walls else "front",
            cast_shadow=False,
        )


class Ground:
    def __init__(self, scene: viser.SceneApi, parent: str, sim: Simulation) -> None:
        assert sim.terrain is not None and sim.world.terrain is not None
        self._terrain, self._description = sim.terrain, sim.world.terrain
        self.painter = Painter(scene, parent, sim)
        self._watch, self._layout = TileWatch(sim.terrain), Layout(self._description)
        self._tiles: dict[Tile, DrawnTile] = {}
        self._stale: dict[Tile, None] = {}  # of those drawn, the longest waiting first
        self._outline: list[Block] = []  # before holes divide them
        self._blocks: dict[Block, tuple[int, bytes]] = {}  # each one's slot, and the holes that it was drawn with

        rigid = self._description.soil is None
        self._bottom = float(self._description.heights.min()) - (0.1 if rigid else 1.0)
        if (continuum := self._description.continuum) is not None:
            self._bottom -= continuum.depth
        self._undisturbed = partial(sim.terrain.height_without_pit, with_ruts=False)
        self._pit = sim.terrain.pit
        if (grains := self._description.grains) is not None:
            self._bottom -= grains.depth / math.cos(grains.slope)
            sides = surface.skirt(Grid(self._pit[0, :2], self._pit[0, 2:]), self._undisturbed, self._bottom)
            self.painter.draw("plinth_pit", {Shade(0, colouring.UNDISTURBED): sides})
        lines = Grid(*(surface.thinned(lines, surface.MOST_SQUARES + 1) for lines in self._layout.relief))
        plinth = surface.plinth(lines, self._undisturbed, self._bottom)
        self.painter.draw("plinth", {Shade(0, colouring.UNDISTURBED): plinth})
        self._scene, self._grid_name = scene, f"{parent}/grid" if rigid else None
        self._grid_holes = np.array([continuum.bounds]) if continuum and continuum.depth else self._pit
        self._gridded: list[tuple[float, float]] = []  # from and to, along x and y

    def restart(self) -> None:
        """Reads all of it again, after a reset."""
        self._watch, self._stale = TileWatch(self._terrain), dict.fromkeys(self._tiles)

    def update(self, step: int, focus: Floats) -> None:
        """Draws what has changed since the last update. `step` is one that the simulation has reached."""
        if self._grid_name is not None:
            self._update_grid(self._grid_name, focus)
        holes_changed, outline = self._update_tiles(step, focus), self._layout.around(focus)
        if holes_changed or outline is not self._outline:
            self._outline = outline
            self._update_blocks()

    def _update_grid(self, name: str, focus: Floats) -> None:
        relief, spans = self._layout.relief, []
        for lines, middle in zip(relief, GRID_STRIDE * np.round(focus[:2] / GRID_STRIDE), strict=True):
            start = max(min(middle - GRID_SIDE / 2, lines[-1] - GRID_SIDE), lines[0])
            spans.append((start, min(start + GRID_SIDE, lines[-1])))
        if spans != self._gridded:
            self._gridded = spans
            within = (surface.merged(*span, lines) for span, lines in zip(spans, relief, strict=True))
            grid = Grid(*(surface.thinned(lines, surface.MOST_SQUARES // 2 + 1) for lines in within))
            stripes = surface.grid_stripes(grid, self._undisturbed, self._grid_holes)
            self._scene.add_mesh_simple(
                name, *stripes, color=GRID_COLOUR, cast_shadow=False, position=(0, 0, GRID_LIFT)
            )

    def _update_tiles(self, step: int, focus: Floats) -> bool:
        self._stale |= {tile: None for tile in self._watch.changed(step) if tile in self._tiles}
        wanted = self._watch.nearest(focus, MOST_TILES)
        # Tiles not yet drawn go first, or those under the wheels could take every turn.
        new = [tile for tile in wanted if tile not in self._tiles][:TILES_PER_UPDATE]
        unwanted = sorted(self._tiles.keys() - set(wanted), key=lambda old: math.dist((old.x, old.y), focus[:2]))
        sheets = set()
        stale = list(self._stale)[: TILES_PER_UPDATE - len(new)]
        for tile in stale + new:
            if tile not in self._tiles:
                slot = len(self._tiles)
                if slot == MOST_TILES:
                    slot = self._tiles.pop(unwanted.pop()).slot
                grid = surface.tile_lines(self._terrain.cell, self._layout.relief, tile.x, tile.y, tile.size)
                self._tiles[tile] = DrawnTile(slot, grid)
            if self._reshape(self._tiles[tile]):
                sheets.add(self._tiles[tile].slot // TILES_PER_SHEET)
        self._stale = {tile: None for tile in list(self._stale)[len(stale) :] if tile in self._tiles}
        for sheet in sheets:
            self._draw_sheet(sheet)
        return bool(new)

    def _reshape(self, tile: DrawnTile) -> bool:
        """Returns whether there is a change to see."""
        pit, (x, y) = tile.hole.overlapping(self._pit), tile.grid
        grid = Grid(
            surface.merged(*x[[0, -1]], x, pit[:, :2].ravel()), surface.merged(*y[[0, -1]], y, pit[:, 2:].ravel())
        )
        mesh = surface.drape(self._description, grid, self._terrain.height_without_pit, pit)
        x, y, z = mesh.vertices.T
        if np.abs(z - tile.heights).max() <= surface.UNSEEN:
            return False
        tile.heights, tile.parts = z, self._by_shade(mesh, self._undisturbed(x, y) - z, with_ruts=True)
        return True

    def _draw_sheet(self, sheet: int) -> None:
        alike = defaultdict(list)
        for tile in self._tiles.values():
            if tile.slot // TILES_PER_SHEET == sheet:
                for shade, mesh in tile.parts.items():
                    alike[shade].append(mesh)
        self.painter.draw(f"sheet_{sheet}", {shade: surface.joined(alike[shade]) for shade in sorted(alike)})

    def _update_blocks(self) -> None:
        """Ruts lie below the undisturbed surface, which would hide them, so each tile has a hole in its blocks."""
        holes = np.array([tile.hole for tile in self._tiles.values()]).reshape(-1, 4)
        wanted: dict[Block, Floats] = {}
        for block in self._outline:
            wanted |= self._layout.with_holes(block, holes)
        freed = {self._blocks.pop(block)[0] for block in self._blocks.keys() - wanted.keys()}
        taken = {slot for slot, _ in self._blocks.values()}
        free = (slot for slot in itertools.count() if slot not in taken)
        for block, own in wanted.items():
            slot, drawn_with = self._blocks[block] if block in self._blocks else (next(free), None)
            if drawn_with != own.tobytes():
                self._blocks[block] = slot, own.tobytes()
                self.painter.draw(f"block_{slot}", self._block_parts(block, own))
                freed.discard(slot)
        for slot in freed:
            self.painter.draw(f"block_{slot}", {})

    def _block_parts(self, block: Block, holes: Floats) -> Parts:
        holes = np.vstack([holes, block.overlapping(self._pit)])
        grid, heights = self._layout.lines(block, holes), self._undisturbed
        mesh = surface.drape(self._description, grid, heights, holes)
        if self._layout.is_thinned(block) and not len(block.overlapping(self._pit)):
            mesh = surface.joined([mesh, surface.skirt(grid, heights, self._bottom)])
        return self._by_shade(mesh, np.zeros(len(mesh.vertices)), with_ruts=False)

    def _by_shade(self, mesh: Mesh, sinkages: Floats, *, with_ruts: bool) -> Parts:
        x, y, sinkage = (values[mesh.faces].mean(axis=1) for values in (*mesh.vertices.T[:2], sinkages))
        count = len(colouring.BANDS)
        shades = count * self._terrain.surface_index(x, y, with_ruts=with_ruts) + np.searchsorted(
            colouring.EDGES, sinkage
        )
        return {Shade(*divmod(shade, count)): mesh.part(shades == shade) for shade in np.unique(shades).tolist()}

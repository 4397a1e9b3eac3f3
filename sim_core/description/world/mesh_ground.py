"""The ground of an SDF world where it is made of meshes or boxes: as a terrain, or as the floors of rigid objects."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from ..data import Object, Terrain
from ..errors import Place, some
from ..formats.sdf.entities import as_object
from ..formats.sdf.ground import collision_name, sheets_to_shapes
from ..formats.sdf.links import Collision, Link
from ..formats.sdf.models import Body
from ..formats.sdf.nodes import Report
from ..geometry.grids import edges
from ..geometry.resting import undisturbed_heights
from ..terrain.keys import SIDES, TerrainKeys, is_named
from ..terrain.mesh_choice import Choice, choose_ground
from ..terrain.mesh_relief import PIT, Cutter, lay_grid, sample_ground
from ..terrain.shells import Shell


def _name(link: Link, collision: Collision) -> str:
    """Empty for the slab that stands for a plane, which is never ground."""
    is_plane = collision.node.tag == "plane" or collision.node.find("geometry/plane")
    return "" if is_plane else collision_name(link, collision.node)


def _listed(shells: Sequence[Shell]) -> str:
    return some(dict.fromkeys(repr(shell.solid.thing.name) for shell in shells), 4)


class MeshGround:
    """`things` are the world's static models as objects, with whatever became terrain taken out of them."""

    def __init__(self, bodies: Sequence[Body], report: Report, top: Place) -> None:
        self._report, self._top, self.things = report, top, dict[Body, Object]()
        for body in bodies:
            if body.anchored and not body.is_robot:
                sheets_to_shapes(body, report)
                self.things[body] = as_object(body, report)
        self._others = np.reshape([body.pose[:3, 3] for body in bodies if body not in self.things], (-1, 3))
        self._choice = Choice()

    @property
    def is_found(self) -> bool:
        return bool(self._choice.shells)

    def choose(self, base: Terrain | None, named: Collection[str] | None) -> Terrain | None:
        """Returns the base, unless it has to go."""
        names = {
            thing: [_name(link, each) for link in body.links for each in link.collisions]
            for body, thing in self.things.items()
        }
        self._choice = choose_ground(names, self._others, undisturbed_heights(base), named)
        offered, taken = [name for own in names.values() for name in own], self._choice.shells
        for index, name in enumerate(named or ()):
            is_shape = any(is_named(each, [name]) for each in offered)
            if is_shape and not any(is_named(shell.solid.name, [name]) for shell in taken):
                raise (self._top / "ground" / index).error(
                    f"{name!r} has no mesh, box or cylinder with a top that is gentle enough for ground. Check its "
                    "<pose>: z must be up."
                )
        if self._choice.hides_ground:
            self._report.add("ignored", f"the world's plane or heightmap, since it lies over {_listed(taken)}")
        return None if self._choice.hides_ground else base

    def mark_floors(self) -> None:
        """The ground stays as it is, and bodies are set down on it."""
        for body, thing in self.things.items():
            if own := [shell for shell in self._choice.shells if shell.solid.thing is thing]:
                shapes = (
                    replace(shape, floors=tuple(s.upward.astype(np.int32) for s in own if s.solid.shape is shape))
                    for shape in thing.collisions
                )
                self.things[body] = replace(thing, collisions=tuple(shapes))
                self._report.add("assumed", "the ground, on which bodies are set down", thing.name)

    def take_terrain(self, base: Terrain | None, keys: TerrainKeys) -> Terrain:
        shells, place = self._choice.shells, self._top / "terrain"
        with (place / "spacing").blame():
            grid = lay_grid(shells, base, (keys.size[0], keys.size[1]) if keys.size else None, keys.spacing)
        if not SIDES[0] <= min(grid.size) <= max(grid.size) <= SIDES[1]:
            size = "{:g} x {:g} m".format(*grid.size)
            raise place.error(
                f"{_listed(shells)} covers {size}, and a side must be from {SIDES[0]:g} to {SIDES[1]:g} m"
            )
        with (place / "size").blame():
            terrain = sample_ground(shells, base, grid)
        cutter, owners = Cutter(shells, terrain, grid), {shell.solid.thing for shell in shells}
        text = (
            f"the terrain{', with the plane or heightmap' * bool(base)}, as heights every {grid.steps.max():.2g} m as "
            f"far as {edges(terrain)}. What stands over {cutter.proud:.2g} m out of it stays solid"
        )
        for body, thing in self.things.items():
            if thing in owners or not thing.collisions:  # the ground may be drawn by a model of its own
                self.things[body] = cutter.remainder(thing)
            if thing in owners:
                self._report.add("assumed", text, thing.name)
        if terrain.bottom is not None:
            self._report.add("assumed", f"a pit {PIT:g} m deep in the terrain, wherever the ground has a hole or ends")
        return terrain

    def warn_of_doubts(self, base: Terrain | None) -> None:
        """For a world that asks for a terrain, and does not name its ground."""
        doubtful, taken = self._choice.doubtful, self._choice.shells
        if taken or base:
            if not doubtful:
                return
            where = _listed(taken) if taken else "the world's plane"
        elif any(thing.collisions for thing in self.things.values()):
            where = "flat at z = 0, since no model of the world looks like ground"
        else:
            return
        example = doubtful[0].solid.thing.name if doubtful else "NAME"
        text = (
            f"The terrain is {where}. {f'{_listed(doubtful)} stays solid, and takes no soil. ' * bool(doubtful)}"
            f"To make a model the ground, add `ground: {example}`; `ground: []` says that none is."
        )
        self._report.add("doubtful", text)
        logging.getLogger("grouser").warning("%s: %s", self._top.file, text)

"""One robot, read from a robot's file or a world's, alone on a plane of the ground that was asked for."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sim_core.description import DescriptionError, data, load_entity
from sim_core.description.errors import Place, suggest
from sim_core.description.geometry.spatial import AXES, extent
from sim_core.description.geometry.transforms import link_transforms
from sim_core.description.world.loading import build_as_written, build_world, find_world, is_robot_file, read_world
from sim_core.rigid.control.drives import plan_twist

CRAWL = 0.07  # a Froude number, so that small and large robots are tested alike
UNLIMITED = 1e3  # m/s
USUAL_SPEED = 1.0  # m/s, for a robot with no speed limit
STEEPEST = math.radians(80.0)  # as in a world file
LEVEL = data.Terrain((1.0, 1.0), np.zeros((2, 2)))  # rigid; in place of a terrain that a world lacks
ANYWHERE = ["1000", "1000"]  # m of ground, so that the world's own robots and objects can still be set down


def pick_robot(world: data.World, name: str | None) -> data.Robot:
    robots = {robot.name: robot for robot in world.robots}
    candidates = [robot for robot in world.robots if not robot.scenery]
    if name is None and len(candidates) == 1:
        return candidates[0]
    if name in robots:
        return robots[name]
    if not candidates:
        raise DescriptionError(f"world {world.name!r} has no robot to test")
    problem = "has several robots, so name one (--robot)" if name is None else f"has no robot {name!r}"
    raise DescriptionError(f"world {world.name!r} {problem}. {suggest(name or '', robots)}")


def reach_of(robot: data.Robot) -> data.Floats:
    """How far its collision shapes reach from the root link along +x, +y, +z, -x, -y and -z, as it starts."""
    frames = link_transforms(robot)
    reaches = [extent(shape, frames[link.name], AXES) for link in robot.links for shape in link.collisions]
    return np.max(reaches, axis=0) if reaches else np.zeros(6)


def hindrance(world: data.World, robot: data.Robot) -> str | None:
    """Why the robot cannot be driven through the tests."""
    if robot.fixed_base:
        return "its base is fixed"
    if robot.kinematic:
        return "it is kinematic, so no slope would stop it"
    if not robot.drive or not any(wheel.driven for wheel in robot.drive.wheels):
        return "it has no drive. If it has wheels or tracks, name them under `drive` in a world file"
    if not reach_of(robot).any():
        return "none of its links has a collision shape"
    if plan_twist(robot, UNLIMITED, 0.0, 0.0).twist[0] <= 0.0:
        return "its drive's speed limits do not let it go forwards"
    if world.terrain and world.terrain.model == "dem":
        return "its ground is a bed of grains, which is too small for these tests. Choose a soil (--ground)"
    if world.terrain and world.terrain.model == "mpm" and not world.terrain.soil_depth:
        return "its continuum soil is only in piles. Give `terrain.depth`, or choose a ground (--ground)"
    return None if any(world.gravity) else "its world has no gravity"


@dataclass(frozen=True)
class Course:
    """It keeps the world's physics, strength of gravity and kind of ground, but not the ground's shape."""

    world: data.World
    robot: data.Robot

    @classmethod
    def of(cls, source: "Course | data.World | data.Robot", robot: str | None = None) -> "Course":
        """A lone robot, or one in a world with no terrain, is on rigid ground."""
        if isinstance(source, Course):
            return source
        world = data.World(source.name, robots=(source,)) if isinstance(source, data.Robot) else source
        chosen = pick_robot(world, robot)
        if reason := hindrance(world, chosen):
            raise DescriptionError(f"robot {chosen.name!r} cannot be driven: {reason}")
        return cls(world, replace(chosen, position=(0.0, 0.0), rotation=np.eye(3), sensors=(), board=None))

    @cached_property
    def ground(self) -> data.Terrain:
        return self.world.terrain or LEVEL

    @cached_property
    def reach(self) -> data.Floats:
        return reach_of(self.robot)

    @property
    def length(self) -> float:
        return float(self.reach[0] + self.reach[3])

    @property
    def half_width(self) -> float:
        """Of the lane that the root link must keep to."""
        return max(1.0, 2.0 * self.length)

    @property
    def gravity(self) -> float:
        return math.hypot(*self.world.gravity)

    @cached_property
    def top_speed(self) -> float:
        """The most [m/s] that the drive's limits allow and that its motors reach with no load; may be infinite."""
        speed = plan_twist(self.robot, UNLIMITED, 0.0, 0.0).twist[0]
        return speed if speed < UNLIMITED else math.inf

    @property
    def dash_speed(self) -> float:
        return self.top_speed if math.isfinite(self.top_speed) else USUAL_SPEED

    @property
    def crawl(self) -> float:
        """The speed [m/s] of a climb."""
        return min(CRAWL * math.sqrt(self.gravity * self.length), 0.5 * self.top_speed)

    def laid(self, distance: float, slope: float = 0.0) -> data.World:
        """With room to drive so far [m] along +x from the origin, on ground that rises that way [rad]."""
        if not abs(slope) <= STEEPEST + 1e-9:
            raise DescriptionError(f"a slope of {math.degrees(slope):g}° is past the limit of 80°")
        cell, margin = self.ground.cell, 2.0 * self.half_width + 2.0 * float(self.reach.max())
        half_length, half_width = (cell * math.ceil(side / cell) for side in (distance + margin, margin))
        continuum, bounds = self.ground.continuum, (-half_length, half_length, -half_width, half_width)
        if continuum and self.ground.model == "mpm":
            continuum = replace(continuum, soils=continuum.soils[:1], bounds=bounds, piles=())
        terrain = data.Terrain(
            size=(2.0 * half_length, 2.0 * half_width),
            heights=math.tan(slope) * half_length * np.array([[-1.0, 1.0], [-1.0, 1.0]]),
            material=self.ground.material,
            soil=self.ground.soil,
            cell=cell,
            model=self.ground.model,
            continuum=continuum if self.ground.model == "mpm" else None,
            depth=self.ground.depth,
        )
        alone = replace(self.world, robots=(self.robot,), objects=(), rfid_tags=(), faults=())
        return replace(alone, gravity=(0.0, 0.0, -self.gravity), terrain=terrain)


def _terrain(ground: str, own: Any) -> dict[str, Any]:
    kept = ("cell", "friction", "material")
    keys = {key: own[key] for key in kept if key in own} if isinstance(own, dict) else {}
    if ground == "rigid":
        return keys | {"size": ANYWHERE}
    return keys | {"size": ANYWHERE, "soil": str(Path(ground).absolute()) if Path(ground).is_file() else ground}


def load_platform(source: Path | str, ground: str | None = None, friction: float | None = None) -> data.World:
    """`ground` is "rigid", or a soil's name or file. It is set before the robot is read, since soil feels grousers."""
    file = find_world(source)
    if ground:
        build_world({"terrain": _terrain(ground, None)}, Place(Path("--ground")), {})  # so that an error names it
    if is_robot_file(file):
        world = build_world({"terrain": _terrain(ground or "rigid", None)}, Place(file), {})
        world = (
            replace(world, robots=(robot,)) if isinstance(robot := load_entity(world, uri=file), data.Robot) else world
        )
    else:
        content, top = read_world(file)
        if ground and isinstance(content, dict):
            content = content | {"terrain": _terrain(ground, content.get("terrain"))}
        world = build_as_written(content, top, {})
    if friction is None:
        return world
    terrain = world.terrain or LEVEL
    return replace(world, terrain=replace(terrain, material=replace(terrain.material, friction=friction)))

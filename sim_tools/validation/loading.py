"""Reads a robot, or a world with one, onto the ground that was asked for."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from sim_core.description import data, load_entity
from sim_core.description.errors import Place
from sim_core.description.world.loading import build_world, find_world, is_robot_file, read_world
from sim_tools.validation.course import LEVEL

ANYWHERE = ["1000", "1000"]  # m of ground, so that the world's own robots and objects can still be set down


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
        world = build_world(content, top, {})
    if friction is None:
        return world
    terrain = world.terrain or LEVEL
    return replace(world, terrain=replace(terrain, material=replace(terrain.material, friction=friction)))

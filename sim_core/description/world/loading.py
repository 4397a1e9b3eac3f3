"""Reads a world file."""

import math
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..data import AIR_DENSITIES, EARTH_FIELD, Location, Note, Object, Penalty, Robot, Terrain, Weather, World
from ..errors import DescriptionError, Place, suggest
from ..files.packages import Packages, own_share
from ..files.yaml_file import read_yaml
from ..formats.sdf.scene import is_sdf
from ..geometry.grids import edges
from ..geometry.spatial import triple
from ..robot.grousers import footing_of
from ..robot.naming import name_robots
from ..schema.environment import build_sun, usual_pressure
from ..schema.fields import ZERO
from ..schema.validation import validate
from ..sensors.catalogue import require_few_rays
from ..soil.checks import require_support
from ..terrain.building import build_terrain, generator
from ..terrain.pit import line_pit
from ..terrain.rocks import build_rocks
from .faults import build_faults
from .keys import WorldKeys
from .objects import build_object, build_rfid_tags
from .robots import Documents, build_robot
from .sdf_base import open_base

ROBOT_SUFFIXES = (".urdf", ".xacro", ".xml")


def shipped_worlds() -> dict[str, Path]:
    return {file.stem: file for file in sorted((own_share() / "worlds").glob("*.yaml"))}


def find_world(path_or_name: Path | str) -> Path:
    """A file comes before a shipped world of the same name; a folder, such as a recording, does not."""
    text = str(path_or_name)
    if "://" in text:
        return Packages().locate(text, Path.cwd(), model=True)
    path, shipped = Path(os.path.expanduser(text)), shipped_worlds()
    if os.path.exists(path) and not (os.path.isdir(path) and text in shipped):
        return path
    if text in shipped:
        return shipped[text]
    if path.suffix or len(path.parts) > 1:
        raise DescriptionError(f"{text}: there is no such file. The shipped worlds are {', '.join(shipped)}.")
    raise DescriptionError(f"{text}: there is no such file or shipped world. {suggest(text, shipped)}")


def is_robot_file(file: Path) -> bool:
    return file.suffix.lower() in ROBOT_SUFFIXES and not is_sdf(file)


def load_world(path_or_name: Path | str) -> World:
    """Reads a YAML or SDF world, or the shipped world of that name, and every file that it names."""
    return build_world(*read_world(path_or_name), {})


def read_world(path_or_name: Path | str) -> tuple[Any, Place]:
    file = find_world(path_or_name)
    if is_robot_file(file):
        raise DescriptionError(
            f"{file}: is a robot, not a world. Name it in a YAML file: "
            f"{{terrain: {{}}, robots: [{{description: {file.name}}}]}}"
        )
    return ({}, Place(file)) if is_sdf(file) else read_yaml(file)


def build_world(content: Any, top: Place, documents: Documents) -> World:
    file, keys = top.file, validate(WorldKeys, content, top)
    notes = list(remarks(keys, top))

    paths = [file.absolute().parent / os.path.expanduser(path) for path in keys.package_paths]
    notes += [Note("missing", f"package_paths: there is no folder {path}") for path in paths if not os.path.isdir(path)]
    packages = Packages(paths, [file])
    base = open_base(file, keys, top, packages)
    keys = base.under(keys) if base else keys
    terrain, gravity = base.ground(keys) if base else None, math.hypot(*keys.gravity)
    if keys.terrain:
        terrain = build_terrain(
            keys.terrain, top / "terrain", packages, keys.materials, notes, keys.seed, gravity, terrain
        )
        require_support(terrain, gravity, top / "terrain")
    footing = footing_of(terrain)

    bodies: dict[str, Robot | Object] = {}
    for index, robot in enumerate(keys.robots):
        place = top / "robots" / index
        add(
            build_robot(robot, 1 / keys.timestep, place, packages, keys.materials, footing, documents),
            bodies,
            terrain,
            place,
        )
    for index, entry in enumerate(keys.objects):
        place, name = top / "objects" / index, entry.name or f"{entry.shapes[0]}_{index}"
        add(build_object(name, entry, place, packages, keys.materials, notes), bodies, terrain, place)
    if base:
        bodies |= {body.name: body for body in base.bodies(keys, footing, replaced=set(bodies))}
        notes += base.notes()
    if terrain and keys.terrain and keys.terrain.rocks:
        place, random = top / "terrain" / "rocks", generator(keys.terrain, "rocks", keys.seed)
        for rocks in build_rocks(keys.terrain.rocks, terrain, bodies.values(), random, place, keys.materials, notes):
            add(rocks, bodies, terrain, place)
    if terrain:
        bodies |= {part.name: part for part in line_pit(terrain, bodies)}

    robots = name_robots([body for body in bodies.values() if isinstance(body, Robot)], keys.robots, top / "robots")
    planet = named if (named := str(content.get("gravity"))) in AIR_DENSITIES else "earth"
    require_few_rays(robots, top / "robots")
    world = World(
        name=file.absolute().stem,
        timestep=keys.timestep,
        seed=keys.seed,
        gravity=triple(keys.gravity),
        contact_stiffness=keys.physics.contact_stiffness,
        contact=keys.physics.contact,
        penalty=Penalty(**keys.physics.penalty.model_dump()),
        integrator=keys.physics.integrator,
        sleep=keys.physics.sleep,
        wind=triple(keys.wind),
        air_density=AIR_DENSITIES[planet] if keys.air_density is None else keys.air_density,
        air_pressure=usual_pressure(planet, keys.air_density) if keys.air_pressure is None else keys.air_pressure,
        location=Location(**keys.location.model_dump()),
        magnetic_field=triple(keys.magnetic_field or (EARTH_FIELD if planet == "earth" else ZERO)),
        sun=build_sun(keys.sun, base.scene.sun if base else None, planet),
        weather=Weather(**keys.weather.model_dump(exclude_none=True)),
        terrain=terrain,
        robots=tuple(robots),
        objects=tuple(body for body in bodies.values() if isinstance(body, Object)),
        package_paths=(*paths, *(base.model_folders() if base else ())),
        notes=tuple(notes),
    )
    tags = build_rfid_tags(keys.rfid_tags, {thing.name for thing in world.objects}, top / "rfid_tags")
    return replace(world, rfid_tags=tags, faults=build_faults(keys.faults, world, top / "faults"))


def add(body: Robot | Object, bodies: dict[str, Robot | Object], terrain: Terrain | None, place: Place) -> None:
    if bodies.setdefault(body.name, body) is not body:
        raise (place / "name").error(f"another robot or object is named {body.name!r}; give each its own name")
    if terrain and len(body.position) == 2:
        (x, y), (length, width) = body.position, terrain.size
        if abs(x - terrain.centre[0]) > length / 2 or abs(y - terrain.centre[1]) > width / 2:
            raise (place / "position").error(
                f"[{x:g}, {y:g}] cannot be set down on ground that ends at {edges(terrain)}. "
                "Move it, or give a third number."
            )


def remarks(keys: WorldKeys, top: Place) -> list[Note]:
    """Settings that are valid, but may not do what their author expects."""
    notes = []
    for key, model in (("penalty", "penalty"), ("contact_stiffness", "convex")):
        if key in keys.physics.model_fields_set and keys.physics.contact != model:
            notes.append(Note("ignored", f"physics.{key}: it is for {model} contact, not {keys.physics.contact}"))
    angles = [(top / "objects" / index, entry.rpy) for index, entry in enumerate(keys.objects)]
    for index, robot in enumerate(keys.robots):
        place = top / "robots" / index
        angles.append((place, robot.rpy))
        angles += [(place / "sensors" / number, sensor.rpy) for number, sensor in enumerate(robot.sensors)]
    for place, rpy in angles:
        if (largest := max(rpy, key=abs)) and abs(largest) > math.tau + 0.01:
            notes.append(Note("assumed", f"{place.key_path}.rpy: {largest:g} is in radians, not degrees"))
    return notes

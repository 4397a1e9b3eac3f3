"""A world's settings for the links of a robot."""

from collections.abc import Mapping
from dataclasses import replace

from .data import Link, Note
from .errors import Place, suggest
from .materials import Materials, build_drag, build_material
from .robot_schema import LinkKeys, RobotKeys
from .spatial import Tree


def known_link(name: str, tree: Tree, place: Place) -> str:
    if name not in tree.links:
        raise place.error(f"{name!r} is not a link of the robot. {suggest(name, tree.links)}")
    return name


def configure_links(
    settings: Mapping[str, LinkKeys], materials: Materials, tree: Tree, place: Place
) -> tuple[Link, ...]:
    links = dict(tree.links)
    for name, keys in settings.items():
        link = links[known_link(name, tree, place / name)]
        material = build_material(keys, link.material, materials, place / name, tree.links)
        links[name] = replace(link, material=material, drag=build_drag(keys.drag))
    return tuple(links.values())


def collision_exclusions(keys: RobotKeys, tree: Tree, place: Place, notes: list[Note]) -> tuple[tuple[str, str], ...]:
    if keys.collision_exclusions and not keys.self_collision:
        notes.append(Note("ignored", "collision_exclusions: self_collision is off, so no two links collide"))
    return tuple(
        (known_link(first, tree, place / index / 0), known_link(second, tree, place / index / 1))
        for index, (first, second) in enumerate(keys.collision_exclusions)
    )

"""The material of a surface: its own keys, over those of a named material, over its defaults."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from .data import Drag, Material
from .errors import Place, suggest
from .material_schema import DragKeys, MaterialKeys, SurfaceKeys

Materials = Mapping[str, MaterialKeys]


def build_material(
    keys: SurfaceKeys, default: Material, materials: Materials, place: Place, links: Collection[str] = ()
) -> Material:
    """`links` are those of the surface's robot, if it has one."""
    if keys.material and keys.material not in materials:
        raise (place / "material").error(
            f"{keys.material!r} is not in `materials`. {suggest(keys.material, materials)}"
        )
    material = default
    for layer in (materials[keys.material], keys) if keys.material else (keys,):
        material = replace(material, **layer.model_dump(include=set(MaterialKeys.model_fields), exclude_none=True))

    def source(key: str) -> Place:
        return place / ("material" if getattr(keys, key) is None else key)

    if (link := material.direction_link) and link not in links:
        problem = f"is not a link of the robot. {suggest(link, links)}" if links else "is only for a robot's links"
        raise source("direction_link").error(f"the direction_link {link!r} {problem}")
    if material.kinetic_friction is not None and material.kinetic_friction > material.friction:
        raise source("kinetic_friction").error(
            f"a kinetic_friction of {material.kinetic_friction:g} is above the friction at rest, "
            f"{material.friction:g}; lower it, or raise `friction`"
        )
    return material


def build_drag(keys: DragKeys | None) -> Drag | None:
    return Drag(keys.area, keys.linear, keys.angular) if keys else None

"""How a surface touches, and how a body moves through the air."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from pydantic import Field

from ..data import Drag, Material
from ..errors import Place, suggest
from .fields import Direction, Friction, Gain, Reflectivity, Section, Text


class MaterialKeys(Section):
    friction: Friction | None = Field(
        default=None,
        description="A contact takes the lower of its two sides'. Left out: 1, 0.8 for terrain, or a link's own.",
    )
    kinetic_friction: Friction | None = Field(
        default=None, description="Once sliding, for penalty contact. At most `friction`, which is its default."
    )
    cross_friction: Friction | None = Field(
        default=None,
        description="Across friction_direction; `friction` then holds along it. Left out: alike in all directions.",
    )
    friction_direction: Direction | None = Field(default=None, description="In the owner's axes. Left out: x.")
    direction_link: Text | None = Field(
        default=None, description="For a link: whose axes friction_direction is in, such as a link that does not spin."
    )
    restitution: float | None = Field(
        default=None, ge=0, le=1, description="Rebound speed over impact speed. Left out: 0."
    )
    rolling_friction: float | None = Field(
        default=None, ge=0, le=10, description="The greatest torque over the normal force, in m. Left out: 0."
    )
    spinning_friction: float | None = Field(default=None, ge=0, le=10, description="Likewise, about the normal.")
    reflectivity: Reflectivity | None = Field(
        default=None, description="To a lidar: 1 is white, and more is a retroreflector. Left out: from the colour."
    )
    radar_reflectivity: float | None = Field(
        default=None, ge=0, le=1e6, description="Cross-section over projected area. Left out: 1, or 0.001 for ground."
    )
    radio_loss_db: float | None = Field(default=None, ge=0, le=1e3, description="Of RFID through it. Left out: 6.")


class SurfaceKeys(MaterialKeys):
    material: Text | None = Field(default=None, description="One of `materials`. The keys beside it come first.")


class DragKeys(Section):
    area: float = Field(default=0.0, ge=0, le=1e6, description="Drag coefficient times frontal area, in m^2.")
    linear: Gain = Field(default=0.0, description="N s/m")
    angular: Gain = Field(default=0.0, description="N m s/rad")


Materials = Mapping[str, MaterialKeys]


def build_material(
    keys: SurfaceKeys, default: Material, materials: Materials, place: Place, links: Collection[str] = ()
) -> Material:
    """Its own keys, over those of a named material, over its defaults. `links` are those of its robot, if any."""
    if keys.material:
        (place / "material").require(keys.material, materials, "{} is not in `materials`")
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

"""Slip compliance: a surface's <slip1> and <slip2>, and the wheel slip plug-ins of gz-sim and Gazebo Classic."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from ...data import Link, Material
from ...files.tags import Tag, TagError, Tags, plugin_name
from ...geometry.spatial import Tree, triple
from ...robot.links import LinkKeys
from ...robot.wheels import rim
from ...slip import MOST_SLIP, Slip, slip_of
from .friction import FRICTION_KEYS, last, with_anisotropy

WHEEL_SLIP = "(?<!lookup)wheelslip"
ODE = "collision/surface/friction/ode/"  # sdformat passes no bare <slip1> of a URDF on


def with_slip(links: Iterable[Link], tags: Tags, tree: Tree, settings: Mapping[str, LinkKeys]) -> tuple[Link, ...]:
    """After their friction has been read. A link whose friction the world gives has no slip."""
    named = {link.name: link for link in links}
    kept = {name: named[name] for name in named.keys() & settings if settings[name].model_fields_set & FRICTION_KEYS}
    for name in dict.fromkeys(block.get("reference") for block in tags.gazebo if block.get("reference") in named):
        blocks = [block for block in tags.gazebo if block.get("reference") == name]
        with tags.trying(f"link {name!r}"):
            named[name] = replace(named[name], material=_surface(blocks, named[name], tree))
    for plugin in tags.plugins(WHEEL_SLIP):
        for wheel in plugin.use().all("wheel"):
            name = wheel.get("link_name")
            with tags.trying(f"{plugin_name(plugin)}: wheel {name!r}", wheel):
                if name not in named:
                    raise TagError("there is no such link")
                named[name] = replace(named[name], material=_wheel(wheel, named[name], tree))
    return tuple((named | kept).values())


def _across(material: Material) -> float:
    return material.friction if material.cross_friction is None else material.cross_friction


def _surface(blocks: list[Tag], link: Link, tree: Tree) -> Material:
    found = last(blocks, ODE + "slip1"), last(blocks, ODE + "slip2")
    if not (slip := slip_of(*(tag.as_number() if tag else 0.0 for tag in found))):
        return link.material
    material, direction = link.material, last(blocks, ODE + "fdir1", "fdir1")
    if direction and any(direction.as_numbers(3)):
        material = with_anisotropy(material, _across(material), direction, link, tree)
    return replace(material, slip=slip)


def _wheel(wheel: Tag, link: Link, tree: Tree) -> Material:
    """A compliance c is slip over force as a share of <wheel_normal_force> N, so s = c radius |spin| / N."""
    joint = (tree.chains[link.name] or [None])[-1]
    if joint is None or joint.kind == "prismatic":
        raise TagError("it does not turn on a joint")
    radius = wheel.number("wheel_radius", least=0) or rim(tree, joint).radius
    if not (radius and (load := wheel.number("wheel_normal_force", least=0))):
        raise TagError("it needs a <wheel_radius> and a <wheel_normal_force> above zero")
    lateral, longitudinal = (
        min(max(wheel.number(f"slip_compliance_{way}") or 0.0, 0.0) * radius / load, MOST_SLIP)
        for way in ("lateral", "longitudinal")
    )
    material, axle = link.material, tree.axis(joint)
    direction = tree.frames[material.direction_link or link.name][:3, :3] @ material.friction_direction
    frictions = material.friction, _across(material)
    sideways, ahead = frictions if abs(direction @ axle) > np.sqrt(0.5) else frictions[::-1]
    own = triple(axle @ tree.frames[link.name][:3, :3])
    material = replace(material, friction=sideways, cross_friction=ahead, friction_direction=own, direction_link=None)
    return replace(material, slip=Slip(lateral, longitudinal, follows_spin=True))

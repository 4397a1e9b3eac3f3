"""The materials of links, from <gazebo reference="link"> tags."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...data import ALL_BITS, GRAVITIES, Link, Material, Note
from ...files.tags import FLAGS, Tag, TagError, Tags
from ...geometry.spatial import Tree, triple
from ...robot.links import LinkKeys
from ...robot.wheels import is_endless
from ...schema.fields import MOST_REFLECTIVITY

MOST_FRICTION = 100.0  # descriptions give 1e5 and more to mean no slip
USUAL_STIFFNESS = 1e12  # N/m, SDF's <kp>
# sdformat passes a <collision> on as SDF. Its <mu> is the URDF's <mu1>, and authors mix the two.
HOLDERS = ("", "collision/surface/friction/ode/", "surface/friction/ode/")
SURFACES = ("collision/surface", "surface")
RESTITUTION = "collision/surface/bounce/restitution_coefficient"
RETRO = ("laser_retro", "collision/laser_retro", "visual/laser_retro")
FRICTION_KEYS = {"material", "friction", "cross_friction", "friction_direction", "direction_link"}


def read_surfaces(tags: Tags, tree: Tree, settings: Mapping[str, LinkKeys]) -> tuple[Link, ...]:
    blocks: dict[str, list[Tag]] = {}
    for block in tags.gazebo:
        blocks.setdefault(block.get("reference"), []).append(block)
    links = dict(tree.links)
    curved = sum(any(is_curved(each) for block in own for each in block.peek(*SURFACES)) for own in blocks.values())
    load = tree.mass * GRAVITIES["earth"] / max(curved, 1)
    for name, own in blocks.items():
        spellings = (("mu1", "mu"), ("mu2",), ("fdir1",))
        found = [last(own, *(holder + tag for holder in HOLDERS for tag in names)) for names in spellings]
        bounce, retro = last(own, RESTITUTION), last(own, *RETRO)
        surfaces = [surface for block in own for surface in block.peek(*SURFACES)]
        if not (bounce or retro or any(found) or surfaces):
            continue
        with tags.trying(f"link {name!r}"):
            if name not in links:
                raise TagError("the friction in <gazebo>, since there is no such link")
            mu1, mu2, direction = found
            material = Material(coefficient(mu1), restitution=bounce.as_number(0, 1) if bounce else 0.0)
            material = replace(material, reflectivity=from_retro(retro.as_number()) if retro else None)
            # A world that gives any friction of its own does not mean to keep half of Gazebo's.
            overridden = name in settings and settings[name].model_fields_set & FRICTION_KEYS
            if coefficient(mu2) != material.friction and not overridden:
                if direction and any(direction.as_numbers(3)):
                    material = with_anisotropy(material, coefficient(mu2), direction, links[name], tree)
                elif mu2:
                    problem = "<mu2>, which with no <fdir1> would act along the world's y axis"
                    tags.note(Note("ignored", f"link {name!r}: {problem}"))
            stiffness = last(own, "kp", "collision/surface/contact/ode/kp") if any(map(is_curved, surfaces)) else None
            for surface in surfaces:
                material = with_filter(with_torsion(material, surface, load, stiffness), surface)
            links[name] = replace(links[name], material=material)
    return tuple(links.values())


def last(blocks: list[Tag], *paths: str) -> Tag | None:
    return next(reversed([tag for block in blocks for tag in block.all(*paths)]), None)


def coefficient(tag: Tag | None) -> float:
    """SDF's default is 1, and its -1 is endless."""
    if tag is None:
        return Material.friction
    return MOST_FRICTION if tag.written in ("-1", "-1.0") else min(tag.as_number(0, math.inf), MOST_FRICTION)


def is_curved(surface: Tag) -> bool:
    """Whether its torsional friction goes by how far it sinks in."""
    switches = surface.peek("friction/torsional/use_patch_radius")
    return any(FLAGS.get(tag.written.lower()) is False for tag in switches)


def with_torsion(material: Material, surface: Tag, load: float, stiffness: Tag | None) -> Material:
    """Gazebo Classic's torque is 3 pi / 16 of the coefficient, the normal force and the radius of Hertz's patch.

    On a curved surface that radius is sqrt(R d), where the depth d is here that under a steady `load` [N].
    """
    if not (torsion := surface.find("friction/torsional")):
        return material
    radius, curve = (torsion.number(f"{part}_radius", least=0) or 0.0 for part in ("patch", "surface"))
    if torsion.flag("use_patch_radius") is False:
        radius = math.sqrt(curve * load / (stiffness.as_number(1e-3, math.inf) if stiffness else USUAL_STIFFNESS))
    lever = 3 * math.pi / 16 * coefficient(torsion.find("coefficient")) * radius
    return replace(material, spinning_friction=min(lever, 10.0) if material.friction else 0.0)


def with_filter(material: Material, surface: Tag) -> Material:
    """A category that is not given is the same as the mask."""
    if surface.flag("contact/collide_without_contact"):
        return replace(material, collide_bits=0, category_bits=0)
    mask, category = (surface.find(f"contact/{name}_bitmask") for name in ("collide", "category"))
    if not (mask or category):
        return material
    return replace(material, collide_bits=bits(mask), category_bits=bits(category or mask))


def bits(tag: Tag | None) -> int:
    text = tag.written.lower() if tag else ""
    if tag and not re.fullmatch("0x[0-9a-f]{1,16}|[0-9]{0,19}", text):
        raise tag.error("a whole number, such as 3 or 0x03")
    return int(text, 16 if "x" in text else 10) & ALL_BITS if text else ALL_BITS


def from_retro(intensity: float) -> float | None:
    """<laser_retro> is the intensity that a lidar reports. Gazebo's editors write 0 where none was chosen."""
    return min(intensity / 100.0, MOST_REFLECTIVITY) if intensity > 0 else None


def with_anisotropy(material: Material, across: float, fdir1: Tag, link: Link, tree: Tree) -> Material:
    """<fdir1> is in the frame of the collision shape, unless its gz:expressed_in names a link."""
    direction = np.array(fdir1.as_numbers(3))
    direction /= math.hypot(*direction)
    owner = next((value for key, value in fdir1.element.attrib.items() if key.endswith("expressed_in")), None)
    if owner is not None and owner not in tree.links:
        raise TagError(f"<fdir1> is expressed in {owner!r}, which is not a link")
    if owner is None and link.collisions:
        direction = link.collisions[0].origin[:3, :3] @ direction
    for joint in tree.chains[link.name][-1:] if owner is None else ():
        axle = tree.axis(joint)
        ahead = np.cross(axle, (0.0, 0.0, 1.0))
        in_wheel_plane = abs(axle @ tree.frames[link.name][:3, :3] @ direction) < 0.01
        if is_endless(joint) and in_wheel_plane and np.linalg.norm(ahead) > 0.5:
            # A direction that turns with a wheel points into the ground twice a turn. Its author means "forward".
            owner, direction = joint.parent, ahead @ tree.frames[joint.parent][:3, :3] / np.linalg.norm(ahead)
    return replace(
        material, cross_friction=across, friction_direction=triple(direction.round(9) + 0.0), direction_link=owner
    )

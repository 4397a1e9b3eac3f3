"""A world's settings for the links of a robot."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field

from ..data import Geometry, Link, Note, Robot
from ..errors import Place, prefixed
from ..geometry.meshes import hull_notes
from ..geometry.spatial import Tree, extent, spokes
from ..schema.fields import Section, shorthand
from ..schema.materials import DragKeys, Materials, SurfaceKeys, build_drag, build_material
from .wheels import ROUND, is_endless


class GrouserKeys(Section):
    count: int = Field(ge=0, le=1000, description="Round the whole wheel or track. 0: it is smooth.")
    height: float = Field(ge=0, description="Beyond the rim, in m.")


def grouser_setting(given: Any) -> Any:
    if given == "shape":
        return None
    if not isinstance(given, dict):
        raise ValueError(f"must be `{{count: 24, height: 0.02}}` or `shape`, not {given!r}")
    return given


class LinkKeys(SurfaceKeys):
    mass: float | None = Field(default=None, ge=1e-9, le=1e9, description="kg. Its inertia is scaled with it.")
    grousers: Annotated[GrouserKeys | None, shorthand(Literal["shape"] | GrouserKeys | None, grouser_setting)] = Field(
        default=None, description="Left out: on soil, measured from a wheel's shapes. `shape`: those stay as they are."
    )
    drag: DragKeys | None = Field(default=None, description="Of the air.")
    convex: bool | None = Field(
        default=None, description="True: its meshes collide as hulls. False: even shallow hollows are kept."
    )


def known_link(name: str, tree: Tree, place: Place) -> str:
    return place.require(name, tree.links, "{} is not a link of the robot")


def with_masses(robot: Robot, total: float | None, settings: Mapping[str, LinkKeys], place: Place) -> tuple[Link, ...]:
    """A link keeps its centre and its shape of inertia. The links that are given no mass make up the robot's."""
    masses = {name: link.mass for name, link in settings.items() if link.mass is not None}
    factor = 1.0
    if total is not None:
        given, rest = sum(masses.values()), sum(link.inertial.mass for link in robot.links if link.name not in masses)
        if total <= given or rest == 0.0:
            raise (place / "mass").error(f"{given:g} kg are given under `links`, and the other links have {rest:g} kg")
        factor = (total - given) / rest
    links = []
    for link in robot.links:
        own = link.inertial
        if link.name in masses and own.mass == 0.0:
            raise (place / "links" / link.name / "mass").error(
                "the link has no <inertial> to scale; choose one that has"
            )
        scale = masses[link.name] / own.mass if link.name in masses else factor
        links.append(replace(link, inertial=replace(own, mass=scale * own.mass, tensor=scale * own.tensor)))
    return tuple(links)


def configure_links(
    settings: Mapping[str, LinkKeys], materials: Materials, tree: Tree, place: Place
) -> tuple[Link, ...]:
    links = dict(tree.links)
    for name, keys in settings.items():
        link = links[known_link(name, tree, place / name)]
        material = build_material(keys, link.material, materials, place / name, tree.links)
        links[name] = replace(link, material=material, drag=build_drag(keys.drag))
    return tuple(links.values())


def refine_meshes(
    settings: Mapping[str, LinkKeys], tree: Tree, notes: list[Note], *, on_grains: bool
) -> tuple[Link, ...]:
    """The links, with convex parts for their concave collision meshes. Only on grains is a wheel split unasked."""
    links = []
    for name, link in tree.links.items():
        convex, owner = settings.get(name, LinkKeys()).convex, f"link {name!r}"
        shapes = []
        for shape in link.collisions:
            wheel = bool(shape.file) and convex is None and is_wheel(shape, name, tree)
            if shape.file and not convex and (on_grains or not wheel):
                from ..geometry.concave import moving_mesh  # slow to import

                with prefixed(f"{owner}: collision mesh"):
                    shape = moving_mesh(shape, convex is False or wheel, owner, notes)
            notes += hull_notes(shape, owner)
            shapes.append(shape)
        links.append(replace(link, collisions=tuple(shapes)))
    return tuple(links)


def is_wheel(shape: Geometry, link: str, tree: Tree) -> bool:
    """Whether a shape is round about a joint that turns without end. In parts it would bump along."""
    for joint in tree.chains[link][-1:]:
        if is_endless(joint):
            directions = spokes(tree.axis(joint))
            radii = extent(shape, tree.frames[link], directions) - directions @ tree.pivot(joint)
            return bool(radii.min() > ROUND * radii.max())
    return False

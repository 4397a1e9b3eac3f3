"""Makes an object of a body that has no moving joint."""

from dataclasses import replace
from itertools import filterfalse

import numpy as np

from ... import data
from ...data import Floats, Geometry, Material, Note, Object
from ...errors import DescriptionError
from ...geometry.inertia import combined, repair_inertia
from ...geometry.meshes import hull_notes
from ...geometry.spatial import AXES, extent, triple
from .links import Collision, Link
from .looks import is_label, read_label
from .models import Body
from .nodes import Report
from .shapes import report_surface


def build_object(body: Body, report: Report) -> Object:
    """Its frame is the model's."""
    static = body.anchored
    collisions, visuals, materials = [], [], []
    for link in body.links:
        for collision in link.collisions:
            report_surface(collision.node, collision.material, report, link.owner)
            collisions.append(moved(refined(collision, link, static, report), link.pose))
            materials.append(turned(collision.material, link.pose))
        visuals += [moved(shape, link.pose) for shape in link.visuals + link.drawn_planes]
        for sensor, _ in link.sensors:
            report.add("ignored", f"a <sensor> of type {sensor.element.get('type')}", link.owner)
    plugins = [plugin for plugin, _ in body.plugins]
    for plugin in filterfalse(is_label, plugins):
        report.add("ignored", f"the plug-in {plugin.element.get('filename') or plugin.element.get('name')}", body.name)
    inertial = None if static else combined((repaired(link, report), link.pose) for link in body.links)
    if inertial and not inertial.mass:
        raise body.links[0].node.error("it has no mass. Give it one, or add <static>true</static> to its model.")
    if inertial and not collisions:
        report.add("missing", "no link has a <collision>, so nothing holds it up", body.name)
    return Object(
        body.name,
        tuple(collisions),
        inertial,
        triple(body.pose[:3, 3]),
        body.pose[:3, :3].copy(),
        one_material(collisions, materials, body.name, report),
        label=read_label(plugins, [link.node for link in body.links]),
        visuals=tuple(visuals),
    )


def moved(shape: Geometry, pose: Floats) -> Geometry:
    return replace(shape, origin=pose @ shape.origin)


def turned(material: Material, pose: Floats) -> Material:
    if material.cross_friction is None:
        return material
    return replace(material, friction_direction=triple(pose[:3, :3] @ material.friction_direction))


def refined(collision: Collision, link: Link, static: bool, report: Report) -> Geometry:
    shape, notes = collision.shape, list[Note]()
    if shape.file and not collision.node.find("geometry/mesh[@optimization='convex_hull']"):
        from ...geometry.concave import moving_mesh, static_mesh  # slow to import

        try:
            shape = static_mesh(shape, "", notes) if static else moving_mesh(shape, True, "", notes)
        except DescriptionError as error:
            raise collision.node.error(f"collision mesh: {error}") from None
    report.take(notes + hull_notes(shape, ""), ": ", link.owner)
    return shape


def repaired(link: Link, report: Report) -> data.Inertial:
    notes: list[Note] = []
    whole = repair_inertia(data.Link("", link.inertial, tuple(each.shape for each in link.collisions)), notes)
    report.take(notes, "link '': ", link.owner)
    return whole.inertial


def one_material(shapes: list[Geometry], materials: list[Material], name: str, report: Report) -> Material:
    if len(set(materials)) < 2:
        return materials[0] if materials else Material()
    report.add("assumed", "the <surface> of its largest shape for all, since an object has only one", name)
    reaches = [extent(shape, np.eye(4), AXES).sum() for shape in shapes]
    return materials[int(np.argmax(reaches))]

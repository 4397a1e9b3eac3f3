"""The free and static objects of a world."""

from dataclasses import replace

import numpy as np

from .data import Geometry, Material, Note, Object
from .errors import Place
from .images import checked_image
from .inertia import solid_inertial
from .materials import Materials, build_drag, build_material
from .meshes import collision_mesh, hull_notes
from .object_schema import ObjectKeys
from .packages import Packages
from .spatial import transform, triple


def build_object(
    name: str, keys: ObjectKeys, place: Place, packages: Packages, materials: Materials, notes: list[Note]
) -> Object:
    origin = np.eye(4)
    if keys.mesh:
        with (place / "mesh").blame():
            file = packages.locate(keys.mesh.file, place.file.parent)
            shape = collision_mesh(file, triple(keys.mesh.scale), origin)
    elif keys.box:
        shape = Geometry("box", origin, size=triple(keys.box))
    elif keys.ellipsoid:
        shape = Geometry("ellipsoid", origin, size=triple(keys.ellipsoid))
    elif keys.cone:
        shape = Geometry("cone", origin, radius=keys.cone.radius, length=keys.cone.length)
    elif keys.sphere:
        shape = Geometry("sphere", origin, radius=keys.sphere.radius)
    elif rod := keys.cylinder or keys.capsule:
        shape = Geometry("cylinder" if keys.cylinder else "capsule", origin, radius=rod.radius, length=rod.length)
    inertial = solid_inertial(shape, keys.mass) if keys.mass else None
    owner = f"object {name!r}"
    if keys.mesh and not keys.mesh.convex:
        from .concave import mesh_inertial, moving_mesh, static_mesh  # slow to import

        with (place / "mesh").blame():
            shape = moving_mesh(shape, True, owner, notes) if keys.mass else static_mesh(shape, owner, notes)
        inertial = mesh_inertial(shape, keys.mass, owner, notes) if keys.mass else None
    notes += hull_notes(shape, owner)
    if keys.colour:
        red, green, blue, alpha = (*keys.colour, 1.0)[:4]
        shape = replace(shape, colour=(red, green, blue, alpha))
    if keys.texture:
        with (place / "texture").blame():
            shape = replace(shape, texture=checked_image(packages.locate(keys.texture, place.file.parent)))
    drawn = Geometry("mesh", origin, file=shape.file, scale=shape.scale, colour=shape.colour)
    return Object(
        name=name,
        collisions=(shape,),
        visuals=(drawn,) if keys.mesh else (),
        label=keys.label,
        inertial=inertial,
        position=keys.position,
        rotation=transform((0, 0, 0), keys.rpy)[:3, :3].copy(),
        material=build_material(keys, Material(), materials, place),
        drag=build_drag(keys.drag),
        linear_velocity=triple(keys.linear_velocity),
        angular_velocity=triple(keys.angular_velocity),
    )

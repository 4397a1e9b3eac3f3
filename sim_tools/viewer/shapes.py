"""Meshes for the shapes of links and objects."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import trimesh
import viser

from sim_core.description import DescriptionError
from sim_core.description.data import Colour, Geometry, Link, Object
from sim_core.description.geometry.meshes import load_mesh

log = logging.getLogger("grouser")

PLAIN: Colour = (0.62, 0.64, 0.68, 1.0)
SECTIONS = 40  # around a cylinder, capsule or cone

Part = tuple[Geometry, trimesh.Trimesh]
Skin = viser.MeshHandle | viser.GlbHandle


def triangulate(geometry: Geometry) -> trimesh.Trimesh:
    """The shape in its owner's frame."""
    if geometry.kind == "box":
        mesh = trimesh.creation.box(geometry.size)
    elif geometry.kind == "sphere":
        mesh = trimesh.creation.icosphere(3, geometry.radius)
    elif geometry.kind == "cylinder":
        mesh = trimesh.creation.cylinder(geometry.radius, geometry.length, SECTIONS)
    elif geometry.kind == "capsule":
        mesh = trimesh.creation.capsule(geometry.length, geometry.radius, (SECTIONS // 2, SECTIONS))
    elif geometry.kind == "cone":
        mesh = trimesh.creation.cone(geometry.radius, geometry.length, SECTIONS)
        mesh.apply_translation((0, 0, -geometry.length / 2))
    elif geometry.kind == "ellipsoid":
        mesh = trimesh.creation.icosphere(3, 0.5).apply_scale(geometry.size)
    elif geometry.file is None and geometry.hull is not None:  # of a recording whose mesh has gone
        mesh = trimesh.convex.convex_hull(geometry.hull)
    elif geometry.file is None:
        mesh = trimesh.Trimesh(**trimesh.triangles.to_kwargs(geometry.triangles))
    else:
        mesh = load_mesh(geometry.file, geometry.scale)
        if geometry.faces is not None:
            mesh.update_faces(np.isin(np.arange(len(mesh.faces)), geometry.faces))
            mesh.remove_unreferenced_vertices()
    return mesh.apply_transform(geometry.origin)


def link_parts(link: Link | Object) -> list[Part]:
    """A link's or object's visuals, or its collision shapes if it has none that can be read."""
    parts = []
    for geometry in link.visuals:
        try:
            parts.append((geometry, triangulate(geometry)))
        except DescriptionError as error:
            log.warning("A visual of %r is not drawn: %s", link.name, error)
    return parts or [(geometry, triangulate(geometry)) for geometry in link.collisions]


def make_matte(gltf: dict[str, Any]) -> None:
    """glTF's materials are metal by default, and metal looks dark in a scene with no surroundings to reflect."""
    materials = gltf.setdefault("materials", [])
    materials.append({})
    for mesh in gltf["meshes"]:
        for primitive in mesh["primitives"]:
            material = materials[primitive.setdefault("material", len(materials) - 1)]
            material.setdefault("pbrMetallicRoughness", {})["metallicFactor"] = 0.0


def add_parts(scene: viser.SceneApi, parent: str, parts: Sequence[Part]) -> list[Skin]:
    """Adds one mesh for each colour, since a browser pays by the mesh."""
    alike: dict[tuple[Colour, bool], list[trimesh.Trimesh]] = defaultdict(list)
    skins: list[Skin] = []
    for index, (geometry, mesh) in enumerate(parts):
        if geometry.kind == "mesh" and geometry.colour is None and mesh.visual is not None and mesh.visual.defined:
            painted = trimesh.exchange.gltf.export_glb(trimesh.Scene(mesh), tree_postprocessor=make_matte)
            skins.append(scene.add_glb(f"{parent}/painted_{index}", painted))
        else:
            alike[geometry.colour or PLAIN, geometry.kind in ("sphere", "capsule", "ellipsoid")].append(mesh)
    for index, (((red, green, blue, alpha), smooth), meshes) in enumerate(alike.items()):
        vertices, faces = trimesh.util.append_faces([m.vertices for m in meshes], [m.faces for m in meshes])
        skin = scene.add_mesh_simple(
            f"{parent}/plain_{index}",
            vertices,
            faces,
            color=np.round(255 * np.array([red, green, blue])).astype(np.uint8),
            opacity=alpha if alpha < 1 else None,
            flat_shading=not smooth,
        )
        skins.append(skin)
    return skins

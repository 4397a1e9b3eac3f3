import numpy as np
import pytest
import trimesh
from scipy.spatial import ConvexHull

from sim_core.description.geometry.meshes import load_mesh


def collada_box(sides, metres_per_unit, up):
    """A box whose node is moved by half its sides, so that one corner is at the origin."""
    box = trimesh.creation.box(sides)
    return f"""<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
      <asset><unit name="unit" meter="{metres_per_unit}"/><up_axis>{up}</up_axis></asset>
      <library_geometries><geometry id="box"><mesh>
        <source id="points">
          <float_array id="numbers" count="24">{" ".join(map(str, box.vertices.ravel()))}</float_array>
          <technique_common><accessor source="#numbers" count="8" stride="3">
            <param name="X" type="float"/><param name="Y" type="float"/><param name="Z" type="float"/>
          </accessor></technique_common>
        </source>
        <vertices id="corners"><input semantic="POSITION" source="#points"/></vertices>
        <triangles count="12"><input semantic="VERTEX" source="#corners" offset="0"/>
          <p>{" ".join(map(str, box.faces.ravel()))}</p></triangles>
      </mesh></geometry></library_geometries>
      <library_visual_scenes><visual_scene id="scene"><node id="node">
        <translate>{" ".join(str(side / 2) for side in sides)}</translate><instance_geometry url="#box"/>
      </node></visual_scene></library_visual_scenes>
      <scene><instance_visual_scene url="#scene"/></scene>
    </COLLADA>"""


@pytest.mark.parametrize("up", ["Z_UP", "Y_UP"])
def test_collada_in_centimetres_comes_out_in_metres_and_its_up_axis_is_ignored(write, up):
    mesh = load_mesh(write("box.DAE", collada_box([100, 200, 300], 0.01, up)))
    np.testing.assert_allclose(mesh.bounds, [[0, 0, 0], [1, 2, 3]], atol=1e-6)


def test_gltf_is_turned_from_y_up_before_it_is_scaled(tmp_path):
    trimesh.creation.box(bounds=[[0, 0, 0], [1, 2, 3]]).export(tmp_path / "box.glb")
    np.testing.assert_allclose(load_mesh(tmp_path / "box.glb", (1, 1, 10)).bounds, [[0, -3, 0], [1, 0, 20]], atol=1e-6)


def test_a_mirrored_mesh_still_faces_outwards(tmp_path):
    trimesh.creation.box().export(tmp_path / "box.stl")
    assert load_mesh(tmp_path / "box.stl", (1, -2, 1)).volume == pytest.approx(2)


def test_a_fine_ball_is_cut_to_256_corners_that_stay_close_to_it(read_world, tmp_path, noted):
    trimesh.creation.icosphere(5).export(tmp_path / "ball.stl")
    world = read_world("objects: [{mesh: ball.stl}]")
    hull = world.objects[0].collisions[0].hull
    assert len(hull) == 256 and "256 corners" in noted(world, "assumed")
    # 508 equal triangles on a unit ball would lie 1% inside it.
    assert (-ConvexHull(hull).equations[:, 3]).min() > 0.975


def test_a_flat_mesh_is_given_a_thickness(read_world, write, noted):
    write("sheet.obj", "v 0 0 0\nv 1 0 1\nv 0 1 0\nf 1 2 3\n")
    world = read_world("objects: [{mesh: sheet.obj, mass: 1}]")
    assert ConvexHull(world.objects[0].collisions[0].hull).volume == pytest.approx(1e-3 * np.sqrt(2) / 2)
    assert "sheet.obj is flat" in noted(world, "repaired")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("line.obj", "v 0 0 0\nv 1 0 0\nv 2 0 0\nf 1 2 3\n", "is a line"),
        ("point.obj", "v 1 1 1\nv 1 1 1\nv 1 1 1\nf 1 2 3\n", "0 m long"),
        ("nan.obj", "v 0 0 nan\nv 1 0 0\nv 0 1 0\nf 1 2 3\n", "NaN"),
        ("empty.stl", "", "no triangles"),
        ("cut.dae", "<COLLADA", "cannot be read as a mesh"),
        ("part.step", "ISO-10303-21;", "convert it to"),
    ],
)
def test_an_unusable_mesh_is_named(read_world, write, refusal, name, content, cause):
    write(name, content)
    message = refusal(read_world, f"objects: [{{mesh: {name}}}]")
    assert "objects[0].mesh" in message and name in message and cause in message

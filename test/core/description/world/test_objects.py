import numpy as np
import pytest
import trimesh


@pytest.mark.parametrize(
    ("keys", "solid"),
    [
        ("box: [1, 2, 3]", lambda: trimesh.creation.box([1, 2, 3])),
        ("sphere: 0.5", lambda: trimesh.creation.icosphere(5, 0.5)),
        ("sphere: {radius: 0.5}", lambda: trimesh.creation.icosphere(5, 0.5)),
        ("cylinder: [0.5, 2]", lambda: trimesh.creation.cylinder(0.5, 2, sections=256)),
        ("capsule: {radius: 0.5, length: 2}", lambda: trimesh.creation.capsule(2, 0.5, count=[128, 128])),
    ],
)
def test_an_objects_inertia_is_that_of_a_fine_mesh_of_its_solid(read_world, keys, solid):
    (body,), mesh = read_world(f"objects: [{{{keys}, mass: 7}}]").objects, solid()
    np.testing.assert_allclose(body.inertial.tensor, mesh.moment_inertia * 7 / mesh.mass, rtol=2e-3, atol=1e-9)


def test_a_mesh_object_has_its_scaled_hulls_centre_and_inertia(read_world, tmp_path):
    trimesh.creation.box(bounds=[[0, 0, 0], [1, 1, 1]]).export(tmp_path / "cube.stl")
    (body,) = read_world("objects: [{mesh: {file: cube.stl, scale: [1, 2, 3]}, mass: 12}]").objects
    np.testing.assert_allclose(body.inertial.centre, [0.5, 1, 1.5])
    np.testing.assert_allclose(body.inertial.tensor, np.diag([13, 10, 5]), atol=1e-9)


def test_an_object_with_no_mass_is_static(read_world):
    (body,) = read_world("objects: [{box: [1, 1, 1], colour: [1, 0.5, 0]}]").objects
    assert (body.name, body.inertial, body.position, body.collisions[0].colour) == (
        "box_0",
        None,
        (0, 0),
        (1, 0.5, 0, 1),
    )

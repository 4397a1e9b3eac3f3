"""A camera's packets against rays that are cast one by one, which `rays/test_tracing.py` holds to slow references."""

import math

import numpy as np
import pytest
import trimesh

from benchmarks.sensors import camera_trials as trials
from benchmarks.sensors.camera_trials import on_tripod, picture

SHAPES = [
    {"box": [0.5, 0.3, 0.2]},
    {"sphere": 0.2},
    {"cylinder": [0.15, 0.4]},
    {"capsule": [0.1, 0.4]},
    {"cone": {"radius": 0.2, "length": 0.5}},
    {"ellipsoid": [0.5, 0.3, 0.2]},
]
LOW_SUN = {"azimuth_deg": 20, "elevation_deg": 9, "sky_light": 0}  # so that a shadow is black
DUNES = {"size": [24, 24], "dunes": trials.DUNES | {"wavelength": 9, "height": 0.6}, "rocks": {"abundance": 0.08}}


def directions_of(reading):
    rows, columns = np.indices(reading.depth.shape)
    along = np.stack([columns, rows, np.ones_like(rows)], axis=-1).reshape(-1, 3) @ np.linalg.inv(reading.lens.matrix).T
    return along @ reading.rotation.T


@pytest.mark.parametrize(
    ("terrain", "camera"),
    [
        (DUNES, {"width": 203, "height": 150, "horizontal_fov_deg": 80, "rpy": [0.3, 0.5, 0]}),
        (DUNES, {"width": 50, "height": 37, "horizontal_fov_deg": 130}),
        ({}, {"width": 160, "height": 120, "rpy": [0, 0.6, 0]}),
    ],
    ids=["dunes", "sparse rays", "flat"],
)
def test_depths_normals_and_shadows_are_those_of_single_rays(tmp_path, terrain, camera):
    trimesh.creation.torus(0.25, 0.08, 24, 12).export(tmp_path / "ring.stl")
    shapes = [*SHAPES, {"mesh": str(tmp_path / "ring.stl")}]
    objects = [shape | {"position": [5.5, 0.6 * n - 1.5], "rpy": [0.5, n, 0.3]} for n, shape in enumerate(shapes)]
    sim = trials.rutted(camera | {"exposure": 1e4}, seconds=1.5, terrain=terrain, objects=objects, sun=LOW_SUN)
    reading = picture(sim)
    along = directions_of(reading)
    hits, lengths = sim.cast_rays(reading.position, along, sees="visuals"), np.linalg.norm(along, axis=1)
    seen, normals = np.isfinite(hits.distances), reading.normals.reshape(-1, 3) @ reading.rotation.T
    agrees = np.isclose(reading.depth.ravel() * lengths, hits.distances, rtol=1e-4)
    agrees &= ~seen | np.isclose(normals, hits.normals, atol=2e-3).all(axis=1)
    assert (~agrees).sum() <= 3 and len(set(hits.owners)) >= 5

    points, sun = (reading.position + along * (hits.distances / lengths)[:, None])[seen], sim.world.sun.direction
    lifted = points + hits.normals[seen] * 1e-5 * (1 + hits.distances[seen, None])
    is_shaded = np.isfinite(sim.cast_rays(lifted, np.tile(sun, (len(points), 1)), sees="visuals").distances)
    faces_sun, is_black = hits.normals[seen] @ sun > 1e-3, reading.colour.reshape(-1, 3)[seen].max(axis=1) == 0
    assert (is_shaded != is_black)[faces_sun].sum() <= 3 and 10 < is_shaded[faces_sun].sum() < faces_sun.sum() - 10


def test_images_and_scans_do_not_depend_on_what_was_seen_before_or_on_later_heaps():
    lidar = {"type": "lidar", "name": "lidar", "position": [0.4, 0, 0.6], "channels": 24, "vertical_fov_deg": [-50, 0]}
    camera = {"width": 160, "height": 120, "horizontal_fov_deg": 110, "position": [0, 0, 2.5], "rpy": [0, 1.2, 0]}
    sim = trials.rutted(camera, lidar, seconds=1.0, terrain=DUNES, sun={"elevation_deg": 12})

    def taken(heaps=0.0):
        reading, scan = picture(sim), sim.robots["robot"].sensors["lidar"].read()
        reading._scene.heaps += heaps  # as when a thread comes to a frame late
        return [image.tobytes() for image in (reading.colour, reading.depth, reading.normals, scan.ranges)]

    first, saved = taken(), sim.snapshot()
    sim.step(3000)
    assert all(later != earlier for later, earlier in zip(taken(), first, strict=True))
    sim.restore(saved)
    assert taken(heaps=0.3) == first


@pytest.mark.parametrize("far", [0.0, 5000.0])
def test_no_ray_slips_out_of_a_closed_mesh(tmp_path, far):
    trimesh.creation.icosphere(4, 3.0).export(tmp_path / "ball.stl")
    ball = {"mesh": str(tmp_path / "ball.stl"), "position": [far, 0, 0], "rpy": [0, 0, math.pi / 2]}
    camera = {"width": 321, "height": 241, "horizontal_fov_deg": 120, "position": [far, 0, 0], "outputs": "depth"}
    assert np.linalg.norm(picture(on_tripod(camera, objects=[ball])).cloud, axis=2) == pytest.approx(3.0, abs=0.01)


def test_the_grounds_side_is_an_upright_wall():
    camera = {"width": 32, "height": 24, "position": [-7, 0, -2], "horizontal_fov_deg": 20}
    sim = on_tripod(camera, terrain={"size": [8, 8], "slope_deg": 5})
    reading = picture(sim)
    hits = sim.cast_rays(reading.position, directions_of(reading))
    assert reading.depth == pytest.approx(3.0, abs=1e-5) and np.allclose(reading.normals, [0, 0, -1], atol=1e-6)
    assert np.allclose(hits.normals, [-1, 0, 0], atol=1e-9)

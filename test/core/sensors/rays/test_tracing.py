"""The ray caster against slow references that share nothing with it."""

import math
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from builders import cart, collision, link, robot
from scipy.spatial.transform import Rotation

from sim_core import Simulation
from sim_core.api.simulation import engine_of
from sim_core.description import load_world
from sim_core.sensors.rays.scenes import cast_rays

SHAPES = [
    {"box": [0.9, 0.5, 0.3]},
    {"sphere": 0.4},
    {"cylinder": {"radius": 0.3, "length": 0.8}},
    {"capsule": {"radius": 0.2, "length": 0.7}},
    {"cone": {"radius": 0.4, "length": 0.9}},
    {"ellipsoid": [0.9, 0.5, 0.3]},
]


def fan(random, count):
    directions = random.normal(size=(count, 3))
    axial = np.vstack([np.eye(3), -np.eye(3), [[1, 1, -0.2], [-1, 1, 0], [0, 1, -1], [-1, 0, -1]]])
    directions[: len(axial)] = axial
    return directions / np.linalg.norm(directions, axis=1, keepdims=True)


def to_triangles(triangles, origins, directions):
    """By solving origin + t direction = a + u (b - a) + v (c - a) for every pair."""
    a, b, c = triangles.transpose(1, 0, 2)
    nearest = []
    for origin, direction in zip(origins, directions, strict=True):
        matrices = np.stack([b - a, c - a, np.broadcast_to(-direction, a.shape)], axis=2)
        usable = np.abs(np.linalg.det(matrices)) > 1e-14
        u, v, t = np.linalg.solve(matrices[usable], (origin - a)[usable, :, None])[..., 0].T
        nearest.append(t[(u >= -1e-12) & (v >= -1e-12) & (u + v <= 1 + 1e-12) & (t > 0)].min(initial=np.inf))
    return np.array(nearest)


def with_heights(world_file, heights, **terrain):
    world = load_world(world_file(terrain=terrain))
    return Simulation(replace(world, terrain=replace(world.terrain, heights=heights)))


@pytest.mark.parametrize("is_sorted", [False, True], ids=["rays in no order", "neighbours in turn"])
def test_shapes_are_met_where_mujoco_meets_them(simulate, is_sorted):
    mujoco, random = pytest.importorskip("mujoco"), np.random.default_rng(0)
    forms = {
        0: "box 0.45 0.25 0.15",
        1: "sphere 0.4",
        2: "cylinder 0.3 0.4",
        3: "capsule 0.2 0.35",
        5: "ellipsoid .45 .25 .15",
    }
    objects, geoms = [], ""
    for number, place in enumerate(np.ndindex(5, 5, 4)):
        form, rpy = list(forms)[number % 5], random.uniform(-3, 3, 3)
        position = 2.0 * np.array(place) + random.uniform(0, 0.3, 3)
        objects.append(SHAPES[form] | {"name": f"o{number}", "position": position.tolist(), "rpy": rpy.tolist()})
        kind, size = forms[form].split(" ", 1)
        quaternion = " ".join(map(str, np.roll(Rotation.from_euler("xyz", rpy).as_quat(), 1)))
        geoms += f'<geom type="{kind}" size="{size}" pos="{" ".join(map(str, position))}" quat="{quaternion}"/>'
    model = mujoco.MjModel.from_xml_string(f"<mujoco><worldbody>{geoms}</worldbody></mujoco>")
    state, origin, directions = mujoco.MjData(model), np.array([3.1, 5.1, 3.1]), fan(random, 3000)
    if is_sorted:
        directions = directions[np.lexsort(np.round(3 * directions).T)]
    mujoco.mj_forward(model, state)
    hits, geom = simulate(objects=objects).cast_rays(origin, directions), np.zeros(1, np.int32)
    for direction, distance, owner in zip(directions, hits.distances, hits.owners, strict=True):
        theirs = mujoco.mj_ray(model, state, origin, direction, None, 1, -1, geom)
        assert distance == pytest.approx(theirs if theirs >= 0 else np.inf, abs=1e-9)
        assert hits.names[owner] == (f"o{geom[0]}" if theirs >= 0 else None)


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: next(iter(shape)))
def test_a_normal_is_square_to_the_surface_that_nearby_rays_find(simulate, shape):
    sim, random = simulate(objects=[shape | {"position": [0, 0, 0], "rpy": [0.3, 0.7, 1.1]}]), np.random.default_rng(1)
    origins = 3.0 * fan(random, 300)
    directions = random.uniform(-0.1, 0.1, (300, 3)) - origins
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    shifted = origins + 1e-7 * fan(random, 300)
    first, second = sim.cast_rays(origins, directions), sim.cast_rays(shifted, directions)
    along = shifted - origins + directions * (second.distances - first.distances)[:, None]
    assert np.abs((along * first.normals).sum(axis=1)).max() < 1e-11
    assert ((first.normals * directions).sum(axis=1) < 0).all()


@pytest.mark.parametrize("far", [0.0, 5000.0])
def test_a_mesh_is_met_where_its_nearest_triangle_is(simulate, tmp_path, far):
    random, ring = np.random.default_rng(2), trimesh.creation.torus(1.0, 0.3, 24, 12)
    ring.export(tmp_path / "ring.stl")
    sim = simulate(objects=[{"mesh": "ring.stl", "position": [far, 0, 0]}])
    origins, directions = random.uniform(-1.5, 1.5, (300, 3)) * [1, 1, 0.4], fan(random, 300)
    expected = to_triangles(trimesh.load(tmp_path / "ring.stl").triangles, origins, directions)
    assert np.isfinite(expected).sum() > 50
    assert sim.cast_rays(origins + np.array([far, 0, 0]), directions).distances == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("shape", [(2, 2), (2, 9), (17, 17), (23, 12), (18, 34)])
def test_the_relief_is_met_where_its_nearest_triangle_is(world_file, shape):
    random = np.random.default_rng(3)
    heights = random.uniform(0, 0.3, shape) + 2.0 * (random.random(shape) < 0.03)
    sim = with_heights(world_file, heights, size=[8, 6])
    y, x = np.meshgrid(np.linspace(-3, 3, shape[0]), np.linspace(-4, 4, shape[1]), indexing="ij")
    grid = np.stack([x, y, heights], axis=-1)
    halves = [np.stack([grid[:-1, :-1], middle, grid[1:, 1:]], axis=2) for middle in (grid[:-1, 1:], grid[1:, :-1])]
    origins, directions = random.uniform(-1, 1, (400, 3)) * [3.9, 2.9, 0], fan(random, 400) * [1, 1, 0.3]
    origins[:10, :2] = 0.0  # on the grid's own lines
    origins[10:14, :2], directions[10:14] = [(4, 3), (-4, -3), (4, 0), (0, -3)], (0, 0, -1)  # and down its edges
    origins[:, 2] = sim.terrain.height(origins[:, 0], origins[:, 1]) + random.uniform(0.01, 1.0, 400)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    expected = to_triangles(np.reshape(halves, (-1, 3, 3)), origins, directions)
    assert sim.cast_rays(origins, directions).distances == pytest.approx(expected, abs=1e-8)


@pytest.fixture
def rutted(simulate):
    scan = {"type": "lidar", "samples": 4}
    terrain = {"soil": "dry_sand", "size": [8, 8], "slope_deg": 4}
    sim = simulate(
        terrain=terrain, robots=[{"name": "cart", "urdf": cart(mass=60.0), "position": [-2, 0], "sensors": [scan]}]
    )
    sim.robots["cart"].command_twist(0.8, 0.3)
    sim.step(3000)
    random = np.random.default_rng(4)
    targets = np.column_stack([random.uniform(-2.5, 1.5, 4000), random.uniform(-0.6, 2, 4000), np.zeros(4000)])
    targets[:, 2] = sim.terrain.undisturbed_height(targets[:, 0], targets[:, 1])
    origin = np.array([-3.0, -1.0, 0.2])
    return sim, origin, (targets - origin) / np.linalg.norm(targets - origin, axis=1, keepdims=True)


def test_rays_end_on_ruts_and_heaps_and_pass_through_none(rutted):
    sim, origin, directions = rutted
    hits = sim.cast_rays(origin, directions)
    on_ground = hits.owners == hits.names.index("terrain") - len(hits.names)
    reach = (directions * hits.distances[:, None])[on_ground]
    x, y, z = (origin + reach).T
    assert z == pytest.approx(sim.terrain.height(x, y), abs=1e-9)
    rise = z - sim.terrain.undisturbed_height(x, y)
    assert (rise < -0.002).sum() > 20 and (rise > 0.002).sum() > 20
    slope = (sim.terrain.height(x + 1e-8, y) - z) / 1e-8
    assert -hits.normals[on_ground, 0] / hits.normals[on_ground, 2] == pytest.approx(slope, abs=1e-4)
    x, y, z = np.moveaxis(origin + np.linspace(0.8, 1.0, 200)[:, None, None] * reach, 2, 0)
    assert (z > sim.terrain.height(x, y) - 1e-9).all()


def test_a_view_gives_the_same_bytes_however_the_soil_moves_later_and_on_any_threads(rutted):
    sim, origin, directions = rutted
    directions = np.tile(directions, (4, 1))
    then, view = sim.cast_rays(origin, directions, threads=1), sim.present()
    sim.robots["cart"].command_twist(-0.8, 0.2)
    sim.step(3000)
    later = cast_rays(engine_of(sim).assembly, view.scene(), origin, directions, math.inf, threads=3)
    assert np.array_equal(later.distances, then.distances)
    assert not np.array_equal(sim.cast_rays(origin, directions).distances, then.distances)


def test_visuals_are_seen_in_place_of_collisions_when_asked_for(simulate):
    visual = '<visual><geometry><sphere radius="0.5"/></geometry></visual>'
    urdf = robot(link("base", 1, extra=collision('sphere radius="0.2"') + visual))
    sim = simulate(robots=[{"urdf": urdf, "position": [2, 0, 0]}], objects=[{"sphere": 1, "position": [-3, 0, 0]}])
    assert sim.cast_rays([0, 0, 0], [[1, 0, 0], [-1, 0, 0]]).distances == pytest.approx([1.8, 2])
    assert sim.cast_rays([0, 0, 0], [[1, 0, 0], [-1, 0, 0]], sees="visuals").distances == pytest.approx([1.5, 2])


def test_rays_that_are_not_rays_meet_nothing(simulate):
    sim = simulate(terrain={"soil": "dry_sand"}, objects=[{"sphere": 1, "position": [0, 0, 1]}])
    origins, directions = (
        [[0, 0, 5], [np.nan, 0, 5], [1e300, 0, 5], [0, 0, 5]],
        [[0, 0, 0], [0, 0, -1], [-1, 0, -1], [np.inf, 0, 0]],
    )
    assert np.isinf(sim.cast_rays(origins, directions).distances).all()
    assert np.isinf(sim.cast_rays([0, 0, 5], [0, 0, -1], limit=2.9).distances).all()

"""The grains' surface, and the grains as a lidar sees them."""

import math
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
from builders import cart, link, robot
from laid_beds import RADIUS, bed, laid, lattice, patch
from scipy.spatial.transform import Rotation

from sim_core import Simulation
from sim_core.api.engine import Engine
from sim_core.description import load_world
from sim_core.description.data import Clump
from sim_core.grains.packing import Packing
from sim_core.realtime import Runner, exchange

SIZE = (0.8, 0.4)
UPRIGHT = [math.pi / 2, 0, 0]  # a scan in the plane of x and z


def mast(position, rpy=UPRIGHT, **lidar):
    scan = {"name": "scan", "type": "lidar", "link": "base", "rpy": list(rpy), "noise": 0, "range": [0.001, 20]} | lidar
    return {"name": "mast", "urdf": robot(link("base", 1)), "fixed_base": True, "position": position, "sensors": [scan]}


def scan_of(sim):
    return sim.robots["mast"].sensors["scan"].read()


def directions(sim, rpy=UPRIGHT):
    lidar = sim.robots["mast"].sensors["scan"].description
    angles = lidar.first_angle + lidar.angle_step * np.arange(lidar.samples)
    return Rotation.from_euler("xyz", rpy).apply(np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]))


def to_nearest_sphere(origin, rays, centres, radii):
    """The lesser root of |origin + t ray - centre| = radius, over every sphere."""
    along = rays @ (centres - origin).T
    discriminant = along**2 - ((centres - origin) ** 2).sum(axis=1) + radii**2
    return np.where((discriminant >= 0) & (along > 0), along - np.sqrt(np.abs(discriminant)), np.inf).min(axis=1)


def rutted():
    """Full for x < -0.1, two layers to 0.1, and bare beyond, with one grain in the air."""
    positions = lattice(SIZE)
    x, _, z = positions.T
    return np.vstack([positions[(x < -0.1) | ((x < 0.1) & (z < -0.02))], [-0.3, 0.0, 0.1]])


@pytest.mark.parametrize("slope", [0, 20])
def test_the_height_is_that_of_the_pile_of_grains_or_of_the_bare_floor(slope, world_file):
    sim = laid(world_file(terrain=bed(SIZE, slope_deg=slope)), rutted())
    sine, cosine = math.sin(math.radians(slope)), math.cos(math.radians(slope))
    along, up = np.array([-0.3, 0.0, 0.3]), np.array([0.0, -0.02, -0.06])
    x = along * cosine - up * sine
    assert sim.terrain.height(x, 0.0) == pytest.approx(along * sine + up * cosine, abs=1e-6)
    assert sim.terrain.undisturbed_height(x, 0.0) == pytest.approx(x * sine / cosine)
    assert math.isnan(sim.terrain.height(0.0, 0.3))
    assert sim.terrain.grain_radii.tolist() == [RADIUS] * len(sim.terrain.grain_positions)


def test_the_height_is_the_grounds_beside_a_patch_and_the_grains_over_it(world_file):
    sim = laid(world_file(terrain=patch(SIZE, (1, 2))), rutted())
    assert sim.terrain.height([0.7, 1.0, 1.3, 1.5], 2.0) == pytest.approx([0.0, -0.02, -0.06, 0.0], abs=1e-6)


def test_the_surface_is_made_once_a_step_and_follows_the_grains_through_a_restore(world_file):
    sim = laid(world_file(terrain=bed(SIZE)), [[0.0, 0.0, -0.03]])
    saved = sim.snapshot()
    assert sim.terrain.spheres() is sim.terrain.spheres()
    sim.step(50)
    assert sim.terrain.height(0.0, 0.0) == pytest.approx(-0.02 - 0.5 * 9.81 * 0.05**2, abs=1e-4)
    sim.restore(saved)
    assert sim.terrain.height(0.0, 0.0) == pytest.approx(-0.02)


@pytest.mark.parametrize("terrain", [bed((1.0, 0.8)), patch((1.0, 0.8))], ids=["whole", "patch"])
def test_a_wheels_sinkage_is_measured_from_the_fresh_beds_surface(terrain, world_file):
    file = world_file(terrain=terrain, robots=[{"name": "cart", "urdf": cart(), "position": [0, 0, 0.11]}])
    assert laid(file, [[0.0, 0.0, -0.05]]).robots["cart"].wheels["fl"].sinkage == pytest.approx(0.04)


@pytest.mark.parametrize(("slope", "rpy"), [(0, UPRIGHT), (15, [1.1, 0.3, 0.7]), (0, [0, 0, 0])])
def test_each_ray_ends_on_the_nearest_sphere_or_on_the_floor(slope, rpy, world_file):
    random, origin = np.random.default_rng(1), np.array([0.013, 0.007, 0.1])
    positions = random.uniform([-0.38, -0.18, -0.04], [0.38, 0.18, 0.2], (1500, 3))
    positions = positions[np.linalg.norm(positions - origin, axis=1) > 0.07]
    file = world_file(terrain=bed(SIZE, slope_deg=slope), robots=[mast(origin.tolist(), rpy)])
    sim = laid(file, positions, random.uniform(0.004, 0.012, len(positions)))
    rays, tilt = directions(sim, rpy), Rotation.from_euler("y", slope, degrees=True)
    expected = to_nearest_sphere(origin, rays, sim.terrain.grain_positions, sim.terrain.grain_radii)
    with np.errstate(divide="ignore", invalid="ignore"):
        to_floor = (-0.06 - tilt.apply(origin)[2]) / tilt.apply(rays)[:, 2]
        on_floor = np.abs(tilt.apply(origin + rays * to_floor[:, None])[:, :2]) < np.array(SIZE) / 2
    expected = np.minimum(expected, np.where((to_floor > 0) & on_floor.all(axis=1), to_floor, np.inf))
    assert np.isfinite(expected).sum() > 200
    assert scan_of(sim).ranges[0] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("ground", [{"model": "rigid"}, {"model": "bekker", "soil": "dry_sand"}], ids=["rigid", "soil"])
def test_a_lidar_looks_into_a_pit_and_sees_its_floor_its_sides_and_the_ground_round_it(ground, world_file):
    sim = laid(world_file(terrain=patch(SIZE, **ground), robots=[mast([0, 0, 0.3])]), [[0.0, 0.1, -0.05]])
    x, _, z = scan_of(sim).points().T
    within, beyond = np.abs(x) < 0.4 - 1e-6, np.abs(x) > 0.4 + 1e-6
    assert z[within] == pytest.approx(-0.06, abs=1e-6)
    assert z[beyond] == pytest.approx(0.0, abs=1e-5)
    assert min(within.sum(), beyond.sum(), (~within & ~beyond & (z < 0) & (z > -0.06)).sum()) > 10


def test_a_clumps_spheres_are_seen_and_move_with_its_spin(world_file):

    world = load_world(world_file(terrain=bed(SIZE), robots=[mast([0.01, 0, 0.3])]))
    pair = Clump(np.array([[-1.0, 0, 0], [1.0, 0, 0]]), np.ones(2), 8 * math.pi / 3, (0.4, 1.4, 1.4))
    world = replace(world, terrain=replace(world.terrain, grains=replace(world.terrain.grains, clump=pair)))
    sim = Simulation(world, Packing([[0, 0, 0]], RADIUS, spins=[[0, 0, 10]]))
    assert scan_of(sim).ranges.min() == pytest.approx(0.29)
    assert sim.terrain.spheres().velocities() == pytest.approx(np.array([[0, -0.1, 0], [0, 0.1, 0]]), abs=1e-6)


@pytest.fixture
def falling(world_file):
    """A grain that falls from 0.1 m below a lidar of 50 Hz."""
    return laid(world_file(terrain=bed(SIZE), robots=[mast([0, 0, 0.51], rate=50)]), [[0.0, 0.0, 0.4]])


def fall(time):
    return pytest.approx(0.1 + 0.5 * 9.81 * time**2, abs=2e-4)


def test_a_scan_read_late_shows_the_grains_of_its_stamp_and_replays_to_the_byte(falling):
    falling.step(110)
    saved, first = falling.snapshot(), scan_of(falling)
    falling.step(90)
    frame, last = falling.frame(), scan_of(falling)
    falling.step(50)
    assert (first.time, first.ranges.min()) == (pytest.approx(0.1), fall(0.1))
    assert frame.robots["mast"].readings["scan"].ranges.min() == fall(0.2)
    falling.restore(saved)
    assert scan_of(falling).ranges.tobytes() == first.ranges.tobytes()
    falling.step(90)
    assert scan_of(falling).ranges.tobytes() == last.ranges.tobytes()


def test_a_runners_frames_carry_their_grains_and_it_waits_when_too_many_do(falling, monkeypatch):
    monkeypatch.setattr(exchange, "WAITING_GRAIN_BYTES", 3 * 24)
    frames = []
    with Runner(falling, speed=math.inf, duration=0.2, rates=[100]) as runner:
        while runner.statistics.steps < 60:
            time.sleep(0.01)
        time.sleep(0.1)
        assert runner.statistics.steps == 60
        while not runner.finished:
            frames += runner.take(1.0)
    assert [frame.spheres is not None for frame in frames] == [True, False] * 10 + [True]
    for frame in frames[::2]:
        assert frame.robots["mast"].readings["scan"].ranges.min() == fall(frame.time)


def test_a_world_without_grains_imports_none_of_their_code():
    script = """
import sys
from sim_core import Simulation
import sim_tools.running.run, sim_tools.viewer.scene
sim = Simulation.from_file("room")
sim.robots["rover"].sensors["scan"].read(), sim.terrain.height(0, 0)
print([name for name in sys.modules if name.startswith(("sim_core.grain", "sim_core.spheres"))])
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"


def test_a_delayed_scan_sees_the_grains_of_its_own_time(world_file):
    file = world_file(terrain=bed(SIZE), robots=[mast([0.013, 0.011, 0.3], rate=50, samples=90)])
    prompt, late = (laid(file, lattice(SIZE, layers=1) + np.array([0, 0, 0.1])) for _ in range(2))
    late.faults.add(type="sensor_delay", sensor="scan", delay=0.05)
    prompt.step(40)
    with Runner(late, math.inf, duration=0.09) as runner:
        frames = []
        while not runner.finished:
            frames += runner.take(0.1)
    for scan in (scan_of(late), frames[-1].robots["mast"].readings["scan"]):
        assert scan.time == pytest.approx(0.04)
        assert np.array_equal(scan.ranges, scan_of(prompt).ranges)


def test_the_paced_loop_leaves_compiled_code_only_to_make_room(falling, monkeypatch):
    stops, answer = [], Engine.answer
    monkeypatch.setattr(Engine, "answer", lambda engine, status: stops.append(status) or answer(engine, status))
    with Runner(falling, speed=math.inf, duration=2.0, grain_rate=100) as runner:
        frames = []
        while not runner.finished:
            frames += runner.take(0.1)
    assert [frame.spheres.step for frame in frames] == list(range(0, 2001, 10))
    assert len(stops) <= math.log2(len(frames)) + 2  # the room doubles each time

import gc
import multiprocessing
import threading
import time
from dataclasses import replace

import numpy as np
import pytest
from builders import G

from sim_core import SimulationError
from sim_core.description import data
from sim_core.grains.checkpoint import open_checkpoint
from sim_core.grains.listing import roll_back
from sim_core.grains.packing import Packing, rotated
from sim_core.grains.system import GrainSystem

R = 0.01
ROOM = data.Grains(radius=R, size=(4.0, 4.0), depth=2.0, sleep=False, threads=1, youngs_modulus=1e7)
PAIR = data.Clump(np.array([[-1.0, 0, 0], [1.0, 0, 0]]), np.ones(2), 8 / 3 * np.pi, (0.4, 1.4, 1.4))
WEIGHTLESS = (0.0, 0.0, 0.0)


def cloud(counts, speed, pitch=2.5 * R, seed=0):
    """Grains of mixed sizes on a lattice about the origin, flying every way."""
    random = np.random.default_rng(seed)
    places = (np.stack(np.indices(counts), axis=-1).reshape(-1, 3) - 0.5 * (np.array(counts) - 1)) * pitch
    radii = R * random.uniform(0.7, 1.2, len(places))
    return Packing(places, radii, speed * random.normal(size=places.shape), 20 * random.normal(size=places.shape))


def run(system, seconds):
    system.advance(round(seconds / system.timestep))
    return system.present()


def on_floor(material, velocity=(0, 0, 0), gravity=(0, 0, -G)):
    return GrainSystem(material, Packing([0, 0, R - material.depth], R, velocity), gravity)


def test_a_sphere_that_slides_ends_up_rolling_at_five_sevenths_of_its_speed():
    ball = run(on_floor(replace(ROOM, rolling_friction=0.0), (1, 0, 0)), 0.3)
    assert (ball.velocities[0, 0], ball.spins[0, 1] * R) == pytest.approx((5 / 7, 5 / 7), rel=2e-3)


@pytest.mark.parametrize("slope", [0.15, 0.3])
def test_rolling_friction_holds_a_sphere_up_to_its_own_slope(slope):
    gravity = G * np.array([slope, 0, -1]) / np.hypot(slope, 1)
    system = on_floor(replace(ROOM, rolling_friction=0.2), gravity=tuple(gravity))
    before, after = run(system, 0.5).positions[0, 0], [run(system, 0.25).positions[0, 0] for _ in range(2)]
    acceleration = (after[1] - 2 * after[0] + before) / 0.25**2
    assert acceleration == pytest.approx(max(5 / 7 * (gravity[0] + 0.2 * gravity[2]), 0), abs=0.01)


def test_two_cohesive_spheres_rest_where_hertzs_force_is_the_pull_off_force():
    material = replace(ROOM, cohesion=5.0)
    pair = run(GrainSystem(material, Packing([[-R + 1e-7, 0, 0], [R, 0, 0]], R), WEIGHTLESS), 0.1)
    stiffness = 4 / 3 * material.youngs_modulus / (2 * (1 - 0.3**2)) * np.sqrt(R / 2)
    overlap = 2 * R - np.linalg.norm(np.diff(pair.positions, axis=0))
    assert stiffness * overlap**1.5 == pytest.approx(2 * np.pi * 5.0 * R / 2, rel=0.01)


@pytest.mark.parametrize("clump", [None, PAIR], ids=["spheres", "clumps"])
def test_colliding_grains_keep_their_momentum_and_lose_energy(clump):
    start = cloud((6, 6, 6), 0.3, 2.5 * R if clump is None else 5 * R)
    start.velocities -= 8 * start.positions
    system = GrainSystem(replace(ROOM, clump=clump), start, WEIGHTLESS)
    end, masses = run(system, 0.25), system.masses
    assert masses @ end.velocities == pytest.approx(masses @ start.velocities, abs=1e-6 * masses.sum())
    assert masses @ (end.velocities**2).sum(axis=1) < 0.7 * masses @ (start.velocities**2).sum(axis=1)


def test_a_tumbling_clump_keeps_its_angular_momentum_and_its_energy():
    def momentum_and_energy(grain):
        own = rotated(grain.orientations * (-1, -1, -1, 1), grain.spins)
        return *rotated(grain.orientations, own * PAIR.moments)[0], (own**2 * PAIR.moments).sum()

    system = GrainSystem(replace(ROOM, clump=PAIR), Packing([0, 0, 0], R, [0.5, 0, 0], [10, 7, -3]), WEIGHTLESS)
    start, end = system.present(), run(system, 1.0)
    assert abs(end.spins - start.spins).max() > 1
    assert momentum_and_energy(end) == pytest.approx(momentum_and_energy(start), rel=1e-5)


@pytest.mark.parametrize("repeats", [False, True])
def test_every_touching_pair_is_found(repeats):
    system = GrainSystem(replace(ROOM, size=(0.16, 0.16), depth=0.15), cloud((6, 6, 12), 0.2), repeats=repeats)
    run(system, 0.6)
    bed = system.packing()
    apart = bed.positions[:, None] - bed.positions
    apart[..., 1] -= 0.16 * np.round(apart[..., 1] / 0.16) * repeats
    overlaps = np.triu(bed.radii[:, None] + bed.radii - np.linalg.norm(apart, axis=2), 1)
    listed = {(int(owner), int(other)) for owner, other in bed.contacts[["owner", "other"]] if other >= 0}
    assert len(listed) > 1.5 * len(bed)
    assert set(zip(*np.nonzero(overlaps > 1e-6), strict=True)) <= listed
    assert overlaps.max() < 0.05 * R


@pytest.mark.parametrize("drift", [(0.0, 0.0, 0.0), (1.0, 0.3, -1.0)], ids=["in_place", "drifting"])
def test_no_substep_misses_a_contact_among_grains_in_flight_or_with_the_walls(drift):
    start = cloud((7, 5, 5), 0.4)
    start.velocities += drift
    system, seen = GrainSystem(replace(ROOM, size=(0.2, 0.16), depth=0.08), start, WEIGHTLESS), set()

    def touching(bed):
        (x, y, z), radii = bed.positions.T, bed.radii[:, None]
        gaps = np.linalg.norm(bed.positions[:, None] - bed.positions, axis=2) - radii - radii.T
        walls = np.column_stack([z + 0.08, x + 0.1, 0.1 - x, y + 0.08, 0.08 - y]) - radii
        pairs = zip(*np.nonzero(np.triu(gaps < -1e-7, 1)), strict=True)
        return {*pairs, *((owner, -1 - wall) for owner, wall in zip(*np.nonzero(walls < -1e-7), strict=True))}

    before = touching(start)
    for _ in range(500):
        system.advance(1)
        after = touching(bed := system.packing())
        assert before & after <= set(bed.contacts[["owner", "other"]].tolist())
        before, seen = after, seen | after
    assert len(seen) > 200 and system.grains.listings > 10


@pytest.mark.parametrize("clump", [None, PAIR], ids=["spheres", "clumps"])
def test_any_number_of_threads_gives_the_same_bytes(clump):
    start = cloud((30, 14, 12) if clump is None else (24, 12, 8), 0.5, 2.5 * R if clump is None else 5 * R)
    results = []
    for threads in (1, 2, 3):
        system = GrainSystem(replace(ROOM, clump=clump, depth=0.2, threads=threads), start)
        results.append(run(system, 0.04))
        assert system.grains.shares == threads
    assert np.abs(results[0].velocities - start.velocities + [0, 0, 0.04 * G]).max() > 0.1
    assert all(np.array_equal(results[0].positions, other.positions) for other in results)


def test_a_heap_falls_asleep_and_costs_nothing():
    system = GrainSystem(replace(ROOM, size=(0.16, 0.16), depth=0.08, sleep=True), cloud((6, 6, 6), 0.1))
    settled = run(system, 2.0)
    assert len(system.awake) == 0
    assert np.array_equal(run(system, 1.0).positions, settled.positions)


def test_a_grain_that_is_driven_through_the_floor_is_an_error():
    system = on_floor(ROOM, (0, 0, -300))
    with pytest.raises(SimulationError, match="grain 0 has escaped"):
        run(system, 0.01)


def test_a_grain_that_is_not_finite_is_an_error():
    system = GrainSystem(ROOM, Packing([[0, 0, 0], [0, 0, 0]], R), WEIGHTLESS)  # with no direction to part in
    with pytest.raises(SimulationError, match="is not finite"):
        run(system, 0.01)


@pytest.mark.parametrize("restitution", [0.05, 0.3, 0.9])
def test_a_bed_under_great_pressure_comes_to_rest(restitution):
    material = replace(ROOM, size=(0.13, 0.13), depth=0.11, restitution=restitution)
    bed = run(GrainSystem(material, cloud((5, 5, 8), 0.1), (0, 0, -8 * G)), 0.4)
    squeezed = GrainSystem(material, bed, (0, 0, -25 * G))  # half a percent of the modulus at the floor
    assert np.median(np.linalg.norm(run(squeezed, 1.0).velocities, axis=1)) < 1e-3


@pytest.mark.parametrize("length", np.arange(2.0, 2.1, 0.02))
def test_grains_collide_at_the_far_end_of_a_long_bed(length):
    start = Packing(
        [[-1, 0, 0], [length - 1, -0.011, 0], [length - 1, 0.011, 0]], R, [[0, 0, 0], [0, 1, 0], [0, -1, 0]]
    )
    end = run(GrainSystem(ROOM, start, WEIGHTLESS), 0.005)
    assert end.velocities[1, 1] < 0 < end.velocities[2, 1]


def as_bytes(system):
    return {name: array.tobytes() for name, array in system.save().items()}


@pytest.mark.parametrize("clump", [None, PAIR], ids=["spheres", "clumps"])
def test_a_rollback_undoes_substeps_and_listings_while_grains_fall_asleep(clump):
    material = replace(ROOM, size=(0.6, 0.16), depth=0.08, sleep=True, clump=clump)
    start = cloud((10, 3, 3), 0.1, 2.5 * R if clump is None else 5 * R)
    rolled, straight = GrainSystem(material, start), GrainSystem(material, start)
    awake = set()
    for stride in np.random.default_rng(0).integers(1, 900, 40):
        for system in (rolled, straight):
            system.list_again()
            system.advance(1)
        open_checkpoint(rolled.grains)
        rolled.advance(stride - 1)
        roll_back(rolled.grains)
        assert as_bytes(rolled) == as_bytes(straight)
        for system in (rolled, straight):
            system.advance(stride)
        awake.add(len(straight.awake))
    assert min(awake) < max(awake) == len(start)


def pool_threads():
    return [thread for thread in threading.enumerate() if thread.name == "grouser-grains"]


def test_the_pools_threads_cost_nothing_while_idle_and_end_with_their_bed():
    others = set(pool_threads())
    system = GrainSystem(replace(ROOM, depth=0.2, threads=3), cloud((30, 14, 12), 0.5))
    system.advance(20)
    threads = set(pool_threads()) - others
    clocks = [time.pthread_getcpuclockid(thread.ident) for thread in threads]
    time.sleep(0.2)
    before = sum(map(time.clock_gettime, clocks))
    time.sleep(0.2)
    assert len(threads) == 2 and sum(map(time.clock_gettime, clocks)) - before < 1e-3
    del system
    gc.collect()
    for thread in threads:
        thread.join(10)
        assert not thread.is_alive()


def test_a_forked_process_steps_a_bed_without_its_threads():
    system = GrainSystem(replace(ROOM, depth=0.2, threads=2), cloud((30, 14, 12), 0.5))
    system.advance(20)
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe()
    child = context.Process(target=lambda: sender.send(run(system, 0.01).positions), daemon=True)
    child.start()
    assert receiver.poll(60)
    assert np.array_equal(receiver.recv(), run(system, 0.01).positions)
    child.join()

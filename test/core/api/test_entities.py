"""Spawning, deleting, moving and resetting."""

import threading
from dataclasses import replace

import numpy as np
import pytest
from builders import arm, cart, yaw_of

from sim_core import CommandError
from sim_core.api.simulation import engine_of
from sim_core.description import load_entity, load_world
from sim_core.snapshot import Snapshot

SAND = {"model": "bekker", "soil": "dry_sand", "size": [20, 20]}
SENSORS = [
    {"name": "imu", "type": "imu", "rate": 100, "gyroscope_noise": 0.01},
    {"name": "scan", "type": "lidar", "position": [0, 0, 0.5], "rpy": [0, 0.3, 0], "samples": 16, "noise": 0.01},
]
ROVER = {"name": "cart", "urdf": cart(), "position": [0, 0], "sensors": SENSORS, "joints": {"fl": {"delay": 0.007}}}
CRATE = {"name": "crate", "box": [0.3] * 3, "mass": 2, "position": [-3, 3]}
WALL = {"name": "wall", "box": [0.2, 2, 1], "position": [4, 5, 0.5]}


def ruts(sim):
    return sim.terrain.height(*np.mgrid[-1:3:0.02, -1:2:0.02])


def outcome(sim):
    rover = sim.robots["cart"]
    readings = rover.sensors["imu"].read().angular_velocity, rover.sensors["scan"].read().ranges.clip(max=99)
    return np.concatenate([part.ravel() for part in (rover.pose.position, rover.joint_efforts, ruts(sim), *readings)])


def driven(sim, steps=1003):
    sim.robots["cart"].command_twist(0.6, 0.2)
    sim.step(steps)
    return sim


def other(sim, name="other", position=(-5, -5)):
    return load_entity(sim.world, text=cart(), name=name, position=position)


@pytest.mark.parametrize("terrain", [SAND, {"size": [20, 20]}])
def test_spawning_and_deleting_far_away_leave_a_drive_as_it_was(simulate, terrain):
    first = {"name": "first", "urdf": cart(), "position": [0, 0, 1e3], "joints": {"rr": {"delay": 0.01}}}
    crate = CRATE | {"position": [9, 9, 1e3]}  # clear of the soil, whose slumping has one budget for all
    calm, busy = (driven(simulate(terrain=terrain, robots=[first, ROVER], objects=[crate])) for _ in range(2))
    for sim in (calm, busy):
        sim.robots["cart"].apply_wrench("base_link", force=[0, 5, 0], duration=0.3)
    for change in (
        lambda: busy.spawn(other(busy, position=(5, 5, 1e3))),
        lambda: busy.delete("first"),
        lambda: busy.delete("crate"),
    ):
        change()
        assert outcome(busy) == pytest.approx(outcome(calm), abs=1e-7)
        for sim in (calm, busy):
            sim.step(205)
    assert outcome(busy) == pytest.approx(outcome(calm), abs=1e-7)
    assert list(busy.robots) == ["cart", "other"]


def test_a_spawned_robot_is_set_down_and_drives(simulate):
    sim = driven(simulate(terrain=SAND, robots=[ROVER]))
    terrain, mass_matrix = sim.terrain, sim.robots["cart"].mass_matrix()
    newcomer = sim.spawn(other(sim))
    newcomer.command_twist(0.5, 0.0)
    sim.step(2000)
    assert newcomer.pose.position[0] > -4.4
    assert terrain.height(-4.8, -5 + 0.3) < -0.001
    assert sim.robots["cart"].mass_matrix()[0, 0] == pytest.approx(mass_matrix[0, 0])


def test_a_spawned_lidar_scans_at_once(simulate, world_file):
    sim = simulate(terrain=SAND, objects=[CRATE])
    sim.step(123)
    scan = sim.spawn(load_world(world_file(robots=[ROVER])).robots[0]).sensors["scan"].read()
    assert scan.time == pytest.approx(0.123)
    assert np.abs(scan.points()[:, 2]).max() < 0.05


def test_a_refused_spawn_leaves_the_world_as_it_was(simulate):
    sim = driven(simulate(terrain=SAND, robots=[ROVER], objects=[CRATE]))
    world, before = sim.world, outcome(sim)
    with pytest.raises(CommandError, match="named 'crate'"):
        sim.spawn(other(sim, "crate"))
    with pytest.raises(CommandError, match="namespace"):
        sim.spawn(replace(other(sim), namespace=""))
    with pytest.raises(CommandError, match="nearest is 'cart'"):
        sim.delete("kart")
    assert sim.world is world
    assert np.array_equal(outcome(sim), before)


def test_what_rested_on_a_deleted_object_falls_and_its_handle_says_so(simulate):
    sim = simulate(terrain={}, objects=[WALL, CRATE | {"position": [4, 5, 1.15]}])
    wall, crate = sim.objects.values()
    sim.step(2000)
    assert crate.asleep
    sim.delete("wall")
    sim.step(2000)
    assert crate.position[2] < 0.3
    with pytest.raises(CommandError, match="deleted"):
        wall.set_state(position=[0, 0, 0])


def test_a_robot_takes_the_state_that_it_is_given(simulate):
    rover = driven(simulate(terrain=SAND, robots=[ROVER])).robots["cart"]
    given = [2, 3, 1], [0, 0, np.sin(0.5), np.cos(0.5)], [0.1, 0.2, 0.3], [0.3, 0.2, 0.1]
    rover.set_state(*given)
    for value, wanted in zip(vars(rover.pose).values(), given, strict=True):
        assert value == pytest.approx(wanted)
    assert yaw_of(rover.link_pose("base_link")) == pytest.approx(1.0)


def test_what_is_fixed_can_be_moved_and_a_reset_puts_it_back(simulate):
    sim = simulate(terrain={}, robots=[{"name": "arm", "urdf": arm(), "position": [0, 0, 2]}], objects=[WALL, CRATE])
    lever, wall = sim.robots["arm"], sim.objects["wall"]
    sim.step(200)
    angle = lever.joint_positions
    lever.set_state(position=[1, 1, 2])
    wall.set_state(position=[-3, 3, -0.4])
    sim.objects["crate"].set_state(position=[-3, 3, 0.5])
    assert np.array_equal(lever.joint_positions, angle)
    assert lever.pose.position == pytest.approx([1, 1, 2])
    sim.step(2000)
    assert sim.objects["crate"].position[2] == pytest.approx(0.1 + 0.15, abs=1e-3)
    with pytest.raises(CommandError, match="no velocity"):
        wall.set_state(linear_velocity=[1, 0, 0])
    sim.reset(spawned=False)
    assert wall.position == pytest.approx(WALL["position"])


def test_a_state_reset_keeps_the_robots_and_the_time_and_restores_the_soil(simulate):
    sim = driven(simulate(terrain=SAND, robots=[ROVER]))
    terrain, newcomer = sim.terrain, sim.spawn(other(sim))
    start = newcomer.pose.position
    newcomer.command_twist(0.5, 0.0)
    sim.step(1000)
    assert ruts(sim).min() < -0.001
    sim.reset(time=False, spawned=False)
    assert sim.time == pytest.approx(2.003)
    assert terrain is sim.terrain and not ruts(sim).any()
    assert sim.frame().resets == 1
    sim.step(500)
    assert newcomer.pose.position[:2] == pytest.approx(start[:2], abs=0.01)
    assert sim.robots["cart"].sensors["scan"].read().time == pytest.approx(2.5)


def test_after_a_time_reset_the_motion_goes_on_and_every_sensor_resumes(simulate):
    calm, reset = (driven(simulate(terrain=SAND, robots=[ROVER])) for _ in range(2))
    for sim in (calm, reset):
        sim.robots["cart"].command_twist(0.3, 0.0, timeout=0.25)
    reset.reset(state=False, spawned=False)
    assert reset.time == 0.0
    for sim in (calm, reset):
        sim.step(505)
    rover = reset.robots["cart"]
    assert rover.pose.position == pytest.approx(calm.robots["cart"].pose.position, abs=1e-3)
    assert [sensor.read().time for sensor in rover.sensors.values()] == pytest.approx([0.5, 0.5])


def test_a_command_that_waits_out_a_time_reset_still_times_out(simulate):
    sim = simulate(terrain={"size": [20, 20]}, robots=[{"name": "cart", "urdf": cart()}])
    sim.step(3000)
    commanding = threading.Thread(target=sim.robots["cart"].command_twist, args=(0.5, 0.0, 0.2))
    with engine_of(sim).lock:
        commanding.start()
        commanding.join(0.2)
        sim.reset()
    commanding.join()
    sim.step(1500)
    assert 0.02 < sim.robots["cart"].pose.position[0] < 0.2


def test_a_full_reset_gives_the_bytes_of_a_fresh_start(simulate):
    sim = simulate(terrain=SAND, robots=[ROVER], objects=[CRATE])
    world, first = sim.world, outcome(driven(sim))
    sim.spawn(other(sim))
    sim.delete("crate")
    sim.faults.add(type="dead_motor", robot="cart", joint="fl")
    sim.reset()
    assert sim.world is world and list(sim.objects) == ["crate"]
    assert np.array_equal(outcome(driven(sim)), first)


def test_a_reset_of_what_was_spawned_leaves_the_rest_alone(simulate):
    sim = driven(simulate(terrain=SAND, robots=[ROVER], objects=[CRATE]))
    before = outcome(sim)
    sim.spawn(other(sim))
    sim.delete("crate")
    sim.reset(time=False, state=False)
    assert [*sim.robots, *sim.objects] == ["cart", "crate"]
    assert np.array_equal(outcome(sim), before)


@pytest.mark.parametrize("contact", ["convex", "penalty"])
def test_a_spawn_beside_a_crater_moves_nothing_fixed_and_a_snapshot_file_goes_on_bit_for_bit(
    simulate, tmp_path, contact
):
    post = {"name": "post", "box": [0.05, 0.05, 0.2], "position": [0.27, 0.0]}
    ball = {"name": "ball", "sphere": 0.1, "mass": 40, "position": [0.12, 0.0, 0.3]}
    sim, later = (
        simulate(
            terrain=SAND, robots=[ROVER | {"position": [2, 2]}], objects=[post, ball], physics={"contact": contact}
        )
        for _ in range(2)
    )
    before = driven(sim, 300).objects["post"].position
    assert sim.terrain.height(0.25, 0.0) > 1e-3
    for each in (sim, later):
        each.spawn(other(each))
    assert np.array_equal(sim.objects["post"].position, before)
    sim.snapshot().save(tmp_path / "saved.npz")
    later.restore(Snapshot.load(tmp_path / "saved.npz"))
    assert np.array_equal(outcome(driven(sim, 200)), outcome(driven(later, 200)))

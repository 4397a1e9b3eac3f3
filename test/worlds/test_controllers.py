"""The shipped worlds' controllers, each by its outcome."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sim_core import Simulation


def start(world):
    sim = Simulation.from_file(world)
    return sim, next(iter(sim.robots.values()))


def track(sim, seconds, where):
    """Ten times a second."""
    return np.array([(sim.step(round(0.1 / sim.world.timestep)), where())[1] for _ in range(round(10 * seconds))])


def yawed(angle):
    return Rotation.from_euler("z", angle).as_quat()


def heading(robot):
    return Rotation.from_quat(robot.link_pose("base_link").quaternion).as_euler("ZYX")[0]


def place(robot):
    return lambda: robot.link_pose("base_link").position


def test_the_arm_moves_each_thing_from_wherever_it_lies():
    sim, arm = start("arm")
    sim.objects["red_block"].set_state([0.22, -0.1, 0.425], yawed(0.6))
    sim.objects["can"].set_state([0.45, 0.25, 0.428], Rotation.from_euler("xz", [math.pi / 2, 0.4]).as_quat())
    things = [sim.objects[name] for name in ("red_block", "blue_block", "can")]
    for thing in things:
        arm.send(f"pick_and_place/move_{thing.name}")
    paths = track(sim, 26, lambda: [thing.position for thing in things])
    assert paths[..., 2].max(axis=0) == pytest.approx([0.56] * 3, abs=0.01)
    assert paths[-1, :, 2] == pytest.approx([0.425, 0.425, 0.428], abs=0.001)
    assert (np.linalg.norm(paths[-1] - paths[0], axis=1) > 0.1).all()


def test_the_arm_holds_by_friction_alone():
    """Two pads that share 15 N cannot lift 2 kg."""
    sim, arm = start("arm")
    sim.objects["red_block"].apply_wrench([0, 0, -2 * 9.81])
    arm.send("pick_and_place/move_red_block")
    assert track(sim, 6, lambda: sim.objects["red_block"].position)[:, 2].max() < 0.43


def test_the_arm_follows_a_block_that_is_pushed_and_skips_one_that_is_gone():
    sim, arm = start("arm")
    sim.delete("can")
    arm.send("pick_and_place/move_can")
    arm.send("pick_and_place/move_blue_block")
    sim.step(500)
    sim.objects["blue_block"].apply_wrench([2.5, 0, 0], duration=0.15)
    assert track(sim, 12, lambda: sim.objects["blue_block"].position)[-1] == pytest.approx(
        [0.15, -0.33, 0.425], abs=0.01
    )


@pytest.mark.parametrize(("ahead", "left", "turn"), [(0.6, 0, 0), (-0.4, 0, 0), (0, 0.3, 0), (0, 0, -0.8)])
def test_the_quadruped_follows_a_twist(ahead, left, turn):
    sim, dog = start("quadruped")
    dog.set_state([-4, -3, 0.4], yawed(2.0))
    dog.command_twist(ahead, turn, timeout=4.0, lateral=left)
    before, yaw = track(sim, 2, place(dog))[-1], heading(dog)
    moved = Rotation.from_quat(yawed(2.0)).inv().apply(track(sim, 2, place(dog))[-1] - before)
    assert moved == pytest.approx([2 * ahead, 2 * left, 0], abs=0.1)
    assert heading(dog) - yaw == pytest.approx(2 * turn, abs=0.1)
    sim.step(4000)
    assert np.abs(dog.joint_velocities).max() < 0.05


def test_the_quadruped_crosses_the_steps_and_steps_out_of_a_push():
    sim, dog = start("quadruped")
    dog.command_twist(0.4, 0.0)
    path = track(sim, 11, place(dog))
    assert path[:, 2].max() > 0.18 + 0.3 and path[-1, 0] > 4.0
    dog.command_twist(0.0, 0.0)
    sim.step(2000)
    dog.apply_wrench("base_link", [0, 120, 0], duration=0.1)  # 1 m/s
    assert track(sim, 3, place(dog))[:, 2].min() > 0.28


def test_the_quadrotor_hovers_through_a_push_follows_a_twist_and_lands():
    sim, drone = start("quadrotor")
    drone.send("fly/height", 1.5)
    drone.send("fly/take_off")
    sim.step(3000)
    drone.apply_wrench("base_link", [10, 10, -10], [0.1, 0, 0], duration=0.1)
    assert track(sim, 5, place(drone))[-1] == pytest.approx([0, 0, 1.5], abs=0.02)
    assert np.abs(drone.joint_velocities) == pytest.approx([math.sqrt(9.81 / 4 / 1.2e-5)] * 4, rel=0.005)
    drone.send("cmd_vel", {"linear.x": -1.0, "linear.y": 0.5, "linear.z": 0.3})
    sim.step(3000)
    assert drone.link_pose("base_link").linear_velocity == pytest.approx([-1.0, 0.5, 0.3], abs=0.03)
    drone.send("fly/land")
    assert track(sim, 8, place(drone))[-1, 2] == pytest.approx(0.07, abs=0.002)
    assert np.abs(drone.joint_velocities).max() < 0.1


def test_the_quadrotor_finds_its_gate_from_behind():
    sim, drone = start("quadrotor")
    drone.set_state([6, 3, 0.07], yawed(1.0))
    drone.send("fly/fly_through_gate")
    path = track(sim, 10, place(drone))
    assert path[np.argmax(path[:, 0] < 3), 1:] == pytest.approx([0, 0.8], abs=0.1)
    assert path[-1] == pytest.approx([1.8, 0, 0.8], abs=0.15)


@pytest.mark.parametrize("wait", [0.0, 1.3, 2.9, 7.0])
def test_the_pendulum_swings_up_and_balances_through_a_push(wait):
    sim, pendulum = start("pendulum")
    sim.step(round(1000 * wait))
    pendulum.send("swing_up/balance", True)
    sim.step(10_000)
    pendulum.apply_wrench("pole_link", [2, 0, 0], position=[0, 0, 0.4], duration=0.05)
    pendulum.send("swing_up/cart_position", 0.5)
    cart, pole = track(sim, 6, lambda: pendulum.joint_positions).T
    assert np.cos(pole).min() > 0.9 and cart[-1] == pytest.approx(0.5, abs=0.01)


def test_the_excavator_stops_and_digs_again():
    sim, excavator = start("trenching")
    house = lambda: excavator.joint_positions[excavator.joint_names.index("house_joint")]  # noqa: E731
    assert track(sim, 2.6, house)[-1] == pytest.approx(math.radians(-15), abs=0.01)
    excavator.send("dig_cycle/stop")
    assert track(sim, 2, house)[-1] == pytest.approx(-1.571, abs=0.01)
    excavator.send("dig_cycle/dig")
    assert track(sim, 2.6, house)[-1] == pytest.approx(math.radians(-15), abs=0.01)

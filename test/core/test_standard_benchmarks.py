"""The physics thresholds of docs/theory/benchmarks.md, on the benchmarks' own scenes. Nothing here is timed."""

import dataclasses

import numpy as np
import pytest

from benchmarks import checks, legs, orders, scenes, standard
from benchmarks.engine import Grouser
from benchmarks.mujoco_peer import MuJoCo
from benchmarks.worlds import build_world

CONTACTS = ["convex", "penalty", "complementarity"]
PEERS = ["mujoco", "dart"]


def engine_named(peer):
    if peer == "mujoco":
        return MuJoCo
    pytest.importorskip("dartpy", reason="DART is in the benchmark extra")
    from benchmarks.dart_peer import Dart

    return Dart


def test_a_tumbling_box_keeps_its_angular_momentum():
    assert standard.momentum_error(Grouser(build_world(**standard.tumbling_box())), samples=50) < 1e-4


@pytest.mark.parametrize("integrator", orders.ORDERS)
def test_oscillators_under_a_side_torque_follow_the_closed_form_and_do_not_turn(integrator):
    world = build_world(**standard.oscillators(), physics={"integrator": integrator})
    bound = 1e-8 if integrator == "rk4" else standard.first_order_bound(world.timestep)
    assert standard.path_error(Grouser(world), samples=40) < bound


@pytest.mark.parametrize("contact", ["convex", "complementarity"])
def test_ten_tonnes_on_a_stack_of_kilograms_sink_under_two_millimetres(contact):
    assert standard.sinking(Grouser(build_world(**standard.stack(), physics={"contact": contact}))) < 0.002


@pytest.mark.parametrize("contact", CONTACTS)
def test_the_go2_trots_ten_metres_at_over_half_the_speed_of_its_stride(shared_robots, contact):
    engine = Grouser(build_world(shared_robots, **standard.go2(), physics={"contact": contact}))
    assert 0.3 < 10.0 / standard.trotting_time(engine) < 0.66  # the stride gives 0.6 m/s


def test_the_h1_stands_for_a_minute_and_its_feet_stay_put(shared_robots):
    assert standard.foot_drift(Grouser(build_world(shared_robots, **standard.h1()))) < 1e-3


@pytest.mark.parametrize("build", [orders.double_pendulum, orders.tumbling_chain])
def test_each_integrator_shows_its_order(build):
    chain = build()
    assert {name: chain.order(name) for name in orders.ORDERS} == pytest.approx(orders.ORDERS, abs=0.2)


def test_a_turning_four_bar_keeps_its_loop_closed():
    gap, turns = checks.loop_error(3.0)
    assert gap < 1e-6
    assert turns == pytest.approx(3.0, rel=0.1)


def test_the_robotiq_holds_a_box_but_drops_one_beyond_its_friction(shared_robots):
    assert checks.grip_slip(shared_robots) < 1e-3
    assert checks.grip_slip(shared_robots, seconds=0.5, mass=20.0) > 0.05


def test_the_mujoco_peer_is_the_same_arm_with_the_same_motors(shared_robots):
    """With implicit springs MuJoCo takes the step that we take, so any difference is one between the models."""
    scene = scenes.ur5e(shared_robots)
    ours, theirs = Grouser(scene.world), MuJoCo(dataclasses.replace(scene.world, integrator="implicit_euler"))
    assert scene.play(ours) == pytest.approx(scene.play(theirs), rel=1e-6)
    assert ours.joint_positions() == pytest.approx(theirs.joint_positions(), abs=1e-6)


@pytest.mark.parametrize("peer", PEERS)
def test_a_peers_go2_thrashes_in_free_fall_as_ours_does(shared_robots, peer):
    world = build_world(shared_robots, legs.go2() | {"position": [0, 0, 0], "rpy": [0.3, 0.2, 1.0]}, timestep=1e-4)
    ends = []
    for engine in Grouser(world), engine_named(peer)(world):
        for tick in range(15):
            engine.command(legs.trot(1.0 + tick * legs.PERIOD))
            engine.run(legs.PERIOD)
        pose = engine.pose("base")
        ends.append(np.concatenate([pose.position, pose.quaternion, engine.joint_positions()]))
    assert ends[0] == pytest.approx(ends[1], abs=2e-3)


@pytest.mark.parametrize("peer", PEERS)
@pytest.mark.parametrize(("ground", "own"), [(0.2, 0.5), (0.5, 0.2)])
def test_a_peers_contact_takes_the_lower_friction(peer, ground, own):
    box = {"name": "box", "box": [0.4, 0.4, 0.1], "mass": 1, "friction": own, "linear_velocity": [2, 0, 0]}
    engine = engine_named(peer)(build_world(terrain={"friction": ground}, objects=[box]))
    engine.run(1.5)
    assert engine.pose("box").position[0] == pytest.approx(2.0**2 / (2 * 0.2 * 9.81), rel=0.02)

import numpy as np
import pytest
from builders import arm, cart
from pytest import approx

from sim_core import Batch
from sim_core.assembly.tuning import Scales
from sim_core.batch.scaling import Scaler
from sim_core.description import load_world


@pytest.mark.parametrize("terrain", [{"model": "rigid"}, {"soil": "dry_sand"}], ids=["rigid", "soil"])
@pytest.mark.parametrize("threads", [1, 2])
def test_a_batch_gives_each_worlds_own_jacobians_and_leaves_no_trace(world_file, terrain, threads):
    path = world_file(terrain=terrain, robots=[{"name": "r", "urdf": cart()}])
    batch, untouched = (Batch.from_file(path, 6, threads) for _ in range(2))
    for each in (batch, untouched):
        each.robots["r"].command_velocity({"fl": np.arange(6.0), "rr": 2.0})
        each.step(150)
    a, b = batch.linearise()
    assert np.array_equal(batch.linearise([4, 1])[0], a[[4, 1]]) and not np.array_equal(a[4], a[1])
    batch.step(50), untouched.step(50)
    assert np.array_equal(batch.get_state(), untouched.get_state())
    batch.reset()
    batch.robots["r"].command_velocity({"fl": np.arange(6.0), "rr": 2.0})
    batch.step(150)
    for index, world in enumerate(batch.worlds):
        assert np.array_equal(np.hstack(world.linearise()), np.hstack([a[index], b[index]]))


def test_scaled_worlds_have_their_own_masses(world_file):
    batch = Batch.from_file(world_file(robots=[{"name": "r", "urdf": arm(2.0, kind="prismatic")}]), 3)
    scaler, masses = Scaler(batch), np.array([2.0, 4.0, 1.0])
    for index, mass in enumerate(masses):
        scaler.reset(index, Scales(mass=mass / 2.0), 0)
    assert batch.linearise()[1][:, 1, 0] == approx(1e-3 / masses)
    gradient = batch.worlds[1].gradient(
        lambda own, effort: own.robots["r"].command_effort({"hinge": effort}),
        lambda own, _: own.robots["r"].joint_velocities[0],
        [3.0],
        scales=["mass"],
    )
    assert [gradient.commands[0], gradient.scales["mass"]] == approx([1e-3 / 4.0, -3e-3 / 4.0], rel=1e-5)


def test_worlds_with_other_shapes_grow_their_tables_and_a_failing_one_is_nan(world_file):
    def world(size, physics):
        keys = [
            {"name": f"b{at}", "box": [size] * 3, "mass": 1, "position": [at / 4 - 9, 0, 0.099]} for at in range(70)
        ]
        return load_world(world_file(terrain={"model": "rigid", "size": [20, 20]}, objects=keys, physics=physics))

    stiff = {"contact": "penalty", "penalty": {"stiffness": 1e12}}
    a, _ = Batch([world(0.2, {}), world(0.1, {}), world(0.2, stiff)], quiet=True).linearise()
    assert a[0, 422, 422] < 1e-3 and a[1, 422, 422] == approx(1.0) and np.isnan(a[2]).all()

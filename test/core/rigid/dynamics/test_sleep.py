import numpy as np
import pytest
from builders import G, cart

from sim_core.api.simulation import engine_of

TOWER = [{"name": f"b{i}", "box": [0.2] * 3, "mass": 1, "position": [1, 0, 0.1 + 0.2 * i]} for i in range(3)]
LONER = {"name": "loner", "box": [0.2] * 3, "mass": 1, "position": [0, 3]}


def sleepers(sim):
    return {name for name, thing in sim.objects.items() if thing.asleep}


@pytest.mark.parametrize("terrain", [{}, {"soil": "dry_sand"}])
def test_resting_objects_sleep_and_are_not_solved(simulate, terrain):
    sim = simulate(terrain=terrain, objects=[*TOWER, LONER])
    sim.step(4000)
    solves, place = engine_of(sim).assembly.work.iterations, sim.objects["b2"].position
    sim.step(1000)
    assert sleepers(sim) == set(sim.objects)
    assert engine_of(sim).assembly.work.iterations == solves
    assert np.array_equal(sim.objects["b2"].position, place)


def test_with_sleep_off_nothing_sleeps(simulate):
    sim = simulate(physics={"sleep": False}, terrain={}, objects=TOWER)
    sim.step(2000)
    assert not sleepers(sim)


@pytest.mark.parametrize("gravity", [0.0, 1e-5])
def test_nothing_sleeps_in_free_fall(simulate, gravity):
    sim = simulate(
        gravity=[0, 0, -gravity], objects=[{**LONER, "position": [0, 0, 0], "linear_velocity": [1e-7, 0, 0]}]
    )
    sim.step(5000)
    assert sim.objects["loner"].linear_velocity == pytest.approx([1e-7, 0, -5 * gravity])


def test_a_robot_wakes_a_whole_tower_and_the_result_is_that_without_sleep(simulate):
    def run(sleep):
        rover = {"name": "cart", "urdf": cart(), "position": [0, 0]}
        sim = simulate(physics={"sleep": sleep}, terrain={}, robots=[rover], objects=[*TOWER, LONER])
        sim.robots["cart"].command_twist(0.2, 0)
        sim.step(3400)
        return sim

    awake, sleepy = run(False), run(True)
    assert sleepers(sleepy) == {"loner"}
    assert sleepy.objects["b2"].position[0] > 1.01
    assert sleepy.objects["b2"].position == pytest.approx(awake.objects["b2"].position, abs=1e-4)


def test_taking_away_a_support_wakes_what_it_carried(simulate):
    sim = simulate(terrain={}, objects=TOWER)
    sim.step(2000)
    sim.objects["b0"].set_state(position=[5, 0, 0.1])
    sim.step(1000)
    assert sim.objects["b2"].position == pytest.approx([1, 0, 0.3], abs=1e-4)


def test_a_wrench_wakes_its_object(simulate):
    sim = simulate(terrain={}, objects=[LONER])
    sim.step(2000)
    sim.objects["loner"].apply_wrench(force=[0, 0, 2 * G])
    sim.step(100)
    assert sim.objects["loner"].linear_velocity[2] == pytest.approx(0.1 * G, rel=0.01)


@pytest.mark.parametrize("terrain", [{"slope_deg": 20}, {"soil": "dry_sand", "slope_deg": 15}])
def test_a_sleeper_on_a_slope_wakes_without_slipping(simulate, terrain):
    sim = simulate(terrain=terrain, objects=[{**LONER, "box": [0.4, 0.4, 0.1], "mass": 30}])
    sim.step(5000)
    assert sleepers(sim)
    place = sim.objects["loner"].position
    sim.objects["loner"].apply_wrench(force=[0, 1e-6, 0])
    sim.step(500)
    assert not sleepers(sim)
    assert sim.objects["loner"].position == pytest.approx(place, abs=1e-5)


def test_replay_is_exact_across_falling_asleep_and_waking(simulate):
    ball = {"name": "ball", "sphere": 0.1, "mass": 3, "position": [-2, 0.03], "linear_velocity": [2, 0, 0]}
    sim = simulate(terrain={}, objects=[*TOWER, ball])
    sim.step(1000)
    saved = sim.snapshot()
    assert sleepers(sim)
    ends = []
    for chunk in (4000, 1, 250):
        sim.restore(saved)
        for _ in range(4000 // chunk):
            sim.step(chunk)
        ends.append(np.concatenate([thing.position for thing in sim.objects.values()]).tobytes())
    assert len(set(ends)) == 1

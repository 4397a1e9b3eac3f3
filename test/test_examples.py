import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest


def example(name):
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / "examples" / f"{name}.py")))


def test_the_car_passes_each_waypoint_where_pure_pursuit_circles_the_near_one():
    waypoints = example("waypoints")

    def first_one_never_escapes(ahead, left, escaping):
        curvature, escaping = waypoints.steer(ahead, left, escaping)
        curvature[0] = 2 * left[0] / (ahead[0] ** 2 + left[0] ** 2)
        return curvature, escaping

    times, paths = waypoints.drive(np.array([1.5, 1.5, 2.5]), first_one_never_escapes, time_limit=20.0)
    gaps = np.linalg.norm(paths[:, :, None] - waypoints.WAYPOINTS, axis=-1)
    assert np.isnan(times[0])
    assert waypoints.REACHED < gaps[0, -100:, 1].min() < gaps[0, -100:, 1].max() < 2 * waypoints.RADIUS
    assert times[2] < times[1] < 20.0
    assert gaps[1:].min(axis=1).max() < waypoints.REACHED


def test_the_rover_docks_gently_and_squarely_unless_it_is_too_fast():
    docking = example("docking")
    (slow, fast), paths = docking.dock(np.array([0.5, 1.5]))
    _, offset, heading, impact = slow
    assert abs(offset) < 0.005 and abs(heading) < np.radians(1.0)
    assert impact == pytest.approx(docking.CREEP, abs=0.005)
    assert paths[0, -1, 0] == pytest.approx(-docking.NOSE, abs=0.003)
    assert abs(fast[1]) > 2 * abs(offset)


def test_the_regulator_rights_the_pole_and_brings_the_cart_home():
    _, cart, pole, effort = example("lqr").balance(0.4).T
    assert abs(cart[-1]) < 0.01 and abs(pole[-1]) < 0.005 and np.abs(effort).max() < 40


def test_the_optimiser_makes_up_for_the_slip(tmp_path, capsys):
    main = example("traverse").main
    main.__globals__.update(PERIODS=4, PERIOD=1.2, ITERATIONS=8, SCALES=["mass"])
    main(tmp_path / "plot.png")
    before, after = (float(line.split(": ")[1].split()[0]) for line in capsys.readouterr().out.splitlines()[:2])
    assert before > 0.5 and after < 0.1
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_sampling_mpc_takes_the_rover_round_the_dust_to_its_goal(tmp_path, capsys):
    mpc = example("mpc")
    mpc.main.__globals__.update(SAMPLES=24)
    places, _, real = driven = mpc.drive()
    assert np.linalg.norm(places[-1, :2] - mpc.GOAL) < mpc.ARRIVED
    assert not real.terrain.soil_index(*places[:, :2].T).any()
    mpc.main.__globals__.update(drive=lambda: driven)
    mpc.main(tmp_path / "plot.png")
    assert "from the goal" in capsys.readouterr().out and (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", ["waypoints", "docking"])
def test_an_example_prints_a_line_for_each_speed_and_saves_its_plot(name, tmp_path, capsys):
    main = example(name).main
    main.__globals__["SPEEDS"] = np.array([1.25, 1.5])
    main(tmp_path / "plot.png")
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 2 and "nan" not in "".join(lines)
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")

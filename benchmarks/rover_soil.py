"""How near the soil of the rover's task comes to a finely resolved one, with several steps and cells.

The rover drives for 2.5 s from starts of many headings and places, on sand or from just outside a patch of dust. Each
figure is the mean over the starts. The reference has 1 ms steps and 1 cm cells, and the same starts.
"""

import argparse
import time
from typing import NamedTuple

import numpy as np

from sim_core import Batch
from sim_core.description.data import Floats
from sim_core.description.world.variants import Variants
from sim_tools.learning import Rover

PERIOD, PERIODS = 0.05, 50
RADIUS = 3.0  # m, of the dust


class Case(NamedTuple):
    linear: float  # m/s
    angular: float = 0.0  # rad/s
    tether: float = 0.0  # N s/m, with which it is held back
    gap: float | None = None  # m, from the start to the dust


CASES = {
    "sand, at speed": Case(1.0),
    "sand, turning": Case(0.6, 3.0),
    "sand, on the spot": Case(0.0, 4.0),
    "sand, pulling": Case(0.6, tether=150.0),
    "into dust, at speed": Case(1.0, gap=0.5),
    "into dust, slowly": Case(0.5, gap=0.5),
    "into dust, turning": Case(0.8, 1.0, gap=0.5),
    "into dust, pulling": Case(0.8, tether=40.0, gap=0.3),
    "set down in dust": Case(0.6, gap=-1.0),
}
QUANTITIES = "distance, m", "turn, rad", "sinkage, mm", "pull, N"


def drive(case: Case, timestep: float, cell: float, starts: int) -> Floats:
    """Each of the QUANTITIES, and the seconds of CPU for a start."""
    patches = [] if case.gap is None else [{"circle": RADIUS, "position": [0, 0], "soil": "dust"}]
    world = Variants(Rover.world).load({"timestep": timestep, "terrain.cell": cell, "terrain.patches": patches})
    batch = Batch([world] * starts, quiet=True)
    rover, (bearing, aside, spare) = batch.robots["rover"], np.random.default_rng(0).random((starts, 3)).T
    place = (RADIUS + (case.gap or 0.0) + 0.04 * spare) * np.exp(2j * np.pi * bearing)
    half = 0.5 * (2.0 * np.pi * bearing + np.pi + aside - 0.5)
    turns = np.column_stack([0.0 * half, 0.0 * half, np.sin(half), np.cos(half)])
    rover.set_state(np.column_stack([place.real, place.imag, rover.pose.position[:, 2]]), turns)
    rover.command_twist(case.linear, case.angular)
    rows, began = [], time.thread_time()
    for _ in range(PERIODS):
        before = rover.pose
        rover.apply_wrench("base_link", pull := -case.tether * before.linear_velocity * [1.0, 1.0, 0.0])
        batch.step(round(PERIOD / timestep))
        after, sinkage = rover.pose, np.mean([wheel.sinkage for wheel in rover.wheels.values()])
        way = PERIODS * np.linalg.norm((after.position - before.position)[:, :2], axis=1).mean()
        turn = PERIODS * PERIOD * after.angular_velocity[:, 2].mean()
        rows.append([way, turn, 1e3 * sinkage, np.linalg.norm(pull, axis=1).mean()])
    return np.append(np.mean(rows, axis=0), (time.thread_time() - began) / starts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    own = f"{Rover.changes['timestep']},{Rover.changes['terrain.cell']}"
    parser.add_argument("settings", nargs="*", default=[own, "0.005,0.04"], help="each as timestep,cell")
    parser.add_argument("--starts", type=int, default=12)
    options, errors, costs = parser.parse_args(), {name: list[Floats]() for name in QUANTITIES}, []
    settings = [tuple(map(float, text.split(","))) for text in options.settings]
    print(f"{'':35}{'reference':>10}" + "".join(f"{text:>14}" for text in options.settings))
    for name, case in CASES.items():
        reference, *found = (drive(case, *setting, options.starts) for setting in [(0.001, 0.01), *settings])
        *columns, cost = np.transpose(found)
        costs.append(cost)
        shown = case.linear, case.angular, True, case.tether
        for quantity, is_shown, exact, values in zip(QUANTITIES, shown, reference, columns, strict=False):
            if is_shown:
                errors[quantity].append(np.abs(values / exact - 1.0))
                print(f"{name:21}{quantity:14}{exact:10.3f}" + "".join(f"{x:14.3f}" for x in values), flush=True)
    for quantity, own_errors in errors.items():
        for kind, values in (("mean", np.mean(own_errors, axis=0)), ("worst", np.max(own_errors, axis=0))):
            print(f"{kind + ' error in':21}{quantity.split(',')[0]:24}" + "".join(f"{x:14.1%}" for x in values))
    print(f"{'ms of CPU for a run':45}" + "".join(f"{x:14.1f}" for x in 1e3 * np.mean(costs, axis=0)))


if __name__ == "__main__":
    main()

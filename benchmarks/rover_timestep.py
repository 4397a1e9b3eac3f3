"""How near the soil of the rover's task comes to a finely resolved one, with steps of several lengths.

The rover drives for 2.5 s from starts of several headings and places within a cell. Each figure is the mean over the
starts. The reference has 1 ms steps and 1 cm cells, and the others have the task's own cells.
"""

import numpy as np

from sim_core import Batch
from sim_core.description.world.variants import Variants
from sim_tools.learning import Rover

PERIOD, PERIODS = 0.05, 50
# The soil, the twist, and the damping [N s/m] of a tether
CASES = {
    "sand, at speed": ("lete_sand", 1.0, 0.0, 0.0),
    "sand, turning": ("lete_sand", 0.6, 3.0, 0.0),
    "sand, pulling": ("lete_sand", 0.6, 0.0, 150.0),
    "dust, ahead": ("dust", 0.6, 0.0, 0.0),
    "dust, turning": ("dust", 0.6, 2.0, 0.0),
    "dust, pulling": ("dust", 0.6, 0.0, 150.0),
}
TIMESTEPS = 0.001, 0.005, 0.01, 0.0125


def drive(case: tuple[str, float, float, float], timestep: float, cell: float, starts: int) -> np.ndarray:
    """The distance [m], the turn [rad], the sinkage [mm] and the pull [N]."""
    soil, linear, angular, damping = case
    keys = {"timestep": timestep, "terrain.cell": cell, "terrain.patches": [], "terrain.soil": soil}
    batch = Batch([Variants(Rover.world).load(keys)] * starts, quiet=True)
    rover, random = batch.robots["rover"], np.random.default_rng(0)
    x, y, heading = random.uniform(0.0, 1.0, (starts, 3)).T
    turns = np.column_stack([0.0 * x, 0.0 * x, np.sin(np.pi * heading), np.cos(np.pi * heading)])
    rover.set_state(np.column_stack([x, y, rover.pose.position[:, 2]]), turns)
    rover.command_twist(linear, angular)
    rows = []
    for _ in range(PERIODS):
        before = rover.pose
        rover.apply_wrench("base_link", -damping * before.linear_velocity * [1.0, 1.0, 0.0])
        batch.step(round(PERIOD / timestep))
        after, sinkage = rover.pose, np.mean([wheel.sinkage for wheel in rover.wheels.values()])
        way = np.linalg.norm((after.position - before.position)[:, :2], axis=1).mean()
        pull = damping * np.linalg.norm(before.linear_velocity[:, :2], axis=1).mean()
        rows.append([PERIODS * way, PERIODS * PERIOD * after.angular_velocity[:, 2].mean(), 1e3 * sinkage, pull])
    return np.mean(rows, axis=0)  # type: ignore[no-any-return]


def main() -> None:
    cell, errors = Rover.changes["terrain.cell"], []
    print(f"{'':30}{'reference':>10}" + "".join(f"{1e3 * timestep:7g} ms" for timestep in TIMESTEPS))
    for name, case in CASES.items():
        reference = drive(case, 0.001, 0.01, 3)
        found = np.array([drive(case, timestep, cell, 16) for timestep in TIMESTEPS])
        shown = {"distance, m": True, "turn, rad": case[2], "sinkage, mm": True, "pull, N": case[3]}
        for (quantity, is_shown), exact, values in zip(shown.items(), reference, found.T, strict=True):
            if is_shown:
                errors.append((quantity, np.abs(values / exact - 1.0)))
                print(
                    f"{name:16}{quantity:14}{exact:10.3f}" + "".join(f"{value:10.3f}" for value in values), flush=True
                )
    for quantity in dict(errors):
        mean = np.mean([error for own, error in errors if own == quantity], axis=0)
        print(f"{'mean error in':16}{quantity.split(',')[0]:24}" + "".join(f"{value:10.1%}" for value in mean))


if __name__ == "__main__":
    main()

"""Wrenches that the user applies to links and objects."""

from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from sim_core.errors import checked_number, checked_vector
from sim_core.maths.vectors import Vec3
from sim_core.rigid.model.state import NEVER

if TYPE_CHECKING:
    from sim_core.api.simulation import Simulation


def step_after(simulation: "Simulation", seconds: float | None, meaning: str) -> int:
    """The step at which a time from now is up, or NEVER for no time."""
    if seconds is None:
        return NEVER
    steps = round(checked_number(seconds, meaning) / simulation.world.timestep)
    return min(int(simulation.assembly.state.step) + steps, NEVER)


def push(
    simulation: "Simulation",
    mount: int,
    force: ArrayLike,
    torque: ArrayLike,
    position: ArrayLike,
    duration: float | None,
) -> None:
    """Replace the wrench on a mount. A zero one is dropped, so that it keeps nothing awake."""
    named = (force, "the force"), (torque, "the torque"), (position, "the position")
    vectors = [Vec3(*checked_vector(values, meaning)) for values, meaning in named]
    expires = step_after(simulation, duration, "the duration") if any(vectors[0]) or any(vectors[1]) else 0
    with simulation.commanding() as control:
        links = control.pushes.array["link"][: control.push_count].tolist()
        slot = links.index(mount) if mount in links else len(links)
        entry, control.push_count = control.pushes[slot], max(len(links), slot + 1)
        entry.link, entry.expires = mount, expires
        entry.force, entry.torque, entry.position = vectors

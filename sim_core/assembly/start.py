"""What follows from the starting pose: held joints, and links that already overlap."""

import logging

from sim_core.assembly.index import RobotIndex
from sim_core.assembly.memory import enlarge
from sim_core.description import data
from sim_core.jit.structs import Table
from sim_core.rigid.collision.pairs import collide_shapes
from sim_core.rigid.model.model import Model
from sim_core.rigid.model.state import Control, State
from sim_core.rigid.model.workspace import OK, Workspace

OVERLAP = 1e-6  # m


def hold_joints(robot: data.Robot, index: RobotIndex, model: Model, state: State, control: Control) -> None:
    """Command held joints to stay where they are, as if that had been commanded before any delay."""
    for number in (index.joints[joint.name] for joint in robot.joints if joint.hold):
        command = control.commands[number]
        command.holds_position, command.position = True, state.positions[model.joints[number].coordinate]
        for line in model.delay_lines.array[model.delay_lines.array["joint"] == number]:
            state.queues.array[line.queue :][: line.delay + 1] = command


def exclude_overlaps(robots: dict[str, RobotIndex], model: Model, state: State, work: Workspace) -> None:
    """Links that are drawn through each other could never be pushed apart, only torn from their joints."""
    if not model.shapes.array["self_collision"].any():
        return
    while (status := collide_shapes(model, state, work)) != OK:
        enlarge(status, model, state, work)
        work.contacts.count = 0
    contacts = work.contacts.items.array[: work.contacts.count]
    ends = [model.shapes.array[contacts[end][contacts["distance"] < -OVERLAP]] for end in ("first", "second")]
    pairs = sorted(
        {(min(a.mount, b.mount), max(a.mount, b.mount)) for a, b in zip(*ends, strict=True) if a.owner == b.owner}
    )
    keys = [greater * len(model.mounts) + lesser for lesser, greater in pairs]
    model.exclusions, work.broad.stale = Table.of(int, [*model.exclusions.array, *keys]), True
    for name, index in robots.items():
        links = {mount: link for link, mount in index.links.items()}
        if named := [f"'{links[first]}' and '{links[second]}'" for first, second in pairs if first in links]:
            logging.getLogger("grouser").warning(
                "%s: these links overlap at the start, so they will not collide: %s", name, "; ".join(named)
            )

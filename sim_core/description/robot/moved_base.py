"""A robot whose base a stock plug-in moves directly. That is its drive, unless the world gives it another."""

from dataclasses import replace

import numpy as np

from ..data import Drive, Note, Plugin, Robot
from ..geometry.inertia import combined
from ..geometry.spatial import Tree, extent, triple

MOVER = "base mover"  # the name of that part
DOWN = np.array([[0.0, 0.0, -1.0]])


def is_moved(robot: Robot) -> bool:
    return any(part.name == MOVER for part in robot.plugins)


def without_mover(robot: Robot, reason: str) -> Robot:
    return replace(
        robot,
        plugins=tuple(part for part in robot.plugins if part.name != MOVER),
        inputs=tuple(each for each in robot.inputs if each.part != MOVER),
        notes=(*robot.notes, Note("ignored", f"what a plug-in does to move the base, since {reason}")),
    )


def with_mover(robot: Robot, limits: dict[str, tuple[float, float]]) -> Robot:
    """Sized to the robot's final masses. Until now, the part's position is the point whose velocity is commanded."""
    tree = Tree(robot.root, robot.links, robot.joints)
    whole = combined((link.inertial, tree.frames[link.name]) for link in robot.links)

    shapes = ((shape, tree.frames[link.name]) for link in robot.links for shape in link.collisions)
    depth = max((float(extent(shape, frame, DOWN)[0] + whole.centre[2]) for shape, frame in shapes), default=0.0)

    def sized(part: Plugin) -> Plugin:
        keys = {
            "depth": depth,
            "mass": whole.mass,
            "inertia": whole.tensor.tolist(),
            "lever": triple(whole.centre - part.position),
        }
        return replace(part, position=triple(whole.centre), keys=part.keys | keys)

    parts = tuple(sized(part) if part.name == MOVER else part for part in robot.plugins)
    return replace(robot, plugins=parts, drive=replace(Drive("unicycle", (), holonomic=True), **limits))  # type: ignore[arg-type]

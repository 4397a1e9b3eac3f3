"""The wrenches of gz-sim's ApplyLinkWrench. They are pushes, like those of `apply_wrench`, but they add up."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from sim_core.assembly.bodies import RobotIndex
from sim_core.description import data
from sim_core.maths.vectors import Vec3
from sim_core.rigid.model.declared import NEVER
from sim_core.rigid.model.state import Control


class Target(NamedTuple):
    entity: str
    mount: int
    position: Sequence[float]  # of the link's origin, in the mount's frame


class Parts(Protocol):
    """Of an `Assembly`."""

    @property
    def world(self) -> data.World: ...
    @property
    def robots(self) -> dict[str, RobotIndex]: ...
    @property
    def objects(self) -> dict[str, int]: ...


def find_target(parts: Parts, name: str) -> Target | None:
    """A model's name means its first link. Gazebo also finds a link by its own name alone."""
    for entity in parts.world.entities:
        link = "" if name == entity.name else name.removeprefix(f"{entity.name}::")
        if isinstance(entity, data.Object):
            origins = dict(entity.link_origins)
            if not link or link in origins:
                origin = origins.get(link) or next(iter(origins.values()), (0.0, 0.0, 0.0))
                return Target(entity.name, parts.objects[entity.name], origin)
        elif (link := link or _first_link(entity)) in (links := parts.robots[entity.name].links):
            return Target(entity.name, links[link], (0.0, 0.0, 0.0))
    return None


def _first_link(robot: data.Robot) -> str:
    return next((joint.child for joint in robot.joints if joint.parent == robot.root == "world"), robot.root)


def _rows_of(control: Control, mount: int) -> list[int]:
    return np.flatnonzero(control.pushes.array[: control.push_count]["link"] == mount).tolist()


def add_wrench(
    control: Control, target: Target, force: Sequence[float], torque: Sequence[float], step: int | None = None
) -> None:
    """A link's first push is the one that lasts, and its second is for one `step` alone."""
    lasts = step is None
    while len(rows := _rows_of(control, target.mount)) < (1 if lasts else 2):
        control.pushes[control.push_count].link, control.pushes[control.push_count].expires = target.mount, 0
        control.push_count += 1
    push = control.pushes[rows[0 if lasts else 1]]
    adds = bool(push.expires == NEVER if step is None else step < push.expires)
    push.force, push.torque = (
        Vec3(*np.add(new, old if adds else 0.0)) for new, old in ((force, push.force), (torque, push.torque))
    )
    push.position, push.expires = Vec3(*target.position), NEVER if step is None else step + 1


def clear_wrench(control: Control, target: Target) -> None:
    for row in _rows_of(control, target.mount)[:1]:
        control.pushes[row].expires = 0


def start_wrenches(parts: Parts, control: Control, entities: Collection[str] | None = None) -> None:
    """The <persistent> ones on these entities, or on all."""
    for wrench in parts.world.wrenches.persistent if parts.world.wrenches else ():
        if (target := find_target(parts, wrench.target)) and (entities is None or target.entity in entities):
            add_wrench(control, target, wrench.force, wrench.torque)

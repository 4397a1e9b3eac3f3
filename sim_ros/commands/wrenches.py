"""The topics of gz-sim's ApplyLinkWrench, with the types of ros_gz_interfaces."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import TYPE_CHECKING

from rosbags.typesys import get_types_from_msg

from sim_core.errors import CommandError, checked_vector
from sim_ros.buses.bus import Bus, Topic
from sim_ros.commands.subscription import Subscription
from sim_ros.messages import TYPES, Message

if TYPE_CHECKING:
    from sim_core import Simulation

ENTITY, ENTITY_WRENCH = "ros_gz_interfaces/msg/Entity", "ros_gz_interfaces/msg/EntityWrench"
KINDS = ("NONE", "LIGHT", "MODEL", "LINK", "VISUAL", "COLLISION", "SENSOR", "JOINT")
CONSTANTS = "".join(f"uint8 {kind}={number}\n" for number, kind in enumerate(KINDS))
TYPES.register(
    get_types_from_msg(CONSTANTS + "uint64 id\nstring name\nuint8 type", ENTITY)
    | get_types_from_msg(
        "std_msgs/Header header\nros_gz_interfaces/Entity entity\ngeometry_msgs/Wrench wrench", ENTITY_WRENCH
    )
)


def subscribe_to_wrenches(
    sim: Simulation, bus: Bus, resting: Callable[[], AbstractContextManager[None]] = nullcontext
) -> None:
    """`resting` keeps a running loop between two steps, so that a wrench for one step cannot miss it."""
    if sim.world.wrenches is None:
        return
    from sim_core.api.simulation import engine_of
    from sim_core.assembly.wrenches import Target, add_wrench, clear_wrench, find_target

    engine = engine_of(sim)

    def target_of(entity: Message) -> Target:
        if (target := find_target(engine.assembly, entity.name)) is None:
            raise CommandError(f"no model or link is named {entity.name!r}; give a `name`, as in model or model::link")
        return target

    def push(lasts: bool, message: Message) -> None:
        vectors = (("the force", message.wrench.force), ("the torque", message.wrench.torque))
        force, torque = (checked_vector((vector.x, vector.y, vector.z), meaning) for meaning, vector in vectors)
        with nullcontext() if lasts else resting(), engine.commanding() as control:
            add_wrench(control, target_of(message.entity), force, torque, None if lasts else engine.steps)

    def clear(message: Message) -> None:
        with engine.commanding() as control:
            clear_wrench(control, target_of(message))

    handlers = (ENTITY_WRENCH, partial(push, False)), (ENTITY_WRENCH, partial(push, True)), (ENTITY, partial(clear))
    for name, (kind, apply) in zip(sim.world.wrenches.topics, handlers, strict=True):
        Subscription(bus, Topic(name, kind), apply, thin_floods=False)

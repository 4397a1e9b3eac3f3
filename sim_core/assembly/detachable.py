"""Gives each detachable joint its loop, once the entity that it holds is in the world."""

from collections.abc import Mapping

from sim_core.assembly.bodies import RobotIndex
from sim_core.assembly.builder import LOOP_GAIN, ModelBuilder
from sim_core.assembly.elements import Elements
from sim_core.description import data
from sim_core.description.robot.naming import usable_name
from sim_core.rigid.model.model import FREE, NONE, Loop, Mount

Mounts = Mapping[str, Mapping[str, int]]  # by entity and link; an object's one link has no name


def find_child(parent: str, model: str, link: str, mounts: Mounts) -> tuple[str, int] | None:
    """Its entity and its mount. A model inside the parent comes first, then one of the world, then any other.

    Links that no joint holds to the rest of their model are an entity that is named after the first of them.
    """
    outermost, inner = parent.partition("::")[0], link if model == "__model__" else f"{model}::{link}"
    top, _, within = f"{model}::{link}".partition("::")
    for owner, name in ((parent, inner), (outermost, inner), (top, within), *((each, inner) for each in mounts)):
        family = [entity for entity in mounts if entity.partition("::")[0] == owner or entity == usable_name(owner)]
        for entity in family:
            if name in mounts[entity]:
                return entity, mounts[entity][name]
        for entity in (f"{owner}::{name}", *[top] * (owner == top)):
            if "" in mounts.get(entity, ()):
                return entity, mounts[entity][""]
    return None


def _mass(entity: data.Robot | data.Object) -> float:
    if isinstance(entity, data.Robot):
        return sum(link.inertial.mass for link in entity.links)
    return entity.inertial.mass if entity.inertial else 0.0


def join_entities(
    elements: Elements, builder: ModelBuilder, robots: Mapping[str, RobotIndex], objects: Mapping[str, int]
) -> None:
    mounts = {name: index.links for name, index in robots.items()} | {name: {"": at} for name, at in objects.items()}
    for robot, place, own in elements.detachable:
        if not (found := find_child(robot.name, place.keys["child_model"], place.keys["child_link"], mounts)):
            continue
        own.child.exists, links = True, (robots[robot.name].links[place.link or robot.root], found[1])
        rows = builder.mounts.array[list(links)]
        first, second = (Mount(**{name: row[name] for name in Mount.__annotations__}) for row in rows)
        if first.body == second.body:
            continue
        owners = builder.owners.index(robot.name), builder.owners.index(found[0])
        holder, held = (builder.bodies[end.body].tree for end in (first, second))
        own.loop = len(builder.loops)
        own.child.is_free = (
            held not in (NONE, holder) and builder.bodies[builder.trees[held].first_body].joint_kind == FREE
        )
        builder.loops.append(
            Loop(
                first=first,
                second=second,
                first_link=links[0],
                second_link=links[1],
                tree=max(holder, held),
                holds_axis=True,
                holds_turn=True,
                gain=LOOP_GAIN * sum(_mass(builder.pieces[owner].entity) for owner in owners),
                detaches=True,
                first_owner=owners[0] + 1,
                second_owner=owners[1] + 1,
            )
        )

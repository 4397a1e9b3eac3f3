"""Springs, the plug-ins that make one joint follow another, and the SDF joints that a URDF adds under <gazebo>."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...data import Floats, Joint, Mimic, Note
from ...files.tags import Tag, TagError, Tags, plugin_name
from ...geometry.spatial import Tree, triple
from ...robot.loops import LoopKeys
from .sensors import read_pose

LOOP_KINDS = {"fixed": "weld", "ball": "ball", "revolute": "hinge", "continuous": "hinge"}
MOST_LOOPS = 64


class AddedJoints(NamedTuple):
    loops: tuple[LoopKeys, ...]
    fix_base: bool  # whether one welds the root's body to the world


def read_springs(tags: Tags, joints: dict[str, Joint]) -> None:
    for block in tags.gazebo:
        if joint := joints.get(block.get("reference")):
            with tags.trying(f"joint {joint.name!r}"):
                stiffness, rest = block.number("spring_stiffness", least=0), block.number("spring_reference")
                joints[joint.name] = replace(
                    joint, stiffness=stiffness or joint.stiffness, rest_position=rest or joint.rest_position
                )


def following(name: str, mimic: Mimic, joints: dict[str, Joint]) -> Joint:
    """A moving joint with this mimic, in place of any that it has."""
    for end in (name, mimic.leader):
        if end not in joints or joints[end].ball_axis is not None:
            raise TagError(f"{end!r} is not a simple moving joint")
    ahead: Mimic | None = mimic
    while ahead:
        if ahead.leader == name:
            raise TagError(f"{name!r} cannot follow {mimic.leader!r}, which leads back to it")
        ahead = joints[ahead.leader].mimic
    return replace(joints[name], mimic=mimic, hold=False, start=None)


def read_mimics(tags: Tags, joints: dict[str, Joint]) -> None:
    """The tags are those of roboticsgroup's plug-in and its forks. The coupling is rigid, so it needs no gains."""
    for plugin in tags.plugins("mimic"):
        with tags.trying(plugin_name(plugin), plugin):
            multiplier, offset = plugin.number("multiplier", least=-1e6, most=1e6), plugin.number("offset") or 0.0
            mimic = Mimic(plugin.text("joint"), 1.0 if multiplier is None else multiplier, offset)
            if not (name := plugin.text("mimic_joint")):
                raise TagError("it has no <mimicJoint>")
            joints[name] = following(name, mimic, joints)


def read_added_joints(tags: Tags, tree: Tree, joints: dict[str, Joint]) -> AddedJoints:
    """A gearbox becomes a mimic among the moving `joints`."""
    loops, fix_base = dict[str, LoopKeys](), False
    for tag in (tag for block in tags.gazebo if not block.get("reference") for tag in block.peek("joint")):
        name, kind = tag.get("name"), tag.get("type").lower()
        with tags.trying(f"joint {name!r}", tag):
            parent, child = tag.use().text("parent"), tag.text("child")
            if parent == "world" != tree.root and kind == "fixed" and tree.chains.get(child) == ():
                tags.note(Note("assumed", f"a fixed base, since joint {name!r} holds {child!r} to the world"))
                fix_base = True
                continue
            for link in (link for link in (parent, child) if link not in tree.links):
                raise TagError(f"{link!r} is not a link of the URDF")
            if kind == "gearbox":
                _gear(tag, parent, child, tree, joints)
            elif name in loops or len(loops) == MOST_LOOPS:
                raise TagError("another has its name" if name in loops else f"there are over {MOST_LOOPS} loops")
            else:
                loops[name] = _loop(tag, parent, child, tree, tags)
    return AddedJoints(tuple(loops.values()), fix_base)


def _axis(joint: Tag, path: str, frame: Floats, tree: Tree) -> Floats:
    """In the root's frame. `frame` is the joint's."""
    xyz = joint.find(f"{path}/xyz")
    direction = np.array(xyz.as_numbers(3) if xyz and xyz.written else (0.0, 0.0, 1.0))
    owner = xyz.get("expressed_in") if xyz else ""
    if joint.flag(f"{path}/use_parent_model_frame") or owner == "__model__":
        owner = tree.root
    if owner and owner not in tree.links:
        raise TagError(f"its axis is expressed in {owner!r}, which is not a link")
    if not direction.any():
        raise TagError("its axis has no direction")
    return (tree.frames[owner] if owner else frame)[:3, :3] @ direction / np.linalg.norm(direction)


def _loop(tag: Tag, parent: str, child: str, tree: Tree, tags: Tags) -> LoopKeys:
    """Its two ends coincide where every joint is at zero."""
    name, kind = tag.get("name"), tag.get("type").lower()
    if kind not in LOOP_KINDS:
        raise TagError(f"a {kind} joint cannot close a loop; a revolute, ball or fixed joint can")
    if tree.chains[parent] == tree.chains[child]:
        raise TagError("it holds nothing, since both its ends are on one rigid body")
    in_child, to_parent = read_pose(tag, child, tree), np.linalg.inv(tree.frames[parent])
    frame = tree.frames[child] @ in_child
    axis = triple(to_parent[:3, :3] @ _axis(tag, "axis", frame, tree)) if LOOP_KINDS[kind] == "hinge" else None
    tags.note(Note("assumed", f"joint {name!r}: it closes a loop, so it has no position of its own and no motor"))
    return LoopKeys.model_construct(
        name=name,
        type=LOOP_KINDS[kind],  # type: ignore[arg-type]
        first=parent,
        first_position=triple((to_parent @ frame)[:3, 3]),
        second=child,
        second_position=triple(in_child[:3, 3]),
        axis=axis,
    )


def _gear(tag: Tag, parent: str, child: str, tree: Tree, joints: dict[str, Joint]) -> None:
    """The child's angle from the reference body is the parent's times minus the ratio."""
    if (reference := tag.text("gearbox_reference_body")) not in tree.links:
        raise TagError(f"its <gearbox_reference_body>, {reference!r}, is not a link")
    frame, hinges, signs = tree.frames[child] @ read_pose(tag, child, tree), [], []
    for link, path in ((parent, "axis"), (child, "axis2")):
        between = [*set(tree.chains[link]) ^ set(tree.chains[reference])]
        if len(between) != 1 or between[0].kind == "prismatic":
            raise TagError(f"{link!r} does not turn on one hinge from {reference!r}")
        if abs(along := float(tree.axis(between[0]) @ _axis(tag, path, frame, tree))) < 0.99:
            raise TagError(f"its <{path}> is not along that of {between[0].name!r}")
        hinges.append(between[0].name)
        signs.append(round(along) * (1 if between[0] in tree.chains[link] else -1))
    ratio = tag.number("gearbox_ratio", least=-1e6, most=1e6)
    multiplier = -(1.0 if ratio is None else ratio) * signs[0] * signs[1]
    joints[hinges[1]] = following(hinges[1], Mimic(hinges[0], multiplier), joints)

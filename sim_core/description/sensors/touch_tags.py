"""Contact and force-torque sensors from SDF's <sensor>."""

import re
from collections.abc import Callable
from typing import Any, get_args

import numpy as np

from ..data import Joint
from ..files.tags import Tag, TagError
from ..geometry.spatial import Tree
from .bumper import Bumper
from .common import Mount
from .force_torque import Direction, ForceTorque, seat_in
from .noise import Flaws, plugin_noise, read_flaws

WRENCH_PLUGIN = "rosftsensor"  # of the whole model, with no <sensor>
LUMPED = re.compile(r".*_fixed_joint_lump__(.+?)(?:_collision)?(?:_\d+)?")  # sdformat's name for a merged link's shape


def _holder(collision: str, link: str, tree: Tree) -> str:
    """The link that has a collision shape. One of SDF with a surface of its own has a link of its own."""
    lumped = LUMPED.fullmatch(collision[:1000])
    return next(name for name in (lumped and lumped[1], f"{link}_{collision}", link) if name and name in tree.links)


def read_contact(tree: Tree, tag: Tag, mount: Mount, remark: Callable[[str], None]) -> Bumper:
    link, collisions = mount["link"], [each.written for each in tag.all("contact/collision")]
    links = list(dict.fromkeys(_holder(each, link, tree) for each in collisions or [""]))
    if not (links := [name for name in links if tree.links[name].collisions]):
        raise TagError(f"{link!r} has no <collision>, so nothing can touch it")
    if sum(len(tree.links[name].collisions) for name in links) > len(collisions):
        remark(f"it feels every collision shape of {', '.join(links)}")
    return Bumper(**mount, links=tuple(links))


def _choice(tag: Tag, name: str, choices: tuple[str, ...]) -> Any:
    if (given := tag.text(f"force_torque/{name}") or choices[0]) not in choices:
        raise TagError(f"its <{name}> is {given[:80]!r}, not {' or '.join(choices)}")
    return given


def read_force_torque(joint: Joint, tree: Tree, tag: Tag, mount: Mount, _: Callable[[str], None]) -> ForceTorque:
    """Defaults are those of SDF's forcetorque.sdf. As in gz-sim, the torque is about the position of its <pose>."""
    frame, pose = _choice(tag, "frame", ("child", "parent", "sensor")), mount["origin"].copy()
    if frame != "sensor":
        pose[:3, :3] = np.eye(3)
    if frame == "parent":
        pose[:3, 3] = joint.origin[:3, :3] @ pose[:3, 3]
    force, torque = (
        tuple(read_flaws(tag, f"force_torque/{part}/{axis}/noise") for axis in "xyz") for part in ("force", "torque")
    )
    if noise := max(plugin_noise(tag), tag.number("gaussian_noise", least=0, most=1e3) or 0.0):
        force = torque = (Flaws(noise=noise),) * 3
    seat = seat_in(joint, tree, "parent" if frame == "parent" else "child", pose)
    direction = _choice(tag, "measure_direction", get_args(Direction))
    return ForceTorque(**mount | seat, direction=direction, force=force, torque=torque)

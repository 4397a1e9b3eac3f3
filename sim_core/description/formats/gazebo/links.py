"""What a <gazebo reference="link"> says of a link's weight, the decay of its velocity and its own robot's shapes.

sdformat lumps the links that fixed joints hold together into one, so most of these tags are about that whole lump.
"""

from dataclasses import replace

from ...data import Link, Note
from ...files.tags import Tag, Tags
from ...geometry.spatial import Tree
from ...robot.keys import RobotKeys

MOST_DECAY = 0.999  # all of it would take an endless force


def lumps_of(tags: Tags, tree: Tree) -> list[list[str]]:
    """Each starts with its link that is nearest to the root."""
    kept = set()
    for block in tags.gazebo:
        with tags.trying(f"joint {block.get('reference')!r}"):
            if any((block.flag("preserve_fixed_joint"), block.flag("disable_fixed_joint_lumping"))):
                kept.add(block.get("reference"))
    above = {joint.child: joint for joint in tree.joints.values()}
    heads, lumps = {tree.root: tree.root}, {tree.root: [tree.root]}
    for name in (link.name for link in tree.descending):
        joint = above[name]
        is_lumped = joint.kind == "fixed" and joint.name not in kept and joint.parent != "world"
        heads[name] = heads[joint.parent] if is_lumped else name
        lumps.setdefault(heads[name], []).append(name)
    return list(lumps.values())


def read_decay(holder: Tag) -> tuple[float, float] | None:
    """Of an SDF link, or of a <gazebo>. Gazebo Classic takes these shares off the velocities at every step."""
    if (factor := holder.number("damping_factor", least=0)) is not None:
        return min(factor, MOST_DECAY), min(factor, MOST_DECAY)
    if not (decay := holder.find("velocity_decay")):
        return None
    linear, angular = (min(decay.number(part, least=0) or 0.0, MOST_DECAY) for part in ("linear", "angular"))
    return linear, angular


def with_link_tags(links: tuple[Link, ...], tags: Tags, tree: Tree, keys: RobotKeys) -> tuple[Link, ...]:
    changed, lumps = {link.name: link for link in links}, lumps_of(tags, tree)
    lump_of = {name: lump for lump in lumps for name in lump}
    # Sensors' files turn gravity off as a habit, so that counts for a lump only on its first or its heaviest link.
    chief = {name for lump in lumps for name in (lump[0], max(lump, key=lambda name: changed[name].inertial.mass))}

    def change(names: list[str], **fields: object) -> None:
        changed.update({name: replace(changed[name], **fields) for name in names})  # type: ignore[arg-type]

    for block in tags.gazebo:
        name = block.get("reference")
        if name and name not in changed:
            continue
        lump = lump_of[name] if name else list(changed)
        with tags.trying(f"link {name!r}" if name else "<gazebo>"):
            if "self_collision" not in keys.model_fields_set and block.flag("self_collide"):
                change(lump, self_collision=True)
            if not name or "dynamics" in keys.ignore_tags:
                continue
            if block.flag("gravity") is False or (name in chief and block.flag("turn_gravity_off")):
                change(lump if name in chief else [name], weightless=True)
            if decay := read_decay(block):
                change(lump, velocity_decay=decay)
    return tuple(changed.values())


def is_anchored(tags: Tags, tree: Tree) -> bool:
    """Whether the root's body is <kinematic>, so that no force moves it."""
    for block in tags.gazebo:
        if (name := block.get("reference")) in tree.links and not tree.chains[name]:
            with tags.trying(f"link {name!r}"):
                if block.flag("kinematic"):
                    tags.note(Note("assumed", f"a fixed base, since {name!r} is <kinematic>"))
                    return True
    return False

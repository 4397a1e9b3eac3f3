"""Lays an earlier release's snapshot out for SDF models that are now made of other parts.

A model with a stock plug-in was an object and is a robot, a belt has gained a sprocket, and a link's shapes are grouped
by other surfaces. Each moves on as it did, with its contacts afresh and its sprockets at rest.
"""

import math
from pathlib import Path
from typing import Any

import numpy as np

from sim_core.assembly.transfer import items_of
from sim_core.assembly.world import Assembly
from sim_core.description import data
from sim_core.description.files.tags import Tags
from sim_core.description.files.xml_file import parse_xml
from sim_core.description.formats.gazebo.names import root_pose
from sim_core.rigid.model.declared import GONE, NEVER, Arrays, Indices, Names, Per, Used
from sim_core.rigid.model.model import FREE
from sim_core.snapshot.identity import (
    COMMAND_COUNT,
    OBJECTS,
    ROBOTS,
    Identity,
    agree,
    body_keys,
    commands_key,
    identity_of,
    joint_keys,
    sensor_keys,
    shapes_key,
)

SAME_MASS = 1e-4  # a share, which sprockets do not reach
PLACEMENT, BOUNDS = 15, 6  # numbers in an identity, for each joint and for each shape


def _new_sprockets(stored: Identity, robot: data.Robot) -> set[str]:
    return {track.joint for track in robot.tracks} - set(stored.get(commands_key(robot.name), ()))


def _moving(identity: Identity, robot: str, left_out: set[str]) -> list[Any]:
    """The name, kind and placement of each moving joint."""
    kinds, placements = (identity.get(key, []) for key in joint_keys(robot))
    rows = zip(kinds, np.reshape(placements, (-1, PLACEMENT)).tolist(), strict=True)
    joints = zip(identity.get(commands_key(robot), []), (row for row in rows if row[0] != "fixed"), strict=False)
    return [[name, *row] for name, row in joints if name not in left_out]


def _is_remade(stored: Identity, present: Identity, robot: data.Robot) -> bool:
    was_object, kinds = robot.name in stored[OBJECTS], joint_keys(robot.name)[0]
    if not was_object and (robot.name not in stored[ROBOTS] or stored[kinds] == present[kinds]):
        return False
    mass, _, bounds, pose = (stored[key] for key in body_keys("object" if was_object else "robot", robot.name))
    own_mass, _, own_bounds, own_pose = (present[key] for key in body_keys("robot", robot.name))
    if not agree(_moving(stored, robot.name, set()), _moving(present, robot.name, _new_sprockets(stored, robot))):
        return False
    if not (math.isclose(mass, own_mass, rel_tol=SAME_MASS) or (was_object and pose)):  # a static object has none
        return False
    if was_object:  # whose shapes and pose are in another frame
        return len(bounds) == len(own_bounds) and bool(pose) == bool(own_pose)
    shapes, own_shapes = (sorted(np.reshape(each, (-1, BOUNDS)).tolist()) for each in (bounds, own_bounds))
    return agree([pose, shapes], [own_pose, own_shapes])


def remade_robots(stored: Identity, parts: Assembly) -> dict[str, data.Robot]:
    present = identity_of(parts)
    if sorted(stored[ROBOTS] + stored[OBJECTS]) != sorted(present[ROBOTS] + present[OBJECTS]):
        return {}
    return {robot.name: robot for robot in parts.world.robots if _is_remade(stored, present, robot)}


def remade_identity(stored: Identity, parts: Assembly) -> Identity:
    """As it would have been with today's parts."""
    present, identity = identity_of(parts), dict(stored)
    for name, robot in remade_robots(stored, parts).items():
        if name in stored[OBJECTS]:
            identity = {key: value for key, value in identity.items() if key not in body_keys("object", name)}
            identity |= {key: [] for key in sensor_keys(name)}
            identity[OBJECTS] = [other for other in identity[OBJECTS] if other != name]
            identity[ROBOTS] = [other for other in present[ROBOTS] if other == name or other in identity[ROBOTS]]
        joints, added = list(parts.robots[name].joints), len(_new_sprockets(stored, robot))
        identity[commands_key(name)] = joints + stored.get(commands_key(name), [])[len(joints) - added :]
        identity[COMMAND_COUNT] += added
        identity |= {key: present[key] for key in (*body_keys("robot", name), *joint_keys(name))}
    return identity


def _links_by_shapes(counts: list[int], mounts: Indices, parts: Assembly) -> Indices:
    """For each earlier link, that which now has its first shape. Those with no shape keep their order."""
    of_shapes = parts.model.shapes.array["mount"]
    shaped, bare = of_shapes[np.isin(of_shapes, mounts)], iter(np.setdiff1d(mounts, of_shapes))
    if sum(counts) != len(shaped):
        return np.full(len(counts), GONE)
    firsts = np.cumsum(counts) - counts
    return np.array([shaped[first] if count else next(bare, GONE) for first, count in zip(firsts, counts, strict=True)])


def _present_numbers(stored: Identity, parts: Assembly) -> dict[str, Indices]:
    """By the kind of item, the number that each stored one now has."""
    model, remade = parts.model, remade_robots(stored, parts)
    numbers = {kind: list[int]() for kind in ("coordinates", "dofs", "trees", "joints", "mounts", "shapes")}
    for kind, name in [*(("robot", name) for name in stored[ROBOTS]), *(("object", name) for name in stored[OBJECTS])]:
        items, counts = items_of(parts, [name]), stored[shapes_key(f"{kind} {name!r}")]
        if robot := remade.get(name):
            index = parts.robots[name]
            added = [index.joints[joint] for joint in _new_sprockets(stored, robot)]
            joints = model.joints.array[added]
            for item, new in (("joints", added), ("coordinates", joints["coordinate"]), ("dofs", joints["dof"])):
                items[item] = np.setdiff1d(items[item], new)
            items["trees"] = items["trees"][np.isin(model.trees.array["first_dof"][items["trees"]], items["dofs"])]
            root = np.array([index.links[robot.root]])
            items["mounts"] = root if kind == "object" else _links_by_shapes(counts, items["mounts"], parts)
        if robot or sum(counts) != len(items["shapes"]):
            items["shapes"] = np.full(sum(counts), GONE)
        for item, listed in numbers.items():
            listed += items[item].tolist()
    return {item: np.array(listed, np.int64) for item, listed in numbers.items()}


def _placed(rows: Any, places: Indices, length: int) -> Any:
    placed = np.zeros((length, *rows.shape[1:]), rows.dtype)
    placed[places[places != GONE]] = rows[places != GONE]
    return placed


def remade_arrays(stored: Identity, arrays: Arrays, parts: Assembly) -> Arrays:
    model, numbers, new = parts.model, _present_numbers(stored, parts), dict(arrays)
    for field in (field for owner in parts.stateful.values() for field in owner.fields if field.path in arrays):
        rows, per = arrays[field.path], field.notes.get(Per)
        if per and per.items in numbers:
            new[field.path] = _placed(rows, numbers[per.items], len(field.view()))
        for column, note in field.columns(Names):
            rows, own = rows.copy(), np.append(numbers[note.items], GONE)
            renumbered = np.maximum(own[np.clip(rows[column], 0, len(own) - 1)], GONE + note.outlives)
            rows[column] = np.where(rows[column] < 0, rows[column], renumbered)
            new[field.path] = rows = rows[rows[column] != GONE]
            new[f"{field.path.rpartition('/')[0]}/{field.notes[Used].count}"] = np.array(len(rows))
    new.pop("soil/walls", None)

    commands, earlier = arrays["control/commands"], len(numbers["joints"])
    joints = np.zeros(len(model.joints), commands.dtype)
    joints["holds_velocity"], joints["expires"] = True, NEVER
    joints[numbers["joints"]] = commands[:earlier]
    new["control/commands"] = np.concatenate([joints, commands[earlier:]], dtype=commands.dtype)

    motion = np.append(numbers["coordinates"], len(parts.state.positions) + numbers["dofs"])
    width = len(parts.state.positions) + len(parts.state.velocities)
    sensors = ((name, entry.partition(":")[0]) for name in stored[ROBOTS] for entry in stored[sensor_keys(name)[0]])
    for place, (name, sensor) in enumerate(sensors):
        number, views = parts.robots[name].sensors.get(sensor), arrays[path := f"samples/{place}/values"]
        if number is not None and model.sensors[number].is_view:
            new[path] = np.hstack([_placed(views.T[: len(motion)], motion, width).T, views[:, len(motion) :]])
    return new | _in_links_frames(stored, new, numbers["coordinates"], parts)


def _in_links_frames(stored: Identity, arrays: Arrays, coordinates: Indices, parts: Assembly) -> Arrays:
    """An object's axes and pushes were given in its model's frame."""
    bodies, mounts = parts.model.bodies.array, parts.model.mounts.array
    free = [body for body in np.unique(mounts["body"]) if bodies["joint_kind"][body] == FREE]
    as_stored = np.argsort([coordinates.tolist().index(bodies["coordinate"][body]) for body in free])
    axes, pushes = _placed(arrays["axes"], as_stored, len(free)), arrays["control/pushes"].copy()
    for name, robot in remade_robots(stored, parts).items():
        root = parts.robots[name].links[robot.root]
        if name in stored[OBJECTS] and (body := mounts["body"][root]) in free:
            pose = root_pose(Tags(parse_xml(robot.urdf.encode(), Path(name))))
            first, own = mounts["rotation"][mounts["body"] == body][0], axes[free.index(body)]  # an axis to a row
            own[:] = first @ mounts["rotation"][root].T @ pose[:3, :3].T @ own
            on_it = pushes["link"] == root
            pushes["position"][on_it] = (pushes["position"][on_it] - pose[:3, 3]) @ pose[:3, :3]
    return {"axes": axes, "control/pushes": pushes}

"""Brings a snapshot of an earlier format up to the present one, for the world that it is restored into."""

from itertools import groupby
from typing import Any

import numpy as np
from numpy.lib.recfunctions import require_fields

from sim_core.assembly.world import Assembly
from sim_core.description.robot.grousers import footing_of
from sim_core.rigid.model.declared import GONE, Arrays
from sim_core.snapshot.additions import waived_by_additions, with_additions
from sim_core.snapshot.file import FORMAT, VERSION_KEY
from sim_core.snapshot.identity import ELEMENTS, SOIL_FACES, Identity, identity_of, shapes_key, soil_lists
from sim_core.snapshot.library import LIBRARY_BEFORE_4, are_revised
from sim_core.snapshot.remade import remade_arrays, remade_identity, remade_robots

# Format 1 had its tables under bare names, and its numbers in the header.
_PLACES_IN_1 = {
    "bodies": "step delivery_step positions velocities accelerations joints queues slewed rests soil_wrenches "
    "other_wrenches imus sensor_memories",
    "control": "commands pushes push_count wind",
    "soil": "spoils hurries walls",
    "soil/ruts": "tiles tile_count cells highest grips grip_count queue_first queue_last queue_length changes "
    "change_count",
}
_RENAMED_IN_1 = {
    "bodies/contacts/items": "contacts",
    "bodies/contacts/count": "contact_count",
    "bodies/scan_step": "watched_step",
}
_OWN_FORMS = "grains/", "samples/", "elements/", "loose/"  # whose arrays are not just the fields of a struct
_AS_STORED = "identity as stored"
_BEFORE_REMAKING = "identity before models were remade"
_EARLIER_COUNTS = "earlier counts of shapes"


def _thrusts(parts: Assembly) -> list[str]:
    return [f"elements/{robot.name}/{own.name}/state/thrust" for robot in parts.world.robots for own in robot.thrusters]


def migrated_header(header: dict[str, Any], parts: Assembly) -> dict[str, Any]:
    """Its identity leaves out what differs only because the release does."""
    version, stored, terrain = header[VERSION_KEY], header["identity"], parts.world.terrain
    library, lists = header.get("library", LIBRARY_BEFORE_4), soil_lists(terrain) if terrain else {}
    waived = [key for key, listed in lists.items() if key in stored and are_revised(stored[key], *listed, library)]
    if version < 2:
        stored = stored | {ELEMENTS: _thrusts(parts)}
    if version < 5 and remade_robots(stored, parts):
        header, stored = header | {_BEFORE_REMAKING: stored}, remade_identity(stored, parts)
    if version < FORMAT:
        header, waived = header | {_AS_STORED: stored}, [*waived, SOIL_FACES, *waived_by_additions(stored, parts)]
    if version < 3 and (counts := _earlier_counts(stored, parts)):
        header, waived = header | {_EARLIER_COUNTS: counts}, [*waived, *counts]
    return header | {"identity": {key: value for key, value in stored.items() if key not in waived}}


def migrated_arrays(header: dict[str, Any], arrays: Arrays, parts: Assembly) -> Arrays:
    """The world must be known to fit."""
    if header[VERSION_KEY] < 2:
        arrays = _from_1(header, arrays, parts)
    if _BEFORE_REMAKING in header:  # which also renumbers the parts of meshes
        arrays = remade_arrays(header[_BEFORE_REMAKING], arrays, parts)
    elif _EARLIER_COUNTS in header:
        arrays = _with_new_parts(header[_EARLIER_COUNTS], arrays, parts)
    if header[VERSION_KEY] < FORMAT:
        arrays = with_additions(header[_AS_STORED], _with_new_state(arrays, parts), parts)
    return arrays


def _earlier_counts(identity: Identity, parts: Assembly) -> dict[str, dict[int, int]]:
    """Before format 3, links' meshes were split into other numbers of parts. By identity's key, and then by mount."""
    found, present = {}, identity_of(parts)
    for robot in parts.world.robots if footing_of(parts.world.terrain) != "grains" else ():
        key, mounts = shapes_key(f"robot {robot.name!r}"), parts.robots[robot.name].links
        meshed = {link.name for link in robot.links if any(shape.file for shape in link.collisions)}
        if isinstance(stored := identity.get(key), list) and len(stored) == len(mounts):
            changed = {name: old for name, old, new in zip(mounts, stored, present[key], strict=True) if old != new}
            if changed and changed.keys() <= meshed and all(0 < count < 10_000 for count in changed.values()):
                found[key] = {mounts[name]: count for name, count in changed.items()}
    return found


def _with_new_parts(counts: dict[str, dict[int, int]], arrays: Arrays, parts: Assembly) -> Arrays:
    """Those links' contacts begin afresh, as do the walls of soil in front of all shapes."""
    earlier = {mount: count for own in counts.values() for mount, count in own.items()}
    renumbered: list[int] = []  # each old shape's new number
    for mount, shapes in groupby(range(len(parts.model.shapes)), parts.model.shapes.array["mount"].__getitem__):
        renumbered += [GONE] * earlier[mount] if mount in earlier else shapes
    numbers, contacts = np.array(renumbered), arrays["bodies/contacts/items"].copy()
    for end in ("first", "second"):
        contacts[end] = np.where(contacts[end] < 0, contacts[end], numbers[np.maximum(contacts[end], 0)])
    contacts = contacts[(contacts["first"] != GONE) & (contacts["second"] != GONE)]
    new = {"bodies/contacts/items": contacts, "bodies/contacts/count": np.array(len(contacts))}
    if parts.soil:
        new["soil/walls"] = arrays["soil/walls"][:0]
        for path in ("soil/spoils", "soil/hurries"):
            new[path] = np.zeros(len(parts.model.shapes), arrays[path].dtype)
            new[path][numbers[numbers != GONE]] = arrays[path][numbers != GONE]
    return arrays | new


def _with_new_state(arrays: Arrays, parts: Assembly) -> Arrays:
    """Each array and each column that the file lacks is zero. So are the soil's walls, if it now feels other faces."""
    owners = [owner for owner in parts.stateful.values() if not f"{owner.tag}/".startswith(_OWN_FORMS)]
    own = {path: like for owner in owners for path, like in owner.save().items() if not path.startswith(_OWN_FORMS)}
    kept = dict(arrays)
    if len(kept.get("soil/walls", ())) != len(own.get("soil/walls", ())):
        kept.pop("soil/walls", None)
    filled = {path: np.zeros_like(like) for path, like in own.items() if path not in kept} | kept
    lengths = {path: count for owner in owners for path, count in owner.lengths_in(filled)}
    for path, like in own.items():
        if path not in kept and path in lengths:
            filled[path] = np.zeros((lengths[path], *like.shape[1:]), like.dtype)
        elif like.dtype.names and filled[path].dtype.names and filled[path].dtype != like.dtype:
            filled[path] = require_fields(filled[path], like.dtype)
    return filled


def _from_1(header: dict[str, Any], arrays: Arrays, parts: Assembly) -> Arrays:
    old = arrays | {name: np.array(value) for name, value in header["numbers"].items()}
    new = {f"{owner}/{name}": old[name] for owner, names in _PLACES_IN_1.items() for name in names.split()}
    new |= {path: old[name] for path, name in _RENAMED_IN_1.items()}
    new |= zip(_thrusts(parts), map(np.array, old["thrusts"]), strict=True)
    new |= {name.replace("grain_", "grains/"): array for name, array in arrays.items() if name.startswith("grain_")}
    for index, delivered in enumerate(header["delivered"]):
        held = {"delivered": np.array(delivered), "stamps": old[f"samples_{index}"], "values": old[f"values_{index}"]}
        new |= {f"samples/{index}/{name}": array for name, array in held.items()}
    return arrays | new

"""What a world has gained since a snapshot of it was stored, because more of its Gazebo tags are now honoured, or
because it has plug-ins with inputs, which no earlier release had.

Those commands, elements and sensors start afresh, and all that the snapshot has goes on.
"""

import re
from typing import Any

import numpy as np

from sim_core.assembly.start import start_loans
from sim_core.assembly.world import Assembly
from sim_core.rigid.model.declared import NEVER, Arrays
from sim_core.rigid.sampling.queues import held_arrays, held_samples
from sim_core.snapshot.identity import COMMAND_COUNT, ELEMENTS, Identity, commands_key, identity_of, sensor_keys

TERMS = re.compile(r"(?<=/commands/)(terms|given)\[\d+\]$")  # a controller's, which a twist adds three to


def waived_by_additions(stored: Identity, parts: Assembly) -> list[str]:
    """The keys of an identity in which the world may differ only by having more."""
    present, waived = identity_of(parts), []
    if _places_of_commands(stored, parts) is not None:
        waived += [COMMAND_COUNT, *(commands_key(name) for name in parts.robots)]
    plugins = [(entity.name, own) for entity in parts.world.entities for own in entity.plugins if not own.is_stock]
    with_inputs = {(binding.entity, binding.name) for binding in parts.bindings if binding.inputs}
    users = tuple(f"elements/{entity}/{own.name}/" for entity, own in plugins if (entity, own.name) not in with_inputs)
    earlier, now = ({TERMS.sub("", path) for path in each.get(ELEMENTS, ())} for each in (stored, present))
    if earlier <= now and not any(path.startswith(users) for path in now - earlier):
        waived.append(ELEMENTS)
    for robot in parts.world.robots:
        keys, names = sensor_keys(robot.name), {sensor.name for sensor in robot.sensors}
        if keys[0] in stored and {entry.partition(":")[0] for entry in stored[keys[0]]} <= names:
            waived += keys * (stored[keys[0]] != present[keys[0]])
    return waived


def with_additions(stored: Identity, arrays: Arrays, parts: Assembly) -> Arrays:
    arrays = dict(arrays)
    for path, first in (item for binding in parts.bindings for item in binding.first_state.items()):
        if path.endswith(("/commands/terms", "/commands/given")) and path in arrays:
            arrays[path] = np.concatenate([arrays[path], first[len(arrays[path]) :].astype(arrays[path].dtype)])
        arrays.setdefault(path, first)
    if (places := _places_of_commands(stored, parts)) is not None:
        commands = np.zeros(len(parts.control.commands), arrays["control/commands"].dtype)
        commands["expires"] = NEVER
        for number, start in (item for index in parts.robots.values() for item in index.starts.items()):
            commands["velocity"][number] = start
        commands[places] = arrays["control/commands"]
        for name, index in parts.robots.items():
            start_loans(index, commands)
            for own in (own for own in index.topics if own.is_button and arrays["bodies/step"] > 0):
                path = f"elements/{name}/{own.part}/presses/seen"
                seen = arrays[path] = arrays[path].copy()
                seen[own.first] = index.starts[index.inputs[own.part, own.first]]  # a press at time zero is past
        arrays["control/commands"] = commands
    present = identity_of(parts)
    lists = [sensor_keys(name)[0] for name in parts.robots]
    differ = any(stored.get(key, present[key]) != present[key] for key in lists)
    return _with_new_sensors(stored, arrays, parts) if differ else arrays


def _places_of_commands(stored: Identity, parts: Assembly) -> list[int] | None:
    """Where each stored command now is, or None if the world lacks any."""
    places = list(range(len(parts.model.joints)))
    for robot in parts.world.robots:
        index, names = parts.robots[robot.name], stored.get(commands_key(robot.name), [])
        if names[: len(index.joints)] != list(index.joints) or not index.commands.keys() >= set(names):
            return None
        places += [index.commands[name] for name in names[len(index.joints) :]]
        places += range(index.twist, index.twist + 3) if robot.kinematic and index.twist is not None else ()
    return places if len(places) == stored.get(COMMAND_COUNT) else None


def _with_new_sensors(stored: Identity, arrays: Arrays, parts: Assembly) -> Arrays:
    model, state, present = parts.model, parts.state, identity_of(parts)
    known: dict[Any, tuple[int, int, int]] = {}  # where each stored sensor's samples, memory and IMU state are
    memory = imu = 0
    for name in parts.robots:
        for entry, latency, width in zip(*(stored[key] for key in sensor_keys(name)), strict=True):
            known[name, entry, latency, width] = len(known), memory, imu
            memory, imu = memory + width, imu + (": imu at" in entry)
    new = {path: array for path, array in arrays.items() if not path.startswith("samples/")}
    imus = new["bodies/imus"] = np.zeros(len(state.imus), arrays["bodies/imus"].dtype)
    memories = new["bodies/sensor_memories"] = np.zeros(len(state.sensor_memories))
    imus["step"] = arrays["bodies/step"]
    for name, index in parts.robots.items():
        entries = zip(*(present[key] for key in sensor_keys(name)), strict=True)
        for (sensor, number), (entry, latency, width) in zip(index.sensors.items(), entries, strict=True):
            if (place := known.get((name, entry, latency, width))) is None:
                _, stamps, values = held_samples(model, state, number)
                new |= held_arrays(number, (False, np.zeros(1, stamps.dtype), np.zeros_like(values[:1])))
                continue
            earlier, memory, imu = place
            for part in ("delivered", "stamps", "values"):
                new[f"samples/{number}/{part}"] = arrays[f"samples/{earlier}/{part}"]
            memories[model.sensors[number].first_memory :][:width] = arrays["bodies/sensor_memories"][memory:][:width]
            if sensor in index.imus:
                imus[index.imus[sensor]] = arrays["bodies/imus"][imu]
    return new

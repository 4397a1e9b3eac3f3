"""A simulation's faults, as Python sees and edits them."""

from collections import Counter
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import asdict, replace
from typing import Any

from sim_core.api.engine import Engine, taking_turns
from sim_core.assembly.world import Assembly
from sim_core.description import DescriptionError
from sim_core.description.data import LONGEST_DELAY, MOST_FAULTS, Fault, World
from sim_core.description.world.faults import read_fault
from sim_core.errors import LARGEST_VALUE, CommandError, SnapshotError, unknown_name
from sim_core.maths.vectors import Vec3
from sim_core.rigid.dynamics import faults as kinds
from sim_core.rigid.model.declared import NEVER
from sim_core.rigid.sampling.noise import STREAMS, stream_of
from sim_core.snapshot.checks import require

KINDS = {
    "dead_motor": kinds.WEAK_MOTOR,
    "weak_motor": kinds.WEAK_MOTOR,
    "stuck_motor": kinds.STUCK_MOTOR,
    "sensor_dropout": kinds.DROPOUT,
    "sensor_bias": kinds.BIAS,
    "sensor_freeze": kinds.FREEZE,
    "sensor_delay": kinds.DELAY,
    "packet_loss": kinds.PACKET_LOSS,
    "gust": kinds.GUST,
}
LONGEST_TEXT = 4096


def _target_of(fault: Fault, parts: Assembly) -> int | None:
    """None if its robot has been deleted."""
    if fault.type == "gust":
        return 0
    if (index := parts.robots.get(fault.robot)) is None:
        return None
    if fault.type == "packet_loss":
        return list(parts.robots).index(fault.robot)
    return (index.commands if fault.type.endswith("_motor") else index.sensors).get(fault.target)


def _loaded(entries: list[dict[str, Any]]) -> list[Fault]:
    faults = [replace(Fault(**keys), values=tuple(keys["values"])) for keys in entries]
    for fault in faults:
        texts, numbers = (fault.name, fault.robot, fault.target), (fault.start or 0.0, *fault.values)
        is_sound = fault.type in KINDS and fault.duration >= 0.0 and all(isinstance(text, str) for text in texts)
        require(is_sound and all(abs(number) <= LARGEST_VALUE for number in numbers), "a fault", "is not one")
        require(fault.type not in ("sensor_delay", "packet_loss") or 0.0 <= fault.values[0] <= LONGEST_DELAY, "a fault")
    return faults


def resumed_faults(record: dict[str, Any], world: World) -> list[Fault]:
    """Those of a record, but that the world's schedule replaces the one which it was made under."""
    then, now = _loaded(record["scheduled"]), world.faults
    faults = [fault for fault in _loaded(record["all"]) if fault in now or fault not in then]
    faults += [fault for fault in now if fault not in then]
    if len(faults) > MOST_FAULTS:
        raise SnapshotError(f"the snapshot and the world have {len(faults)} faults, and the limit is {MOST_FAULTS}")
    return faults


@taking_turns
class Faults:
    """Those that the world schedules, and those added since. Safe from any thread, also while a runner runs."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._lock, self._gone = engine, engine.lock, ""
        self.packets: Counter[str] = Counter()  # by robot, those that a draw was made for
        self.all: tuple[Fault, ...] = ()
        self._recorded: tuple[Any, Any, dict[str, Any]] = None, None, {}

    @property
    def active(self) -> list[Fault]:
        """Those in force now, which a deleted robot's are not."""
        step, robots = int(self._engine.assembly.state.step), ("", *self._engine.assembly.robots)
        return [fault for fault in self.all if step in self._steps(fault) and fault.robot in robots]

    def add(self, **keys: Any) -> str:
        """Takes the keys of a world file's fault, and returns its name."""
        return self._add(keys)

    def add_text(self, text: str) -> str:
        """The same, as YAML."""
        if len(text) > LONGEST_TEXT:
            raise CommandError(f"the fault is {len(text)} characters long; the limit is {LONGEST_TEXT}")
        return self._add(text)

    def remove(self, name: str) -> None:
        if name not in (names := [fault.name for fault in self.all]):
            raise CommandError(unknown_name("the simulation", "fault", name, names))
        self.replace(fault for fault in self.all if fault.name != name)

    def clear(self) -> None:
        """Remove them all, those yet to start too."""
        self.replace(())

    def loses_packet(self, robot: str) -> bool:
        """Call it once for each packet that is sent to a robot."""
        kept = 1.0
        for fault in self.active:
            kept *= 1.0 - fault.values[0] if fault.type == "packet_loss" and fault.robot == robot else 1.0
        if kept == 1.0:
            return False
        self.packets[robot] += 1
        return stream_of(self._engine.world.seed, robot, self.packets[robot]) >= kept * STREAMS

    def record(self) -> dict[str, Any]:
        """For a snapshot, as JSON can hold it."""
        return deepcopy(self._record())

    def _record(self) -> dict[str, Any]:
        """Under the lock. It is one object for as long as nothing in it changes, so nobody may change it."""
        scheduled, (faults, schedule, record) = self._engine.world.faults, self._recorded
        if faults is not self.all or schedule is not scheduled or record["packets"] != dict(self.packets):
            record = {"all": list(map(asdict, self.all)), "scheduled": list(map(asdict, scheduled))}
            self._recorded = self.all, scheduled, (record := record | {"packets": dict(self.packets)})
        return record

    def replace(self, faults: Iterable[Fault]) -> None:
        with self._engine.commanding() as control:
            parts, self.all, control.fault_count = self._engine.assembly, tuple(faults), 0
            for fault in self.all:
                if (target := _target_of(fault, parts)) is None:
                    continue
                entry, steps = control.faults[control.fault_count], self._steps(fault)
                values = [*fault.values, *[0.0] * 6]
                if fault.type == "sensor_delay":
                    values[0] = round(values[0] / parts.world.timestep)
                entry.kind, entry.target, entry.start, entry.end = KINDS[fault.type], target, steps.start, steps.stop
                entry.value, entry.second_value = Vec3(*values[:3]), Vec3(*values[3:6])
                control.fault_count += 1

    def rewind(self, seconds: float) -> None:
        """The clock goes back. What the world schedules will happen again, and the rest keep their time left."""
        scheduled = self._engine.world.faults
        self.replace(f if f in scheduled else replace(f, start=(f.start or 0.0) - seconds) for f in self.all)

    def _add(self, keys: Any) -> str:
        engine = self._engine
        step, scheduled = engine.assembly.state.step, engine.world.faults
        kept = [fault for fault in self.all if fault in scheduled or step < self._steps(fault).stop]
        if len(kept) >= MOST_FAULTS:
            raise CommandError(f"there are {MOST_FAULTS} faults already, which is the limit; remove some")
        try:
            fault = read_fault(keys, engine.world, [fault.name for fault in kept])
        except DescriptionError as error:
            raise CommandError(str(error)) from None
        if _target_of(fault, engine.assembly) is None:
            raise CommandError(f"the plug-in {fault.target!r} takes no commands, so it has no motor to fail")
        if fault.start is None:
            fault = replace(fault, start=engine.time)
        elif self._steps(fault).stop <= step:
            raise CommandError(
                f"the fault would have ended at {fault.start + fault.duration:g} s, and the time is "
                f"{engine.time:g} s. `start` is a time on the clock; leave it out to start now"
            )
        self.replace([*kept, fault])
        return fault.name

    def _steps(self, fault: Fault) -> range:
        timestep = self._engine.world.timestep
        first = round((fault.start or 0.0) / timestep)
        return range(first, min(first + round(min(fault.duration / timestep, NEVER)), NEVER))

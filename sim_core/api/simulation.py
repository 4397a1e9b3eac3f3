"""The public face of the engine."""

import math
import operator
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from sim_core.api.edge import EdgeWatch
from sim_core.api.faults import Faults, resumed_faults
from sim_core.api.frame_layout import capture, frame_length
from sim_core.api.frames import Frame
from sim_core.api.objects import Object
from sim_core.api.robot import Robot
from sim_core.api.roster import Roster, is_same, survivors, world_moving, world_with, world_without
from sim_core.api.wheels import WheelMeter
from sim_core.assembly.memory import enlarge
from sim_core.assembly.scales import NOMINAL
from sim_core.assembly.transfer import afresh, carried_on, move_clock
from sim_core.assembly.world import Assembly, assemble, with_grains
from sim_core.description import data, load_world
from sim_core.description.data import Fault
from sim_core.errors import CommandError, SimulationError, checked_vector, unknown_name
from sim_core.jit.stages import load_stages
from sim_core.jit.structs import Table
from sim_core.maths.vectors import Vec3
from sim_core.rigid.model.state import Control, State
from sim_core.rigid.model.workspace import DIVERGED, GRAINS_DUE, OK, TOO_STIFF
from sim_core.snapshot import Snapshot
from sim_core.step import advance

if TYPE_CHECKING:
    from sim_core.grains.packing import Packing
    from sim_core.realtime import Runner
    from sim_core.sensors.rays.scenery import Layer
    from sim_core.sensors.rays.scenes import Hits

Seat = Callable[[Assembly], None]  # takes in each assembly that a simulation goes on with
Handle = TypeVar("Handle", Robot, Object)


class Simulation:
    def __init__(self, world: data.World, grains: "Packing | None" = None, *, seat: Seat | None = None) -> None:
        """A world with a bed of grains pours its own, unless it is given some. A batch gives its worlds seats."""
        self._seat = seat
        self.runner: Runner | None = None  # set while one owns the state
        self.lock = threading.RLock()  # held while the commands are edited, or the entities replaced
        self.resets = self.changes = 0  # how often the state was reset or restored, and changed by anything but a step
        self.robots: dict[str, Robot] = {}
        self.objects: dict[str, Object] = {}
        self.faults = Faults(self)
        self._frame: Frame | None = None
        self._roster, self._first_grains = Roster(world), grains
        self._adopt(with_grains(assemble(world, compact=bool(seat)), grains), world.faults)
        self.terrain = self.assembly.terrain

    @classmethod
    def from_file(cls, world: str | PathLike[str]) -> "Simulation":
        """Load a world file, or a shipped world by its name."""
        return cls(load_world(str(world)))

    @property
    def loaded_world(self) -> data.World:
        """As it was before any spawn or delete."""
        return self._roster.loaded

    @property
    def time(self) -> float:
        """Simulated seconds."""
        return int(self.assembly.state.step) * self.world.timestep

    @property
    def wind(self) -> data.Floats:
        """The air's velocity [m/s] in the world frame."""
        return np.array(self.assembly.control.wind)

    @wind.setter
    def wind(self, velocity: ArrayLike) -> None:
        checked = checked_vector(velocity, "the wind")
        with self.commanding() as control:
            control.wind = Vec3(*checked)

    def step(self, count: int = 1) -> None:
        """Take some steps in one compiled call. If one diverges, the last good state is kept."""
        if operator.index(count) < 0:
            raise ValueError(f"cannot take {count} steps; to go back, restore a snapshot")
        self.require_idle("step")
        parts = self.assembly
        until = int(parts.state.step) + int(count)
        try:
            while (status := advance(parts.model, parts.state, parts.control, parts.work, until)) != OK:
                self.recover(status)
        finally:
            self._frame = None
        if self.edge_watch.needs_look(until):
            self.edge_watch.look(self.frame())

    def frame(self) -> Frame:
        """The world now. While a runner runs, it is the newest frame taken from the runner."""
        if (runner := self.runner) is not None and runner.holder != threading.get_ident():
            return runner.latest
        if self._frame is None or self._frame.step != self.assembly.state.step:
            self._frame = self.present()
        return self._frame

    def present(self, copy_grains: bool = False, contacts: bool = False) -> Frame:
        """A new frame of the state, which nothing may be stepping."""
        parts = self.assembly
        values = Table(float, frame_length(parts.model, parts.state, self.wheel_index, contacts))
        capture(parts.model, parts.state, self.wheel_index.slots, contacts, values)
        grains = {} if parts.copies is None else parts.copies.scanned
        if copy_grains and parts.copies is not None:
            grains = grains | {int(parts.state.step): parts.copies.exact()}
        return Frame(parts, self.wheel_index, values.array, grains, self.resets)

    def cast_rays(
        self,
        origins: ArrayLike,
        directions: ArrayLike,
        limit: float = math.inf,
        sees: "Layer" = "collisions",
        threads: int | None = None,
    ) -> "Hits":
        """What rays in the world frame meet now. One origin may serve them all."""
        from sim_core.sensors.rays.scenes import cast_rays

        self.require_idle("cast rays")
        parts = self.assembly
        frame = self.frame() if parts.copies is None else self.present(copy_grains=True)
        return cast_rays(parts, frame.view.scene(sees), origins, directions, limit, threads)

    def spawn(self, entity: data.Robot | data.Object) -> Robot | Object:
        """Add what `load_entity` has read. All else goes on as it was."""
        with self._rebuilding("spawn"):
            self._require_alone("spawn")
            self._carry_on(world_with(self.world, entity))
            self._roster.note_spawn(entity)
        return self.robots[entity.name] if isinstance(entity, data.Robot) else self.objects[entity.name]

    def delete(self, name: str) -> None:
        with self._rebuilding("delete"):
            self._require_alone("delete")
            if name not in (names := [*self.robots, *self.objects]):
                raise CommandError(unknown_name("the world", "robot or object", name, names))
            self._carry_on(world_without(self.world, name))

    def refix(self, moved: data.Robot | data.Object) -> None:
        """Put a static object or a robot's fixed base somewhere else."""
        with self._rebuilding("move what is fixed"):
            self._carry_on(world_moving(self.world, moved))

    def reset(self, time: bool = True, state: bool = True, spawned: bool = True) -> None:
        """Set the clock to zero; put entities, soil, commands and faults as they began; undo spawns and deletes."""
        with self._rebuilding("reset"):
            world = self._roster.world_after_reset(self.world, state=state, spawned=spawned)
            if state:
                self.resets += 1
                self.faults.packets.clear()
                self._adopt(afresh(self.assembly, world, self._first_grains, compact=bool(self._seat)), world.faults)
            elif world is not self.world:
                self._carry_on(world)
            if time:
                self.faults.rewind(self.time)
                with self.changing_state("reset"), self.commanding():
                    move_clock(self.assembly, 0)
                if self.assembly.copies is not None:
                    self.assembly.copies.restore({})
                self.edge_watch = EdgeWatch(self.assembly)

    def snapshot(self) -> Snapshot:
        self.require_idle("take a snapshot")
        return Snapshot.of(self.assembly, self.faults.record())

    def restore(self, snapshot: Snapshot, world: data.World | None = None) -> None:
        """Go back to a snapshot of this world: its time, state, soil, commands and faults.

        One from a file does not know which entities it had, so if they were others, `world` must have them.
        """
        with self.changing_state("restore a snapshot"), self.commanding():
            parts, origin, faults = self.assembly, snapshot.origin, resumed_faults(snapshot.faults, self.world)
            if origin and origin.model.ground is parts.model.ground:
                world = origin.world  # with the entities that it had then
            if world is not None and world is not parts.world:
                parts = afresh(parts, world, self._first_grains, compact=bool(self._seat))
            with self.terrain.lock if self.terrain else nullcontext():
                parts = snapshot.write_into(parts)
            self.resets += 1
            self.faults.packets = Counter(snapshot.faults["packets"])
            if parts is self.assembly:
                self.faults.replace(faults)
            else:
                self._adopt(parts, faults)

    def recover(self, status: int, control: Control | None = None) -> None:
        """Answer a step that did not succeed, by making room for it or by raising."""
        parts = self.assembly
        if status == GRAINS_DUE and parts.bed is not None:
            while (status := parts.bed.step(parts.state, control or parts.control)) != OK:
                self.recover(status)
            if parts.copies is not None:
                parts.copies.note_scans()
            return
        body = parts.body_names[parts.work.failed_body]
        if status == TOO_STIFF:
            raise SimulationError(
                f"at {self.time:.6g} s, `timestep` ({self.world.timestep:g}) is too large for the penalty stiffness "
                f"under {body}. Lower it to {0.9 * parts.work.safe_timestep:.2g} or less, lower "
                "`physics.penalty.stiffness`, or leave that out to have it sized"
            )
        if status == DIVERGED:
            raise SimulationError(
                f"the simulation diverged at {self.time:.6g} s: the velocity of {body} "
                "is not finite or is beyond any physical speed. Check its mass, inertia and effort limits, "
                "or lower `timestep`"
            )
        with self.terrain.lock if self.terrain else nullcontext():
            enlarge(status, parts.model, parts.state, parts.work)

    def take_back(self) -> None:
        """Called by a runner whose loop has ended."""
        self._frame = self.runner = None

    def require_idle(self, action: str) -> None:
        if (runner := self.runner) is not None and runner.holder != threading.get_ident():
            raise RuntimeError(f"while a runner is running, you cannot {action}, except inside `runner.hold()`")

    @contextmanager
    def changing_state(self, action: str) -> Iterator[State]:
        self.require_idle(action)
        yield self.assembly.state
        self.assembly.work.placed = False
        self.changes += 1
        self.step(0)

    @contextmanager
    def commanding(self) -> Iterator[Control]:
        """Edit the commands. A running loop sees all the edits at once."""
        with self.lock:
            yield self.assembly.control
            if (runner := self.runner) is not None:
                runner.post_commands()

    @contextmanager
    def _rebuilding(self, action: str) -> Iterator[None]:
        self.require_idle(action)
        with self.lock:
            yield

    def _require_alone(self, action: str) -> None:
        if self._seat:
            raise CommandError(f"cannot {action} in a batch, whose worlds all have the same entities")

    def _carry_on(self, world: data.World) -> None:
        kept = survivors(self.world, world)
        faults = [fault for fault in self.faults.all if fault in world.faults or fault.robot in ("", *kept)]
        self._adopt(carried_on(self.assembly, world, kept), faults)

    def _adopt(self, parts: Assembly, faults: Iterable[Fault]) -> None:
        """Go on with another assembly. The handles of the entities that stay remain good."""
        if self._seat:
            self._seat(parts)
        _ = parts.readers
        load_stages()  # so that nothing compiles once a clock runs
        self.assembly, self.world = parts, parts.world
        self.scales = NOMINAL  # by which a batch's `Scaler` has changed the model since
        self._frame = None
        self.wheel_index, self.edge_watch = WheelMeter(parts), EdgeWatch(parts)
        self.robots = _handles(self, Robot, self.robots, parts.world.robots)
        self.objects = _handles(self, Object, self.objects, [o for o in parts.world.objects if not o.lines_pit])
        if self.runner is not None:
            self.runner.fit()
        self.faults.replace(faults)
        if parts.state.step == 0:  # the first samples feel the faults too
            advance(parts.model, parts.state, parts.control, parts.work, 0)
        self.changes += 1


def _handles(
    simulation: Simulation, kind: type[Handle], earlier: dict[str, Handle], entities: Iterable[Any]
) -> dict[str, Handle]:
    handles = {}
    for entity in entities:
        handle = earlier.get(entity.name)
        handles[entity.name] = handle if handle and is_same(handle.description, entity) else kind(simulation, entity)
        handles[entity.name].description = entity
    for name, handle in earlier.items():
        handle.deleted = handles.get(name) is not handle
    return handles

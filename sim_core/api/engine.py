"""A running world, behind the public `Simulation`: for its handles, and for what runs or records it."""

import operator
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import chain
from typing import Protocol

from sim_core.api.edge import EdgeWatch
from sim_core.assembly.memory import enlarge
from sim_core.assembly.tuning import Tuning
from sim_core.assembly.world import Assembly
from sim_core.description import data
from sim_core.description.errors import some
from sim_core.errors import SimulationError, checked_number
from sim_core.jit.stages import load_stages
from sim_core.jit.structs import Table
from sim_core.rigid.model.declared import NEVER
from sim_core.rigid.model.state import Control, State
from sim_core.rigid.model.workspace import COPIES_FULL, DIVERGED, ELEMENT_FAILED, MEDIUM_STOPPED, OK, TOO_STIFF
from sim_core.sensors.frame import Frame, build_readers
from sim_core.sensors.frame_layout import frame_length, pack_frame
from sim_core.sensors.wheels import WheelMeter
from sim_core.step import advance

SLOW_STRIDE = 16  # steps in one compiled call where a medium takes substeps, since Python sees no Ctrl-C within one


class Owner(Protocol):
    """A runner's channel to its loop, which owns the state while it lasts."""

    holder: int | None  # the thread that it has lent the state to
    latest: Frame

    def post_commands(self) -> None: ...

    def fit(self) -> None: ...


class Engine:
    def __init__(self, world: data.World, move_fixed: Callable[[data.Robot | data.Object], None]) -> None:
        self.loaded_world = world  # as it was before any spawn or delete
        self.move_fixed = move_fixed  # which builds the model again
        self.runner: Owner | None = None
        self.lock = threading.RLock()  # held while the commands are edited, or the entities replaced
        self.resets = self.changes = 0  # how often the state was reset or restored, and changed by anything but a step
        self._frame: Frame | None = None

    def adopt(self, parts: Assembly) -> None:
        parts.derived(build_readers)
        load_stages()  # so that nothing compiles once a clock runs
        self.assembly, self.world, self.tuning, self._frame = parts, parts.world, parts.derived(Tuning), None
        self.wheel_meter, self.edge_watch = parts.derived(WheelMeter), EdgeWatch(parts)
        if self.runner is not None:
            self.runner.fit()

    @property
    def time(self) -> float:
        return int(self.assembly.state.step) * self.world.timestep

    def step(self, count: int = 1) -> None:
        if operator.index(count) < 0:
            raise ValueError(f"cannot take {count} steps; to go back, restore a snapshot")
        self.require_idle("step")
        parts = self.assembly
        until = int(parts.state._record["step"]) + int(count)  # which takes half the time of the attribute
        in_strides = count > SLOW_STRIDE and parts.has_substeps
        ends = chain(range(until - count + SLOW_STRIDE, until, SLOW_STRIDE), [until]) if in_strides else (until,)
        try:
            for end in ends:
                while (status := advance(parts.model, parts.state, parts.control, parts.work, end)) != OK:
                    self.answer(status)
        finally:
            self._frame = None
        if self.edge_watch.needs_look(until):
            self.edge_watch.look(self.frame())

    def frame(self) -> Frame:
        if (runner := self.runner) is not None and runner.holder != threading.get_ident():
            return runner.latest
        if self._frame is None or self._frame.step != self.assembly.state.step:
            self._frame = self.present()
        return self._frame

    def show(self, frame: Frame) -> None:
        """Of the present step, in place of the one that the state would give. A replay has more than the state."""
        self._frame = frame

    def present(self, copy_grains: bool = False, contacts: bool = False) -> Frame:
        parts = self.assembly
        values = Table(float, frame_length(parts, contacts))
        pack_frame(parts.model, parts.state, self.wheel_meter.slots, contacts, values, 0)
        return Frame(parts, values.array, parts.copies.at_rest(copy_grains), self.resets)

    def answer(self, status: int) -> None:
        """After a step that did not succeed: make room for it to be taken again, or raise."""
        parts = self.assembly
        if status == ELEMENT_FAILED:
            raise parts.bindings[parts.work.stopped_by].failure(self.time)
        body = parts.builder.body_names[parts.work.failed_body]
        if status == TOO_STIFF:
            raise SimulationError(
                f"at {self.time:.6g} s, `timestep` ({self.world.timestep:g}) is too large for the penalty stiffness "
                f"under {body}. Lower it to {0.9 * parts.work.safe_timestep:.2g} or less, lower "
                "`physics.penalty.stiffness`, or leave that out to have it sized"
            )
        if status == DIVERGED:
            acting = [
                own.name
                for group in (self.world.robots, self.world.objects)
                for entity in group
                for own in entity.plugins
            ]
            raise SimulationError(
                f"the simulation diverged at {self.time:.6g} s: the velocity of {body} "
                "is not finite or is beyond any physical speed. Check its mass, inertia and effort limits, "
                "or lower `timestep`" + (f". These plug-ins act in this world: {some(acting)}" if acting else "")
            )
        with parts.terrain.lock if parts.terrain else nullcontext():
            if status == MEDIUM_STOPPED:
                parts.media[parts.work.stopped_by].resume()
            elif status == COPIES_FULL:
                parts.copies.make_room()
            else:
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

    def step_after(self, seconds: float | None, meaning: str) -> int:
        """The step at which a time from now is up, or NEVER for no time."""
        if seconds is None:
            return NEVER
        steps = round(checked_number(seconds, meaning) / self.world.timestep)
        return min(int(self.assembly.state.step) + steps, NEVER)

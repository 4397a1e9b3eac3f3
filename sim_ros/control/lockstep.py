"""A clock that takes one control period for each answer of the robots' controllers, however long they think."""

from __future__ import annotations

import itertools
import logging
import math
import struct
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rosbags.serde import SerdeError

from sim_core.rigid.sampling.noise import is_due
from sim_ros import messages
from sim_ros.buses.bus import Topic
from sim_ros.control.clock import POLL, Clock
from sim_ros.control.gate import STAMPED, Arrival, Gate

if TYPE_CHECKING:
    from sim_core import Simulation
    from sim_core.realtime import Runner
    from sim_core.sensors.frame import Frame
    from sim_ros.ros2_control.link import Link

logger = logging.getLogger("grouser")

REPEAT_SECONDS = 0.5  # between two tries to reach a controller that has not answered yet
REMARK_SECONDS = 10.0  # of waiting, before it is remarked on
IDLE_SECONDS = 0.02  # between two looks, while it waits for an answer
QUIET_SECONDS = 5.0  # between two reports of wrong stamps
STAMP, LITTLE_ENDIAN = struct.Struct("<4siI"), b"\0\1\0\0"  # how a stamped message begins in CDR


@dataclass(frozen=True)
class Controllers:
    rate: float  # Hz, simulated
    robots: Sequence[str]  # none: every one that has a joint or a thruster
    robot_of: Callable[[Topic], str | None]


class Lockstep(Clock):
    """The runner stays paused. Commands are applied only between periods, so wall time decides nothing.

    The thread that takes the frames also applies the commands and starts each period, since every hand-over between
    threads costs more than a step. It calls `between` once a period is published, while the simulation stands still.
    """

    def __init__(
        self,
        sim: Simulation,
        runner: Runner,
        gate: Gate,
        controllers: Controllers,
        speed: float = math.inf,
        on_rest: Callable[[], object] = lambda: None,
        between: Callable[[], None] = lambda: None,
    ) -> None:
        super().__init__(sim, runner, on_rest)
        self._gate, self._controllers, self._speed, self._between = gate, controllers, speed, between
        self._paused, runner.paused = runner.paused, True
        self._asked: tuple[int, int] | None = None  # the resets and the step of the state that is to be answered
        self._remark_at = self._repeat_at = self._not_before = self._quiet_until = 0.0
        self._answered: set[str] = set()
        self._taken: dict[Topic, int] = {}  # the stamp of each topic's last answer
        self._reached: set[str] = set()  # the robots whose controllers are known to hear and be heard
        self._listeners = 0
        self._updating: list[str] = []  # the robots whose controller managers have yet to answer
        self._exchanged: Frame | None = None  # of which that is known
        self._updated = threading.Event()
        self._wake = gate.arrived
        runner.after_steps = self._wake.set

    @property
    def paused(self) -> bool:
        return self._paused

    @paused.setter
    def paused(self, paused: bool) -> None:
        self._stopped, self._paused = False, paused
        self._gate.arrived.set()

    @property
    def speed(self) -> float:
        return self._speed

    @speed.setter
    def speed(self, speed: float) -> None:
        self._runner.speed = speed  # which checks it
        self._speed = speed

    @property
    def awaited(self) -> list[str]:
        return [*self._unanswered(), *self._updating]

    def _unanswered(self) -> list[str]:
        managed = self._managed()
        return [name for name in self._controlled() if name not in self._answered and name not in managed]

    def _managed(self) -> dict[str, Link]:
        """The robots for which a controller manager answers, at its own rate."""
        return {} if self.managers is None else self.managers.ticked

    def _when_published(self) -> None:
        if self._turn.acquire(blocking=False):
            try:
                if not self._runner.owes_steps and not self._runner.has_frames:
                    self._take_turn()
            finally:
                self._turn.release()

    @contextmanager
    def _taking_turn(self) -> Iterator[None]:
        with self._turn:
            with suppress(RuntimeError):  # it has not started, or this thread holds it already
                self._runner.step(0)  # which waits for the period to end
            yield
        self._wake.set()

    def _controlled(self) -> Sequence[str]:
        robots = self.sim.robots.values()
        return self._controllers.robots or [r.name for r in robots if r.joint_names or r.description.thrusters]

    def _take_turn(self) -> None:
        frame, now = self.frame, time.monotonic()
        if (frame.resets, frame.step) != self._asked:
            self._asked, self._answered = (frame.resets, frame.step), set()
            self._repeat_at, self._remark_at = now + REPEAT_SECONDS, now + REMARK_SECONDS
            self._between()
        self._admit_all(frame)
        managed = self._managed()
        self._updating = [
            name for name, link in managed.items() if not link.exchange(frame, lambda: self._admit_all(frame))
        ]
        self._exchanged = frame
        if not self._updating:
            self._updated.set()
        if self._paused:
            return
        # A step on request may have left the clock inside a period, which is then finished unasked.
        is_asking = frame.due(self._controllers.rate) and (self._unanswered() or not (self._answered or managed))
        if is_asking or self._updating:
            self._call_controllers(now)
        elif (now := time.monotonic()) >= self._not_before:
            samples = self._controllers.rate * frame.world.timestep
            count = next(count for count in itertools.count(1) if is_due(frame.step + count, samples))
            count = self._until_update(count, frame)
            self._not_before = max(self._not_before + count * frame.world.timestep / self._speed, now)
            self._runner.step(count, wait=False)

    def _until_update(self, count: int, frame: Frame) -> int:
        return min([count, *(link.steps - frame.step % link.steps for link in self._managed().values())])

    def _wait_for_room(self, count: int) -> int:
        """Steps on request wait for the managers too, or else they would miss updates."""
        if self.managers and self.managers.any and self.managers.world is not self.frame.world:
            self._flush()  # a robot may have come back to its manager
        while self._managed() and self._paused and not self._closed:
            with self._taking_turn():
                self._updated.clear()
                frame = self.frame
                if self._exchanged is frame and not self._updating:
                    return self._until_update(count, frame)
            self._updated.wait(IDLE_SECONDS)
        return count

    def _admit_all(self, frame: Frame) -> None:
        for _ in range(len(self._gate.arrivals)):
            self._admit(self._gate.arrivals.popleft(), frame)

    def _patience(self) -> float:
        """A command, and the end of a period, each wake it."""
        if self._updating:
            return IDLE_SECONDS
        left = self._not_before - time.monotonic()
        return POLL if self._paused or self._runner.owes_steps else left if 0.0 < left < IDLE_SECONDS else IDLE_SECONDS

    def _admit(self, arrival: Arrival, frame: Frame) -> None:
        robot = self._controllers.robot_of(arrival.topic)
        if robot is None or robot not in self._controlled() or robot in self._managed():
            return arrival.receive(arrival.data)
        stamp = _stamp_of(arrival, frame.time_ns)
        if stamp is not None and (stamp != frame.time_ns or self._repeats(arrival.topic, stamp, robot)):
            return self._report_stamp(arrival.topic, stamp, frame)
        arrival.receive(arrival.data)
        if stamp is not None or arrival.time_ns == frame.time_ns:
            self._taken[arrival.topic] = frame.time_ns
            self._answered.add(robot)
            if robot not in self._reached:
                self._reached.add(robot)
                self._listeners = self._gate.count_listeners()

    def _repeats(self, topic: Topic, stamp: int, robot: str) -> bool:
        return robot in self._answered and self._taken.get(topic) == stamp

    def _report_stamp(self, topic: Topic, stamp: int, frame: Frame) -> None:
        """A second answer to a state that was repeated is to be expected."""
        if stamp != self._taken.get(topic) and (now := time.monotonic()) >= self._quiet_until:
            self._quiet_until = now + QUIET_SECONDS
            logger.warning(
                "Dropped a command on %s: its stamp is %.9g s, but lockstep waits for the answer to %.9g s. "
                "Copy the stamp of the joint_states that it answers.",
                *(topic.name, 1e-9 * stamp, frame.time),
            )

    def _call_controllers(self, now: float) -> None:
        """A controller that starts late, or again, has missed the state; and its first answer may be lost."""
        if now < self._repeat_at:
            return
        self._repeat_at = now + REPEAT_SECONDS
        before, self._listeners = self._listeners, self._gate.count_listeners()
        if self._listeners > before:
            self._reached.clear()
        if not self._reached.issuperset(self._unanswered()):
            self._gate.repeat()
        if now > self._remark_at:
            self._remark_at = math.inf
            self._remark()

    def _remark(self) -> None:
        if self._updating:
            logger.warning("Lockstep is waiting for the controller manager of %s.", ", ".join(self._updating))
            return
        awaited = self._unanswered()
        has_control = any(robot.ros_control.joints for robot in self.frame.world.robots if robot.name in awaited)
        logger.warning(
            "Lockstep is waiting for a command for %s. A JointState or TwistStamped needs the stamp %.9g s.%s",
            *(", ".join(awaited) or "a robot", self.frame.time),
            " A controller manager needs the rclpy bus, and /clock remapped as the launch files do." * has_control,
        )


def _stamp_of(arrival: Arrival, expected: int) -> int | None:
    if arrival.topic.type in STAMPED:
        if arrival.data.startswith(STAMP.pack(LITTLE_ENDIAN, *divmod(expected, 1_000_000_000))):
            return expected
        with suppress(SerdeError):  # which the topic's own reader reports
            stamp = messages.TYPES.deserialize_cdr(arrival.data, arrival.topic.type).header.stamp  # type: ignore[attr-defined]
            return messages.nanoseconds(stamp)
    return None

"""The link to one robot's controller manager: when it is ticked, and what is asked of it."""

from __future__ import annotations

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING

from sim_core.description import data
from sim_ros.buses.bus import Bus, Shield
from sim_ros.ros2_control.ticks import Ticker

if TYPE_CHECKING:
    from sim_core.sensors.frame import Frame
    from sim_ros.ros2_control.remote import Remote
    from sim_ros.ros2_control.restart import Restart

logger = logging.getLogger("grouser")

# All in seconds of wall time.
POLL = 0.05  # between two looks for a manager, and two questions to one that does not publish its activity
CHECK = 1.0  # between two questions to one that does
BACKLOG = 0.005  # between two ticks of frames that have queued up
SETTLE = 0.2  # for a tick's answer, where there may be none
RETICK = 2.0  # without an answer, before a tick is taken for lost
DISCOVERY = 1.0  # for a subscriber to know of a publisher that knows of it


class Link:
    """A thread of its own finds the manager, and then follows its claims. The frames' thread ticks it.

    `ask_for_frames` is told the rate of its updates, in Hz, once that is known.
    """

    def __init__(
        self, ticker: Ticker, live: Bus, frame: Frame, lockstep: bool, ask_for_frames: Callable[[float], None]
    ) -> None:
        self.ticker, self._manager, self._live, self._frame = ticker, ticker.manager, live, frame
        self._lockstep, self._ask_for_frames = lockstep, ask_for_frames
        self.steps = 0  # between two updates; 0 until the manager is known to follow its own clock
        self._period_ns = 0  # the manager's own, which those steps may exceed
        self.has_robot = True  # the manager runs on without one
        self._remote: Remote | None = None
        self._stopped: Restart | None = None  # between a stop and a start of the controllers
        self._has_returned = False  # its robot, whose controllers must start afresh
        self._joined = self._closed = self._told = False
        self._is_new = True  # the world has neither stepped nor been reset since the robot came
        self._sent: tuple[int, int] | None = None  # the resets and the step of the last states in lockstep
        self._ticked_at = -math.inf  # on the wall clock
        self._wake = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="ros2_control", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed = True
        self._wake.set()
        self._thread.join()
        if self._remote is not None:
            self._remote.close()
        self.ticker.close()

    def follow_robot(self, robot: data.Robot | None, frame: Frame) -> None:
        """After a change of the world's robots."""
        if robot is not None and robot is not self.ticker.robot:
            self.ticker.take_up(robot)
        if robot is not None and not self.has_robot and self._can_restart:
            self._frame, self._has_returned, self._manager.time = frame, True, math.inf
            self._wake.set()
        self.has_robot = robot is not None

    def follow(self, frame: Frame, newest_step: int, clock_rate: float) -> None:
        """Frames that have queued up come faster than a manager updates, so most of their ticks are left out."""
        if not self.has_robot:
            return
        ticker, last, self._frame = self.ticker, self._frame, frame
        self._is_new &= (frame.step, frame.resets) == (last.step, last.resets)
        for feed in ticker.feeds:
            if frame.resets != last.resets:
                feed.forget()
            feed.note(frame.robot(ticker.robot))
        if self.steps:
            is_wanted = newest_step - frame.step < self.steps or time.monotonic() > self._ticked_at + BACKLOG
            due = not self._lockstep and is_wanted and self._is_due(frame)
        else:
            due = frame.due(clock_rate) and (self._manager.present or ticker.heard)
        if due and not self._has_returned and ticker.lock.acquire(blocking=False):
            try:
                if self.steps:
                    ticker.send_states(frame, record=True)
                else:  # the joints' states go out with joint_states
                    for feed in ticker.feeds:
                        feed.send(frame.time_ns)
                self._tick(frame.time_ns)
            finally:
                ticker.lock.release()

    def exchange(self, frame: Frame, admit: Callable[[], None]) -> bool:
        """In lockstep: whether the world may go on from this frame. `admit` applies the commands that have come."""
        ticker = self.ticker
        if not ticker.lock.acquire(blocking=False):
            return False
        try:
            if not self._joined or self._has_returned or self._remote is None:
                return False
            if self._is_due(frame):
                ticker.send_states(frame, record=self._sent != (frame.resets, frame.step))
                self._sent = frame.resets, frame.step
                if self._remote.barrier(ticker.nodes, RETICK):
                    admit()  # so that no earlier message is taken for the answer
                    self._tick(frame.time_ns)
                return False
            if ticker.last_ns == frame.time_ns and not ticker.answered:
                self._retick()
                return False
            return True
        finally:
            ticker.lock.release()

    @contextmanager
    def restarting(self) -> Iterator[Callable[[bool], None]]:
        """Stops the controllers. What it gives starts them, afresh or not, once the frame after a reset is out."""
        if self._can_restart:
            with self.ticker.lock:
                self._stop()
                yield self._start
            return
        if self._manager.present:
            logger.warning(
                "%s: its controller manager sleeps until the time is back where it was. To follow a reset, it needs "
                "the rclpy bus, and /clock remapped as the launch files do.",
                self.ticker.robot.name,
            )
        yield lambda afresh: None

    @property
    def _can_restart(self) -> bool:
        return bool(self.steps and self._joined)

    def _stop(self) -> None:
        from sim_ros.ros2_control.restart import Restart

        self._is_new, self._manager.time = False, math.inf
        if self._stopped is None and self._remote is not None:
            period_ns = round(self.steps * self._frame.world.timestep * 1e9)
            self._stopped = Restart(self.ticker, self._remote, period_ns, self._live)
            with self._reporting("stop for the reset"):
                self._stopped.stop()

    def _start(self, afresh: bool) -> None:
        """If the reset has deleted the robot, that waits for its return."""
        if self._closed or not self.has_robot or self._stopped is None or self._remote is None:
            return
        try:
            with self._reporting("go on after the reset"):
                self._stopped.start(self._frame, afresh)
                self._manager.claimed = self._remote.claimed()
        finally:
            self._stopped, self._has_returned = None, False
            self._manager.time = 1e-9 * (self.ticker.last_ns + self._period_ns)

    @contextmanager
    def _reporting(self, action: str) -> Iterator[None]:
        from sim_ros.ros2_control.remote import Unanswered

        try:
            yield
        except Unanswered as error:
            if not self._closed:
                logger.warning("%s: its controllers did not %s: %s.", self.ticker.robot.name, action, error)

    def _is_due(self, frame: Frame) -> bool:
        last = self.ticker.last_ns
        return frame.step % self.steps == 0 and (last < 0 or frame.time_ns >= last + self._period_ns)

    def _tick(self, time_ns: int) -> None:
        self._manager.time, self._ticked_at = 1e-9 * time_ns, time.monotonic()
        self.ticker.tick(time_ns)

    def _retick(self) -> None:
        """The clock's topic is best effort, and rclcpp's sleep can miss a tick, after which only a change wakes it."""
        if time.monotonic() > self._ticked_at + RETICK:
            self.ticker.set_clock(self.ticker.last_ns - 1)
            time.sleep(POLL)
            self.ticker.set_clock(self.ticker.last_ns)
            self._ticked_at = time.monotonic()

    def _watch(self) -> None:
        while not (self._closed or self._manager.present or self.ticker.heard):
            self._wake.wait(POLL)
        if self._closed:
            return
        for reason in self.ticker.hardware.unfed:
            logger.warning(
                "%s: a <sensor> in <ros2_control> keeps its initial values: %s.", self.ticker.robot.name, reason
            )
        name = f"control_{self.ticker.robot.namespace}".replace("/", "_")
        if not (find_spec("controller_manager_msgs") and (clients := self._live.clients(name))):
            return self._introduce_unasked()
        from sim_ros.ros2_control.remote import Remote, Unanswered

        self._remote = remote = Remote(clients, self.ticker.robot, lambda: self._closed)
        remote.on_activity(self._note_activity)
        shield = Shield(f"Following {remote.name}")
        while not self._closed:
            with shield, suppress(Unanswered):
                self._wake.clear()
                if not remote.is_there:
                    self._joined = self._told = False
                elif not self._joined and self.has_robot:
                    self._join(remote)
                    continue
                elif self._has_returned and self.has_robot:
                    with self.restarting() as start:
                        start(True)
                elif self.has_robot:
                    self._follow_claims(remote)
            self._wake.wait(CHECK if self._told and not self._is_new else POLL)

    def _note_activity(self) -> None:
        self._told = True
        self._wake.set()

    def _introduce_unasked(self) -> None:
        """With no services, only time shows that a component would hear."""
        known = dict.fromkeys(self.ticker.feeds, 0)  # for how many looks
        while known and not self._wake.wait(DISCOVERY):
            for feed in known:
                known[feed] = known[feed] + 1 if feed.heard else 0
                if known[feed] == 2:
                    feed.introduce()

    def _join(self, remote: Remote) -> None:
        ticker, timestep = self.ticker, self._frame.world.timestep
        self._manager.present, self._manager.claimed = True, self._manager.claimed or frozenset()
        self._period_ns = 1_000_000_000 // remote.update_rate()
        remote.wait_until(lambda: remote.barrier(ticker.nodes, RETICK), "the hardware")
        for feed in ticker.feeds:
            feed.introduce()
        if ticker.heard:
            # As in Gazebo, an update comes at the first step that is a whole period after the last.
            steps = math.ceil(1e-9 * self._period_ns / timestep - 1e-6)
            self._ask_for_frames(1 / (steps * timestep))
            self.steps, self._manager.period = steps, steps * timestep
            if self._lockstep:
                with ticker.lock:  # its loop begins only after a few ticks, for which the world need not move
                    remote.wait_until(self._push, "the hardware's commands")
                    time.sleep(SETTLE)
        self._joined = True

    def _push(self) -> bool:
        """A tick ahead of the world. Returns whether it was answered."""
        self._tick(max(self.ticker.last_ns, self._frame.time_ns) + self._period_ns)
        return self.ticker.wait_for_answer(SETTLE)

    def _follow_claims(self, remote: Remote) -> None:
        """A switch holds the answer up until the next updates. A world that starts paused would give it none."""
        since = time.monotonic()

        def help_on() -> None:
            if self._is_new and self.steps and time.monotonic() > since + SETTLE and self.ticker.lock.acquire(False):
                try:
                    self.ticker.send_states(self._frame)
                    self._push()
                    time.sleep(SETTLE)
                finally:
                    self.ticker.lock.release()

        claimed = remote.claimed(help_on)
        if self._manager.time != math.inf:  # or else a restart is under way, and asks for itself
            self._manager.claimed = claimed

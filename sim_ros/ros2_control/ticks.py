"""One update of a controller manager: the states go out, its clock ticks, and the hardware answers with commands."""

from __future__ import annotations

import threading
import time
from typing import TYPE_CHECKING

from sim_core.description import data
from sim_ros import messages
from sim_ros.buses.bus import Bus, Topic
from sim_ros.commands import hardware
from sim_ros.publishers.hardware import States, hardware_of
from sim_ros.publishers.publisher import Publisher, Publishers
from sim_ros.ros2_control.sensors import SensorFeed

if TYPE_CHECKING:
    from sim_core.sensors.frame import Frame

ANSWER_POLL = 0.002  # s


class Ticker:
    """The manager's loop sleeps until its clock is one period past its last update, and then updates once.

    Only the states of a frame's own tick go through `bus`, which may record. The rest depends on the wall clock.
    """

    def __init__(self, robot: data.Robot, manager: hardware.ManagerState, bus: Bus, live: Bus) -> None:
        self.manager, self.hardware = manager, hardware_of(robot, {})
        self.lock = threading.RLock()  # of whoever ticks
        self.last_ns = -1
        self._publishers = Publishers(live)
        self._clock = self._publishers.open(hardware.topic(robot, hardware.CLOCK), messages.Clock)
        self._time = messages.Template("", lambda stamp, _values: messages.Clock(stamp))
        self._buses = bus, live
        self.take_up(robot)
        self.feeds = [SensorFeed(robot, component, self._publishers) for component in self.hardware.components]

    def take_up(self, robot: data.Robot) -> None:
        """Each description of the robot has a topic of states of its own."""
        self.robot, states = robot, Topic(hardware.topic(robot, hardware.STATES), messages.JointState.__msgtype__)
        self._states = States(robot)
        self._recorded, self._unrecorded = (Publisher(bus, states) for bus in self._buses)

    def close(self) -> None:
        """The states' topic is the robot's, and goes with it."""
        self._publishers.withdraw()

    @property
    def heard(self) -> bool:
        return self._clock.heard

    @property
    def nodes(self) -> list[str]:
        """Those that must have taken the states before a tick. The older plug-in takes them within the update."""
        return [*(self.hardware.nodes or [self.robot.ros_control.manager]), *(feed.node for feed in self.feeds)]

    @property
    def answered(self) -> bool:
        return len(self.manager.answers) >= self.hardware.blocks

    def send_states(self, frame: Frame, record: bool = False) -> None:
        state = frame.robot(self.robot)
        arrays = state.joint_positions, state.joint_velocities, state.joint_efforts
        (self._recorded if record else self._unrecorded).send(
            self._states.message(frame.time_ns, arrays), frame.time_ns
        )
        for feed in self.feeds:
            feed.send(frame.time_ns)

    def positions(self, frame: Frame) -> dict[str, float]:
        return self._states.positions(frame.robot(self.robot).joint_positions)

    def set_clock(self, time_ns: int) -> None:
        self._clock.send(self._time.fill(time_ns), time_ns)

    def tick(self, time_ns: int) -> None:
        self.manager.answers, self.last_ns = {}, time_ns
        self.set_clock(time_ns)

    def wait_for_answer(self, timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        while not self.answered and time.monotonic() < deadline:
            time.sleep(ANSWER_POLL)
        return self.answered

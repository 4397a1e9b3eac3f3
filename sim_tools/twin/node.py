"""A twin on a bus. It publishes under `twin/` and on /diagnostics, and nowhere else."""

import math
import time
from collections import deque
from collections.abc import Callable
from functools import partial

import numpy as np

from sim_ros import messages, names
from sim_ros.buses.bus import Bus, Shield, Topic
from sim_ros.commands.subscription import Subscription
from sim_ros.commands.topics import LOOK_SECONDS, TwistSubscription
from sim_ros.control.diagnostics import DIAGNOSTICS, PERIOD, status
from sim_ros.messages import Message
from sim_ros.publishers.publisher import Publisher, Publishers
from sim_tools.twin.feed import Followed, Values
from sim_tools.twin.forecast import Forecast
from sim_tools.twin.report import STALE, WARN, Narrator, Status, soil_file, statuses
from sim_tools.twin.soils import Belief
from sim_tools.twin.twin import Twin

NODE_NAME = "grouser_twin"
MOST_WAITING = 20_000  # messages; the oldest go first
SILENCE = 2.0  # s of wall time with no new tick, after which all is stale

Path, PoseStamped = (messages.message_class(name) for name in ("nav_msgs/msg/Path", "geometry_msgs/msg/PoseStamped"))


def _seconds(message: Message) -> float:
    return 1e-9 * messages.nanoseconds(message.header.stamp)


def _quaternion(turn: Message) -> list[float]:
    return [turn.x, turn.y, turn.z, turn.w]


def _by_joint(message: Message) -> tuple[Values, Values, Values]:
    """An array of another length than the names says nothing."""
    positions, velocities, efforts = (
        dict(zip(message.name, each.tolist(), strict=True)) if len(each) == len(message.name) else None
        for each in (message.position, message.velocity, message.effort)
    )
    return positions, velocities, efforts


class TwinNode:
    """The bus's thread only queues messages. `spin` does the rest, and `clock` gives it the wall's seconds."""

    def __init__(self, twin: Twin, bus: Bus, clock: Callable[[], float] = time.monotonic) -> None:
        self.twin, self._bus, self._clock = twin, bus, clock
        robot = twin.vehicle.robot
        self.topics = topics = Followed.of(robot, twin.settings)
        self._waiting: deque[tuple[Callable[[Message], None], Message]] = deque(maxlen=MOST_WAITING)
        self._shield = Shield("Taking a message")
        self._subscribe(topics.joints, self._joints, messages.JointState)
        self._subscribe(topics.pose, self._pose, messages.Odometry)
        self._subscribe(topics.joint_commands, self._joint_command, messages.JointState)
        self._subscribe(topics.plan, self._plan, Path)
        if topics.imu:
            self._subscribe(topics.imu, self._imu, messages.Imu)
        self._twists = TwistSubscription(bus, partial(self._subscribe, topics.twist, self._twist), stamped=False)

        publishers, own = Publishers(bus), names.topic(robot, "twin")
        self._soil_topic = publishers.open(f"{own}/soil", messages.String, latched=True)
        self._path_topic = publishers.open(f"{own}/path", Path)
        self._risk_topic = publishers.open(f"{own}/stuck_risk", messages.Float64)
        self._diagnostics = Publisher(bus, DIAGNOSTICS)
        self._name = f"{NODE_NAME} {bus.resolve(Topic(own, ''))}"
        self._frame, self._plan_frame, self._points = "", "", np.zeros((0, 2))
        self._narrator = Narrator()
        self._soil: Belief | None = None
        self._heard = self._next_look = self._next_report = self._rested = -math.inf

    def spin(self) -> list[str]:
        """Do what is due, the most urgent first. Returns the statuses that have changed."""
        twin, before = self.twin, self.twin.latest
        for _ in range(len(self._waiting)):
            take, message = self._waiting.popleft()
            with self._shield:
                take(message)
        twin.watch()
        if twin.latest is not before:
            self._heard = self._clock()
        if self._clock() >= self._next_look:
            self._next_look = self._clock() + LOOK_SECONDS
            self._twists.match_publishers()
        news = self._report()
        if twin.belief is not self._soil:
            self._soil = twin.belief
            self._soil_topic.send(messages.String(soil_file(twin.belief)), self._time_ns)
        # One long job a turn, and a rest as long as each look ahead, so that a slow machine still checks the motors.
        if (started := self._clock()) >= self._rested and twin.look_ahead():
            self._rested = 2.0 * self._clock() - started
            self._send_forecast(twin.forecast)
        else:
            twin.learn()
        return news

    @property
    def _time_ns(self) -> int:
        return max(round(1e3 * self.twin.latest.time) * 1_000_000, 0) if self.twin.latest else 0

    def _subscribe(self, name: str, take: Callable[[Message], None], kind: Message) -> Subscription:
        topic = Topic(name, kind.__msgtype__, reliable=kind is Path)
        return Subscription(self._bus, topic, lambda message: self._waiting.append((take, message)), thin_floods=False)

    def _joints(self, message: Message) -> None:
        self.twin.feed.joints(_seconds(message), *_by_joint(message))

    def _joint_command(self, message: Message) -> None:
        self.twin.feed.joint_command(*_by_joint(message))

    def _twist(self, message: Message) -> None:
        twist = message.twist if isinstance(message, messages.TwistStamped) else message
        self.twin.feed.twist(twist.linear.x, twist.angular.z, twist.linear.y)

    def _pose(self, message: Message) -> None:
        at, turn = message.pose.pose.position, message.pose.pose.orientation
        self.twin.feed.pose(_seconds(message), [at.x, at.y, at.z], _quaternion(turn))
        if message.header.frame_id != self._frame:
            self._frame = message.header.frame_id
            self._choose_plan()

    def _imu(self, message: Message) -> None:
        if message.orientation_covariance[0] != -1.0:  # which says that it has none
            self.twin.feed.tilt(_seconds(message), _quaternion(message.orientation))

    def _plan(self, message: Message) -> None:
        self._plan_frame = message.header.frame_id
        self._points = np.array([[each.pose.position.x, each.pose.position.y] for each in message.poses])
        self._choose_plan()

    @property
    def _plan_is_elsewhere(self) -> bool:
        return bool(len(self._points)) and self._plan_frame not in ("", self._frame)

    def _choose_plan(self) -> None:
        self.twin.follow_plan(None if self._plan_is_elsewhere else self._points)

    def _send_forecast(self, forecast: Forecast | None) -> None:
        """With none, the path is empty and the risk is NaN."""
        poses = []
        for at, position, turn in (
            zip(forecast.times, forecast.positions, forecast.quaternions, strict=True) if forecast else ()
        ):
            header = messages.Header(messages.stamp(max(round(1e3 * at), 0) * 1_000_000), self._frame)
            poses.append(PoseStamped(header, messages.Pose(messages.Point(*position), messages.Quaternion(*turn))))
        now = self._time_ns
        self._path_topic.send(Path(messages.Header(messages.stamp(now), self._frame), poses), now)
        self._risk_topic.send(messages.Float64(forecast.risk if forecast else math.nan), now)

    def _report(self) -> list[str]:
        now = statuses(self.twin)
        if self._plan_is_elsewhere and self._frame and now["inputs"].level < WARN:
            problem = f"the plan is in the frame {self._plan_frame!r} and the pose in {self._frame!r}, so it is ignored"
            now["inputs"] = Status(WARN, problem, now["inputs"].values)
        if self._clock() > self._heard + SILENCE:
            now = {name: each._replace(level=STALE) for name, each in now.items()}
            problem = f"no joint states with advancing stamps on {self._bus.resolve(Topic(self.topics.joints, ''))}"
            now["inputs"] = now["inputs"]._replace(summary=problem)
        if (news := self._narrator.news(now)) or self._clock() >= self._next_report:
            self._next_report = self._clock() + PERIOD
            parts = [status(name, *each, node=self._name) for name, each in now.items()]
            report = messages.DiagnosticArray(messages.Header(messages.stamp(self._time_ns), ""), parts)
            self._diagnostics.send(report, self._time_ns)
        return news

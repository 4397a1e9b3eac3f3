"""The controller managers of a world's robots, whose links come and go with the robots."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING

from sim_core.description import data
from sim_ros.buses.bus import Bus
from sim_ros.commands.hardware import CLOCK, Claims, Identity, identity, topic
from sim_ros.control_settings import ControlSettings
from sim_ros.ros2_control.link import Link
from sim_ros.ros2_control.ticks import Ticker
from sim_ros.settings import Settings

if TYPE_CHECKING:
    from sim_core.realtime import Runner
    from sim_core.sensors.frame import Frame

MAX_LAG = 0.1  # s that the physics may be ahead of a manager's update, which is dead time in its loops


class Managers:
    """`live` is `bus` without its recording or its gate."""

    def __init__(
        self, runner: Runner, bus: Bus, live: Bus, claims: Claims, settings: Settings, control: ControlSettings
    ) -> None:
        self._runner, self._bus, self._live, self._claims = runner, bus, live, claims
        self._clock_rate, self._control = settings.clock_rate, control
        self.world: data.World | None = None  # whose robots have their links
        self._links: dict[Identity, Link] = {}
        self._newest_step = 0

    def close(self) -> None:
        links, self._links = self._links, {}
        for link in links.values():
            link.close()

    @property
    def any(self) -> bool:
        return any(link.ticker.manager.present for link in self._links.values())

    @property
    def ticked(self) -> dict[str, Link]:
        """Those that follow their own clock, by robot."""
        return {link.ticker.robot.name: link for link in self._links.values() if link.steps and link.has_robot}

    def expect(self, frames: Sequence[Frame]) -> Sequence[Frame]:
        """Show it each batch of frames before it follows them."""
        self._newest_step = frames[-1].step if frames else self._newest_step
        return frames

    def follow(self, frame: Frame) -> None:
        if frame.world is not self.world:
            self._follow_robots(frame)
        for link in self._links.values():
            link.follow(frame, self._newest_step, self._clock_rate)

    @contextmanager
    def restarting(self) -> Iterator[Callable[[bool], None]]:
        """As `Link.restarting`, for all."""
        with ExitStack() as stack:
            starts = [stack.enter_context(link.restarting()) for link in self._links.values() if link.has_robot]

            def start(afresh: bool) -> None:
                for each in starts:
                    each(afresh)

            yield start

    def _follow_robots(self, frame: Frame) -> None:
        """A manager outlives its robot, and so does its link, until another robot takes its topics."""
        robots = {identity(r): r for r in frame.world.robots if r.ros_control.joints and type(self._live) is not Bus}
        taken, links = {topic(robot, CLOCK) for robot in robots.values()}, {}
        for key, link in self._links.items():
            if key in robots or (link.ticker.manager.present and topic(link.ticker.robot, CLOCK) not in taken):
                links[key] = link
                link.follow_robot(robots.get(key), frame)
            else:
                link.close()
                del self._claims[key]
        self._links = links | {key: self._link(robot, frame) for key, robot in robots.items() if key not in links}
        self.world = frame.world

    def _link(self, robot: data.Robot, frame: Frame) -> Link:
        ticker = Ticker(robot, self._claims.of(robot), self._bus, self._live)
        # A `max_lag` of the user's stands, and lockstep has no lag.
        max_lag = math.inf if self._control.max_lag or self._control.lockstep else MAX_LAG
        ask_for_frames = partial(self._runner.add_rate, max_lag=max_lag)
        return Link(ticker, self._live, frame, self._control.lockstep, ask_for_frames)

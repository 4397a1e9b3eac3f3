"""Takes a controller manager through a reset, which would leave its loop asleep until the clock was back where it was.

Only a change of use_sim_time wakes the loop early. It then runs on the wall clock for a moment, so the controllers are
deactivated meanwhile. They come back at a fixed tick, so that every run from a reset is the same.
"""

from __future__ import annotations

import logging
import math
import time
from concurrent.futures import wait
from typing import TYPE_CHECKING

import numpy as np

from sim_ros import messages
from sim_ros.buses.bus import Bus
from sim_ros.commands import hardware
from sim_ros.publishers.publisher import Publishers
from sim_ros.ros2_control.remote import Remote, Unanswered
from sim_ros.ros2_control.ticks import Ticker

if TYPE_CHECKING:
    from sim_core.sensors.frame import Frame

logger = logging.getLogger("grouser")

PAUSES = (0.05, 0.15, 0.5, 1.5, 3.0)  # s for the manager's threads to get on, at each attempt
TICKS = 5  # periods from where the clock is set back to the first update that counts
WRITER = "grouser_reset"  # a controller that overwrites the hardware's commands
Array, Layout = messages.Float64MultiArray, messages.message_class("std_msgs/msg/MultiArrayLayout")


class Restart:
    """Call `stop` before the reset and `start` after it, with the ticker's lock held."""

    def __init__(self, ticker: Ticker, remote: Remote, period_ns: int, live: Bus) -> None:
        self._ticker, self._remote, self._period, self._live = ticker, remote, period_ns, live
        self._active: list[str] = []

    def stop(self) -> None:
        self._active = self._remote.active(self._push)
        self._deactivate(self._active)

    def start(self, frame: Frame, afresh: bool) -> None:
        """With `afresh`, the hardware forgets its commands."""
        ticker = self._ticker
        if afresh:
            self._send_states(frame)
            try:
                self._clear_commands(frame)
            except Unanswered as error:
                logger.warning(
                    "%s: its controllers may keep commands from before the reset: %s.", ticker.robot.name, error
                )
        base = max(frame.time_ns // self._period - TICKS, 0) * self._period
        for pause in PAUSES:
            if self._rewind(base, pause) and self._activate(frame, base, pause, insist=pause == PAUSES[-1]):
                return
        raise Unanswered("its clock could not be set back")

    def _push(self) -> None:
        self._ticker.tick(self._ticker.last_ns + self._period)
        self._ticker.wait_for_answer(PAUSES[1])

    def _deactivate(self, names: list[str]) -> None:
        if names:
            self._remote.answer(self._remote.switch(deactivate=names), self._push)

    def _send_states(self, frame: Frame) -> None:
        self._ticker.send_states(frame)
        self._remote.wait_until(lambda: self._remote.barrier(self._ticker.nodes, 1.0), "the hardware")

    def _rewind(self, base: int, pause: float) -> bool:
        """It fails if the loop was in mid-update when its clock changed back, and then sleeps for the wall's time."""
        ticker, remote = self._ticker, self._remote
        ticker.set_clock(base + 1)  # at zero the manager would take it that there is no clock, and throw
        time.sleep(pause)
        for simulated in (False, True):
            remote.set_parameters(remote.name, use_sim_time=simulated)
            time.sleep(pause)
        remote.wait_until(lambda: ticker.heard, "the manager to listen to its clock")
        time.sleep(pause)
        ticker.tick(base + 2 * self._period)
        return ticker.wait_for_answer(4 * pause)

    def _activate(self, frame: Frame, base: int, pause: float, insist: bool) -> bool:
        """Returns whether that happened at the tick that was meant: a later one would put the answer off."""
        ticker, remote = self._ticker, self._remote
        asked = remote.switch(activate=self._active) if self._active else None
        for number in range(3, TICKS):
            self._send_states(frame)
            time.sleep(pause)
            ticker.tick(base + number * self._period)
            remote.wait_until(lambda: ticker.answered, "the hardware's commands")
        if asked is None or wait([asked], 10 * pause).done:
            return True
        remote.answer(asked, self._push)
        if not insist:
            self._deactivate(self._active)
        return insist

    def _clear_commands(self, frame: Frame) -> None:
        """The hardware keeps its last commands, from which a controller starts. Only a controller can change them."""
        self._remote.wait_until(lambda: self._ticker.answered, "the hardware's commands", self._push)
        positions = self._ticker.positions(frame)
        for interface in hardware.INTERFACES:
            wanted = positions if interface == "position" else dict.fromkeys(positions, 0.0)
            held = self._held(interface)
            if stale := {
                name: wanted[name] for name in held if not math.isnan(held[name]) and held[name] != wanted[name]
            }:
                self._write(interface, stale)

    def _held(self, interface: str) -> dict[str, float]:
        blocks = (hardware.unpack(self._ticker.robot, each) for each in list(self._ticker.manager.answers.values()))
        return {joint: values[interface] for block in blocks for joint, values in block.items() if interface in values}

    def _write(self, interface: str, values: dict[str, float]) -> None:
        remote, publishers = self._remote, Publishers(self._live)
        commands = publishers.open(hardware.topic(self._ticker.robot, f"{WRITER}/commands"), Array)

        def send() -> None:
            commands.send(Array(Layout([], 0), np.array(list(values.values()))), 0)
            for _ in range(10):  # a manager that enforces limits lets a position get there only at the joint's speed
                self._push()

        try:
            remote.set_parameters(
                remote.name, **{f"{WRITER}.type": "forward_command_controller/ForwardCommandController"}
            )
            remote.change("load", WRITER, self._push)
            try:
                remote.set_parameters(WRITER, joints=list(values), interface_name=interface)
                remote.change("configure", WRITER, self._push)
                remote.answer(remote.switch(activate=[WRITER]), self._push)
                remote.wait_until(lambda: values.items() <= self._held(interface).items(), f"the {interface}s", send)
            finally:
                self._deactivate([WRITER])
                remote.change("unload", WRITER, self._push)
        finally:
            publishers.withdraw()

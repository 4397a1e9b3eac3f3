"""Driving the chosen robot, by buttons, keys, sliders and a gamepad."""

import asyncio
import math
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import viser

from sim_core import CommandError
from sim_core.api.robot import Robot
from sim_core.description import data
from sim_core.sensors.frame import Frame
from sim_tools.viewer.section import Context, Jobs, Section
from sim_tools.viewer.twists import AHEAD, SIDEWAYS, TURN, UP, Twist, command_twist, commanded_twist, twist_limits
from sim_tools.viewer.widgets import GREY, display, side_by_side

STEP = 0.2  # m/s or rad/s, for each press
PAD_PATIENCE = 1.0  # s without word of a stick that was pushed, after which the robot stops


class Axis(NamedTuple):
    label: str
    more: tuple[str, Any]  # a button and its key
    less: tuple[str, Any]
    stick: int  # among the axes of a standard gamepad, which count to the right and backwards


AXES = {
    AHEAD: Axis("Speed, m/s", ("Forward", "I"), ("Back", "K"), 1),
    TURN: Axis("Turn left, rad/s", ("Left", "J"), ("Right", "L"), 0),
    SIDEWAYS: Axis("Slide left, m/s", ("Slide left", "U"), ("Slide right", "O"), 2),
    UP: Axis("Climb, m/s", ("Up", "Y"), ("Down", "H"), 3),
}
ROWS = (AHEAD, TURN), (SIDEWAYS, UP)

Change = Callable[[Twist, Twist], Twist]  # from the present twist and its limits, the parts to change


def _stopped(twist: Twist, _limits: Twist) -> Twist:
    return dict.fromkeys(twist, 0.0)


def _rounded_down(limit: float) -> float:
    """To the sliders' hundredths, so that the page asks for no more than the drive can give."""
    return math.floor(100 * limit + 1e-9) / 100 or limit


def _nudged(part: str, step: float, twist: Twist, _limits: Twist) -> Twist:
    return {part: twist.get(part, 0.0) + step}


class DrivePad(Section):
    """Sends one twist for each thing that a user does, so that `cmd_vel` keeps the robot whenever nobody does any."""

    tab, changes = "Robot", True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        gui = context.gui
        self._jobs, self._lock = Jobs(context.say), threading.RLock()  # its own, so that Stop waits for no edit
        self._attached: data.Robot | None = None
        self._name, self._limits = "", Twist()
        self._drivers: set[int] = set()  # the browsers that have driven since the last stop
        self._last: tuple[Twist, Twist] | None = None  # what the page asked for, and what the drive made of it
        self._watchdog: asyncio.TimerHandle | None = None
        self._keys: list[viser.CommandHandle] = []
        self._buttons: dict[str, list[viser.GuiButtonHandle]] = {}
        self._sliders = {
            part: gui.add_slider(axis.label, -1.0, 1.0, 0.01, 0.0, marks=(), visible=False)
            for part, axis in AXES.items()
        }
        for row in ROWS:
            for part in row:
                self._sliders[part].on_update(self._slider_callback(part))
                self._buttons[part] = []
                for name, key, change in self._actions(part):
                    self._buttons[part].append(button := gui.add_button(f"{name} ({key})", color=GREY, visible=False))
                    button.on_click(self._callback(change))
            side_by_side(gui, *(button for part in row for button in self._buttons[part]))
        context.stop.on_click(self._callback(_stopped))
        context.script.on_sticks = self._push_sticks
        context.server.on_client_disconnect(self._leave)

    def draw(self, frame: Frame) -> None:
        if self.context.robot is not self._attached:
            self._jobs.run(lambda: self._attach(self.context.robot))

    def show(self, frame: Frame) -> None:
        with self._lock, suppress(CommandError, KeyError):  # it was deleted a moment ago
            if (robot := self._robot()) is not None:
                self._display(self._present(robot))

    def close(self) -> None:
        """Stops a robot that the page was driving."""
        self._jobs.close()
        with self._lock:
            if self._drivers:
                self._change(_stopped)

    def _actions(self, part: str) -> list[tuple[str, Any, Change]]:
        axis = AXES[part]
        return [(*axis.more, partial(_nudged, part, STEP)), (*axis.less, partial(_nudged, part, -STEP))]

    def _callback(self, change: Change) -> Callable[[Any], Any]:
        async def act(event: Any) -> None:
            self._ask(event.client_id, change)

        return act

    def _slider_callback(self, part: str) -> Callable[[Any], Any]:
        async def slide(event: viser.GuiEvent) -> None:
            if event.client_id is not None:  # None: moved by _display
                moved = {part: event.target.value}
                self._ask(event.client_id, lambda _twist, _limits: moved)

        return slide

    def _push_sticks(self, client: int, sticks: list[float]) -> None:
        """With no sticks, they were let go or the pad has gone."""
        shares = {part: -sticks[axis.stick] if axis.stick < len(sticks) else 0.0 for part, axis in AXES.items()}
        self._ask(client, lambda _twist, limits: {part: shares[part] * limit for part, limit in limits.items()})
        if self._watchdog is not None:
            self._watchdog.cancel()
        if sticks:
            self._watchdog = asyncio.get_running_loop().call_later(PAD_PATIENCE, self._push_sticks, client, [])

    async def _leave(self, client: viser.ClientHandle) -> None:
        def leave() -> None:
            with self._lock:
                if self._drivers == {client.client_id}:
                    self._change(_stopped)
                self._drivers.discard(client.client_id)

        self._jobs.run(leave)

    def _ask(self, client: int, change: Change) -> None:
        chosen = self.context.robot

        def drive() -> None:
            with self._lock:
                self._attach(chosen)
                self._drivers.add(client)
                self._change(change)

        self._jobs.run(drive)

    def _attach(self, chosen: data.Robot | None) -> None:
        """Hands the controls to a robot, stopping the last one if this page had set it going."""
        with self._lock:
            if chosen is self._attached:
                return
            name = "" if chosen is None else chosen.name
            if self._drivers and name != self._name:
                self._change(_stopped)
            robot = self.context.sim.robots.get(name)
            self._attached, self._name, self._last = chosen, name, None
            parts, limits = set(self._limits), {} if robot is None else twist_limits(robot)
            self._limits = {part: _rounded_down(limit) for part, limit in limits.items()}
            if parts != set(self._limits):
                self._offer_controls()

    def _offer_controls(self) -> None:
        while self._keys:
            self._keys.pop().remove()
        actions = [action for part in self._limits for action in self._actions(part)]
        if actions:
            actions.append(("Stop", "X", _stopped))
        for name, key, change in actions:
            self._keys.append(command := self.context.gui.add_command(name, hotkey=key))
            command.on_trigger(self._callback(change))
        for part in AXES:
            for widget in (self._sliders[part], *self._buttons[part]):
                widget.visible = part in self._limits
        self.context.stop.visible = bool(actions)

    def _robot(self) -> Robot | None:
        return self.context.sim.robots.get(self._name) if self._limits else None

    def _present(self, robot: Robot) -> Twist:
        """While the page's own twist holds, it counts as it was asked: a car at rest keeps its rate of turn."""
        made = commanded_twist(self.context.sim, robot)
        return self._last[0] if self._last is not None and self._last[1] == made else made

    def _change(self, change: Change) -> None:
        if (robot := self._robot()) is None:
            self._drivers.clear()
            return
        twist = {part: round(value, 2) + 0.0 for part, value in self._present(robot).items()}
        for part, value in change(twist, self._limits).items():
            if part in twist:
                limit = max(self._limits[part], abs(twist[part]))
                twist[part] = round(min(max(value, -limit), limit), 2) + 0.0
        if not any(twist.values()):
            self._drivers.clear()
        command_twist(robot, twist)
        self._last = twist, commanded_twist(self.context.sim, robot)
        self._display(twist)

    def _display(self, twist: Twist) -> None:
        for part, value in twist.items():
            slider, limit = self._sliders[part], round(max(self._limits[part], abs(value)), 2)
            slider.min, slider.max = -limit, limit
            display(slider, round(value, 2) + 0.0)

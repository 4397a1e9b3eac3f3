"""Driving the chosen robot."""

import logging
from collections.abc import Callable
from typing import Any

import viser

from sim_core import CommandError
from sim_core.description import data
from sim_core.sensors.frame import Frame
from sim_tools.viewer.section import Context, Section
from sim_tools.viewer.widgets import display

log = logging.getLogger("grouser")

TOP_SPEED = 2.0  # m/s, unless the wheels' velocity limits allow less
TOP_TURN = 2.0  # rad/s
SPEED_STEP = 0.2  # m/s for each press
TURN_STEP = 0.2  # rad/s


def top_speed(robot: data.Robot) -> float:
    assert robot.drive is not None
    limits = {joint.name: joint.velocity_limit for joint in robot.joints}
    return min([TOP_SPEED, *(limits[wheel.joint] * wheel.radius for wheel in robot.drive.wheels if wheel.driven)])


class DrivePad(Section):
    """Sends one twist for each thing that a user does, so that `cmd_vel` keeps the robot whenever nobody does any."""

    tab, changes = "Robot", True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        server, sim = context.server, context.sim
        self._attached: data.Robot | None = None
        self._sim, self._gui = sim, server.gui
        self._robot: str | None = None
        self._drivers: set[int] = set()  # the browsers that have driven since the last stop
        self._undrawn: list[tuple[viser.GuiButtonHandle, Any]] = []  # with their icons, which are slow to read
        self._folder = self._gui.add_folder("Drive", visible=False)
        with self._folder:
            self._speed = self._gui.add_slider("Speed, m/s", -TOP_SPEED, TOP_SPEED, 0.01, 0.0, marks=())
            self._turn = self._gui.add_slider("Turn left, rad/s", -TOP_TURN, TOP_TURN, 0.01, 0.0, marks=())
            self._add_action("Forward", "I", viser.Icon.ARROW_UP, lambda speed, turn: (speed + SPEED_STEP, turn))
            self._add_action("Back", "K", viser.Icon.ARROW_DOWN, lambda speed, turn: (speed - SPEED_STEP, turn))
            self._add_action("Left", "J", viser.Icon.ARROW_LEFT, lambda speed, turn: (speed, turn + TURN_STEP))
            self._add_action("Right", "L", viser.Icon.ARROW_RIGHT, lambda speed, turn: (speed, turn - TURN_STEP))
            self._add_action("Stop", "X", viser.Icon.PLAYER_STOP, lambda speed, turn: (0.0, 0.0))
        self._speed.on_update(self._slide)
        self._turn.on_update(self._slide)
        server.on_client_connect(self._draw_icons)
        server.on_client_disconnect(self._leave)

    async def _draw_icons(self, _client: viser.ClientHandle) -> None:
        while self._undrawn:
            button, icon = self._undrawn.pop()
            button.icon = icon

    def draw(self, frame: Frame) -> None:
        if self.context.robot is not self._attached:
            self.attach(self.context.robot)

    def close(self) -> None:
        self.attach(None)

    def attach(self, robot: data.Robot | None) -> None:
        """Hands the controls to a robot, stopping the last one if this page had set it going."""
        if self._drivers:
            self._command(0.0, 0.0)
        self._robot, self._attached = None, robot
        if robot is not None and robot.drive is not None:
            self._robot = robot.name
            self._speed.max = round(top_speed(robot), 2)
            self._speed.min = -self._speed.max
        self._folder.visible = self._robot is not None

    def _add_action(
        self, label: str, key: Any, icon: Any, change: Callable[[float, float], tuple[float, float]]
    ) -> None:
        async def act(event: Any) -> None:
            self.draw(self.context.frame)
            self._drivers.add(event.client_id)
            self._command(*change(self._speed.value, self._turn.value))

        colour = None if label == "Stop" else (88, 96, 108)
        (button := self._gui.add_button(f"{label} ({key})", color=colour)).on_click(act)
        self._undrawn.append((button, icon))
        self._gui.add_command(label, hotkey=key).on_trigger(act)

    async def _slide(self, event: viser.GuiEvent) -> None:
        if event.client_id is not None:  # None: moved by _command
            self._drivers.add(event.client_id)
            self._command(self._speed.value, self._turn.value)

    async def _leave(self, client: viser.ClientHandle) -> None:
        if self._drivers == {client.client_id}:
            self._command(0.0, 0.0)
        self._drivers.discard(client.client_id)

    def _command(self, speed: float, turn: float) -> None:
        speed = round(min(max(speed, self._speed.min), self._speed.max), 2)
        turn = round(min(max(turn, -TOP_TURN), TOP_TURN), 2)
        if speed == turn == 0.0:
            self._drivers.clear()
        if self._robot is None or (robot := self._sim.robots.get(self._robot)) is None:  # or it was deleted
            return
        try:
            robot.command_twist(speed, turn)
        except CommandError as error:
            log.warning("Dropped a command from the viewer: %s", error)
        else:
            display(self._speed, speed)
            display(self._turn, turn)

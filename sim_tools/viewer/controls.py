"""The panel beside the scene: the clock, pause, the camera, the ground's colours, the wheels and driving.

Callbacks are coroutines, which viser runs one at a time in the order that the browser sent them.
"""

import html
import logging
from collections.abc import Callable
from typing import Any

import viser

from sim_core import CommandError, Simulation
from sim_core.description import data
from sim_core.realtime import Runner
from sim_core.sensors.frame import Frame
from sim_core.sensors.wheels import Wheels
from sim_core.terrain.view import surface_soils
from sim_ros.control.clock import Clock
from sim_tools.viewer import colouring
from sim_tools.viewer.clocks import LiveClock, Timeline, display
from sim_tools.viewer.player import Player

log = logging.getLogger("grouser")

TOP_SPEED = 2.0  # m/s, unless the wheels' velocity limits allow less
TOP_TURN = 2.0  # rad/s
SPEED_STEP = 0.2  # m/s for each press
TURN_STEP = 0.2  # rad/s


def top_speed(robot: data.Robot) -> float:
    assert robot.drive is not None
    limits = {joint.name: joint.velocity_limit for joint in robot.joints}
    return min([TOP_SPEED, *(limits[wheel.joint] * wheel.radius for wheel in robot.drive.wheels if wheel.driven)])


def wheel_table(wheels: Wheels) -> str:
    """As HTML."""

    def row(tag: str, name: str, *figures: str) -> str:
        cells = "".join(f'<{tag} style="text-align:right">{figure}</{tag}>' for figure in figures)
        return f'<tr><{tag} style="text-align:left">{html.escape(name)}</{tag}>{cells}</tr>'

    rows = [
        # Adding zero turns -0 into 0.
        row("td", name, f"{round(wheel.slip, 2) + 0.0:.2f}", f"{1000 * wheel.sinkage:.0f} mm", f"{round(wheel.load)} N")
        for name, wheel in wheels.items()
    ]
    style = "width:100%;padding:0 0.7em 0.5em;font-size:0.75em;font-variant-numeric:tabular-nums;line-height:1.25"
    return f'<table style="{style}">{row("th", "", "Slip", "Sinkage", "Load")}{"".join(rows)}</table>'


class Panel:
    def __init__(self, server: viser.ViserServer, sim: Simulation, runner: Runner | Clock | Player) -> None:
        self._drives = not isinstance(runner, Player)
        gui = server.gui
        gui.configure_theme(show_logo=False, show_share_button=False, brand_color=(214, 96, 24))
        self.clock = Timeline(gui, runner) if isinstance(runner, Player) else LiveClock(gui, runner)

        self._robots: tuple[data.Robot, ...] = ()
        self._robot: data.Robot | None = None  # the one followed and driven
        self.follow = gui.add_checkbox("Follow robot", True, visible=False)
        self.forces = gui.add_checkbox("Contact forces", False)
        self._choice = gui.add_dropdown("Robot", [""], visible=False)
        self._choice.on_update(self._choose_robot)
        self._soils = surface_soils(sim.world.terrain)
        modes, soft = [colouring.BY_SOIL, colouring.BY_SINKAGE], any(self._soils)
        self.colours = gui.add_dropdown("Colour ground by", modes, visible=soft)
        self._legend = gui.add_html(colouring.legend(self._soils, self.colours.value) if soft else "", visible=soft)
        self.colours.on_update(self._explain_colours)
        self._grains = None if sim.world.terrain is None else sim.world.terrain.grains
        self.grain_colours = gui.add_dropdown(
            "Colour grains by", list(colouring.GRAIN_RAMPS), visible=bool(self._grains)
        )
        if self._grains is not None:
            self._grain_legend = gui.add_html(colouring.grain_legend(self._grains, self.grain_colours.value))
            self.grain_colours.on_update(self._explain_grains)
        self.sensors = gui.add_folder("Sensors", visible=False)
        self._drive = DrivePad(server, sim)
        self.follow_robots(sim.world)
        self._wheels_folder = gui.add_folder("Wheels", visible=False)
        with self._wheels_folder:
            self._wheels = gui.add_html("")

    def follow_robots(self, world: data.World) -> str | None:
        """Offers that world's robots, and returns the name of the chosen one."""
        if world.robots != self._robots:
            self._robots, names = world.robots, [robot.name for robot in world.robots]
            if self._robot not in world.robots:
                self._attach(world.robots[0] if names else None)
            self._choice.options = names or [""]
            display(self._choice, self._robot.name if self._robot else "")
            self._choice.visible = len(names) > 1
            self.follow.visible = bool(names)
        robot = self._robot
        return robot.name if robot is not None and robot in world.robots else None

    def _attach(self, robot: data.Robot | None) -> None:
        self._robot = robot
        self._drive.attach(robot if self._drives else None)

    def show_wheels(self, frame: Frame, robot: str | None) -> None:
        wheels = None if robot is None else frame.robots[robot].wheels
        self._wheels_folder.visible = bool(wheels)
        self._wheels.content = wheel_table(wheels) if wheels else ""

    def close(self) -> None:
        """Stops a robot that the page was driving."""
        self._drive.attach(None)

    async def _explain_colours(self, _: Any) -> None:
        if any(self._soils):
            self._legend.content = colouring.legend(self._soils, self.colours.value)

    async def _explain_grains(self, _: Any) -> None:
        assert self._grains is not None
        self._grain_legend.content = colouring.grain_legend(self._grains, self.grain_colours.value)

    async def _choose_robot(self, event: viser.GuiEvent) -> None:
        for robot in self._robots:
            if robot.name == event.target.value and robot is not self._robot:
                self._attach(robot)


class DrivePad:
    """Sends one twist for each thing that a user does, so that `cmd_vel` keeps the robot whenever nobody does any."""

    def __init__(self, server: viser.ViserServer, sim: Simulation) -> None:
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

    def attach(self, robot: data.Robot | None) -> None:
        """Hands the controls to a robot, stopping the last one if this page had set it going."""
        if self._drivers:
            self._command(0.0, 0.0)
        self._robot = None
        if robot is not None and robot.drive is not None:
            self._robot = robot.name
            self._speed.max = round(top_speed(robot), 2)
            self._speed.min = -self._speed.max
        self._folder.visible = self._robot is not None

    def _add_action(
        self, label: str, key: Any, icon: Any, change: Callable[[float, float], tuple[float, float]]
    ) -> None:
        async def act(event: Any) -> None:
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

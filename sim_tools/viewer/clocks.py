"""The top of the panel: a live run's clock, or a replay's timeline."""

import math
import time
from collections import deque
from collections.abc import Callable
from typing import Any

import viser

from sim_core.realtime.loop import Statistics
from sim_ros.control.clock import SCOPE_ALL, Clock
from sim_tools.viewer.player import Player
from sim_tools.viewer.section import Context
from sim_tools.viewer.widgets import GREY, display, is_held, side_by_side

SPEEDS = {f"{speed:g}x": speed for speed in (0.1, 0.25, 0.5, 1.0, 2.0, 5.0, 10.0)}
FACTOR_SECONDS = 2.0  # over which the real-time factor is taken
RED = 200, 30, 30


def add_action(gui: viser.GuiApi, label: str, key: Any, action: Callable[[], object], name: str = "") -> Any:
    """A button and its key. The action must not wait."""

    async def act(_: Any) -> None:
        action()

    button = gui.add_button(label, color=GREY, hint=f"Key: {key}")
    button.on_click(act)
    gui.add_command(name or label, hotkey=key).on_trigger(act)
    return button


def add_pause(gui: viser.GuiApi, clock: Clock | Player) -> viser.GuiButtonHandle:
    def toggle() -> None:
        clock.paused = not clock.paused

    return add_action(gui, "Pause", "P", toggle, "Pause or resume")  # type: ignore[no-any-return]


def in_seconds(seconds: float, timestep: float) -> str:
    """With enough figures to show one step."""
    return f"{seconds:.{max(math.ceil(-math.log10(timestep) - 1e-9), 2)}f} s"


class LiveClock:
    def __init__(self, context: Context) -> None:
        self._context, self._clock, gui = context, context.clock, context.gui
        self._time = gui.add_text("Simulated time", "", disabled=True)
        self._factor = gui.add_text("Real-time factor", "", disabled=True)
        side_by_side(gui, self._time, self._factor)
        self._pause = add_pause(gui, self._clock)
        step = add_action(gui, "Step", "N", self._step)
        context.on_click(reset := gui.add_button("Reset", color=GREY), self._reset)
        context.stop = gui.add_button("Stop (X)", color=RED, visible=False)
        side_by_side(gui, self._pause, step, reset, context.stop)
        self._recent: deque[tuple[float, Statistics]] = deque()  # each with the wall time

    def show(self, seconds: float) -> None:
        paused, recent, now = self._clock.paused, self._recent, time.monotonic()
        recent.append((now, latest := self._clock.statistics))
        while len(recent) > 1 and (paused or recent[1][0] < now - FACTOR_SECONDS):
            recent.popleft()
        display(self._time, in_seconds(seconds, self._context.sim.world.timestep if paused else 0.01))
        lately = latest - recent[0][1] if len(recent) > 1 else latest
        display(self._factor, "paused" if paused else f"{lately.real_time_factor:.2f}")
        self._pause.label = "Resume" if paused else "Pause"

    def _step(self) -> None:
        self._clock.paused, count = True, self._context.steps
        self._context.run(lambda: self._clock.step(count))

    def _reset(self) -> None:
        self._clock.reset(SCOPE_ALL)
        self._context.messages.outdate()


class Timeline:
    def __init__(self, gui: viser.GuiApi, player: Player) -> None:
        self._player = player
        self._time = gui.add_text("Simulated time", "", disabled=True)
        length = gui.add_text("Length", in_seconds(player.duration, 0.01), disabled=True)
        side_by_side(gui, self._time, length)
        self._slider = gui.add_slider(
            "Time, s", 0.0, max(player.duration, player.timestep), player.timestep, 0.0, marks=()
        )
        self._slider.on_update(self._seek)
        player.is_held = lambda: is_held(self._slider)
        self._pause = add_pause(gui, player)
        side_by_side(gui, self._pause, add_action(gui, "Step", "N", player.step))
        self._speed = gui.add_dropdown("Speed", list(SPEEDS), initial_value="1x")
        self._speed.on_update(self._set_speed)
        self._verdict = gui.add_text("States", "", disabled=True, hint="Whether the recording holds all that is shown")

    def show(self, seconds: float) -> None:
        player, since = self._player, self._player.replay.estimated_from
        shown = in_seconds(seconds, player.timestep if player.paused else 0.01)
        display(self._time, "seeking" if player.is_seeking else shown)
        display(self._verdict, "as recorded" if since is None else f"partly estimated from {since:g} s on")
        if not player.is_seeking:
            display(self._slider, round(player.seconds, 9))
        self._pause.label = "Play" if player.paused else "Pause"

    async def _seek(self, event: viser.GuiEvent) -> None:
        if event.client_id is not None:  # None: moved by `show`
            self._player.seek(self._slider.value)

    async def _set_speed(self, _: Any) -> None:
        self._player.speed = SPEEDS.get(self._speed.value, 1.0)

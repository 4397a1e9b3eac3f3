"""The top of the panel: a live run's clock, or a replay's timeline."""

from typing import Any

import viser

from sim_core.realtime import Runner
from sim_ros.control.clock import Clock
from sim_tools.viewer.player import Player
from sim_tools.viewer.widgets import display

SPEEDS = {f"{speed:g}x": speed for speed in (0.1, 0.25, 0.5, 1.0, 2.0, 5.0, 10.0)}


def add_pause(gui: viser.GuiApi, clock: Runner | Clock | Player) -> viser.GuiButtonHandle:
    async def toggle(_: Any) -> None:
        clock.paused = not clock.paused

    button = gui.add_button("Pause", hint="Key: P")
    button.on_click(toggle)
    gui.add_command("Pause or resume", hotkey="P").on_trigger(toggle)
    return button


class LiveClock:
    def __init__(self, gui: viser.GuiApi, runner: Runner | Clock) -> None:
        self._runner = runner
        self._time = gui.add_text("Simulated time", "", disabled=True)
        self._factor = gui.add_text("Real-time factor", "", disabled=True)
        self._overruns = gui.add_text(
            "Overruns", "", disabled=True, hint="Times that the simulation fell behind the wall clock"
        )
        self._pause = add_pause(gui, runner)

    def show(self, time: float) -> None:
        statistics, paused = self._runner.statistics, self._runner.paused
        display(self._time, f"{time:.2f} s")
        display(self._factor, "paused" if paused else f"{statistics.real_time_factor:.2f}")
        display(self._overruns, str(statistics.overruns))
        self._pause.label = "Resume" if paused else "Pause"


class Timeline:
    def __init__(self, gui: viser.GuiApi, player: Player) -> None:
        self._player = player
        self._time = gui.add_text("Simulated time", "", disabled=True)
        self._verdict = gui.add_text("States", "", disabled=True, hint="Whether the recording holds all that is shown")
        self._slider = gui.add_slider(
            "Time, s", 0.0, max(player.duration, player.timestep), player.timestep, 0.0, marks=()
        )
        self._slider.on_update(self._seek)
        self._speed = gui.add_dropdown("Speed", list(SPEEDS), initial_value="1x")
        self._speed.on_update(self._set_speed)
        self._pause = add_pause(gui, player)

    def show(self, time: float) -> None:
        player, since = self._player, self._player.replay.estimated_from
        display(self._time, "seeking" if player.is_seeking else f"{time:.2f} s")
        display(self._verdict, "as recorded" if since is None else f"partly estimated from {since:g} s on")
        if not player.is_seeking:
            display(self._slider, round(player.seconds, 9))
        self._pause.label = "Play" if player.paused else "Pause"

    async def _seek(self, event: viser.GuiEvent) -> None:
        if event.client_id is not None:  # None: moved by `show`
            self._player.seek(self._slider.value)

    async def _set_speed(self, _: Any) -> None:
        self._player.speed = SPEEDS.get(self._speed.value, 1.0)

"""The Run tab: the clock's speed, snapshots, and the list of messages."""

import itertools
import math
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import viser

from sim_core.description import data
from sim_core.sensors.frame import Frame
from sim_core.snapshot import Snapshot
from sim_ros.control.clock import failed
from sim_tools.viewer.clocks import SPEEDS, in_seconds
from sim_tools.viewer.section import Context, Section
from sim_tools.viewer.widgets import GREY, display, side_by_side

MOST_STEPS = 10_000  # for one press
MOST_SNAPSHOTS = 10  # which are kept in memory
NO_SNAPSHOT = "none yet"


def _speed_label(speed: float) -> str:
    return "flat out" if math.isinf(speed) else f"{speed:g}x"


class Pacing(Section):
    tab, changes = "Run", True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        gui, speed = context.gui, context.clock.speed
        self._speeds = {_speed_label(each): each for each in sorted({*SPEEDS.values(), speed, math.inf})}
        self._speed = gui.add_dropdown("Speed", list(self._speeds), initial_value=_speed_label(speed))
        self._speed.on_update(self._set_speed)
        steps = gui.add_number("Steps at a time", 1, min=1, max=MOST_STEPS, step=1, hint="For each press of Step")
        steps.on_update(self._set_steps)
        self._overruns = gui.add_text(
            "Overruns", "", disabled=True, hint="Times that the simulation fell behind the wall clock"
        )

    def show(self, frame: Frame) -> None:
        display(self._overruns, str(self.context.clock.statistics.overruns))

    async def _set_speed(self, _: Any) -> None:
        if (speed := self._speeds.get(self._speed.value)) is not None:
            self.context.run(partial(setattr, self.context.clock, "speed", speed))

    async def _set_steps(self, event: viser.GuiEvent) -> None:
        self.context.steps = min(max(int(event.target.value), 1), MOST_STEPS)


class Snapshots(Section):
    """They stay in memory, and leave only as downloads, so the page names no file of this machine."""

    tab, changes = "Run", True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        gui = context.gui
        self._kept: dict[str, tuple[Snapshot, data.World]] = {}  # by their names in the list
        self._numbers = itertools.count(1)
        self._choice = gui.add_dropdown("Snapshot", [NO_SNAPSHOT])
        buttons = [gui.add_button(label, color=GREY) for label in ("Save snapshot", "Restore", "Download")]
        side_by_side(gui, *buttons)
        context.on_click(buttons[0], self._save)
        context.on_click(buttons[1], self._restore)
        buttons[2].on_click(self._ask_for_download)

    def _save(self) -> None:
        sim = self.context.sim
        with self.context.clock.changing():
            kept, seconds = (sim.snapshot(), sim.world), in_seconds(sim.time, sim.world.timestep)
        self._kept[name := f"{next(self._numbers)}: at {seconds}"] = kept
        if len(self._kept) > MOST_SNAPSHOTS:
            del self._kept[oldest := next(iter(self._kept))]
            self.context.say(f"Dropped snapshot {oldest}, since only {MOST_SNAPSHOTS} are kept.")
        self._choice.options = list(self._kept)
        display(self._choice, name)

    def _chosen(self) -> tuple[Snapshot, data.World]:
        if (kept := self._kept.get(self._choice.value)) is None:
            raise failed("There is no snapshot yet. Press Save snapshot first.")
        return kept

    def _restore(self) -> None:
        snapshot, world = self._chosen()
        with self.context.clock.setting_time(afresh=True):
            self.context.sim.restore(snapshot, world)
        self.context.messages.outdate()

    async def _ask_for_download(self, event: viser.GuiEvent) -> None:
        if event.client is not None:
            self.context.run(partial(self._download, event.client))

    def _download(self, client: viser.ClientHandle) -> None:
        snapshot, world = self._chosen()
        with tempfile.TemporaryDirectory() as folder:
            snapshot.save(file := Path(folder, "snapshot"))
            content = file.read_bytes()
        client.send_file_download(
            f"{world.name}_{self._choice.value.partition(':')[0]}.snapshot", content, save_immediately=True
        )


class MessageList(Section):
    tab = "Run"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        with context.gui.add_folder("Messages"):
            context.messages.list = context.gui.add_html('<p class="grouser-log">None so far.</p>')

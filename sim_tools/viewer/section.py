"""What a part of the panel is given, and what it is called with. `layout.py` lists the parts."""

from __future__ import annotations

import logging
import queue
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import viser

from sim_core import Simulation
from sim_core.description import data
from sim_core.sensors.frame import Frame
from sim_ros.control.clock import Clock, Refusal
from sim_tools.viewer.messages import Messages

if TYPE_CHECKING:
    from sim_tools.viewer.picking import Selected
    from sim_tools.viewer.scene import Scene

log = logging.getLogger("grouser")

Tab = Literal["Robot", "Edit", "Plot", "View", "Faults", "Run"]


class Context:
    """Shared by the sections of a page. A replay has no `clock`, and no section that `changes` the simulation."""

    clock: Clock
    scene: Scene  # for the drawing thread
    frame: Frame  # the one drawn last
    selection: Selected
    drag_pulls = False  # whether a plain drag on a body pulls it

    def __init__(self, server: viser.ViserServer, sim: Simulation, clock: Clock | None, messages: Messages) -> None:
        self.server, self.gui, self.sim, self.live = server, server.gui, sim, clock is not None
        if clock is not None:
            self.clock = clock
        self.say = messages.say
        self.robot: data.Robot | None = None  # the chosen one. Set it to choose another.
        self.tab: Tab = "Robot"  # the open one. Set it to open another.
        self.breaks = 0  # grows when the sampled frames skip some time, as in a seek or with no browser open
        self._jobs: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self._worker: threading.Thread | None = None

    def run(self, job: Callable[[], object]) -> None:
        """Does it soon, off the event loop and after the jobs before it. A refusal is shown in the page."""
        self._jobs.put(job)
        if self._worker is None:
            self._worker = threading.Thread(target=self._work, name="viewer-jobs", daemon=True)
            self._worker.start()

    def on_click(self, button: viser.GuiButtonHandle, job: Callable[[], object]) -> None:
        async def clicked(_: Any) -> None:
            self.run(job)

        button.on_click(clicked)

    def close(self) -> None:
        self._jobs.put(None)

    def _work(self) -> None:
        while (job := self._jobs.get()) is not None:
            try:
                job()
            except (Refusal, ValueError, OSError) as error:
                self.say(str(error), logging.WARNING)
            except Exception as error:
                log.exception("A request from the viewer failed: %s", error)


class Section:
    """Made on the drawing thread when the first browser opens. What it adds to `context.gui` then goes in its tab.

    Callbacks are coroutines, which viser runs in the order that the browser sent them. They give `context.run`
    whatever may wait, such as `context.clock.changing()`.
    """

    tab: ClassVar[Tab]
    changes: ClassVar[bool] = False  # the simulation, so that a replay leaves it out

    def __init__(self, context: Context) -> None:
        self.context = context

    def show(self, frame: Frame) -> None:
        """Updates its controls: 10 times a second, while its tab is open in a browser."""

    def draw(self, frame: Frame) -> None:
        """Updates its part of the scene: 30 times a second, while a browser is open."""

    def sample(self, frame: Frame) -> None:
        """Sees every frame while a browser is open. The topics wait for it, so it only keeps what it needs."""

    def close(self) -> None:
        """The viewer is closing."""

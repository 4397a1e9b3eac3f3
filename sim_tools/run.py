"""`grouser run`: a world, its bus, the paced loop and the viewer, put together."""

from __future__ import annotations

import gc
import logging
import math
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from sim_core import CommandError
from sim_core.description import data, load_world
from sim_ros.bus import Bus
from sim_ros.buses import BusKind, open_bus
from sim_ros.commands import Commands
from sim_ros.outputs import Outputs
from sim_ros.settings import Settings
from sim_ros.terrain_outputs import TerrainOutputs
from sim_tools.vtk_series import VtkSeries

if TYPE_CHECKING:
    from sim_core import Simulation
    from sim_core.frames import Frame
    from sim_core.realtime import Runner
    from sim_tools.viewer import Viewer

logger = logging.getLogger("grouser")

Result = TypeVar("Result")

POLL_SECONDS = 0.05  # how long a signal can go unnoticed
DRAIN_SECONDS = 0.5
MOST_NOTES = 5


@dataclass(frozen=True)
class Options:
    duration: float | None
    speed: float
    bus: BusKind
    ros_arguments: Sequence[str]
    open_network: bool
    viewer_port: int | None  # None: no viewer
    drive: tuple[float, float] | None
    record: Path | None
    vtk: Path | None
    vtk_rate: float


class Abandoned(Exception):
    """A signal came during work that cannot be interrupted."""


class Signals:
    """Notes a request to stop, so that the run ends between two messages and not inside one."""

    def __init__(self) -> None:
        self.stop = False
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._note)
        if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # ignored under nohup
            signal.signal(signal.SIGHUP, self._note)

    def _note(self, *_: object) -> None:
        self.stop = True

    def wait_for(self, work: Callable[[], Result]) -> Result:
        """Do the work on a thread that can be abandoned: Python handles no signal while its own is inside LLVM."""
        future: Future[Result] = Future()

        def perform() -> None:
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

        thread = threading.Thread(target=perform, daemon=True)
        thread.start()
        while thread.is_alive():
            if self.stop:
                raise Abandoned
            thread.join(POLL_SECONDS)
        return future.result()


def run_world(name: str, options: Options, settings: Settings) -> None:
    try:
        if _run(name, options, settings, Signals()):
            return
    except Abandoned:
        print("Stopped before the run began.")
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)  # an orderly exit would tear LLVM down under the thread that is still compiling, pouring or stepping


def _run(name: str, options: Options, settings: Settings, signals: Signals) -> bool:
    """Returns whether the physics has ended. A signal does not wait for a slow step."""
    world = signals.wait_for(lambda: load_world(name))
    if options.drive and not any(robot.drive for robot in world.robots):
        raise CommandError(f"{name}: --drive needs a robot with a drive. Give one a `drive` key.")
    if options.vtk and (world.terrain is None or world.terrain.grains is None):
        raise CommandError(f"{name}: --vtk writes grains, and this world has none. Give its terrain `model: dem`.")
    with ExitStack() as stack:
        bus = stack.enter_context(closing(_open_buses(options)))
        settings = bus.configure(settings)
        outputs = Outputs(world, bus, settings)
        ground = stack.enter_context(closing(TerrainOutputs(world, bus, settings)))
        series = VtkSeries(options.vtk) if options.vtk else None
        _print_notes(name, world)
        sim, runner = signals.wait_for(lambda: _compile(world, options, settings))
        consumers = [outputs.publish, ground.publish]
        if series is not None:
            consumers.append(partial(_write_grains, series, options.vtk_rate))
        if options.viewer_port is not None:
            viewer = signals.wait_for(partial(_open_viewer, sim, runner, options.viewer_port))
            stack.callback(viewer.close)
            consumers.append(viewer.show)
            print(f"Viewer: {viewer.url}")
        for robot in sim.robots.values():
            if options.drive and robot.description.drive:
                robot.command_twist(*options.drive)
        commands = Commands(sim, bus, settings, options.drive is not None, outputs.claims)
        consumers.insert(0, commands.follow)
        bus.start()
        ground.start(sim.terrain)
        gc.freeze()  # a full collection would otherwise walk every imported object, and hold the topics up meanwhile

        runner.start()
        try:
            print(f"Grouser is ready: {world.name} is running; {bus.summary}. Ctrl-C stops it.", flush=True)
            _pump(runner, consumers, signals, options.speed)
        finally:
            ended = runner.stop(POLL_SECONDS if signals.stop else None)
        if not ended:
            ground.abandon()
        outputs.finish()
    statistics = runner.statistics
    print(
        f"Simulated {statistics.steps * world.timestep:.2f} s in {statistics.wall_time:.2f} s: real-time factor "
        f"{statistics.real_time_factor:.2f}, {statistics.overruns} overruns in {statistics.steps} steps."
    )
    return ended


def _compile(world: data.World, options: Options, settings: Settings) -> tuple[Simulation, Runner]:
    from sim_core import Simulation
    from sim_core.realtime import Runner

    sim = Simulation(world)
    grain_rate = options.vtk_rate if options.vtk else 0.0
    return sim, Runner(sim, options.speed, options.duration, settings.rates, grain_rate)


def _write_grains(series: VtkSeries, rate: float, frame: Frame) -> None:
    if frame.spheres is not None and frame.due(rate):
        series.write(frame.spheres)


def _open_viewer(sim: Simulation, runner: Runner, port: int) -> Viewer:
    from sim_tools.viewer import Viewer

    return Viewer(sim, runner, port=port)


def _open_buses(options: Options) -> Bus:
    bus = open_bus(options.bus, options.ros_arguments, options.open_network)
    if options.record is None:
        return bus
    from sim_ros.buses.recording import RecordingBus

    with ExitStack() as on_failure:
        on_failure.callback(bus.close)
        recording = RecordingBus(bus, options.record)
        on_failure.pop_all()
    return recording


def _pump(runner: Runner, consumers: Sequence[Callable[[Frame], None]], signals: Signals, speed: float) -> None:
    """After a signal, go on until the frames already made are out, or for as long as a prompt exit allows."""
    deadline, warned = math.inf, False
    while not runner.finished and time.monotonic() <= deadline:
        if not warned and runner.too_slow:
            warned = True
            logger.warning(
                "This world cannot keep %s on this machine: its real-time factor is %.2g. No step is skipped, and "
                "/clock follows the simulation, so give your nodes use_sim_time:=true.",
                "real time" if speed == 1 else f"{speed:g} times real time",
                runner.statistics.real_time_factor,
            )
        if signals.stop and deadline == math.inf:
            deadline = time.monotonic() + DRAIN_SECONDS
            runner.stop(0.0)
        for frame in runner.take(POLL_SECONDS):
            if time.monotonic() > deadline:
                return
            for consume in consumers:
                consume(frame)


def _print_notes(name: str, world: data.World) -> None:
    """What was repaired or is missing. `grouser check` also has what was assumed and ignored."""
    owners: list[data.World | data.Robot] = [world, *world.robots]
    notes = [(owner.name, note) for owner in owners for note in owner.notes if note.kind in ("repaired", "missing")]
    for owner_name, note in notes[:MOST_NOTES]:
        logger.warning("%s: %s: %s", owner_name, note.kind, note.text)
    if len(notes) > MOST_NOTES:
        logger.warning("... and %d more: see `grouser check %s`", len(notes) - MOST_NOTES, name)

"""`grouser twin`, on a bus or on a log."""

import os
import sys
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from sim_ros.buses import BusKind, open_bus
from sim_ros.buses.bus import Bus, Topic
from sim_ros.settings import RosError
from sim_ros.twin_settings import TwinSettings
from sim_tools.common.signals import POLL_SECONDS, Abandoned, Signals
from sim_tools.logs import read_log
from sim_tools.twin.node import NODE_NAME, TwinNode
from sim_tools.twin.recorded import follow_log
from sim_tools.twin.report import Narrator, soil_file, statuses
from sim_tools.twin.twin import Twin


def _tell(twin: Twin, news: list[str]) -> None:
    """On standard error, so that standard output is a soil file."""
    for line in news:
        print(f"{twin.latest.time:9.1f} s  {line}" if twin.latest else line, file=sys.stderr, flush=True)


def follow_bus(
    world: str, settings: TwinSettings, kind: BusKind, ros_arguments: Sequence[str], open_network: bool
) -> None:
    signals = Signals()
    try:
        with closing(open_bus(kind, ros_arguments, open_network, NODE_NAME)) as bus:
            if type(bus) is Bus:
                raise RosError("without a bus there is no robot to follow. For a recording, give --log")
            settings = bus.configure(settings)
            twin = signals.wait_for(lambda: Twin(world, settings))
            node = TwinNode(twin, bus)
            bus.start()
            heard = ", ".join(bus.resolve(Topic(name, "")) for name in node.topics if name)
            _tell(twin, [f"The twin is ready: it follows {heard}; {bus.summary}. Ctrl-C stops it."])
            while not signals.stop:
                _tell(twin, node.spin())
                time.sleep(POLL_SECONDS)
    except Abandoned:
        os._exit(0)  # an orderly exit would tear LLVM down under the thread that is still compiling
    if twin.belief.distance:
        print(soil_file(twin.belief), end="")


def follow_file(world: str, settings: TwinSettings, path: Path) -> None:
    log, narrator = read_log(path), Narrator()
    twin = Twin(world, settings)
    for _ in follow_log(twin, log):
        if twin.latest:
            _tell(twin, narrator.news(statuses(twin)))
    if not twin.belief.distance:
        lengths = 2.0 * twin.vehicle.span
        raise log.error(
            f"shows nothing of the soil: that takes {lengths:.1f} m of sound driving with no gap ({twin.state})"
        )
    print(soil_file(twin.belief), end="")

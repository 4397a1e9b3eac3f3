"""A run's snapshot files: the one it starts from, those asked for on the way, and the one it ends with."""

from __future__ import annotations

import itertools
import logging
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sim_core.errors import SnapshotError
from sim_core.host.files import check_outputs
from sim_ros.control_settings import ControlSettings

if TYPE_CHECKING:
    from sim_core import Simulation
    from sim_ros.buses.services import Services
    from sim_ros.control.clock import Clock

logger = logging.getLogger("grouser")


class SnapshotFiles:
    """Make it before anything compiles, so that a wrong path is refused at once. A request never names a path."""

    def __init__(self, settings: ControlSettings) -> None:
        names = settings.from_snapshot, settings.save_snapshot
        self._last, self._final = (Path(name).expanduser() if name else None for name in names)
        if self._last is not None and not self._last.is_file():
            raise SnapshotError(f"{self._last}: there is no such snapshot file")
        if (final := self._final) is not None:
            if final.exists() and not (self._last is not None and final.samefile(self._last)):
                raise SnapshotError(f"{final} exists, and only the snapshot that a run starts from is replaced")
            try:
                check_outputs([final], overwrite=True)
            except OSError as error:
                raise SnapshotError(str(error)) from None

    def begin(self, sim: Simulation) -> None:
        if self._last is not None:
            sim.restore(_load(self._last))

    def end(self, sim: Simulation) -> None:
        if self._final is not None:
            sim.snapshot().save(self._final)
            print(f"Saved {self._final}.")

    def save(self, clock: Clock) -> str:
        """The clock is held while the state is copied, but not while it is written."""
        if (final := self._final) is None:
            raise SnapshotError("there is no file to save to; start the run with save_snapshot")
        with clock.changing():
            snapshot = clock.sim.snapshot()
        numbered = (final.with_stem(f"{final.stem}_{number}") for number in itertools.count(1))
        snapshot.save(file := next(file for file in numbered if not file.exists()))
        self._last = file
        return str(file)

    def restore(self, clock: Clock) -> str:
        if (file := self._last) is None:
            raise SnapshotError("this run has neither saved a snapshot nor started from one")
        snapshot = _load(file)
        with clock.setting_time(afresh=True):
            clock.sim.restore(snapshot)
        return str(file)

    def save_and_say(self, clock: Clock) -> None:
        try:
            print(f"Saved {self.save(clock)}.", flush=True)
        except (OSError, SnapshotError) as error:
            logger.warning("No snapshot was saved: %s", error)

    def offer_services(self, node: Services, clock: Clock) -> None:
        def trigger(work: Callable[[Clock], str]) -> Callable[[Any, Any], None]:
            def respond(_request: Any, response: Any) -> None:
                try:
                    response.success, response.message = True, work(clock)
                except (OSError, SnapshotError) as error:
                    response.success, response.message = False, str(error)

            return respond

        if find_spec("std_srvs"):
            for name, work in (("save_snapshot", self.save), ("restore_snapshot", self.restore)):
                node.serve(name, import_module("std_srvs.srv").Trigger, trigger(work))


def _load(file: Path) -> Any:
    from sim_core.snapshot import Snapshot  # it loads numba

    return Snapshot.load(file)

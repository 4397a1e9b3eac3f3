"""The topic on which faults are set and cleared while a world runs."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from sim_ros import messages
from sim_ros.buses.bus import Bus, Topic
from sim_ros.commands.subscription import Inlet

if TYPE_CHECKING:
    from sim_core import Simulation

logger = logging.getLogger("grouser")

FAULTS = Topic("faults", messages.String.__msgtype__)


def subscribe_to_faults(sim: Simulation, bus: Bus) -> None:
    """A message is one fault in the YAML of a world file, or `clear`, or `clear NAME`."""

    def apply(message: messages.Message) -> None:
        match message.data.strip().split(maxsplit=1):
            case ["clear"]:
                sim.faults.clear()
            case ["clear", name]:
                sim.faults.remove(name)
            case _:
                logger.warning("Set the fault %s.", sim.faults.add_text(message.data))

    Inlet(bus, FAULTS, apply, thin_floods=False)

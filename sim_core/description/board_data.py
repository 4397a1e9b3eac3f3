"""A robot's link to a controller board, as plain data."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Udp:
    host: str  # the IP address to listen on
    port: int  # 0: any that is free

    def __str__(self) -> str:
        return f"udp [{self.host}]:{self.port}" if ":" in self.host else f"udp {self.host}:{self.port}"


@dataclass(frozen=True)
class Serial:
    device: Path
    baud: int

    def __str__(self) -> str:
        return f"serial {self.device} at {self.baud} baud"


@dataclass(frozen=True)
class Pty:
    name: Path  # of the symbolic link that is made to the pseudo-terminal

    def __str__(self) -> str:
        return f"pty {self.name}"


@dataclass(frozen=True)
class Board:
    port: Udp | Serial | Pty
    rate: float  # Hz, of the sensor frames; at most the step rate
    watchdog: float  # simulated s without a command
    safe_state: Literal["brake", "coast"]
    wait: bool  # for the controller, before the clock starts
    lockstep: bool

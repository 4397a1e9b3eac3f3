"""A robot's link to a controller board: its keys, its defaults, and whether its frames fit."""

import ipaddress
import math
import os
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ..data import Board, Pty, Robot, Serial, Udp
from ..errors import Place
from ..schema.fields import Section, Text, WrongKeyError, whole
from ..sensors.imu import Imu

PORTS = ("udp", "serial", "pty")
USUAL_WATCHDOG = 0.1  # s
MOST_PARTS = 255  # of each kind: a frame counts them in one byte
BITS_PER_BYTE = 10  # with the start bit and the stop bit


def ip_address(text: str) -> str:
    try:
        return str(ipaddress.ip_address("127.0.0.1" if text == "localhost" else text))
    except ValueError:
        raise ValueError(f"{text!r} is not an IP address. Give one of this machine's, or 0.0.0.0 for all") from None


class BoardKeys(Section):
    """A link to a controller that does not speak ROS. It takes one of udp, serial and pty."""

    udp: int | None = Field(default=None, ge=0, le=65535, description="The port to listen on. 0: any that is free.")
    listen: Annotated[Text, AfterValidator(ip_address)] = Field(
        default="127.0.0.1", description="For udp: the address to listen on. 0.0.0.0 lets in any host."
    )
    serial: Text | None = Field(default=None, description="A serial device, such as /dev/ttyUSB0.")
    baud: Annotated[int, Field(ge=50, le=4_000_000), BeforeValidator(whole)] = Field(
        default=921_600, description="For serial: 8 data bits, no parity, 1 stop bit."
    )
    pty: Text | None = Field(default=None, description="A new path, which will lead to a pseudo-terminal.")
    rate: float | None = Field(default=None, ge=1e-3, description="Of sensor frames, in Hz. Left out: every step.")
    watchdog: float | None = Field(
        default=None, gt=0, le=1e6, description="Simulated s without a command. Left out: 0.1, or three frames."
    )
    safe_state: Literal["brake", "coast"] = Field(
        default="brake", description="Of the motors, once the watchdog trips."
    )
    wait: bool = Field(default=False, description="Start the clock only when the controller has answered.")
    lockstep: bool = Field(default=False, description="Wait for the answer to every frame.")

    @model_validator(mode="after")
    def possible(self) -> "BoardKeys":
        given = [key for key in PORTS if getattr(self, key) is not None]
        if not given:
            raise ValueError("needs one of `udp: PORT`, `serial: DEVICE` and `pty: PATH`")
        if len(given) > 1:
            raise WrongKeyError(given[1], f"a board has one port, and this one has `{given[0]}` too; remove one")
        for key, port in (("listen", "udp"), ("baud", "serial")):
            if key in self.model_fields_set and port not in given:
                raise WrongKeyError(key, f"is for `{port}`, and this board has `{given[0]}`; remove it")
        return self


def part_counts(robot: Robot) -> tuple[int, int, int]:
    """The moving joints, the thrusters and the IMUs."""
    joints = sum(joint.kind != "fixed" for joint in robot.joints)
    return joints, len(robot.thrusters), sum(isinstance(sensor, Imu) for sensor in robot.sensors)


def serial_bytes(robot: Robot) -> int:
    """The most that the longer of a robot's two frames takes on a serial line. docs/guides/hil.md has the layout."""
    joints, thrusters, imus = part_counts(robot)
    longer = max(24 + 16 * joints + 44 * imus, 16 + 9 * (joints + thrusters))
    return longer + longer // 254 + 3


def with_board(robot: Robot, keys: BoardKeys | None, step_rate: float, place: Place) -> Robot:
    if keys is None:
        return robot
    if robot.kinematic:
        raise place.error("a board drives motors, and a kinematic robot follows its twist alone. Remove one of them")
    if max(counts := part_counts(robot)) > MOST_PARTS:
        raise place.error(f"a frame holds {MOST_PARTS} joints and as many IMUs, not {counts[0]} and {counts[2]}")
    rate = keys.rate or step_rate
    if rate > step_rate * (1 + 1e-9):
        raise (place / "rate").error(f"{rate:g} Hz is above the step rate, {step_rate:g} Hz. Lower it, or `timestep`")
    watchdog = keys.watchdog or max(USUAL_WATCHDOG, 3 / rate)
    if watchdog * rate < 2 - 1e-9:
        raise (place / "watchdog").error(
            f"{watchdog:g} s is less than two frames at {rate:g} Hz, so it would trip in normal use. "
            f"Give {2 / rate:g} or more"
        )
    board = Board(_port(keys, place), rate, watchdog, keys.safe_state, keys.wait or keys.lockstep, keys.lockstep)
    size = serial_bytes(robot)
    if keys.serial and not keys.lockstep and (needed := math.ceil(BITS_PER_BYTE * size * rate)) > keys.baud:
        raise (place / "baud").error(
            f"{keys.baud} is too low: frames of {size} bytes at {rate:g} Hz need {needed} baud. Raise it, "
            f"lower `rate` to {math.floor(100 * keys.baud / (BITS_PER_BYTE * size)) / 100:g}, or set `lockstep`"
        )
    return replace(robot, board=board)


def _port(keys: BoardKeys, place: Place) -> Udp | Serial | Pty:
    if keys.udp is not None:
        return Udp(keys.listen, keys.udp)
    path = place.file.absolute().parent / os.path.expanduser(keys.serial or keys.pty or "")
    return Serial(path, keys.baud) if keys.serial else Pty(path)

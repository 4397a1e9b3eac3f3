"""A robot's link to a controller board: its defaults, and whether its frames fit."""

import math
import os
from dataclasses import replace

from .board_data import Board, Pty, Serial, Udp
from .board_schema import BoardKeys
from .data import Robot
from .errors import Place
from .sensors.imu import Imu

USUAL_WATCHDOG = 0.1  # s
MOST_PARTS = 255  # of each kind: a frame counts them in one byte
BITS_PER_BYTE = 10  # with the start bit and the stop bit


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

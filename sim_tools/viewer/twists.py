"""A robot's twist, by the fields of `cmd_vel`: how much the page may ask for, and what has been commanded."""

import math

import numpy as np

from sim_core import Simulation
from sim_core.api.robot import Robot
from sim_core.api.simulation import engine_of
from sim_core.description import data
from sim_core.rigid.control.drives import rolling

Twist = dict[str, float]
PARTS = AHEAD, SIDEWAYS, UP, TURN = "linear.x", "linear.y", "linear.z", "angular.z"

TOP_SPEED = 2.0  # m/s, unless the drive allows less
TOP_TURN = 2.0  # rad/s
STEERING_WEIGHT = 1e-3  # so that the steering settles only what the wheels' speeds leave open


def twist_limits(robot: Robot) -> Twist:
    """Has only the parts that the robot can make."""
    if (drive := robot.description.drive) is None:
        offered = robot.twist_limits.items()
        return {part: most if math.isfinite(most) else TOP_SPEED for part, most in offered if part in PARTS}
    limits = {joint.name: joint.velocity_limit for joint in robot.description.joints}
    rims = [limits[wheel.joint] * wheel.radius for wheel in drive.wheels if wheel.driven]
    speed = min(TOP_SPEED, max(map(abs, drive.speed_limits)), *rims)
    turn = min(TOP_TURN, max(map(abs, drive.turn_rate_limits)))
    return {AHEAD: speed, TURN: turn} | ({SIDEWAYS: speed} if drive.crabs else {})


def command_twist(robot: Robot, twist: Twist) -> None:
    if robot.description.drive is None and (topic := robot.twist_input) is not None:
        robot.send(topic, twist)
    else:
        robot.command_twist(twist[AHEAD], twist[TURN], lateral=twist.get(SIDEWAYS, 0.0))


def commanded_twist(sim: Simulation, robot: Robot) -> Twist:
    """The one that the present commands make, whoever gave them. One that has timed out is zero."""
    engine, drive = engine_of(sim), robot.description.drive
    if drive is None:
        return {part: value for part, value in robot.sent(robot.twist_input or "").items() if part in PARTS}
    with engine.lock:
        index, commands = engine.assembly.robots[robot.name], engine.assembly.control.commands.array.copy()
        velocities = commands["velocity"] * (commands["holds_velocity"] & (commands["expires"] > engine.steps))
    if index.twist is None:
        speeds = {joint: velocities[number] for joint, number in index.commands.items()}
        angles = {joint: commands["position"][number] for joint, number in index.commands.items()}
        ahead, left, turn = _twist_of_wheels(drive, speeds, angles)
    else:
        (ahead, left, turn), (x, y) = velocities[index.twist : index.twist + 3].tolist(), drive.centre
        ahead, left = ahead - turn * y, left + turn * x  # from the root link to the drive's centre
    return {AHEAD: ahead, TURN: turn} | ({SIDEWAYS: left} if drive.crabs else {})


def _twist_of_wheels(drive: data.Drive, speeds: dict[str, float], angles: dict[str, float]) -> list[float]:
    """By least squares: each driven wheel rolls at its speed, and each that steers has no side slip."""
    rows = [(0.0, 0.0, 0.0, 0.0)]
    for wheel in drive.wheels:
        steered = wheel.steering.joint if wheel.steering else ""
        angle = wheel.steering_direction * angles.get(steered, 0.0)
        if wheel.driven:
            rows.append((*rolling(wheel, angle), wheel.direction * wheel.radius * speeds.get(wheel.joint, 0.0)))
        if steered in angles:
            sine, cosine = STEERING_WEIGHT * math.sin(angle), STEERING_WEIGHT * math.cos(angle)
            rows.append((-sine, cosine, sine * wheel.y + cosine * wheel.x, 0.0))
    table = np.array(rows) * (1.0, drive.crabs, 1.0, 1.0)
    return np.linalg.lstsq(table[:, :3], table[:, 3], rcond=None)[0].tolist()  # type: ignore[no-any-return]

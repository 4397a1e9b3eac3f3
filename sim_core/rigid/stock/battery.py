"""Gazebo's linear battery, which here also feeds the robot's motors."""

import math
from typing import Any

from sim_core.jit.kernel import inline, kernel
from sim_core.rigid.control.controllers import Commands, Controller, Feedback
from sim_core.rigid.model.elements import Site
from sim_core.rigid.sampling.plugins import Sensor

RECHARGES, DRAINS = 0, 1  # the inputs; the second is 1 after a message to start, and -1 after one to stop
FULL = 0.9  # the share of its charge at which charging ends
FLAT = 1e-3  # V
HOUR = 3600.0  # s
CHARGING, DISCHARGING, NOT_CHARGING, CHARGED = 1, 2, 3, 4  # as sensor_msgs/BatteryState numbers them


class Cell:
    voltage: float = 0.0  # V
    current: float = 0.0  # A, out of it, smoothed
    charge: float = 0.0  # A h
    level: float = 0.0  # the state of charge, from 0 to 1
    motor_power: float = 0.0  # W
    is_draining: bool = False
    is_charging: bool = False


@inline
def _is_commanded(robot: Feedback) -> bool:
    commanded = False
    for index in range(len(robot.requested)):
        asked = robot.requested[index]
        commanded |= asked.velocity != 0.0 or asked.effort != 0.0 or asked.voltage != 0.0
        if asked.holds_position and index < len(robot.joint_efforts):
            commanded |= robot.joint_efforts[index] != 0.0
    return commanded


class LinearBattery(Controller):
    """voltage = full_voltage - voltage_drop (1 - charge / capacity) - resistance current.

    A motor with the effort T at the speed w draws `losses` T^2 + `ratios` T w, and gives nothing back.
    """

    capacity: float  # A h
    charge: float  # A h, at the start
    voltage: float  # V, until it is first used
    full_voltage: float  # V
    voltage_drop: float  # V
    resistance: float  # ohm
    smoothing: float  # s, the time constant of its current
    power_load: float  # W
    charging_current: float  # A
    gauge_rate: float = 1.0  # how many times as fast as its charge its level moves
    losses: tuple[float, ...] = ()  # W/(N m)^2, for each joint; none if another battery feeds the motors
    ratios: tuple[float, ...] = ()
    inputs: tuple[float, ...]

    class State(Cell):
        pass

    def start(self, state: Cell) -> None:
        state.voltage, state.charge, state.level = self.voltage, self.charge, self.charge / self.capacity

    @kernel
    def update(self, state: Cell, robot: Feedback, commands: Commands) -> None:
        drains = self.inputs[DRAINS]
        state.is_draining = drains > 0.0 or (drains == 0.0 and state.is_draining) or _is_commanded(robot)
        state.is_charging, state.motor_power = self.inputs[RECHARGES] > 0.0, 0.0
        for joint in range(len(self.losses)):
            effort, speed = robot.joint_efforts[joint], robot.joint_velocities[joint]
            state.motor_power += max(effort * (self.losses[joint] * effort + self.ratios[joint] * speed), 0.0)
        is_alive = state.level > 0.0 and state.voltage > FLAT
        if state.is_charging or (state.is_draining and is_alive):
            current = (self.power_load + state.motor_power) / state.voltage if state.is_draining and is_alive else 0.0
            if state.is_charging and state.level < FULL:
                current -= self.charging_current
            state.current += min(robot.period / self.smoothing, 1.0) * (current - state.current)
            used = state.current * robot.period / HOUR
            state.charge = max(state.charge - used, 0.0)
            state.level = max(state.level - self.gauge_rate * used / self.capacity, 0.0)
            drop = self.voltage_drop * (1.0 - state.charge / self.capacity) + self.resistance * state.current
            state.voltage = max(self.full_voltage - drop, 0.0)
        elif not is_alive:
            state.current = 0.0
        for index in range(len(commands.terms) if state.level == 0.0 or state.voltage <= FLAT else 0):
            commands.given[index] = True  # with no term, which frees a joint


class Gauge(Sensor):
    message_type = "sensor_msgs/msg/BatteryState"

    capacity: float  # A h
    current_sign: float = -1.0  # in the message, of a current out of it
    full_percentage: float = 1.0

    class State(Cell):
        pass

    class Reading:
        voltage: float  # V
        current: float  # A, out of it
        charge: float  # A h
        level: float  # from 0 to 1
        motor_power: float  # W
        status: float  # as the message's

    @kernel
    def measure(self, state: Cell, site: Site, reading: Reading) -> None:
        reading.voltage, reading.current, reading.charge = state.voltage, state.current, state.charge
        reading.level, reading.motor_power = state.level, state.motor_power
        idle = CHARGED if state.level > FULL else NOT_CHARGING
        reading.status = CHARGING if state.is_charging else DISCHARGING if state.is_draining else idle

    def message(self, reading: Any) -> dict[str, Any]:
        return {
            "voltage": reading.voltage,
            "current": self.current_sign * reading.current,
            "charge": reading.charge,
            "capacity": self.capacity,
            "design_capacity": math.nan,
            "percentage": self.full_percentage * reading.level,
            "power_supply_status": reading.status,
            "present": True,
        }

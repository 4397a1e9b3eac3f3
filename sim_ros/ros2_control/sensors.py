"""Feeds <sensor> interfaces through cm_topic_hardware_component, which reads pal_statistics' names and values."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from rosbags.typesys import get_types_from_msg

from sim_core.description import data
from sim_ros import messages
from sim_ros.commands import hardware
from sim_ros.messages import Header
from sim_ros.publishers.hardware import Component
from sim_ros.publishers.publisher import Publishers
from sim_ros.sensors.interfaces import BY_TYPE

if TYPE_CHECKING:
    from sim_core.sensors.frame import RobotState

VERSION = 1  # of the names, which never change. The component takes 0 for none.


def _statistics(name: str, array: str) -> messages.Message:
    name = f"pal_statistics_msgs/msg/{name}"
    messages.TYPES.register(get_types_from_msg(f"std_msgs/Header header\n{array}\nuint32 names_version", name))
    return messages.message_class(name)


Names, Values = _statistics("StatisticsNames", "string[] names"), _statistics("StatisticsValues", "float64[] values")


class SensorFeed:
    """As in Gazebo, a value is the sensor's latest reading, with its noise and at its own rate."""

    def __init__(self, robot: data.Robot, component: Component, publishers: Publishers) -> None:
        self.node, self._sensors = component.node, component.sensors
        self._names = publishers.open(hardware.topic(robot, f"{self.node}/names"), Names)
        self._values = publishers.open(hardware.topic(robot, f"{self.node}/values"), Values)
        self._latest: dict[str, list[float]] = {}
        self.forget()

    @property
    def heard(self) -> bool:
        return self._names.heard

    def forget(self) -> None:
        for name, sensor in self._sensors.items():
            self._latest[name] = [float(state == "orientation.w") for state in BY_TYPE[sensor.type].names]

    def note(self, state: RobotState) -> None:
        """Call it with every frame, since some readings are only in the frame that delivers them."""
        readings = state.readings
        for name, sensor in self._sensors.items():
            if sensor.name in readings:
                self._latest[name] = list(BY_TYPE[sensor.type].values(sensor, readings[sensor.name]))

    def introduce(self) -> None:
        """Once for each manager: the component replaces its names without a lock, while its loop reads them."""
        states = ((name, state) for name, sensor in self._sensors.items() for state in BY_TYPE[sensor.type].names)
        names = [f"state_interface.{name}/{state}" for name, state in states]
        self._names.send(Names(Header(messages.stamp(0), ""), names, VERSION), 0)

    def send(self, time_ns: int) -> None:
        values = np.concatenate(list(self._latest.values()), dtype=float)
        self._values.send(Values(Header(messages.stamp(time_ns), ""), values, VERSION), time_ns)

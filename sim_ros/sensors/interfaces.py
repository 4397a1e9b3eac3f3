"""Sensors' readings as ros2_control's state interfaces, under the names that its broadcasters read."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from sim_core.description.data import Sensor
from sim_ros.sensors.channels import GNSS_SERVICES, NO_TURN, NavSatStatus


class Interfaces(NamedTuple):
    names: tuple[str, ...]
    values: Callable[[Any, Any], Sequence[float]]  # from the sensor and a reading


def _axes(*vectors: str) -> tuple[str, ...]:
    return tuple(f"{vector}.{axis}" for vector in vectors for axis in "xyz")


def _imu(_sensor: Any, reading: Any) -> list[float]:
    orientation = NO_TURN if reading.orientation is None else reading.orientation
    return [*reading.angular_velocity, *reading.linear_acceleration, *orientation]


def _gnss(sensor: Any, reading: Any) -> list[float]:
    status = NavSatStatus.STATUS_FIX if reading.has_fix else NavSatStatus.STATUS_NO_FIX
    service, (east, north, up) = sum(GNSS_SERVICES[system] for system in sensor.systems), reading.covariance.diagonal()
    return [status, service, reading.latitude, reading.longitude, reading.altitude, north, east, up]


_PLACE = ("latitude", "longitude", "altitude")
_WRENCH = Interfaces(_axes("force", "torque"), lambda _, reading: [*reading.force, *reading.torque])
_RANGE = Interfaces(("range",), lambda _, reading: [reading.range])
BY_TYPE = {
    "imu": Interfaces((*_axes("angular_velocity", "linear_acceleration", "orientation"), "orientation.w"), _imu),
    "force_torque": _WRENCH,
    "bumper": _WRENCH,
    "magnetometer": Interfaces(_axes("magnetic_field"), lambda _, reading: [*reading.field]),
    "gnss": Interfaces(("status", "service", *_PLACE, *(f"{name}_covariance" for name in _PLACE)), _gnss),
    "sonar": _RANGE,
    "infrared": _RANGE,
}


def source_of(name: str, states: Sequence[str], sensors: Sequence[Sensor]) -> Sensor | None:
    """The sensor of that name, as in Gazebo, or else the only one that gives any of these states."""
    fitting = [each for each in sensors if each.type in BY_TYPE and set(states) & set(BY_TYPE[each.type].names)]
    only = fitting[0] if len(fitting) == 1 and fitting[0].type != "bumper" else None
    return next((sensor for sensor in fitting if sensor.name == name), only)

"""A satellite receiver's topics."""

from typing import TYPE_CHECKING

import numpy as np

from sim_core.description.sensors.gnss import Gnss
from sim_ros.messages import Message, Twist, TwistWithCovariance, Vector3, message_class
from sim_ros.sensors.channel import Channel, header

if TYPE_CHECKING:
    from sim_core.sensors.gnss import GnssReading

NavSatFix = message_class("sensor_msgs/msg/NavSatFix")
NavSatStatus = message_class("sensor_msgs/msg/NavSatStatus")
Velocity = message_class("geometry_msgs/msg/TwistWithCovarianceStamped")

SERVICES = {"gps": NavSatStatus.SERVICE_GPS, "galileo": NavSatStatus.SERVICE_GALILEO}
UNMEASURED = 1e6  # (rad/s)^2, so that a filter gives the angular velocity no weight


def channels(sensor: Gnss, frame: str) -> list[Channel]:
    topic, service = sensor.topic or sensor.name, sum(SERVICES[system] for system in sensor.systems)

    def fix(reading: "GnssReading") -> Message:
        known = reading.has_fix
        return NavSatFix(
            header=header(reading.time, frame),
            status=NavSatStatus(NavSatStatus.STATUS_FIX if known else NavSatStatus.STATUS_NO_FIX, service),
            latitude=reading.latitude,
            longitude=reading.longitude,
            altitude=reading.altitude,
            position_covariance=reading.covariance.ravel() if known else np.zeros(9),
            position_covariance_type=NavSatFix.COVARIANCE_TYPE_KNOWN if known else NavSatFix.COVARIANCE_TYPE_UNKNOWN,
        )

    def velocity(reading: "GnssReading") -> Message | None:
        if not reading.has_fix:
            return None
        twist, covariance = Twist(Vector3(*reading.velocity), Vector3(0.0, 0.0, 0.0)), np.eye(6) * UNMEASURED
        covariance[:3, :3] = reading.velocity_covariance
        return Velocity(header(reading.time, frame), TwistWithCovariance(twist, covariance.ravel()))

    return [Channel(topic, NavSatFix, fix), Channel(f"{topic.rstrip('_')}_velocity", Velocity, velocity)]

import math

import numpy as np
import pytest
from builders import G, cart
from direct_bus import DirectBus


def hear(simulate, *sensors, **world):
    robot = {"urdf": cart(), "position": [0, 0, 0], "fixed_base": True, "sensors": list(sensors)}
    bus = DirectBus(simulate(robots=[robot], **world))
    bus.run(0.4)
    return bus.heard


def test_an_imu_reports_the_variance_of_its_noise_and_rounding_or_that_it_has_no_orientation(simulate):
    flaws = {"gyroscope_noise_density": [1e-3, 2e-3, 0], "accelerometer_noise": 0.1, "accelerometer_resolution": 0.06}
    bare = {"name": "raw", "type": "imu", "orientation": False}
    heard = hear(simulate, {"type": "imu", "orientation_noise": 0.01, **flaws}, bare)
    imu, raw = heard["imu"][-1], heard["raw"][-1]
    assert imu.angular_velocity_covariance == pytest.approx(np.diag([1e-4, 4e-4, 0]).ravel())
    assert imu.linear_acceleration_covariance == pytest.approx(np.eye(3).ravel() * (0.01 + 0.0003))
    assert imu.orientation_covariance == pytest.approx(np.eye(3).ravel() * 1e-4)
    assert (raw.orientation_covariance[0], raw.orientation.w, raw.linear_acceleration.z) == pytest.approx((-1, 1, G))


def test_the_field_is_in_tesla_and_the_pressure_in_pascals(simulate):
    sensors = {"type": "magnetometer", "noise": "10 nT"}, {"type": "barometer", "noise": "0.02 hPa"}
    heard = hear(simulate, *sensors, magnetic_field=[0, 2e-5, 0])
    field, pressure = heard["mag"][-1], heard["pressure"][-1]
    assert (field.header.frame_id, field.magnetic_field.y) == ("mag", pytest.approx(2e-5, rel=0.01))
    assert field.magnetic_field_covariance * 1e16 == pytest.approx(np.eye(3).ravel())
    assert (pressure.fluid_pressure, pressure.variance) == pytest.approx((101_325, 4), rel=1e-4)


def test_a_fix_has_degrees_a_known_covariance_and_a_velocity(simulate):
    sensor = {"type": "gnss", "systems": ["gps", "galileo"], "accuracy": [0.1, 0.2], "velocity_accuracy": 0.01}
    heard = hear(simulate, sensor, location={"latitude_deg": 50, "longitude_deg": -4, "altitude": 100})
    fix, velocity = heard["fix"][-1], heard["fix_velocity"][-1]
    assert (fix.status.status, fix.status.service, fix.position_covariance_type) == (0, 9, 3)
    assert (fix.latitude, fix.longitude) == pytest.approx((50, -4), abs=1e-5)
    assert fix.altitude == pytest.approx(100, abs=1)
    assert fix.position_covariance[::4] == pytest.approx([0.01, 0.01, 0.04])
    assert (velocity.header.stamp, velocity.twist.covariance[7]) == (fix.header.stamp, pytest.approx(1e-4))


def test_under_a_roof_it_says_that_it_has_no_fix(simulate):
    heard = hear(simulate, {"type": "gnss"}, objects=[{"box": [40, 40, 0.1], "position": [0, 0, 2]}])
    fix = heard["fix"][-1]
    assert (fix.status.status, fix.position_covariance_type, heard["fix_velocity"]) == (-1, 0, [])
    assert math.isnan(fix.latitude) and math.isnan(fix.altitude)

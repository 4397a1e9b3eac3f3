import math

import numpy as np
import pytest
from builders import G, cart
from direct_bus import DirectBus

SENSORS = [
    {"type": "encoder", "joints": ["fr", "fl"], "counts": 100},
    {"type": "force_torque", "joint": "fl", "axes": "parent"},
    {"type": "bumper", "link": "fl_wheel"},
    {"type": "sonar", "position": [0.3, 0, 0.5], "noise": 0.001},
    {"type": "infrared", "position": [0.3, 0, 0]},
    {"type": "radar", "position": [0.3, 0, 0.5]},
    {"type": "radar", "name": "sky", "position": [0, 0, 0.5], "rpy": [0, -1.5, 0], "false_alarm_probability": 1e-30},
    {"type": "rfid", "position": [0.3, 0, 0.5]},
]


class HeardBus(DirectBus):
    def listeners(self, topic):
        return 1


def test_each_sensor_publishes_its_reading_in_a_frame_that_tf_knows(simulate):
    wall, tag = {"box": [1, 4, 2], "position": [2.8, 0]}, {"id": "door", "position": [2.3, 0, 1]}
    sim = simulate(terrain={}, robots=[{"urdf": cart(), "sensors": SENSORS}], objects=[wall], rfid_tags=[tag])
    bus, sensors = HeardBus(sim), sim.robots["test"].sensors
    sim.robots["test"].set_joint_state(positions={"fl": 0.3})
    bus.run()
    bus.run(0.2)
    bus.outputs.finish()
    last = {name: bus.heard[name][-1] for name in sensors}
    assert {message.header.stamp.nanosec for message in last.values()} == {200_000_000}
    assert {message.header.frame_id for message in last.values()} - {""} <= bus.transforms().keys()

    encoders, sonar, infrared = last["encoders"], last["sonar"], last["infrared"]
    assert (encoders.name, len(encoders.effort)) == (["fr", "fl"], 0)
    assert encoders.position == pytest.approx([0, 5 * math.tau / 100])
    assert last["wrench"].wrench.force.z == pytest.approx(4 * G, rel=0.01)
    assert math.hypot(*(getattr(last["bumper"].wrench.force, axis) for axis in "xyz")) == pytest.approx(5 * G, rel=0.01)
    assert bus.heard["bumper/touched"][-1].data
    assert (sonar.radiation_type, infrared.radiation_type, infrared.range) == (0, 1, math.inf)
    assert (sonar.range, sonar.field_of_view, sonar.max_range) == pytest.approx((2, math.pi / 6, 4), abs=0.005)
    assert sonar.variance == pytest.approx(1e-6)

    cloud = last["radar"].data.view([(field.name, "<f4") for field in last["radar"].fields])
    assert cloud["velocity"] == pytest.approx(sensors["radar"].read().velocities, rel=1e-6)
    assert np.median(cloud["x"][cloud["intensity"] > 50]) == pytest.approx(2, abs=0.02)
    assert last["sky"].width == 0
    (status,) = last["rfid"].status
    assert (status.name, status.values[0].key) == ("door", "rssi_dbm")
    assert float(status.values[0].value) == pytest.approx(sensors["rfid"].read().tags["door"], abs=0.05)

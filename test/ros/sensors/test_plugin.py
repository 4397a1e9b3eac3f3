import pytest
from builders import cart

from sim_core import SimulationError
from sim_core.description import DescriptionError
from sim_ros.messages import TYPES, serialize
from sim_ros.sensors import channels_of

PROBE = """from sim_core.api.plugins import Sensor, Vec3

class Probe(Sensor):
    {declared}
    class Reading:
        level: float
        field: Vec3

    def measure(self, state, site, reading):
        reading.level, reading.field = 2.0, Vec3(3.0, 4.0, 5.0)
"""


@pytest.fixture
def sent(simulate, tmp_path):
    """A probe's message at 0.1 s, as a subscriber decodes it."""

    def send(kind=None, fields=None):
        declared = f"message_type = {kind!r}\n    def message(self, reading): return {fields}" if kind else ""
        (tmp_path / "probe.py").write_text(PROBE.format(declared=declared))
        sim = simulate(robots=[{"name": "r", "urdf": cart()}], plugins=[{"sensor": "probe.py"}])
        sim.step(100)
        sensor = sim.robots["r"].sensors["probe"]
        (channel,) = channels_of(sensor.description, "r/probe")
        message = channel.build(sensor.read())
        return TYPES.deserialize_cdr(serialize(message), message.__msgtype__)

    return send


def test_with_no_message_of_its_own_a_reading_goes_as_an_array(sent):
    assert sent().data.tolist() == [2, 3, 4, 5]


def test_a_message_gets_its_header_and_zeros_for_what_is_left_out(sent):
    message = sent("sensor_msgs/msg/MagneticField", "{'magnetic_field': reading.field}")
    assert (message.header.frame_id, message.header.stamp.nanosec) == ("r/probe", 100_000_000)
    assert (message.magnetic_field.x, message.magnetic_field.z) == (3, 5)
    assert message.magnetic_field_covariance.tolist() == [0] * 9


def test_nested_lists_of_messages_text_and_whole_numbers_are_filled_in(sent):
    status = "{'level': reading.level, 'values': [{'key': 'x', 'value': reading.field[0]}]}"
    (found,) = sent("diagnostic_msgs/msg/DiagnosticArray", f"{{'status': [{status}]}}").status
    assert (found.level, found.name, found.values[0].value) == (2, "", "3.0")


def test_a_wrong_type_or_field_is_named(sent):
    with pytest.raises(DescriptionError, match=r"probe.py: .*Did you mean 'sensor_msgs/msg/Temperature'"):
        sent("sensor_msgs/Temperature", "{}")
    with pytest.raises(SimulationError, match=r"probe.py:5: .*Did you mean 'temperature'"):
        sent("sensor_msgs/msg/Temperature", "{'temp_erature': 1}")

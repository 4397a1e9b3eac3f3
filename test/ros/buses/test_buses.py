"""Topics that come and go while a bus runs."""

import pytest
from rosbags.rosbag2 import Reader

from sim_ros import messages
from sim_ros.buses import BusKind, cyclone, open_bus
from sim_ros.buses.bus import Bus, Topic
from sim_ros.buses.recording import RecordingBus
from sim_ros.testing import wait_until

# It is imported at collection, since after a test has used ROS's own Cyclone the binding would load a second copy.
assert cyclone
NOTES = Topic("notes", messages.String.__msgtype__)
NOTE = messages.serialize(messages.String("one"))


@pytest.fixture(params=[BusKind.DDS, BusKind.RCLPY])
def bus(request):
    if request.param is BusKind.RCLPY:
        request.getfixturevalue("rclpy_installed")
    bus = open_bus(request.param)
    bus.start()
    yield bus
    bus.close()


def test_a_topic_is_added_withdrawn_and_added_again_while_the_bus_runs(bus):
    for _ in range(3):
        heard = []
        publish = bus.advertise(NOTES)
        bus.subscribe(NOTES, heard.append)
        wait_until(lambda heard=heard, publish=publish: publish(NOTE, 0) or heard.copy())
        assert heard[0].startswith(NOTE)  # a middleware may pad it
        assert bus.listeners(NOTES) >= 1
        bus.withdraw(NOTES)
        assert bus.listeners(NOTES) == 0
        publish(NOTE, 0)


def test_a_receiver_that_raises_is_logged_once_and_the_bus_goes_on(bus, caplog):
    heard = []
    publish = bus.advertise(NOTES)
    bus.subscribe(NOTES, lambda data: 1 / 0)
    bus.subscribe(NOTES, heard.append)
    wait_until(lambda: publish(NOTE, 0) or (len(heard) > 3 and caplog.text), timeout=60)
    assert "a message on notes failed (1 so far)" in caplog.text and "(2 so far)" not in caplog.text


def test_a_recording_keeps_one_channel_for_a_topic_that_returns_and_its_stamps_go_on_after_a_reset(tmp_path):
    bus = RecordingBus(Bus(), tmp_path / "bag")
    for times in ((0, 10, 20), (0, 10)):
        publish = bus.advertise(NOTES)
        for time_ns in times:
            bus.follow_time(time_ns)
            publish(NOTE, time_ns)
        bus.withdraw(NOTES)
    publish(NOTE, 20)  # late, from before the reset
    bus.close()
    with Reader(tmp_path / "bag") as reader:
        assert len(reader.connections) == 1
        assert [time for _, time, _ in reader.messages()] == [0, 10, 20, 20, 30, 30]

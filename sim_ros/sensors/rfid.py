"""An RFID reader's topic. ROS has no message for one; this stamped list of named values is in every install."""

from typing import TYPE_CHECKING

from sim_core.description.sensors.rfid import Rfid
from sim_ros.messages import Message, message_class
from sim_ros.sensors.channel import Channel, header

if TYPE_CHECKING:
    from sim_core.sensors.rfid import RfidReading

Array, Status, KeyValue = (
    message_class(f"diagnostic_msgs/msg/{name}") for name in ("DiagnosticArray", "DiagnosticStatus", "KeyValue")
)


def channels(sensor: Rfid, frame: str) -> list[Channel]:
    def build(reading: "RfidReading") -> Message:
        answers = [(tag, [KeyValue("rssi_dbm", f"{power:.1f}")]) for tag, power in reading.tags.items()]
        return Array(
            header(reading.time, frame), [Status(Status.OK, tag, "", frame, values) for tag, values in answers]
        )

    return [Channel(sensor.topic or sensor.name, Array, build)]

"""Each wheel's force, slip and sinkage, as topics."""

from __future__ import annotations

from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from sim_core.description import data
from sim_core.description.robot.wheels import treads_of
from sim_ros import messages, names
from sim_ros.messages import Header, Message, Numbers, Template, Vector3
from sim_ros.publishers.publisher import Publishers
from sim_ros.publishers.transforms import fixed_transform

if TYPE_CHECKING:
    from sim_core.sensors.frame import Frame, RobotState
    from sim_core.sensors.wheels import WheelState

NUMBERS = ("slip", "slip_angle", "sinkage")
SLIPS = np.array([0.0, 0.3, 0.6])
SLIP_COLOURS = np.array([(0.1, 0.8, 0.2), (1.0, 0.8, 0.0), (1.0, 0.1, 0.1)])  # at those sizes of slip
NUMBER = Template("d", lambda _, values: messages.Float64(*values))


class WheelPublisher:
    """One robot's. A wheel's frame is fixed to the link that holds its axle, so it steers but does not spin."""

    def __init__(self, robot: data.Robot, prefix: str, own_prefix: str, publishers: Publishers) -> None:
        self._treads, group = treads_of(robot), names.topic(robot, "wheels")
        tokens = names.tokens([tread.name for tread in self._treads])
        self._frames = [f"{own_prefix}wheels/{token}" for token in tokens]
        self._wrenches = [publishers.open(f"{group}/{token}/wrench", messages.WrenchStamped) for token in tokens]
        self._wrench_messages = [Template("6d", partial(_wrench, frame)) for frame in self._frames]
        self._numbers = [
            {number: publishers.open(f"{group}/{token}/{number}", messages.Float64) for number in NUMBERS}
            for token in tokens
        ]
        self._markers = publishers.open(f"{group}/markers", messages.MarkerArray) if self._treads else None
        self._marker_message = lru_cache(maxsize=64)(self._marker_template)
        self.fixed_transforms = [
            fixed_transform(prefix + tread.carrier, frame, tread.hub)
            for tread, frame in zip(self._treads, self._frames, strict=True)
        ]

    def publish(self, frame: Frame, state: RobotState) -> None:
        time_ns = frame.time_ns
        parts = zip(self._treads, self._wrenches, self._wrench_messages, self._numbers, strict=True)
        for tread, wrench, template, numbers in parts:
            if wrench.heard:
                wheel = state.wheels[tread.name]
                wrench.send(template.fill(time_ns, *wheel.hub_force.tolist(), *wheel.hub_torque.tolist()), time_ns)
            for number, publisher in numbers.items():
                if publisher.heard:
                    publisher.send(NUMBER.fill(time_ns, getattr(state.wheels[tread.name], number)), time_ns)
        if self._markers is not None and self._markers.heard:
            self._markers.send(self._serialize_markers(time_ns, list(state.wheels.values())), time_ns)

    def _serialize_markers(self, time_ns: int, wheels: list[WheelState]) -> bytes:
        labels = [f"slip {wheel.slip:.2f}\n{1000 * wheel.sinkage:.0f} mm".encode() for wheel in wheels]
        slips = np.abs([wheel.slip for wheel in wheels])
        colours = np.concatenate([np.interp(slips, SLIPS, channel) for channel in SLIP_COLOURS.T])
        return self._marker_message(*map(len, labels)).fill(time_ns, *labels, *colours.tolist())

    def _marker_template(self, *lengths: int) -> Template:
        """It takes labels of these lengths, then every lamp's red, green and blue, one channel after another."""

        def build(stamp: Message, values: tuple[Any, ...]) -> Message:
            markers = []
            for number, (tread, frame) in enumerate(zip(self._treads, self._frames, strict=True)):
                text, *colour = values[number :: len(lengths)]
                markers += _markers(Header(stamp, frame), number, tread.radius, text.decode(), colour)
            return messages.MarkerArray(markers)

        return Template("".join(f"{length}s" for length in lengths) + "3f" * len(lengths), build)


def _wrench(frame: str, stamp: Message, values: Numbers) -> Message:
    return messages.WrenchStamped(Header(stamp, frame), messages.Wrench(Vector3(*values[:3]), Vector3(*values[3:])))


def _markers(header: Message, number: int, radius: float, text: str, colour: Numbers) -> list[Message]:
    """A lamp above the wheel that goes from green to red as it slips, and the figures above that."""
    lamp = messages.marker(header, "slip", number, messages.Marker.SPHERE, 1.4 * radius, 0.4 * radius, colour)
    label = messages.marker(header, "figures", number, messages.Marker.TEXT_VIEW_FACING, 2.2 * radius, 0.4 * radius)
    label.text = text
    label.scale.x = 0.15 * radius  # RViz takes it for the width of a space
    return [lamp, label]

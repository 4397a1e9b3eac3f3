"""Each wheel's force, slip and sinkage, as topics."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from transforms3d.quaternions import quat2mat

from sim_core.description import data
from sim_core.description.treads import Tread, treads_of
from sim_ros import messages, names
from sim_ros.messages import Header, Message, Vector3
from sim_ros.outlets import Outlets
from sim_ros.transforms import fixed_transform

if TYPE_CHECKING:
    from sim_core.frames import Frame, RobotState
    from sim_core.wheels import WheelState

NUMBERS = ("slip", "slip_angle", "sinkage")
SLIP_COLOURS = {0.0: (0.1, 0.8, 0.2), 0.3: (1.0, 0.8, 0.0), 0.6: (1.0, 0.1, 0.1)}  # by the slip's size


class WheelOutputs:
    """One robot's. A wheel's frame is fixed to the link that holds its axle, so it steers but does not spin."""

    def __init__(self, robot: data.Robot, prefix: str, outlets: Outlets) -> None:
        self._treads, group = treads_of(robot), names.topic(robot, "wheels")
        tokens = names.tokens([tread.name for tread in self._treads])
        self._frames = [f"{prefix}wheels/{token}" for token in tokens]
        self._wrenches = [outlets.open(f"{group}/{token}/wrench", messages.WrenchStamped) for token in tokens]
        self._numbers = [
            {number: outlets.open(f"{group}/{token}/{number}", messages.Float64) for number in NUMBERS}
            for token in tokens
        ]
        self._markers = outlets.open(f"{group}/markers", messages.MarkerArray) if self._treads else None
        self.fixed_transforms = [
            fixed_transform(prefix + tread.carrier, frame, tread.hub)
            for tread, frame in zip(self._treads, self._frames, strict=True)
        ]

    def publish(self, frame: Frame, state: RobotState) -> None:
        stamp = messages.stamp(frame.time_ns)
        for tread, name, wrench, numbers in zip(self._treads, self._frames, self._wrenches, self._numbers, strict=True):
            if wrench.heard:
                wrench.send(messages.WrenchStamped(Header(stamp, name), _wrench(tread, state)), frame.time_ns)
            for number, outlet in numbers.items():
                if outlet.heard:
                    outlet.send(messages.Float64(getattr(state.wheels[tread.name], number)), frame.time_ns)
        if self._markers is not None and self._markers.heard:
            markers = []
            for index, (tread, name) in enumerate(zip(self._treads, self._frames, strict=True)):
                markers += _markers(Header(stamp, name), index, tread.radius, state.wheels[tread.name])
            self._markers.send(messages.MarkerArray(markers), frame.time_ns)


def _wrench(tread: Tread, state: RobotState) -> Message:
    x, y, z, w = state.link_pose(tread.carrier).quaternion.tolist()
    axes, wheel = quat2mat((w, x, y, z)) @ tread.hub[:3, :3], state.wheels[tread.name]
    return messages.Wrench(Vector3(*(wheel.force @ axes).tolist()), Vector3(*(wheel.torque @ axes).tolist()))


def _markers(header: Message, number: int, radius: float, wheel: WheelState) -> list[Message]:
    """A lamp above the wheel that goes from green to red as it slips, and the figures above that."""
    channels = zip(*SLIP_COLOURS.values(), strict=True)
    colour = [float(np.interp(abs(wheel.slip), list(SLIP_COLOURS), channel)) for channel in channels]
    lamp = messages.marker(header, "slip", number, messages.Marker.SPHERE, 1.4 * radius, 0.4 * radius, colour)
    label = messages.marker(header, "figures", number, messages.Marker.TEXT_VIEW_FACING, 2.2 * radius, 0.4 * radius)
    label.text = f"slip {wheel.slip:.2f}\n{1000 * wheel.sinkage:.0f} mm"
    label.scale.x = 0.15 * radius  # RViz takes it for the width of a space
    return [lamp, label]

"""A controller: it leads a backhoe's lip along a path, once for each cut, and then leaves the arm to other commands."""

import math

from pydantic import Field, PositiveFloat

from sim_core.api.plugins import Controller, JointName, button, command_velocity

# Of urdf/excavator.urdf.xacro, in m. The boom's hinge is measured from the slewing axis, and from the ground.
HINGE_REACH, HINGE_HEIGHT = 0.12, 0.34
BOOM, STICK, BUCKET = 0.65, 0.45, 0.24
GAIN = 20.0  # 1/s. Positions that were commanded in steps would shake the load.


def arm_angles(reach, height, tilt):
    """Of the boom, the stick and the bucket, with the elbow up. A positive tilt lowers the lip from level."""
    ahead = reach + BUCKET * math.cos(tilt) - HINGE_REACH
    below = HINGE_HEIGHT - height - BUCKET * math.sin(tilt)
    cosine = (ahead**2 + below**2 - BOOM**2 - STICK**2) / (2 * BOOM * STICK)
    if abs(cosine) > 1:
        raise ValueError(f"the lip cannot get to a reach of {reach:.2f} m at a height of {height:.2f} m")
    stick = math.acos(cosine)
    boom = math.atan2(below, ahead) - math.atan2(STICK * math.sin(stick), BOOM + STICK * cosine)
    return boom, stick, -tilt - boom - stick


class DigCycle(Controller):
    on_demand = True

    joints: list[JointName] = Field(min_length=4, max_length=4)  # the house, the boom, the stick and the bucket
    cuts_deg: list[float] = Field(min_length=1)  # where the house faces for each cut, anticlockwise from straight ahead
    dump_deg: float
    # Rows of: seconds to get there; swing, from 0 at the cut to 1 at the dump; the lip's reach, height and tilt_deg.
    path: list[tuple[PositiveFloat, float, float, float, float]] = Field(min_length=2)
    dig: bool = button("Digs each cut, from the first.", start=True)
    stop: bool = button("Ends the digging, and leaves the arm to other commands.")

    class State:
        began: float = 0.0  # s
        is_stopped: bool = False

    def angles(self, time):
        """Of the four joints. Each leg of the path starts and ends at rest."""
        cut, time = divmod(time, sum(row[0] for row in self.path))
        if cut >= len(self.cuts_deg):
            return None
        leg = 0
        while leg < len(self.path) - 1 and time >= self.path[leg][0]:
            time, leg = time - self.path[leg][0], leg + 1
        (_, *start), (seconds, *end) = self.path[leg - 1], self.path[leg]
        share = (1 - math.cos(math.pi * time / seconds)) / 2
        swing, reach, height, tilt_deg = (a + share * (b - a) for a, b in zip(start, end, strict=True))
        house_deg = (1 - swing) * self.cuts_deg[int(cut)] + swing * self.dump_deg
        return math.radians(house_deg), *arm_angles(reach, height, math.radians(tilt_deg))

    def update(self, state, robot, commands):
        if self.dig:
            state.began, state.is_stopped = robot.time, False
        state.is_stopped |= self.stop
        time = robot.time - state.began
        now, soon = self.angles(time), self.angles(time + robot.period)
        if now and soon and not state.is_stopped:
            for joint, angle, next_angle in zip(self.joints, now, soon, strict=True):
                correction = GAIN * (angle - robot.joint_positions[joint])
                command_velocity(commands, joint, (next_angle - angle) / robot.period + correction)

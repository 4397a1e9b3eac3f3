"""Loops, delay lines and kinematic bases, added once the bodies that carry them exist."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from sim_core.assembly.bodies import Forest, RobotIndex
from sim_core.assembly.placement import Placed
from sim_core.assembly.transforms import Seat, as_fields
from sim_core.description import data
from sim_core.description.data import Floats
from sim_core.maths.vectors import Vec3
from sim_core.rigid.integration.kinematic import ground_under
from sim_core.rigid.model.ground import NO_GROUND, Ground
from sim_core.rigid.model.model import DelayLine, KinematicBase, Loop, Mount

LOOP_GAIN = 1e4  # times the robot's mass; what the loop then gives is made up by its corrections
LEAST_REACH = 0.05  # m


@dataclass
class Devices:
    forest: Forest
    timestep: float  # s, of the world
    exclusions: list[int] = field(default_factory=list)
    loops: list[Loop] = field(default_factory=list)
    delay_lines: list[DelayLine] = field(default_factory=list)
    kinematic_bases: list[KinematicBase] = field(default_factory=list)
    queue_length: int = 0

    def add_robot(self, robot: data.Robot, index: RobotIndex, seats: Mapping[str, Seat]) -> None:
        for pair in [*robot.collision_exclusions, *((loop.first, loop.second) for loop in robot.loops)]:
            lesser, greater = sorted(index.links[name] for name in pair)
            self.exclusions.append(greater * len(self.forest.mounts) + lesser)
        for loop in () if robot.kinematic else robot.loops:
            self._add_loop(loop, index, seats, sum(link.inertial.mass for link in robot.links))
        for joint in robot.joints:
            if joint.delay > 0.0 or joint.rate_limit < math.inf:
                delay, number = round(joint.delay / self.timestep), index.joints[joint.name]
                self.delay_lines.append(
                    DelayLine(joint=number, delay=delay, queue=self.queue_length, rate_limit=joint.rate_limit)
                )
                self.queue_length += delay + 1

    def add_kinematic_base(self, link: int, command: int, pose: Floats, shapes: list[Placed], ground: Ground) -> None:
        reach, height = max([LEAST_REACH, *(float(np.hypot(*at[:2, 3])) for _, at in shapes)]), 0.0
        if ground.kind != NO_GROUND:
            level, up = ground_under(ground.relief, Vec3(*pose[:3, 3].tolist()), reach)
            height = (pose[2, 3] - level) * up.z
        tree = self.forest.bodies[self.forest.mounts[link].body].tree
        self.kinematic_bases.append(KinematicBase(link=link, tree=tree, command=command, reach=reach, height=height))

    def _add_loop(self, loop: data.Loop, index: RobotIndex, seats: Mapping[str, Seat], mass: float) -> None:
        ends = (seats[loop.first], loop.first_frame), (seats[loop.second], loop.second_frame)
        first, second = (Mount(body=body, **as_fields(offset @ frame)) for (body, offset), frame in ends)
        self.loops.append(
            Loop(
                first=first,
                second=second,
                first_link=index.links[loop.first],
                second_link=index.links[loop.second],
                tree=max(self.forest.bodies[end.body].tree for end in (first, second)),
                holds_axis=loop.kind != "ball",
                holds_turn=loop.kind == "weld",
                gain=LOOP_GAIN * mass,
            )
        )

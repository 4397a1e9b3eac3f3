"""Loops, actuators and drag, added once the bodies that carry them exist."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from sim_core.assembly.bodies import Forest
from sim_core.assembly.index import RobotIndex
from sim_core.assembly.placement import Placed
from sim_core.assembly.transforms import Seat, as_fields
from sim_core.description import data
from sim_core.description.data import Floats
from sim_core.maths.vectors import Vec3
from sim_core.rigid.integration.kinematic import ground_under
from sim_core.rigid.model.devices import DelayLine, Drag, KinematicBase, Loop, Mount, Rotor, Thruster
from sim_core.rigid.model.ground import NO_GROUND, Ground

LOOP_GAIN = 1e4  # times the robot's mass; what the loop then gives is made up by its corrections
LEAST_REACH = 0.05  # m


@dataclass
class Devices:
    forest: Forest
    timestep: float  # s, of the world
    substeps: int
    command_count: int  # the joints' come first
    exclusions: list[int] = field(default_factory=list)
    loops: list[Loop] = field(default_factory=list)
    channels: list[DelayLine] = field(default_factory=list)
    thrusters: list[Thruster] = field(default_factory=list)
    rotors: list[Rotor] = field(default_factory=list)
    drags: list[Drag] = field(default_factory=list)
    kinematic_bases: list[KinematicBase] = field(default_factory=list)
    queue_length: int = 0

    def add_drag(self, mount: int, drag: data.Drag | None, inertial: data.Inertial | None) -> None:
        if drag and inertial:
            self.drags.append(Drag(link=mount, centre=inertial.centre, **vars(drag)))

    def add_robot(self, robot: data.Robot, index: RobotIndex, seats: Mapping[str, Seat]) -> None:
        for link in robot.links:
            self.add_drag(index.links[link.name], link.drag, link.inertial)
        for pair in [*robot.collision_exclusions, *((loop.first, loop.second) for loop in robot.loops)]:
            lesser, greater = sorted(index.links[name] for name in pair)
            self.exclusions.append(greater * len(self.forest.mounts) + lesser)
        for loop in () if robot.kinematic else robot.loops:
            self._add_loop(loop, index, seats, sum(link.inertial.mass for link in robot.links))
        for joint in robot.joints:
            if joint.delay > 0.0 or joint.rate_limit < math.inf:
                delay, number = round(joint.delay / self.timestep), index.joints[joint.name]
                self.channels.append(
                    DelayLine(joint=number, delay=delay, queue=self.queue_length, rate_limit=joint.rate_limit)
                )
                self.queue_length += delay + 1
        for thruster in robot.thrusters:
            index.thrusters[thruster.name] = self.command_count
            lag = math.exp(-self.timestep / self.substeps / thruster.time_constant) if thruster.time_constant else 0.0
            same = {name: getattr(thruster, name) for name in ("position", "axis", "lower", "upper", "torque_ratio")}
            self.thrusters.append(
                Thruster(link=index.links[thruster.link], command=self.command_count, response=1.0 - lag, **same)
            )
            self.command_count += 1
        children = {joint.name: joint.child for joint in robot.joints}
        for rotor in robot.rotors:
            self.rotors.append(
                Rotor(
                    link=index.links[children[rotor.joint]],
                    dof=self.forest.joints[index.joints[rotor.joint]].dof,
                    thrust_coefficient=rotor.thrust_coefficient,
                    torque_coefficient=rotor.torque_coefficient,
                )
            )

    def add_kinematic_base(
        self, index: RobotIndex, root: str, pose: Floats, shapes: list[Placed], ground: Ground
    ) -> None:
        link, index.twist = index.links[root], self.command_count
        reach, height = max([LEAST_REACH, *(float(np.hypot(*at[:2, 3])) for _, at in shapes)]), 0.0
        if ground.kind != NO_GROUND:
            level, up = ground_under(ground.relief, Vec3(*pose[:3, 3].tolist()), reach)
            height = (pose[2, 3] - level) * up.z
        tree = self.forest.bodies[self.forest.mounts[link].body].tree
        self.kinematic_bases.append(
            KinematicBase(link=link, tree=tree, command=self.command_count, reach=reach, height=height)
        )
        self.command_count += 3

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

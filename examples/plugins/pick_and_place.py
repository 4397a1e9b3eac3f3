"""A controller: an arm picks up an object from where it lies, by friction alone, and puts it down at a free place."""

import math

from pydantic import Field

from sim_core.api.plugins import (
    Controller,
    JointName,
    ObjectName,
    Vec3,
    button,
    clamp,
    command_effort,
    command_position,
    command_velocity,
    into,
    kernel,
    norm,
)

# Of urdf/arm.urdf.xacro, in m
SHOULDER, BONE, HAND, OPEN = 0.15, 0.30, 0.15, 0.045  # HAND is from the wrist to between the pads
NEAREST, FARTHEST = 0.17, 0.56  # that it can reach from its axis, with the gripper pointing down

CARRY = 0.16  # m, the height at which it travels
SQUEEZE = 15.0  # N
SPEED, TURN_RATE = 0.3, 1.2  # m/s and rad/s
IDLE, RISING, REACHING, DESCENDING, GRIPPING, LIFTING, CARRYING, LOWERING, RELEASING, LEAVING = range(10)


@kernel
def cylindrical(point):
    """Its reach, bearing and height. Straight moves in these go round the arm's base."""
    return Vec3(math.hypot(point.x, point.y), math.atan2(point.y, point.x), point.z)


@kernel
def in_base(robot, thing):
    return into(robot.base.rotation, thing.position - robot.base.position)


@kernel
def joint_angles(point, twist):
    """Of the waist, shoulder, elbow, wrist and hand, with the gripper pointing down at a cylindrical point."""
    rise = point.z + HAND - SHOULDER
    elbow = 2 * math.acos(min(math.hypot(point.x, rise) / (2 * BONE), 1.0))
    shoulder = math.atan2(point.x, rise) - elbow / 2
    return point.y, shoulder, elbow, math.pi - shoulder - elbow, twist


@kernel
def hand_twist(robot, thing, bearing):
    """That puts the pads on two faces of a box, or on the sides of a cylinder that stands or lies."""
    axis, symmetry = into(robot.base.rotation, thing.rotation.z), math.pi
    if abs(axis.z) > 0.7:
        axis, symmetry = into(robot.base.rotation, thing.rotation.x), math.pi / 2
    return (bearing - math.atan2(axis.y, axis.x) + symmetry / 2) % symmetry - symmetry / 2


@kernel
def free_place(places, robot, first):
    """The next that has no object near it."""
    for count in range(len(places)):
        place, is_free = (first + count) % len(places), True
        for index in range(len(robot.objects)):
            apart = in_base(robot, robot.objects[index]) - places[place]
            is_free &= not robot.objects[index].exists or math.hypot(apart.x, apart.y) > 0.1
        if is_free:
            return place
    return first % len(places)


class PickAndPlace(Controller):
    on_demand = True

    joints: list[JointName] = Field(min_length=5, max_length=5)  # the waist, shoulder, elbow, wrist and hand
    finger: JointName
    things: list[ObjectName] = Field(min_length=3, max_length=3)  # one for each button
    places: list[Vec3] = Field(min_length=1)  # m, in the arm's frame

    move_red_block: bool = button("Picks it up from wherever it is within reach, and puts it down elsewhere.")
    move_blue_block: bool = button("Likewise. A press while the arm is busy waits for its turn.")
    move_can: bool = button("Likewise.")

    class State:
        stage: int = IDLE
        clock: float  # s, since the stage began
        waiting: list[bool]  # for each thing
        thing: int
        place: int = -1
        point: Vec3  # cylindrical, that the gripper is led along
        twist: float  # rad, of the hand
        angles: list[float]  # rad, that the joints are led along
        has_moved: bool

    def start(self, state):
        state.waiting, state.angles = [False] * 3, [0.0] * 5

    @kernel
    def update(self, state, robot, commands):
        for index, is_pressed in enumerate((self.move_red_block, self.move_blue_block, self.move_can)):
            state.waiting[index] |= is_pressed
            if state.waiting[index] and state.stage == IDLE:
                state.waiting[index], state.thing, state.stage, state.clock = False, index, RISING, 0.0
                state.point, state.has_moved = Vec3(0.35, robot.joint_positions[self.joints[0]], CARRY), True
        if not state.has_moved:
            return

        thing, stage, here = robot.objects[self.things[state.thing]], state.stage, state.point
        seen = cylindrical(in_base(robot, thing))
        goal, twist, speed = Vec3(here.x, here.y, CARRY), state.twist, SPEED
        is_lost = not (thing.exists and NEAREST < seen.x < FARTHEST and -0.02 < seen.z < CARRY + 0.05)
        if stage in (REACHING, DESCENDING):
            goal = Vec3(seen.x, seen.y, CARRY if stage == REACHING else max(seen.z, 0.025))
            twist = hand_twist(robot, thing, seen.y)
        elif stage == CARRYING:
            place = cylindrical(self.places[state.place])
            goal, twist = Vec3(place.x, place.y, CARRY), 0.0
        elif stage == LOWERING:
            goal, speed = Vec3(here.x, here.y, 0.022), 0.1
        elif stage in (GRIPPING, RELEASING):
            goal = here

        gap = goal - here
        distance = max(math.hypot(gap.x, gap.z), abs(gap.y) * speed / TURN_RATE)
        pace = min(speed, 0.01 + 8.0 * distance, 1.5 * state.clock)
        state.point = here + gap * min(1.0, pace * robot.period / max(distance, 1e-9))
        state.twist, state.clock, error = twist, state.clock + robot.period, 0.0
        for index, angle in enumerate(joint_angles(state.point, twist)):
            joint, last = self.joints[index], state.angles[index]
            last = clamp(last, robot.joint_positions[joint] - 0.05, robot.joint_positions[joint] + 0.05)
            rate = clamp((angle - last) / robot.period, -1.8, 1.8)
            state.angles[index] = last + rate * robot.period
            command_position(commands, joint, state.angles[index])
            command_velocity(commands, joint, rate)
            error = max(error, abs(angle - robot.joint_positions[joint]))
        if GRIPPING <= stage <= LOWERING:
            command_effort(commands, self.finger, -SQUEEZE)
        else:
            command_position(commands, self.finger, OPEN)

        is_done = distance < 0.001 and error < 0.02
        if stage in (GRIPPING, RELEASING):
            is_done = state.clock > 0.5
        elif stage == LOWERING:  # until something holds it up
            is_done |= state.clock > 0.2 and thing.linear_velocity.z > -0.002
        if REACHING <= stage <= CARRYING and (is_lost or state.clock > 8.0):
            state.stage, state.clock = LEAVING, 0.0
        elif stage == CARRYING and norm(seen - here) > 0.06:  # it has been dropped, so try again
            state.stage, state.clock = RISING, 0.0
        elif stage != IDLE and (is_done or state.clock > 8.0):
            state.stage, state.clock = IDLE if stage == LEAVING else stage + 1, 0.0
            if state.stage == CARRYING:
                state.place = free_place(self.places, robot, state.place + 1)

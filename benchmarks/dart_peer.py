"""The same world in DART, with its default solver, one thread and no sleeping.

Links on fixed joints are fused, as ours are. DART takes one step a call, and only that call is timed.
"""

import dartpy as dart
import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.engine import Engine, Targets, plain_friction
from sim_core import Simulation, SimulationError
from sim_core.description import data
from sim_core.description.data import Floats
from sim_core.sensors.frame import Pose

Body = dart.dynamics.BodyNode


def _shape(shape: data.Geometry) -> dart.dynamics.Shape:
    if shape.kind == "box":
        return dart.dynamics.BoxShape(shape.size)
    if shape.kind == "sphere":
        return dart.dynamics.SphereShape(shape.radius)
    if shape.kind == "cylinder":
        return dart.dynamics.CylinderShape(shape.radius, shape.length)
    raise ValueError(f"the DART peer takes boxes, spheres and cylinders, not a {shape.kind}")


def _spatial_inertia(inertial: data.Inertial, place: Floats) -> Floats:
    if inertial.mass == 0.0:
        return np.zeros((6, 6))
    rotation, centre = place[:3, :3], place[:3, :3] @ inertial.centre + place[:3, 3]
    return dart.dynamics.Inertia(inertial.mass, centre, rotation @ inertial.tensor @ rotation.T).getSpatialTensor()


def _set_inertia(body: Body, spatial: Floats) -> None:
    if spatial.any():
        body.setInertia(dart.dynamics.Inertia(spatial))


def _add_shape(body: Body, shape: dart.dynamics.Shape, place: Floats, material: data.Material) -> None:
    node = body.createShapeNode(shape)
    node.setRelativeTransform(dart.math.Isometry3(place))
    node.createCollisionAspect()
    node.createDynamicsAspect().setFrictionCoeff(plain_friction(material))  # DART too takes the lower of two


class Dart(Engine):
    """A motor is DART's implicit spring and damper, which have no limit: a saturated one is replaced by a force.

    DART has one integrator. For `explicit_euler`, a joint's own spring is applied as a force.
    """

    def __init__(self, world: data.World) -> None:
        super().__init__(world)
        start = Simulation(world)
        self._dart = dart.simulation.World()
        self._dart.setTimeStep(world.timestep)
        self._dart.setGravity(world.gravity)
        sleeping = self._dart.getDeactivationOptions()
        sleeping.mEnabled = False
        self._dart.setDeactivationOptions(sleeping)
        # With the default detector, FCL's, the H1 falls at once. ODE's does as well as Bullet's, but is slower.
        self._dart.getConstraintSolver().setCollisionDetector(dart.collision.BulletCollisionDetector())
        self._bodies: dict[str, Body] = {}
        self._joints: dict[str, dart.dynamics.Joint] = {}
        self._torques: dict[str, data.Triple] = {}
        self._targets: dict[str, tuple[float, float]] = {}
        self._moving = {joint.name: joint for robot in world.robots for joint in robot.joints if joint.kind != "fixed"}
        if world.terrain:
            ground = self._add_root("ground", Pose(np.zeros(3), np.eye(4)[3], np.zeros(3), np.zeros(3)), free=False)
            _add_shape(ground, dart.dynamics.PlaneShape([0.0, 0.0, 1.0], 0.0), np.eye(4), world.terrain.material)
        for thing in world.objects:
            body = self._add_root(thing.name, start.objects[thing.name].pose, free=thing.inertial is not None)
            for shape in thing.collisions:
                _add_shape(body, _shape(shape), shape.origin, thing.material)
            if thing.inertial:
                _set_inertia(body, _spatial_inertia(thing.inertial, np.eye(4)))
        for robot in world.robots:
            placed = start.robots[robot.name]
            root = self._add_root(robot.root, placed.link_pose(robot.root), free=not robot.fixed_base)
            _set_inertia(root, self._add_link(root, np.eye(4), robot, robot.root))
            for name, position in zip(placed.joint_names, placed.joint_positions, strict=True):
                self._joints[name].setPosition(0, position)

    def _add_root(self, name: str, pose: Pose, free: bool) -> Body:
        skeleton, rotation = dart.dynamics.Skeleton(name), Rotation.from_quat(pose.quaternion)
        if free:
            joint, body = skeleton.createFreeJointAndBodyNodePair()
            joint.setPositions([*rotation.as_rotvec(), *pose.position])
            joint.setVelocities(rotation.inv().apply([pose.angular_velocity, pose.linear_velocity]).ravel())
        else:
            joint, body = skeleton.createWeldJointAndBodyNodePair()
            joint.setTransformFromParentBodyNode(dart.math.Isometry3(rotation.as_matrix(), pose.position))
        self._dart.addSkeleton(skeleton)
        self._bodies[name] = body
        return body

    def _add_link(self, body: Body, place: Floats, robot: data.Robot, name: str) -> Floats:
        """Add a link, at `place` in its body, and all below it. Returns the inertia that the body gains."""
        link = next(link for link in robot.links if link.name == name)
        inertia = _spatial_inertia(link.inertial, place)
        for shape in link.collisions:
            _add_shape(body, _shape(shape), place @ shape.origin, link.material)
        for joint in robot.joints:
            if joint.parent == name and joint.kind == "fixed":
                inertia = inertia + self._add_link(body, place @ joint.origin, robot, joint.child)
            elif joint.parent == name:
                child = self._add_joint(body, place @ joint.origin, joint)
                _set_inertia(child, self._add_link(child, np.eye(4), robot, joint.child))
        return inertia

    def _add_joint(self, parent: Body, place: Floats, joint: data.Joint) -> Body:
        skeleton = parent.getSkeleton()
        if joint.kind == "prismatic":
            added, body = skeleton.createPrismaticJointAndBodyNodePair(parent)
        else:
            added, body = skeleton.createRevoluteJointAndBodyNodePair(parent)
        added.setAxis(joint.axis)
        added.setTransformFromParentBodyNode(dart.math.Isometry3(place))
        added.setPositionLowerLimit(0, joint.lower)
        added.setPositionUpperLimit(0, joint.upper)
        added.setLimitEnforcement(True)
        added.setCoulombFriction(0, joint.friction)
        self._joints[joint.name], self._bodies[joint.child] = added, body
        return body

    def _load_joint(self, joint: data.Joint) -> None:
        added = self._joints[joint.name]
        position, velocity = added.getPosition(0), added.getVelocity(0)
        stiffness, damping, force = joint.stiffness, joint.damping, joint.stiffness * joint.rest_position
        if self.world.integrator == "explicit_euler":
            stiffness, damping, force = 0.0, 0.0, force - stiffness * position - damping * velocity
        if joint.name in self._targets:
            bias = joint.kp * self._targets[joint.name][0] + joint.kd * self._targets[joint.name][1]
            effort = bias - joint.kp * position - joint.kd * velocity
            if abs(effort) <= joint.effort_limit:
                stiffness, damping, force = stiffness + joint.kp, damping + joint.kd, force + bias
            else:
                force += np.copysign(joint.effort_limit, effort)
        added.setSpringStiffness(0, stiffness)
        added.setDampingCoefficient(0, damping)
        added.setForce(0, force)

    def run(self, seconds: float) -> None:
        for _ in range(round(seconds / self.world.timestep)):
            for joint in self._moving.values():
                self._load_joint(joint)
            for link, torque in self._torques.items():
                self._bodies[link].setExtTorque(torque, False)
            super().run(self.world.timestep)
        if not all(np.isfinite(body.getSpatialVelocity()).all() for body in self._bodies.values()):
            raise SimulationError(f"DART diverged before {self.time:.6g} s")

    def _step(self, count: int) -> None:
        for _ in range(count):
            self._dart.step()

    def command(self, positions: Targets | None = None, velocities: Targets | None = None) -> None:
        positions, velocities = positions or {}, velocities or {}
        for name in {*positions, *velocities}:
            self._targets[name] = positions.get(name, 0.0), velocities.get(name, 0.0)

    def apply_torque(self, link: str, torque: data.Triple) -> None:
        self._torques[link] = torque

    def pose(self, name: str) -> Pose:
        body = self._bodies[name]
        place = body.getWorldTransform().matrix()
        quaternion = Rotation.from_matrix(place[:3, :3]).as_quat()
        return Pose(place[:3, 3].copy(), quaternion, body.getLinearVelocity(), body.getAngularVelocity())

    def joint_positions(self) -> Floats:
        return np.array([self._joints[name].getPosition(0) for name in self._moving])

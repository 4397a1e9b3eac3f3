import numpy as np
import pinocchio
import pytest
from builders import rotation_of
from core.rigid.dynamics.test_against_pinocchio import random_tree

REAL_ROBOTS = [
    ("ur_description/urdf/ur_mocked.urdf.xacro", {"name": "ur5e", "ur_type": "ur5e"}),
    ("go2_description/xacro/robot.xacro", {"DEBUG": False}),
]


class Peer:
    """Pinocchio's model at a robot's state. Its velocities are `to_theirs` times ours."""

    def __init__(self, robot):
        description, floating = robot.description, not robot.description.fixed_base
        self.model = pinocchio.buildModelFromXML(description.urdf, *[pinocchio.JointModelFreeFlyer()] * floating)
        self.data, self.q, size = self.model.createData(), pinocchio.neutral(self.model), self.model.nv
        self.to_theirs, self.drift, velocities = np.zeros((size, size)), np.zeros(size), robot.joint_velocities
        for column, (name, angle) in enumerate(
            zip(robot.joint_names, robot.joint_positions, strict=True), 6 * floating
        ):
            joint = self.model.joints[self.model.getJointId(name)]
            self.q[joint.idx_q : joint.idx_q + joint.nq] = [np.cos(angle), np.sin(angle)] if joint.nq == 2 else angle
            self.to_theirs[joint.idx_v, column] = 1
        if floating:
            # Its base velocities are in the root's own axes, which turn.
            root = robot.link_pose(description.root)
            inward = rotation_of(root).as_matrix().T
            self.q[:7] = [*root.position, *root.quaternion]
            self.to_theirs[:6, :6] = np.kron(np.eye(2), inward)
            self.drift[:3] = inward @ np.cross(root.linear_velocity, root.angular_velocity)
            velocities = np.concatenate([root.linear_velocity, root.angular_velocity, velocities])
        self.our_velocities, self.v = velocities, self.to_theirs @ velocities

    def inverse_dynamics(self, accelerations):
        theirs = self.to_theirs @ accelerations + self.drift
        return self.to_theirs.T @ pinocchio.rnea(self.model, self.data, self.q, self.v, theirs)

    def jacobian(self, link, point):
        frame = self.model.getFrameId(link, pinocchio.BODY)
        local = pinocchio.computeFrameJacobian(self.model, self.data, self.q, frame, pinocchio.LOCAL)
        at_point = pinocchio.SE3(np.eye(3), point).toActionMatrixInverse() @ local
        pinocchio.framesForwardKinematics(self.model, self.data, self.q)
        return np.kron(np.eye(2), self.data.oMf[frame].rotation) @ at_point @ self.to_theirs


def stir(sim, robot, random):
    joints = [joint for joint in robot.description.joints if joint.kind != "fixed"]
    positions = {j.name: random.uniform(max(j.lower + 0.1, -1.5), min(j.upper - 0.1, 3)) for j in joints}
    robot.set_joint_state(positions, {j.name: random.normal() for j in joints})
    robot.command_effort({j.name: random.uniform(-3, 3) for j in joints})
    sim.step(50)  # gives a floating base some speed and spin


def errors_of(robot, random):
    peer = Peer(robot)
    model, data, q, v, change = peer.model, peer.data, peer.q, peer.v, peer.to_theirs
    accelerations = random.normal(size=model.nv)
    pairs = {
        "velocities": (robot.generalized_velocities, peer.our_velocities),
        "mass matrix": (robot.mass_matrix(), change.T @ pinocchio.crba(model, data, q) @ change),
        "bias": (robot.bias_forces(), peer.inverse_dynamics(np.zeros(model.nv))),
        "gravity": (robot.gravity_forces(), change.T @ pinocchio.computeGeneralizedGravity(model, data, q)),
        "inverse dynamics": (robot.inverse_dynamics(accelerations), peer.inverse_dynamics(accelerations)),
        "kinetic energy": (robot.kinetic_energy, pinocchio.computeKineticEnergy(model, data, q, v)),
    }
    for link in robot.description.links:
        point = random.normal(size=3)
        pairs[f"jacobian of {link.name}"] = robot.jacobian(link.name, point), peer.jacobian(link.name, point)

    # Pinocchio leaves out the links that are fixed to the world, and keeps their inertia aside.
    moving, still = pinocchio.computeTotalMass(model), model.inertias[0]
    theirs = pinocchio.centerOfMass(model, data, q).copy()
    centre = (moving * theirs + still.mass * still.lever) / (moving + still.mass)
    momentum = pinocchio.computeCentroidalMomentum(model, data, q, v).copy()
    potential = pinocchio.computePotentialEnergy(model, data, q) - still.mass * still.lever @ model.gravity.linear
    pairs |= {
        "centre of mass": (robot.centre_of_mass, centre),
        "linear momentum": (robot.linear_momentum, momentum.linear),
        "angular momentum": (robot.angular_momentum, momentum.angular + np.cross(theirs - centre, momentum.linear)),
        "potential energy": (robot.potential_energy, potential),
        "energy": (robot.energy, potential + pairs["kinetic energy"][1]),
    }
    return {name: np.abs(ours - expected).max() for name, (ours, expected) in pairs.items()}


def check(sim, random, record_property):
    stir(sim, sim.robots["robot"], random)
    errors = errors_of(sim.robots["robot"], random)
    record_property("error", max(errors.values()))
    assert {name: error for name, error in errors.items() if not error < 1e-9} == {}


@pytest.mark.parametrize("fixed_base", [True, False])
@pytest.mark.parametrize("seed", range(10))
def test_every_term_of_a_random_tree_matches(simulate, record_property, seed, fixed_base):
    random = np.random.default_rng(seed)
    other = {"name": "other", "urdf": random_tree(random, 3), "position": [5, 0, 0]}
    entry = {"name": "robot", "urdf": random_tree(random, random.integers(2, 16)), "position": [0, 0, 0]}
    placed = {"fixed_base": True} if fixed_base else {"position": [1, -2, 3], "rpy": random.normal(size=3).tolist()}
    check(simulate(robots=[other, entry | placed]), random, record_property)


@pytest.mark.parametrize(("description", "arguments"), REAL_ROBOTS)
def test_every_term_of_a_real_robot_matches(simulate, shared_robots, record_property, description, arguments):
    entry = {"name": "robot", "description": f"package://{description}", "xacro_args": arguments, "position": [0, 0, 0]}
    sim = simulate(package_paths=[str(shared_robots)], robots=[entry])
    random = np.random.default_rng(0)
    for _ in range(5):
        check(sim, random, record_property)

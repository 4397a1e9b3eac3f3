import numpy as np
import pinocchio
import pytest
from builders import joint, link, robot, rotation_of

TIMESTEP = 1e-3


def random_tree(random, size):
    parts = []
    for index in range(size):
        moments = random.uniform(0.06, 0.1, 3)
        parts.append(
            link(f"l{index}", random.uniform(0.5, 5), moments, random.normal(0, 0.2, 3), random.normal(size=3))
        )
        if index:
            kinds = ["revolute", "continuous", "prismatic"] + ["fixed"] * (index > 1)
            axis, parent = random.normal(size=3), f"l{random.integers(index)}"
            place = random.normal(0, 0.3, 3), random.normal(size=3)
            parts.append(
                joint(f"j{index}", random.choice(kinds), parent, f"l{index}", *place, axis / np.linalg.norm(axis))
            )
    return robot(*random.permutation(parts))


def worst_acceleration_error(sim, random):
    """One step's change in velocity over the timestep, against the articulated-body algorithm."""
    ours = sim.robots["robot"]
    description, floating = ours.description, not ours.description.fixed_base
    root = [pinocchio.JointModelFreeFlyer()] if floating else []
    model = pinocchio.buildModelFromXML(description.urdf, *root)
    joints = [joint for joint in description.joints if joint.kind != "fixed"]
    positions = {j.name: random.uniform(max(j.lower + 0.1, -1.5), min(j.upper - 0.1, 3)) for j in joints}
    # A light wrist must stay under its velocity limit, which Pinocchio's motors do not have.
    shares = dict(zip(ours.joint_names, np.minimum(1, 30 * np.diag(ours.mass_matrix())[-len(joints) :]), strict=True))
    efforts = {j.name: random.uniform(-3, 3) * shares[j.name] for j in joints}
    ours.set_joint_state(positions, {j.name: random.normal() for j in joints})
    ours.command_effort(efforts)
    sim.step(5)  # gives a floating base some speed

    q, v, tau = pinocchio.neutral(model), np.zeros(model.nv), np.zeros(model.nv)
    before, velocities = ours.link_pose(description.root), ours.joint_velocities
    turn = rotation_of(before).as_matrix()
    if floating:
        q[:7] = [*before.position, *before.quaternion]
        v[:6] = [*turn.T @ before.linear_velocity, *turn.T @ before.angular_velocity]
    theirs = [model.joints[model.getJointId(j.name)] for j in joints]
    for index, angle, velocity in zip(theirs, ours.joint_positions, velocities, strict=True):
        q[index.idx_q : index.idx_q + index.nq] = [np.cos(angle), np.sin(angle)] if index.nq == 2 else angle
        v[index.idx_v] = velocity
    spin = before.angular_velocity
    sim.step()
    for index, described, velocity in zip(theirs, joints, ours.joint_velocities, strict=True):
        # Damping is implicit, and friction is at its limit on a joint that slides.
        tau[index.idx_v] = (
            efforts[described.name] - described.damping * velocity - described.friction * np.sign(velocity)
        )
    expected = pinocchio.aba(model, model.createData(), q, v, tau)
    errors = (ours.joint_velocities - velocities) / TIMESTEP - [expected[index.idx_v] for index in theirs]
    if floating:
        after = ours.link_pose(description.root)
        errors = np.append(errors, (after.angular_velocity - spin) / TIMESTEP - turn @ expected[3:6])
        # The engine steps the velocity of the root's centre of mass.
        centre = model.inertias[1].lever
        start = before.linear_velocity + np.cross(spin, turn @ centre)
        end = after.linear_velocity + np.cross(after.angular_velocity, rotation_of(after).apply(centre))
        local = expected[:3] + np.cross(expected[3:6], centre) + np.cross(v[3:6], v[:3] + np.cross(v[3:6], centre))
        errors = np.append(errors, (end - start) / TIMESTEP - turn @ local)
    return np.abs(errors).max()


@pytest.mark.parametrize("fixed_base", [True, False])
@pytest.mark.parametrize("seed", range(20))
def test_accelerations_of_a_random_tree_match(simulate, record_property, seed, fixed_base):
    random = np.random.default_rng(seed)
    urdf = random_tree(random, random.integers(2, 16))
    sim = simulate(robots=[{"name": "robot", "urdf": urdf, "position": [0, 0, 0], "fixed_base": fixed_base}])
    error = worst_acceleration_error(sim, random)
    record_property("error", error)
    assert error < 1e-6


@pytest.mark.parametrize(
    ("description", "arguments"),
    [
        ("ur_description/urdf/ur_mocked.urdf.xacro", {"name": "ur5e", "ur_type": "ur5e"}),
        ("go2_description/xacro/robot.xacro", {"DEBUG": False}),
    ],
)
def test_accelerations_of_real_robots_match(simulate, shared_robots, record_property, description, arguments):
    entry = {"name": "robot", "description": f"package://{description}", "xacro_args": arguments, "position": [0, 0, 0]}
    entry["self_collision"] = False  # the Go2's tags ask for it, and Pinocchio has no contact
    sim = simulate(package_paths=[str(shared_robots)], robots=[entry])
    random = np.random.default_rng(0)
    error = max(worst_acceleration_error(sim, random) for _ in range(10))
    record_property("error", error)
    assert error < 1e-6

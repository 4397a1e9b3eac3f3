"""The same world in MuJoCo: the same links, inertias, shapes, friction, effort limits and step."""

import mujoco
import numpy as np
from transforms3d.quaternions import mat2quat

from sim_core import Simulation
from sim_core.description import data

_SHAPES = {
    "box": mujoco.mjtGeom.mjGEOM_BOX,
    "sphere": mujoco.mjtGeom.mjGEOM_SPHERE,
    "cylinder": mujoco.mjtGeom.mjGEOM_CYLINDER,
    "capsule": mujoco.mjtGeom.mjGEOM_CAPSULE,
    "mesh": mujoco.mjtGeom.mjGEOM_MESH,
}


def _add_link(spec: mujoco.MjSpec, body: mujoco.MjsBody, robot: data.Robot, name: str) -> None:
    link = next(link for link in robot.links if link.name == name)
    if link.inertial.mass > 0.0:
        body.explicitinertial, body.mass, body.ipos = True, link.inertial.mass, link.inertial.centre
        body.fullinertia = link.inertial.tensor[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]]
    for number, shape in enumerate(link.collisions):
        geom = body.add_geom(
            type=_SHAPES[shape.kind],
            size=0.5 * np.array(shape.size) if shape.kind == "box" else [shape.radius, 0.5 * shape.length, 0.0],
            pos=shape.origin[:3, 3],
            quat=mat2quat(shape.origin[:3, :3]),
            friction=[0.0, 0.0, 0.0],  # MuJoCo takes the greater of two values, so the ground's holds
            density=0.0,
            contype=1,
            conaffinity=0,  # no self-collision
        )
        if shape.hull is not None:
            geom.meshname = spec.add_mesh(name=f"{name}_{number}", uservert=shape.hull.ravel()).name
    for joint in robot.joints:
        if joint.parent == name:
            child = body.add_body(name=joint.child, pos=joint.origin[:3, 3], quat=mat2quat(joint.origin[:3, :3]))
            if joint.kind != "fixed":
                child.add_joint(name=joint.name, axis=joint.axis, damping=joint.damping, frictionloss=joint.friction)
                motor = spec.add_actuator(name=joint.name, target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
                motor.set_to_velocity(kv=joint.effort_limit)
                motor.forcerange = [-joint.effort_limit, joint.effort_limit]
            _add_link(spec, child, robot, joint.child)


def wheeled_peer(sim: Simulation) -> mujoco.MjModel:
    """A simulation's one wheeled robot on a plane, with MuJoCo's default solver and its advised integrator."""
    (robot,), terrain = sim.robots.values(), sim.world.terrain
    assert terrain is not None
    spec = mujoco.MjSpec()
    spec.compiler.fusestatic = True
    spec.option.timestep, spec.option.integrator = sim.world.timestep, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.worldbody.add_geom(
        type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1], friction=[terrain.material.friction, 0.0, 0.0]
    )
    root = spec.worldbody.add_body(name="root", pos=robot.link_pose(robot.description.root).position)
    root.add_freejoint()
    _add_link(spec, root, robot.description, robot.description.root)
    return spec.compile()

"""Moves positions by a displacement that is given along the DoFs."""

from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.jit.structs import Table
from sim_core.maths.rotations import turned, turned_euler_angles
from sim_core.rigid.dynamics.kinematics import put_quaternion, put_vector, quaternion_at, vector_at
from sim_core.rigid.model.model import BALL, FREE, NONE, Body, Model, Tree


@inline
def first_turning_dof(body: Body) -> int:
    """The first of three DoFs that make one rotation vector, if this body begins such a set."""
    if body.joint_kind == FREE:
        return body.first_dof + 3
    return body.first_dof if body.joint_kind == BALL and body.anchor == body.parent else NONE


@stage
def displace(model: Model, tree: Tree, old: Table[float], rates: Table[float], time: float, new: Table[float]) -> None:
    for index in range(tree.first_body, tree.end_body):
        body = model.bodies[index]
        place, dof = body.coordinate, body.first_dof
        if body.joint_kind == FREE:
            put_vector(new, place, vector_at(old, place) + vector_at(rates, dof) * time)
            put_quaternion(new, place + 3, turned(quaternion_at(old, place + 3), vector_at(rates, dof + 3) * time))
        elif body.joint_kind != BALL:
            new[place] = old[place] + rates[dof] * time
        elif first_turning_dof(body) != NONE:
            put_vector(new, place, turned_euler_angles(vector_at(old, place), vector_at(rates, dof) * time))

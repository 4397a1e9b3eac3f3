"""A weld between two entities, which is made where they are when it is commanded, and can be undone."""

from typing import Any

from sim_core.jit.kernel import inline, kernel
from sim_core.jit.stages import stage
from sim_core.jit.structs import Struct
from sim_core.maths.rotations import quaternion_of
from sim_core.maths.vectors import IDENTITY, ZERO, Mat3, Vec3, compose, into, square, transpose
from sim_core.rigid.collision.solids import place_solids
from sim_core.rigid.dynamics.kinematics import (
    forward_kinematics,
    mount_pose,
    point_velocity,
    put_quaternion,
    put_vector,
)
from sim_core.rigid.dynamics.sleep import wake
from sim_core.rigid.model.elements import Element, Plugin, Site, runs
from sim_core.rigid.model.model import NONE, Loop, Model
from sim_core.rigid.model.state import State
from sim_core.rigid.model.workspace import ELEMENT_FAILED, OK, Workspace
from sim_core.rigid.sampling.plugins import Sensor

MOVED = 0.01  # m or rad; no force opens a weld so far, so a pose has been set


class Child(Struct):
    """Its link's frame, in that of the parent link's body."""

    exists: bool
    is_free: bool  # whether it can be put where the parent is
    position: Vec3  # m
    rotation: Mat3


class Weld(Struct):
    is_attached: bool
    has_changed: bool
    is_torn: bool  # so that the child must be put back
    position: Vec3  # as the child's
    rotation: Mat3


class Hold:
    is_attached: bool = False
    has_held: bool = False
    position: Vec3 = ZERO  # as the child's
    rotation: Mat3 = IDENTITY


class DetachableJoint(Plugin):
    entry = "update"

    child_model: str
    child_link: str
    inputs: tuple[float, ...]  # one, which is positive to attach

    class State(Hold):
        pass

    @kernel
    def update(self, state: Hold, child: Child, weld: Weld) -> None:
        wanted, turn = child.exists and self.inputs[0] > 0.0, child.rotation - state.rotation
        gap = square(child.position - state.position) + 0.5 * (square(turn.x) + square(turn.y) + square(turn.z))
        was_moved = wanted and state.is_attached and gap > MOVED * MOVED
        weld.is_torn = was_moved and child.is_free
        weld.has_changed = wanted != state.is_attached or (was_moved and not child.is_free)
        if weld.has_changed:
            state.is_attached, state.position, state.rotation = wanted, child.position, child.rotation
        state.has_held |= wanted
        weld.is_attached, weld.position, weld.rotation = state.is_attached, state.position, state.rotation


class JointElement(Struct):
    element: Element
    child: Child
    weld: Weld
    loop: int  # NONE if there is no child, or if nothing can move it against the parent


@inline
def _carry_child(loop: Loop, weld: Weld, model: Model, state: State, work: Workspace) -> None:
    """Move all of it to where the weld holds it, as part of the setting of a pose. Doing so again changes nothing."""
    parent, (position, rotation) = work.kinematics.bodies[loop.first.body], mount_pose(loop.second, work.kinematics)
    turn = compose(compose(parent.rotation, weld.rotation), transpose(rotation))
    number = model.trees[model.bodies[loop.second.body].tree].first_body
    root, placed = model.bodies[number], work.kinematics.bodies[number]
    centre = parent.position + parent.rotation @ weld.position + turn @ (placed.position - position)
    put_vector(state.positions, root.coordinate, centre)
    put_quaternion(state.positions, root.coordinate + 3, quaternion_of(compose(turn, placed.rotation)))
    put_vector(state.velocities, root.first_dof, point_velocity(parent, centre))
    put_vector(state.velocities, root.first_dof + 3, parent.velocity.angular)
    forward_kinematics(model, state.positions, state.velocities, work.kinematics)
    place_solids(model, work.kinematics, work.solids)
    for tree in range(len(work.budgets)):
        work.budgets[tree].has_inertias = False


@stage
def tend_joint(own: JointElement, model: Model, state: State, work: Workspace) -> int:
    """Tell the loop whether it holds in this step, and where."""
    child, weld, work.stopped_by = own.child, own.weld, own.element.number
    if own.loop != NONE:
        body = work.kinematics.bodies[model.loops[own.loop].first.body]
        position, rotation = mount_pose(model.loops[own.loop].second, work.kinematics)
        child.position = into(body.rotation, position - body.position)
        child.rotation = compose(transpose(body.rotation), rotation)
    if not runs(own.element, child, weld):
        return ELEMENT_FAILED
    if own.loop != NONE:
        loop, closure = model.loops[own.loop], work.closures[own.loop]
        closure.is_attached, closure.position, closure.rotation = weld.is_attached, weld.position, weld.rotation
        if weld.is_torn:
            _carry_child(loop, weld, model, state, work)
        if weld.has_changed or weld.is_torn:
            wake(state, model.bodies[loop.second.body].tree)
    return OK


class Report(Sensor):
    message_type = "std_msgs/msg/String"
    sends_only_changes = True

    class State(Hold):
        pass

    class Reading:
        attached: float  # 1 or 0
        has_held: float  # likewise

    @kernel
    def measure(self, state: Hold, site: Site, reading: Reading) -> None:
        reading.attached, reading.has_held = state.is_attached, state.has_held

    def message(self, reading: Any) -> dict[str, Any]:
        """Nothing, until it has first held."""
        return {"data": "attached" if reading.attached else "detached"} if reading.has_held else {}

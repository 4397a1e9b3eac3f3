"""The seam for force elements: each is told where it is, and answers with a wrench or a joint's effort."""

import math
from typing import Any, ClassVar

from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.maths.spatial import Impedance, Spatial, moved_impedance
from sim_core.maths.vectors import ZERO, ZERO_MATRIX, Mat3, square
from sim_core.rigid.dynamics.kinematics import is_asleep, mount_pose, update_site
from sim_core.rigid.dynamics.sleep import wake
from sim_core.rigid.forces.loads import add_joint_load, apply_wrench, resist
from sim_core.rigid.model.elements import ForceLoad, Plugin, Site, runs
from sim_core.rigid.model.model import NONE, Model
from sim_core.rigid.model.state import State
from sim_core.rigid.model.workspace import ELEMENT_FAILED, OK, Workspace
from sim_core.rigid.sampling.noise import is_due


class Force(Plugin):
    """A force on a link or an object, or an effort in a joint."""

    entry = "compute"
    commanded: ClassVar[bool] = False  # whether it takes an effort command under its name, as a thruster does

    def compute(self, state: Any, site: Site, load: ForceLoad) -> None:
        """Fill in the load, which starts at zero."""
        raise NotImplementedError


@inline
def _size(matrix: Mat3) -> float:
    return square(matrix.x) + square(matrix.y) + square(matrix.z)


@inline
def _push(load: ForceLoad) -> float:
    return square(load.force) + square(load.torque) + load.effort**2


@inline
def _give(load: ForceLoad) -> float:
    return _size(load.stiffness) + _size(load.damping) + _size(load.angular_stiffness) + _size(load.angular_damping)


@stage
def compute_forces(model: Model, state: State, work: Workspace) -> int:
    """Ask the elements that are due. The others hold their last answer."""
    for index in range(len(model.forces)):
        force = model.forces[index]
        load = force.load
        if is_due(state.step, force.element.calls_per_step):
            update_site(model, state, work, force.attachment)
            load.force = load.torque = ZERO
            load.stiffness = load.damping = load.angular_stiffness = load.angular_damping = ZERO_MATRIX
            load.effort = load.joint_stiffness = load.joint_damping = 0.0
            load.lets_sleep, work.stopped_by = False, force.element.number
            if not runs(force.element, force.attachment.site, load):
                return ELEMENT_FAILED
            if not math.isfinite(_push(load) + _give(load) + load.joint_stiffness + load.joint_damping):
                return ELEMENT_FAILED
        if not load.lets_sleep and _push(load) > 0.0:
            wake(state, model.bodies[model.mounts[force.attachment.link].body].tree)
    return OK


@stage
def apply_elements(model: Model, state: State, work: Workspace) -> None:
    """Damping acts at the end of the step, and stiffness as a joint's spring does, so both are stable at any size."""
    lead, spring = model.timestep, 0.25 * model.timestep**2
    for index in range(len(model.forces)):
        attachment, load = model.forces[index].attachment, model.forces[index].load
        mount = model.mounts[attachment.link]
        if is_asleep(state, model.bodies[mount.body].tree):
            continue
        origin, rotation = mount_pose(mount, work.kinematics)
        point = origin + rotation @ attachment.position
        apply_wrench(model, work, attachment.link, Spatial(load.torque, load.force), point)
        if _give(load) > 0.0:
            angular = load.angular_damping * lead + load.angular_stiffness * spring
            impedance = Impedance(angular, ZERO_MATRIX, load.damping * lead + load.stiffness * spring)
            lever = point - work.kinematics.bodies[mount.body].reference
            resist(model, work, attachment.link, moved_impedance(impedance, lever))
        if attachment.joint != NONE:
            body = model.dofs[model.joints[attachment.joint].dof].body
            add_joint_load(work.loads[body], load.effort, load.joint_damping * lead + load.joint_stiffness * spring)

"""A step takes each point along a straight line, but one on a body that whirls cannot leave the sphere round that body.

Contacts that are found a step ahead would otherwise stop a propeller on ground that it clears.
"""

from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.maths.vectors import dot, norm, square
from sim_core.rigid.collision.solids import RESTING_MARGIN
from sim_core.rigid.dynamics.kinematics import point_velocity
from sim_core.rigid.model.model import Model
from sim_core.rigid.model.shapes import Solid
from sim_core.rigid.model.workspace import Workspace

LEAST_WHIRL = 0.1  # rad in a step; in less, a point leaves its circle by under 0.5% of the radius


@stage
def _keep_reachable(model: Model, work: Workspace, solid: Solid, side: float, approach: float) -> None:
    body, narrow, count = work.kinematics.bodies[solid.shape.body], work.narrow, 0
    radius = norm(solid.shape.position) + norm(solid.shape.half_size)
    travel = RESTING_MARGIN + model.timestep * norm(point_velocity(body, body.position))
    travel = max(travel, solid.margin - model.timestep * norm(body.velocity.angular) * radius)  # after a blow
    for index in range(narrow.candidate_count):
        candidate = narrow.candidates[index]
        gap = side * dot(candidate.normal, body.position - candidate.point) + (side > 0.0) * candidate.distance
        if gap <= radius + travel + approach:
            narrow.candidates[count] = candidate
            count += 1
    narrow.candidate_count = count


@inline
def drop_unreachable(model: Model, work: Workspace, solid: Solid, side: float, approach: float) -> None:
    """Of the candidates. `side` is 1 for their first solid and -1 for the other, which may come `approach` nearer."""
    if square(work.kinematics.bodies[solid.shape.body].velocity.angular) * model.timestep**2 > LEAST_WHIRL**2:
        _keep_reachable(model, work, solid, side, approach)

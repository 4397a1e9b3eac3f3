"""The one seam between bodies and the ground: every kind of terrain answers with contacts or with loads."""

from sim_core.maths.kernel import kernel
from sim_core.model.ground import NO_GROUND, RIGID
from sim_core.model.model import WORLD, Model
from sim_core.model.state import State
from sim_core.model.workspace import OK, Workspace
from sim_core.terrain.bekker import press_soil
from sim_core.terrain.relief import may_touch
from sim_core.terrain.rigid import collide_ground


@kernel
def meet_ground(model: Model, state: State, work: Workspace) -> int:
    ground = model.ground
    if ground.kind == NO_GROUND:
        return OK
    for shape in range(len(model.shapes)):
        if model.shapes[shape].body != WORLD and may_touch(ground.relief, work.solids[shape]):
            if ground.kind == RIGID:
                status = collide_ground(ground.relief, shape, work)
            else:
                status = press_soil(model, state.ruts, shape, work)
            if status != OK:
                return status
    return OK

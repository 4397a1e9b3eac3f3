"""The numbers that topics set in a stock part. Each is the velocity of a command, and so is stored as commands are."""

from sim_core.jit.stages import stage
from sim_core.jit.structs import Struct, Table
from sim_core.rigid.model.model import Model
from sim_core.rigid.model.state import State
from sim_core.rigid.model.workspace import OK, Workspace


class Relay(Struct):
    first: int  # of the world's commands
    inputs: Table[float]  # the part's key of that name


@stage
def relay_inputs(relay: Relay, _model: Model, _state: State, work: Workspace) -> int:
    for index in range(len(relay.inputs)):
        relay.inputs[index] = work.commands[relay.first + index].velocity
    return OK

"""The numbers that topics set in a plug-in. Each is the velocity of a command, and so is stored as commands are."""

from sim_core.jit.stages import stage
from sim_core.jit.structs import Struct, Table
from sim_core.rigid.model.model import Model
from sim_core.rigid.model.state import State
from sim_core.rigid.model.workspace import OK, Workspace
from sim_core.rigid.sampling.noise import is_due


class Relay(Struct):
    first: int  # of the world's commands
    inputs: Table[float]  # the stock part's key of that name


@stage
def relay_inputs(relay: Relay, _model: Model, _state: State, work: Workspace) -> int:
    for index in range(len(relay.inputs)):
        relay.inputs[index] = work.commands[relay.first + index].velocity
    return OK


class Key(Struct):
    """A view of one key of a user's plug-in. One of the two is empty."""

    number: Table[float]
    flag: Table[bool]
    is_button: bool


class Presses(Struct):
    seen: Table[float]  # for each key. A button's command counts its presses.


class KeyRelay(Struct):
    first: int  # of the world's commands
    calls_per_step: float
    keys: Table[Key]
    presses: Presses


@stage
def relay_keys(relay: KeyRelay, _model: Model, state: State, work: Workspace) -> int:
    for index in range(len(relay.keys)):
        key, value = relay.keys[index], work.commands[relay.first + index].velocity
        if len(key.number) > 0:
            key.number[0] = value
        elif not key.is_button:
            key.flag[0] = value != 0.0
        elif is_due(state.step, relay.calls_per_step):
            key.flag[0], relay.presses.seen[index] = value != relay.presses.seen[index], value
    return OK

"""The numbers that topics set in a plug-in. Each is the velocity of a command, and so is stored as commands are.

A message also lends the robot's joints to a controller that works on demand. The loan is a mark on each joint's
command, so any later command for that joint ends it, even one that repeats the last. Each such controller has one bit
of the mark, which lies in a term that the command does not use.
"""

from typing import Final

from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.jit.structs import Struct, Table
from sim_core.rigid.model.model import Model
from sim_core.rigid.model.state import Command, State
from sim_core.rigid.model.workspace import OK, Workspace
from sim_core.rigid.sampling.noise import is_due

MOST_BORROWERS: Final = 52  # on one robot, since a float holds so many bits
MARK: Final = 2.0**-900  # of the first, which is too small to mean anything as a voltage or an acceleration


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


@inline
def borrowers(command: Command) -> int:
    """A bit for each controller that its joint is lent to."""
    mark = command.acceleration if command.holds_voltage else command.voltage
    return int(mark * (1.0 / MARK)) if 0.0 < mark < MARK * 2.0**MOST_BORROWERS else 0


@inline
def lend(command: Command, bits: int) -> None:
    if command.holds_voltage:
        command.acceleration = MARK * (borrowers(command) | bits)
    else:
        command.voltage = MARK * (borrowers(command) | bits)

"""The buffers through which commands reach the paced loop and frames leave it."""

from sim_core.jit.atomics import load_acquire, swap
from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.jit.structs import Struct, Table, copy_table
from sim_core.rigid.model.model import Model
from sim_core.rigid.model.state import Control, State
from sim_core.rigid.sampling.noise import is_due
from sim_core.sensors.frame_layout import LENGTH, pack_frame


class Exchange(Struct):
    mailbox: Control  # the newest commands; a flood of them only overwrites it
    mailbox_held: int  # a lock that the loop tries and never waits for
    mailbox_fresh: bool
    frames: Table[float]  # a ring, (capacity, frame_length)
    wheel_slots: Table[int]  # see WheelMeter
    contact_samples: float  # for each step, of frames that carry the contact forces
    copy_samples: float  # likewise, of those that carry a medium's frozen copy
    most_copied: int  # bytes of those that may wait to be taken
    capacity: int
    frame_length: int  # the most that one may need
    written: int  # frames, ever
    taken: int
    framed_step: int  # of the newest frame


@inline
def _copy_commands(source: Control, target: Control) -> None:
    copy_table(source.commands, target.commands)
    target.push_count, target.wind = source.push_count, source.wind
    for index in range(source.push_count):
        target.pushes[index] = source.pushes[index]
    target.fault_count = source.fault_count
    for index in range(source.fault_count):
        target.faults[index] = source.faults[index]


@stage
def post_commands(exchange: Exchange, control: Control) -> None:
    while swap(exchange, "mailbox_held", 1):
        pass
    _copy_commands(control, exchange.mailbox)
    exchange.mailbox_fresh = True
    swap(exchange, "mailbox_held", 0)


@inline
def collect_commands(exchange: Exchange, control: Control) -> None:
    if not swap(exchange, "mailbox_held", 1):
        if exchange.mailbox_fresh:
            _copy_commands(exchange.mailbox, control)
            exchange.mailbox_fresh = False
        swap(exchange, "mailbox_held", 0)


@inline
def has_room(exchange: Exchange) -> bool:
    return exchange.written - load_acquire(exchange, "taken") < exchange.capacity


@inline
def put_frame(exchange: Exchange, model: Model, state: State) -> None:
    place = (exchange.written % exchange.capacity) * exchange.frame_length
    contacts = is_due(state.step, exchange.contact_samples) and exchange.contact_samples > 0.0
    pack_frame(model, state, exchange.wheel_slots, contacts, exchange.frames, place)
    exchange.framed_step = state.step
    swap(exchange, "written", exchange.written + 1)


@stage
def take_frame(exchange: Exchange, values: Table[float]) -> int:
    """Copy out the oldest waiting frame and return its length, or zero if there is none."""
    if exchange.taken == load_acquire(exchange, "written"):
        return 0
    start = (exchange.taken % exchange.capacity) * exchange.frame_length
    length = int(exchange.frames[start + LENGTH])
    for index in range(length):
        values[index] = exchange.frames[start + index]
    swap(exchange, "taken", exchange.taken + 1)
    return length

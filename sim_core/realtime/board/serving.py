"""What the paced loop does for its boards in each step: send, listen, and lend them the motors.

Only `await_answers` blocks. The rest makes a bounded number of calls on a bounded number of bytes, whatever arrives.
"""

from sim_core.jit.atomics import now, sleep_until
from sim_core.jit.kernel import inline, kernel
from sim_core.jit.stages import stage, stage_of
from sim_core.jit.structs import Table, copy_table
from sim_core.realtime.board.ports import await_input, read, receive_from, send_to, write
from sim_core.realtime.board.protocol import (
    ACCEPTED,
    CORRUPT,
    DUTY,
    EFFORT,
    FOREIGN,
    HELLOS,
    INVALID,
    LATE,
    LOST,
    MISSED,
    POSITION,
    REPEATED,
    SENT,
    UNSENT,
    UNUSED,
    VELOCITY,
    VOLTAGE,
    WATCHDOG_TRIPS,
    Link,
    Port,
    can_be_obeyed,
    classify,
    command_of,
    frames_behind,
    stuff,
    unstuff,
    write_sensors,
)
from sim_core.rigid.dynamics.faults import packet_loss
from sim_core.rigid.model.declared import NEVER
from sim_core.rigid.model.model import NONE, Model
from sim_core.rigid.model.state import Control, State
from sim_core.rigid.sampling.noise import is_due, uniform

MOST_DATAGRAMS = 32  # read from one link in one step
LONGEST_POLL = 20  # ms; how soon a request to stop, pause or hold is seen
IDLE_WAIT = 1_000_000  # ns, on a device that has gone
PATIENCE = 1_000_000_000  # ns that a controller keeps its link while the clock stands waiting for it
OUTWARDS, INWARDS = 0, 1  # the channels of packet loss's draws


@inline
def _is_lost(link: Link, control: Control, step: int, direction: int) -> bool:
    return uniform(link.stream, step, direction) < packet_loss(control, link.robot, step)


@inline
def _holds_clock(link: Link) -> bool:
    if not link.present:
        return False
    return link.owes_answer and (link.lockstep or link.holds_start) if link.greeted else link.holds_start


@kernel
def _transmit(link: Link) -> None:
    """A frame that the system has no room for is dropped: the next one is more use than a late one."""
    port = link.port
    if port.is_stream:
        length = stuff(link.outgoing, port.line_out)
        whole = write(port.descriptor, port.line_out, length) == length
    else:
        whole = send_to(port.descriptor, link.outgoing, port.peer) == len(link.outgoing)
    link.counters[SENT if whole else UNSENT] += 1
    link.quiet_since = now()


@stage_of("board")
def send_sensors(links: Table[Link], model: Model, state: State, control: Control) -> None:
    """A second call in the same step does nothing."""
    for number in range(len(links)):
        link = links[number]
        if not link.present or link.served_step == state.step:
            continue
        is_first, link.served_step = link.served_step == NONE, state.step
        link.quiet_steps += 1
        link.command_age += 1
        if is_first or is_due(state.step, link.frames_per_step):
            link.counters[MISSED] += link.greeted and link.owes_answer
            link.sequence += 1
            link.owes_answer = not _is_lost(link, control, state.step, OUTWARDS)
            write_sensors(link, model, state)
            if not link.owes_answer:
                link.counters[LOST] += 1
            elif link.greeted:
                _transmit(link)


@inline
def _is_from_peer(port: Port) -> bool:
    differing = 0
    for index in range(len(port.peer)):
        differing += port.peer[index] != port.sender[index]
    return differing == 0


@inline
def _is_vacant(link: Link) -> bool:
    if not link.greeted or link.quiet_steps >= link.watchdog_steps:
        return True
    return _holds_clock(link) and now() - link.quiet_since > PATIENCE


@kernel
def _take_commands(link: Link, control: Control) -> int:
    """Obey the whole commands in hand if they are fresh and sound. Returns their counter."""
    behind = frames_behind(link)
    if behind == link.sequence - link.answered:
        return REPEATED
    if behind > link.sequence - link.answered or behind > link.watchdog_steps * link.frames_per_step:
        return LATE
    # Even commands that are refused are an answer: in lockstep the controller would only give the same again.
    link.answered = link.sequence - behind
    link.owes_answer = link.owes_answer and behind > 0
    if _is_lost(link, control, link.served_step - behind, INWARDS):
        return LOST
    if not can_be_obeyed(link):
        return INVALID
    for number in range(len(link.actuators)):
        link.actuators[number].mode, link.actuators[number].value = command_of(link, number)
    link.command_age, link.tripped = 0, False
    return ACCEPTED


@kernel
def _take_frame(link: Link, control: Control, length: int) -> None:
    port, outcome = link.port, classify(link, length)
    if outcome == HELLOS and _is_vacant(link):
        copy_table(port.sender, port.peer)
        link.greeted = True
    if not port.is_stream and link.greeted and not _is_from_peer(port):
        outcome = FOREIGN
    elif outcome == ACCEPTED and not link.greeted:
        outcome = LATE  # it answers an earlier run
    elif outcome in (HELLOS, ACCEPTED):
        link.quiet_steps, link.quiet_since = 0, now()
        if outcome == ACCEPTED:
            outcome = _take_commands(link, control)
    link.counters[outcome] += 1


@kernel
def _read_stream(link: Link, control: Control) -> bool:
    port = link.port
    count = read(port.descriptor, port.line_in)
    for index in range(count):
        if port.line_in[index] != 0:
            if port.gathered < len(link.incoming):
                link.incoming[port.gathered] = port.line_in[index]
            port.gathered += 1
        elif port.gathered > 0:
            if port.gathered > len(link.incoming):
                link.counters[CORRUPT] += 1
            else:
                _take_frame(link, control, unstuff(link.incoming, port.gathered))
            port.gathered = 0
    return count > 0


@kernel
def _read_datagrams(link: Link, control: Control) -> bool:
    port = link.port
    for count in range(MOST_DATAGRAMS):
        length = receive_from(port.descriptor, link.incoming, port.sender, port.sender_length)
        if length < 0:
            return count > 0
        _take_frame(link, control, length)
    return True


@stage_of("board")
def _listen(link: Link, control: Control) -> bool:
    """Take what has come, and return whether anything had. A hello gets the frame that is still unanswered."""
    hellos = link.counters[HELLOS]
    heard = _read_stream(link, control) if link.port.is_stream else _read_datagrams(link, control)
    if link.counters[HELLOS] > hellos and link.owes_answer:
        _transmit(link)
    return heard


@stage
def receive_commands(links: Table[Link], control: Control) -> bool:
    """Returns whether the step may be taken: false while a link holds the clock."""
    ready = True
    for number in range(len(links)):
        if links[number].present:
            _listen(links[number], control)
            ready = ready and not _holds_clock(links[number])
    return ready


@stage_of("board")
def await_answers(links: Table[Link], control: Control) -> bool:
    """Sleep a little, or until the first link that holds the clock has input. True if it holds the very first step."""
    for number in range(len(links)):
        link = links[number]
        if _holds_clock(link):
            if await_input(link.port.poll_request, LONGEST_POLL) and not _listen(link, control):
                sleep_until(now() + IDLE_WAIT)
            return link.holds_start
    return False


@inline
def _watch(link: Link) -> None:
    """The watchdog. It leaves alone the joints that the board never drove, such as a pendulum's pivot."""
    if link.counters[ACCEPTED] > 0 and not link.tripped and link.command_age >= link.watchdog_steps:
        link.tripped = True
        link.counters[WATCHDOG_TRIPS] += 1
        for number in range(len(link.actuators)):
            actuator = link.actuators[number]
            if actuator.mode != UNUSED:
                actuator.mode, actuator.value = VELOCITY if link.brakes and number < link.joint_count else EFFORT, 0.0


@stage
def lend_motors(links: Table[Link], control: Control) -> None:
    """Put the boards' commands in place of the others, for one step."""
    for number in range(len(links)):
        link = links[number]
        if not link.present:
            continue
        link.holds_start = False
        _watch(link)
        for place in range(len(link.actuators)):
            actuator = link.actuators[place]
            mode, value, command = actuator.mode, actuator.value, control.commands[actuator.index]
            link.displaced[place] = command
            if mode != UNUSED:
                command.holds_position, command.holds_velocity = mode == POSITION, mode == VELOCITY
                command.holds_voltage = mode >= VOLTAGE
                command.position = value if mode == POSITION else 0.0
                command.velocity = value if mode == VELOCITY else 0.0
                command.effort = value if mode == EFFORT else 0.0
                command.voltage = value * actuator.supply if mode == DUTY else value if mode == VOLTAGE else 0.0
                command.acceleration, command.expires, command.of_drive, command.parked = 0.0, NEVER, False, False
                command.lent_to = 0


@stage
def return_motors(links: Table[Link], control: Control) -> None:
    for number in range(len(links)):
        link = links[number]
        for place in range(len(link.actuators) if link.present else 0):
            control.commands[link.actuators[place].index] = link.displaced[place]

"""A runner's boards, as Python sees them."""

import logging
from contextlib import ExitStack

from sim_core.api.engine import Engine
from sim_core.api.spawning import is_same
from sim_core.assembly.world import Assembly
from sim_core.description import data
from sim_core.description import data as board_data
from sim_core.description.robot.board import part_counts
from sim_core.jit.structs import Byte, Short, Table
from sim_core.realtime.board.ports import ADDRESS_BYTES, open_port, poll_request
from sim_core.realtime.board.protocol import (
    COUNTERS,
    UNUSED,
    VERSION,
    Actuator,
    Link,
    Port,
    commands_length,
    sensors_length,
    stuffed_length,
)
from sim_core.rigid.model.model import NONE
from sim_core.rigid.model.state import Command
from sim_core.rigid.sampling.noise import stream_of

logger = logging.getLogger("grouser")

LEAST_READ = 1024  # bytes of a stream in one step
ALWAYS_SHOWN = ("sent", "accepted", "watchdog_trips")
MISTAKES = {  # counters that point to a fault in the set-up, and not on the line
    "wrong_version": f"a frame from its board is not of version {VERSION}. Build with this release's grouser_board.h.",
    "wrong_size": "commands from its board have the wrong number of joints or thrusters. Copy the sensor frame's.",
    "invalid": "commands from its board hold a value that is not finite, or a mode that a motor or thruster lacks.",
    "foreign": "a second sender is writing to its board's port, and is ignored while the first is live.",
}


def _build_link(world: data.World, robot: data.Robot, settings: board_data.Board) -> Link:
    joints, thrusters, imus = part_counts(robot)
    outgoing, incoming = sensors_length(joints, imus), stuffed_length(commands_length(joints + thrusters))
    port = Port(
        descriptor=NONE,
        is_stream=not isinstance(settings.port, board_data.Udp),
        peer=Table(Byte, ADDRESS_BYTES),
        sender=Table(Byte, ADDRESS_BYTES),
        sender_length=Table(Short, 1),
        line_out=Table(Byte, stuffed_length(outgoing)),
        line_in=Table(Byte, max(LEAST_READ, 4 * incoming)),
    )
    return Link(
        port=port,
        stream=stream_of(world.seed, robot.name, "/board"),
        frames_per_step=min(settings.rate * world.timestep, 1.0),
        step_time=1e9 * world.timestep,
        watchdog_steps=round(settings.watchdog / world.timestep),
        brakes=settings.safe_state == "brake",
        lockstep=settings.lockstep,
        holds_start=settings.wait,
        joint_count=joints,
        actuators=Table(Actuator, joints + thrusters),
        displaced=Table(Command, joints + thrusters),
        imus=Table(int, imus),
        outgoing=Table(Byte, outgoing),
        incoming=Table(Byte, max(incoming, LEAST_READ // 4)),
        counters=Table(int, len(COUNTERS)),
        served_step=NONE,
    )


class Board:
    """One robot's link. It may be read from any thread."""

    def __init__(self, robot: data.Robot, settings: board_data.Board, parts: Link, live: Link) -> None:
        """`parts` owns the tables, and `live` is the copy of it that the loop works on."""
        self.port = settings.port  # once it is open, with the number that `udp: 0` got
        self._robot, self._settings, self._parts, self._live = robot.name, settings, parts, live
        self._description = robot
        self._reported_trips, self._reported_tripped = 0, False
        self._unreported = dict(MISTAKES)

    @property
    def counters(self) -> dict[str, int]:
        return dict(zip(COUNTERS, self._parts.counters.array.tolist(), strict=True))

    @property
    def tripped(self) -> bool:
        """Whether the watchdog has the motors now."""
        return bool(self._live.tripped)

    @property
    def summary(self) -> str:
        if not self._live.present:
            state = "its robot is deleted"
        elif self.tripped:
            state = f"watchdog tripped, motors {self._settings.safe_state}"
        elif self._live.greeted:
            state = "connected"
        else:
            state = "the clock waits for a controller" if self._live.holds_start else "no controller"
        counts = [f"{name} {count}" for name, count in self.counters.items() if count or name in ALWAYS_SHOWN]
        return f"{self.port}: {state}; {', '.join(counts).replace('_', ' ')}"

    def open(self, closing: ExitStack) -> None:
        port = self._parts.port
        port.descriptor, self.port = open_port(self._robot, self.port, closing)
        port.poll_request = poll_request(port.descriptor)

    def bind(self, assembly: Assembly) -> None:
        """Find the robot's parts, which move in the tables when others come and go."""
        robots, actuators = assembly.world.robots, self._parts.actuators.array
        number = next((at for at, robot in enumerate(robots) if is_same(robot, self._description)), None)
        self._live.present = number is not None
        if number is None:
            actuators["mode"] = UNUSED
            return
        index, self._live.robot = assembly.robots[self._robot], number
        thrusters = [index.commands[each.name] for each in self._description.thrusters]
        actuators["index"] = [*index.joints.values(), *thrusters]
        actuators["supply"][: len(index.joints)] = assembly.model.joints.array["voltage"][list(index.joints.values())]
        self._parts.imus.array[:] = list(index.imus.values())

    def start_afresh(self) -> None:
        """Forget the commands for a state that is gone, and those on their way, and send the new state at once."""
        live = self._live
        live.served_step, live.answered, live.owes_answer = NONE, live.sequence, False
        if not live.tripped:
            self._parts.actuators.array["mode"] = UNUSED

    def report(self) -> None:
        counters = self.counters
        for name in [name for name in self._unreported if counters[name]]:
            logger.warning("%s: %s", self._robot, self._unreported.pop(name))
        if (trips := counters["watchdog_trips"]) > self._reported_trips:
            self._reported_trips, self._reported_tripped = trips, True
            message = "%s: the watchdog tripped: no command from its board for %g s, so its motors %s."
            logger.warning(message, self._robot, self._settings.watchdog, self._settings.safe_state)
        if self._reported_tripped and not self.tripped:
            self._reported_tripped = False
            logger.warning("%s: its board has the motors again.", self._robot)


class Boards(dict[str, Board]):
    """By robot. Making them opens nothing."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._resets, world = engine, engine.resets, engine.world
        robots = [*engine.loaded_world.robots, *world.robots]  # a reset brings back those that are deleted now
        wired = list({robot.name: (robot, robot.board) for robot in robots if robot.board}.values())
        parts = [_build_link(world, robot, settings) for robot, settings in wired]
        self.links = Table.of(Link, parts)
        for number, (robot, settings) in enumerate(wired):
            self[robot.name] = Board(robot, settings, parts[number], self.links[number])
        self._closing = ExitStack()
        self.fit()

    def open(self) -> None:
        """All the ports, or none."""
        self.fit()
        with ExitStack() as closing:
            for board in self.values():
                board.open(closing)
            self._closing = closing.pop_all()

    def close(self) -> None:
        self._closing.close()

    def fit(self) -> None:
        """Follow what was done to the simulation while the loop was at rest."""
        for board in self.values():
            board.bind(self._engine.assembly)
            if self._engine.resets != self._resets:
                board.start_afresh()
        self._resets = self._engine.resets

    def report(self) -> None:
        """Log what the watchdogs have done since the last call, and the first of each kind of mistake."""
        for board in self.values():
            board.report()

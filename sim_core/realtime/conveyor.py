"""The Python side of the exchange: it hands commands to the loop, and turns what comes back into frames."""

import threading
from collections import deque

from sim_core.api.simulation import Simulation, engine_of
from sim_core.assembly.memory import allocate_control
from sim_core.jit.structs import Table
from sim_core.realtime.exchange import Exchange, post_commands, take_frame
from sim_core.rigid.model.model import NONE
from sim_core.rigid.sampling.noise import is_due
from sim_core.sensors.frame import Frame
from sim_core.sensors.frame_layout import STEP, frame_length

FEWEST_FRAMES = 32  # in the ring, and the most that are taken at a time
RING_BYTES = 64 << 20
WAITING_GRAIN_BYTES = 64 << 20  # in the frames not yet taken, beyond which the loop waits


class Conveyor:
    def __init__(self, simulation: Simulation, capacity: int, grain_samples: float, contact_samples: float) -> None:
        self._simulation, self._engine = simulation, engine_of(simulation)
        self._capacity, self._grain_samples = capacity, grain_samples
        self._contact_samples = contact_samples
        self._carries_contacts = True
        self._lock = threading.Lock()
        self._waiting: deque[Frame] = deque()  # older than any in the ring
        self._newest = NONE, NONE  # the step and resets of the last frame queued
        self.fit()

    def fit(self) -> None:
        """Make buffers for the simulation's present entities. The loop must be at rest, and the ring cleared."""
        engine, parts = self._engine, self._engine.assembly
        length = frame_length(parts, self._contact_samples > 0.0)
        capacity = max(min(self._capacity, RING_BYTES // (8 * length)), FEWEST_FRAMES)
        with self._lock:
            self.exchange = Exchange(
                mailbox=allocate_control(parts.model),
                frames=Table(float, capacity * length),
                wheel_slots=engine.wheel_index.slots,
                contact_samples=self._contact_samples * self._carries_contacts,
                copy_samples=self._grain_samples,
                most_copied=WAITING_GRAIN_BYTES,
                capacity=capacity,
                frame_length=length,
                framed_step=NONE,
            )
            self.control, self._spare = allocate_control(parts.model), Table(float, length)
            self.latest = engine.present()
        self.post_commands()

    def post_commands(self) -> None:
        post_commands(self.exchange, self._engine.assembly.control)

    def carry_contacts(self, wanted: bool) -> None:
        with self._lock:
            self._carries_contacts, self.exchange.contact_samples = wanted, self._contact_samples * wanted

    @property
    def is_empty(self) -> bool:
        return not self._waiting and self.exchange.taken == self.exchange.written

    def clear_ring(self) -> None:
        """Its frames wait on, whatever becomes of the simulation's entities."""
        with self._lock:
            for _ in range(self.exchange.written - self.exchange.taken):
                self._unload()

    def frame_present(self, *, again: bool = False) -> None:
        """While the loop is at rest: clear the ring, and see that the last frame shows the present."""
        parts = self._engine.assembly
        self.clear_ring()
        with self._lock:
            if again or self.exchange.framed_step != parts.state.step:
                grains = is_due(int(parts.state.step), self._grain_samples)
                frame = self._engine.present(copy_grains=grains, contacts=self.exchange.contact_samples > 0.0)
                frame.repeats = self._newest == (frame.step, frame.resets)
                self.exchange.framed_step, self.latest, self._newest = frame.step, frame, (frame.step, frame.resets)
                self._waiting.append(frame)

    def take(self) -> list[Frame]:
        with self._lock:
            while len(self._waiting) < FEWEST_FRAMES and self._unload():
                pass
            return [self._waiting.popleft() for _ in range(min(len(self._waiting), FEWEST_FRAMES))]

    def _unload(self) -> bool:
        if length := take_frame(self.exchange, self._spare):
            engine, values = self._engine, self._spare.array[:length].copy()
            grains = engine.assembly.copies.take_frame(int(values[STEP]))
            self.latest = Frame(engine.assembly, values, grains, engine.resets)
            self._waiting.append(self.latest)
            self._newest = self.latest.step, self.latest.resets
            if self.latest.step not in engine.edge_watch.looked:
                engine.edge_watch.look(self.latest)
        return length > 0

"""Refuses a batch that would not fit in memory, before it has taken much."""

from collections.abc import Callable

from sim_core.assembly.world import Assembly
from sim_core.batch.families import Family
from sim_core.description import DescriptionError
from sim_core.host.memory import memory_at_hand, memory_in_use

CLEAR_GROWTH = 32 << 20  # bytes; less may be the allocator's doing, and not the worlds'
FIRST_WRITTEN = 16 << 10  # bytes of a clone's tables that are empty at first: its contacts, pushes and samples


def _soil_bytes(parts: Assembly) -> float:
    return parts.soil.memory_at_start(parts.work.solids) if parts.soil else 0.0


class MemoryWatch:
    """Foresees what all of a batch's worlds will need, from those that it has been told of."""

    def __init__(self, count: int) -> None:
        self._count, self._at_hand, self._first = count, memory_at_hand(), 0
        self._known, self._promised = 0, 0.0  # worlds, and their bytes not resident yet

    def note_built(self, parts: Assembly) -> None:
        self._note(parts, 1, _soil_bytes(parts))

    def clone(self, make: Callable[[], Family], parts: Assembly, count: int) -> Family:
        try:
            family = make()
        except OSError as error:
            raise DescriptionError(
                f"{self._count:,} worlds of {parts.world.name!r} need more addresses than the system will reserve "
                f"({error.strerror}). Make a smaller batch, or raise `ulimit -v`"
            ) from None
        self._note(
            parts, count, FIRST_WRITTEN + _soil_bytes(parts) + sum(map(family.copies.written_bytes, family.layers))
        )
        return family

    def _note(self, parts: Assembly, count: int, promised: float) -> None:
        resident = memory_in_use()[1]
        self._first = self._first or resident  # the first world also pays for the compiled code
        self._known, self._promised = self._known + count, self._promised + count * promised
        grown = resident - self._first
        each = self._promised / self._known + (grown / (self._known - 1) if grown > CLEAR_GROWTH else 0.0)
        if each * self._count > self._at_hand:
            raise DescriptionError(
                f"{self._count:,} worlds of {parts.world.name!r} need at least {1e-9 * each * self._count:.3g} GB of "
                f"memory, and {1e-9 * self._at_hand:.3g} GB are available. Make a batch of fewer than "
                f"{int(self._at_hand / each) + 1:,}"
            )

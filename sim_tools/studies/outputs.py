"""The names of outputs, such as `max_sinkage.front_left`: a statistic over time, a quantity, and a part."""

from collections.abc import Collection
from dataclasses import dataclass

from sim_core.description.errors import Place, suggest

from .scenario_schema import CONDITIONS

STATISTICS = ("final", "mean", "min", "max", "peak", "rms")
ANGLES = ("roll", "pitch", "yaw", "tilt")
# By what they are measured on, with their units.
QUANTITIES = {
    "body": {
        **dict.fromkeys(("x", "y", "z", "distance", "displacement"), "m"),
        **dict.fromkeys(ANGLES, "rad"),
        **{f"{angle}_deg": "deg" for angle in ANGLES},
        **{"speed": "m/s", "turn_rate": "rad/s", "kinetic_energy": "J"},
    },
    "wheel": {"slip": "", "sinkage": "m", "slip_angle": "rad", "drawbar_pull": "N", "side_force": "N", "load": "N"},
    "joint": {"position": "", "velocity": "", "effort": ""},
    "motors": {"power": "W", "energy": "J"},
    "route": {"waypoints": "", "path_error": "m", "goal_distance": "m"},
    "clock": {"time": "s"},
    "condition": dict.fromkeys(CONDITIONS, ""),
}
SOURCES = {quantity: source for source, quantities in QUANTITIES.items() for quantity in quantities}
WITH_PARTS = ("body", "wheel", "joint")


@dataclass(frozen=True)
class Output:
    name: str
    statistic: str
    source: str  # a key of QUANTITIES, or "script"
    quantity: str
    part: str = ""

    @property
    def unit(self) -> str:
        return QUANTITIES.get(self.source, {}).get(self.quantity, "")


def read_output(name: str, records: Collection[str], place: Place) -> Output:
    """`records` are the script's own quantities."""
    first, _, after = name.partition("_")
    statistic, rest = (first, after) if first in STATISTICS and name not in records else ("final", name)
    if rest in records:
        return Output(name, statistic, "script", rest)
    quantity, _, part = rest.partition(".")
    if quantity not in SOURCES:
        raise place.error(f"{quantity!r} is not a quantity. {suggest(quantity, [*SOURCES, *records])}")
    source = SOURCES[quantity]
    if part and (source not in WITH_PARTS or part in STATISTICS):
        advice = f"; write {part}_{quantity}" if part in STATISTICS else ""
        raise place.error(f"{quantity} has no part {part!r}{advice}")
    if source == "condition" and name != quantity:
        raise place.error(f"{quantity} is yes if it ever held, and takes no statistic")
    return Output(name, statistic, source, quantity, part)

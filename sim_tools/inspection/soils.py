"""`grouser soils`: the soil library, for a terminal of 80 columns or as JSON."""

import json
import textwrap
from collections.abc import Iterator
from typing import Any

from sim_core.description.errors import DescriptionError, suggest
from sim_core.description.soil.library import SOILS, UNITS, Value

WIDTH = 80
MARKS = {"measured": " ", "fitted": "~", "assumed": "*"}
# Each key's heading, and its unit as far as the column has room.
COLUMNS = {
    "n": ("n", ""),
    "kc": ("kc", ""),
    "kphi": ("kphi", ""),
    "cohesion": ("cohesion", "Pa"),
    "friction_angle_deg": ("phi", "deg"),
    "shear_modulus": ("K", "m"),
    "density": ("density", "kg/m^3"),
    "repose_angle_deg": ("repose", "deg"),
}
LEGEND = (
    "* assumed, ~ fitted, otherwise measured.",
    f"kc is in {UNITS['kc']} and kphi in {UNITS['kphi']}.",
    "phi is the friction angle, and K is Janosi and Hanamoto's shear modulus.",
    "`grouser soils NAME` gives every value of one soil, with its source.",
)


def show_soils(name: str | None, as_json: bool) -> None:
    if name is not None and name not in SOILS:
        raise DescriptionError(f"there is no soil named {name!r}. {suggest(name, SOILS)}")
    if as_json:
        print(json.dumps(record(name) if name else [record(each) for each in SOILS], indent=2))
    else:
        print("\n".join(describe(name) if name else table()))


def record(name: str) -> dict[str, Any]:
    soil = SOILS[name]
    values = {
        key: {"value": value.number, "unit": UNITS[key], "basis": value.basis, "source": value.source}
        for key, value in soil.values.items()
    }
    return {"name": name, "summary": soil.summary, "law": "bekker", "colour": soil.colour, "values": values}


def marked(value: Value) -> str:
    return f"{value.number:{'.0f' if value.number >= 1000 else '.4g'}}{MARKS[value.basis]}"


def table() -> Iterator[str]:
    rows = [["", *(f"{heading[line]} " for heading in COLUMNS.values())] for line in (0, 1)]
    rows += [[name, *(marked(soil.values[key]) for key in COLUMNS)] for name, soil in SOILS.items()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        yield " ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()
    yield ""
    yield from LEGEND


def describe(name: str) -> Iterator[str]:
    soil = SOILS[name]
    yield f"{name}: {soil.summary}"
    groups: dict[tuple[str, str], list[str]] = {}
    for key, value in soil.values.items():
        groups.setdefault((value.basis, value.source), []).append(f"  {key:<20}{value.number:.8g} {UNITS[key]}")
    for (basis, source), lines in groups.items():
        yield ""
        yield from textwrap.wrap(f"{basis.capitalize()}: {source}", WIDTH)
        yield from map(str.rstrip, lines)

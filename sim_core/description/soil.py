"""Builds a soil from its keys, a file of them or the library."""

import math
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from .data import Note, Soil
from .errors import Place
from .packages import Packages
from .soil_checks import faults
from .soil_schema import SoilKeys
from .soils import SOILS, USUAL_REPOSE, usual_repose
from .validation import explain
from .yaml_file import read_yaml

# The keys that describe a soil whole; the others have defaults that suit any.
MAIN_KEYS = ("n", "kc", "kphi", "cohesion", "friction_angle_deg", "shear_modulus", "density")
Settings = dict[str, Any]


def build_soil(keys: SoilKeys, cell: float, place: Place, packages: Packages, notes: list[Note]) -> Soil:
    """The keys come first, then those of the file that they name, then the library soil's."""
    own, base, fitted = given(keys), keys.base, set(keys.uncertainty)
    places, source = {key: place / key for key in own}, place
    if base and base not in SOILS:
        with place.blame():
            file = packages.locate(base, place.file.parent)
        filed, source = read_soil_file(file)
        base, fitted = filed.base, fitted | (filed.uncertainty.keys() - own.keys())
        places = {key: source / key for key in given(filed)} | places
        own = {"name": file.stem} | given(filed) | own
    if own.get("law") == "reece" and not {"kc", "kphi"} <= own.keys():
        raise places["law"].error("Reece's law needs its own kc and kphi, which are pure numbers; give both")
    if not base and (left_out := [key for key in MAIN_KEYS if key not in own]):
        notes.append(Note("assumed", f"{place.key_path}: dry_sand's {', '.join(left_out)}"))

    soil = to_soil(base or "dry_sand", own)
    for key, problem in faults(soil, cell, fitted):
        raise places.get(key, source).error(problem)
    return soil


def given(keys: SoilKeys) -> Settings:
    return keys.model_dump(exclude_none=True, exclude={"base", "uncertainty"})


def library_soil(name: str) -> Soil:
    return to_soil(name, {})


def to_soil(base: str, changes: Settings) -> Soil:
    known = SOILS[base]
    values: Settings = {key: value.number for key, value in known.values.items() if value.source != USUAL_REPOSE}
    values |= {"name": "custom" if changes.keys() - {"label"} else base, "colour": known.colour} | changes
    values.setdefault("repose_angle_deg", usual_repose(values["friction_angle_deg"], values["cohesion"]))
    for angle in ("friction_angle", "repose_angle"):
        values[angle] = math.radians(values.pop(f"{angle}_deg"))
    values["colour"] = (*values["colour"], 1.0)[:4]
    return Soil(**values)


def read_soil_file(file: Path) -> tuple[SoilKeys, Place]:
    content, top = read_yaml(file, "soil", "base: dry_sand")
    try:
        keys = SoilKeys.model_validate(content)
    except ValidationError as error:
        raise explain(error.errors()[0], top) from None
    if keys.base and keys.base not in SOILS:
        raise (top / "base").error(f"{keys.base!r} is a file, but a soil file can build only on a library soil")
    return keys, top

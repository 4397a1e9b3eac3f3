"""The virtual bevameter: plate and shear runs on grains, and the Bekker soil that fits them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mean, stdev

import numpy as np

from sim_tools.measurements.trials import PlateTrial, ShearTrial
from sim_tools.rigs.bed import Bed, RigError
from sim_tools.rigs.files import find_rig, load_rig
from sim_tools.rigs.plate import Plate, run_plate
from sim_tools.rigs.results import column
from sim_tools.rigs.schema import BevameterKeys
from sim_tools.rigs.shear import lid_need, run_shear
from sim_tools.rigs.trough import Trough, sized
from sim_tools.soil_fit.estimates import Estimate
from sim_tools.soil_fit.fit import SoilFit, fit_trials

# In the grains' diameters, where the file gives none:
PLATES = (5.0, 7.0, 9.0)
SINKAGE = 2.5
DISPLACEMENT = 4.0


def _press(file: Path, bed: Bed, plates: Sequence[Plate], sinkage: float) -> list[PlateTrial]:
    trials = []
    for plate in plates:
        points = run_plate(bed, plate, sinkage)
        length = max(plate.width, plate.length) if plate.length else None
        trials.append(PlateTrial(file, plate.narrowest, length, column(points, "sinkage"), column(points, "pressure")))
    return trials


def _drag(file: Path, bed: Bed, pressures: Sequence[float], displacement: float) -> list[ShearTrial]:
    runs = [run_shear(bed, pressure, displacement)[1:] for pressure in pressures]
    names = ("pressure", "displacement", "shear_stress")
    return [ShearTrial(file, *(column(points, name) for name in names)) for points in runs if points]


def _calibrate(file: Path, keys: BevameterKeys, bed: Bed) -> SoilFit:
    if bed.grains is None:
        raise RigError("terrain.model: the bevameter turns grains into a soil, so it needs `dem`")
    grain = 2.0 * bed.grains.radius
    plates = keys.tools() or [Plate(round(grains * grain, 9)) for grains in PLATES]
    sinkage, displacement = keys.sinkage or SINKAGE * grain, keys.displacement or DISPLACEMENT * grain
    need = plates[0].need(bed.grains, sinkage)
    under_plates = sized(bed, *(plate.need(bed.grains, sinkage) for plate in plates))
    under_lid = sized(replace(bed, size=None, depth=None), lid_need(bed.grains, displacement))
    pressed, dragged, densities = [], [], []
    for repeat in range(keys.repeats):
        poured = under_plates.poured_again(repeat)
        pressed += _press(file, poured, plates, sinkage)
        densities.append(Trough.of(poured, need).bulk_density)
        dragged += _drag(file, under_lid.poured_again(repeat), list(dict.fromkeys(keys.pressures)), displacement)
    error = stdev(densities) / np.sqrt(len(densities)) if len(densities) > 1 else None
    notes = [
        f"Fitted to {bed} under a gravity of {bed.gravity:g} m/s^2, at sinkages up to {1e3 * sinkage:.3g} mm. "
        "The pressure that grains bear grows with gravity, so fit them again for another."
    ]
    fit = fit_trials(
        [file],
        pressed,
        dragged,
        notes,
        density=mean(densities),
        keep_failure=True,
        cohesionless=not bed.grains.cohesion,
    )
    measured = Estimate(mean(densities), "measured", error)
    return replace(fit, estimates=fit.estimates | {"density": measured}, origin="grouser rig bevameter")


def run_bevameter(path_or_name: Path | str) -> SoilFit:
    file = find_rig(path_or_name)
    keys, bed = load_rig(file, BevameterKeys)
    try:
        return _calibrate(file, keys, bed)
    except RigError as error:
        raise RigError(f"{file}: {error}") from None

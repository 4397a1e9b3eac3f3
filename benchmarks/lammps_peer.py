"""Steps a bed of round grains in LAMMPS, with Grouser's constants, walls, gravity and substep."""

import math
import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sim_core.description import data
from sim_core.grains.law import build_law
from sim_core.grains.packing import Packing, masses_of

# Open MPI then starts no daemon, and passes messages only within the process.
ALONE = {"OMPI_MCA_ess_singleton_isolated": "1", "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self", "OMP_NUM_THREADS": "1"}
USUAL_OVERLAP = 0.01  # of the radius, at which the two programs' damping is made equal


class Settings(NamedTuple):
    style: str = "gran/hertz/history"
    skin: float = 0.02  # of the radius
    every: int = 80  # substeps between checks of whether to list the neighbours again
    sorting: float = 2.2  # the side of the bins by which the atoms are sorted, in radii
    newton: str = "off"


class Run(NamedTuple):
    cost: float  # CPU seconds for a grain and a substep
    moved: float  # m, the root mean square; a few loose grains roll on, in the pores and on top
    carried: float  # of the bed's weight, by its floor and walls
    listings: int


def write_data(material: data.Grains, bed: Packing, file: Path) -> None:
    (length, width), margin, ones = material.size, material.radius, np.ones(len(bed))
    header = f"""A bed of grains

{len(bed)} atoms
1 atom types
{-0.5 * length - margin} {0.5 * length + margin} xlo xhi
{-0.5 * width - margin} {0.5 * width + margin} ylo yhi
{-material.depth - margin} {bed.positions[:, 2].max() + 4.0 * margin} zlo zhi

Atoms # sphere
"""
    rows = np.column_stack([ones.cumsum(), ones, 2.0 * bed.radii, material.density * ones, bed.positions])
    np.savetxt(file, rows, fmt="%.17g", header=header, comments="")
    with file.open("a") as stream:
        motions = np.column_stack([ones.cumsum(), bed.velocities, bed.spins])
        np.savetxt(stream, motions, fmt="%.17g", header="\nVelocities\n", comments="")


def _constants(material: data.Grains, style: str, *, wall: bool) -> str:
    """LAMMPS damps by the mass times the contact's radius, and Grouser by the root of that."""
    law, share = build_law(material, material.longest_substep, rigid_partner=wall), 1.0 if wall else 0.5
    circle = material.radius * math.sqrt(share * USUAL_OVERLAP)
    root = math.sqrt(share * float(masses_of(material, np.array(material.radius))) * circle)
    normal = min(law.normal_damping / root, law.most_normal_damping / circle)
    tangential = min(law.tangential_damping / root, law.most_tangential_damping / circle)
    if style != "granular":
        return f"{law.normal} {law.tangential} {normal} {tangential} {material.friction} 1"
    modulus = 2.0 * share * material.youngs_modulus  # its walls are as soft as its grains; Grouser's are rigid
    rolling = f" rolling sds {law.tangential * circle} 0 {law.rolling_friction}" if law.rolling_friction else ""
    mindlin = f"tangential mindlin {law.tangential} {tangential / normal} {material.friction}"
    return f"hertz/material {modulus} {normal} {material.poisson} {mindlin}{rolling}"


def run(material: data.Grains, gravity: float, file: Path, settings: Settings, substeps: int) -> Run:
    """Timed by LAMMPS's own loop, which leaves out reading the file and the first listing."""
    style, (length, width), timestep = settings.style, material.size, material.longest_substep
    pair, wall = _constants(material, style, wall=False), _constants(material, style, wall=True)
    pair = f"granular\npair_coeff * * {pair}" if style == "granular" else f"{style} {pair}\npair_coeff * *"
    wall = f"all wall/gran {style.removeprefix('gran/')} {wall}"
    # What the walls carried is the weight, and the momentum that the bed gained.
    script = f"""
units si
atom_style sphere
atom_modify sort 1000 {settings.sorting * material.radius}
boundary f f f
newton {settings.newton}
comm_modify vel yes
read_data {file.name}
pair_style {pair}
neighbor {settings.skin * material.radius} bin
neigh_modify delay 0 every {settings.every} check yes
timestep {timestep}
fix move all nve/sphere
fix fall all gravity {gravity} vector 0 0 -1
fix floor {wall} zplane {-material.depth} NULL
fix ends {wall} xplane {-0.5 * length} {0.5 * length}
fix sides {wall} yplane {-0.5 * width} {0.5 * width}
compute shift all displace/atom
compute moved all reduce sumsq c_shift[4]
thermo_style custom step c_moved
run {substeps}
print "moved $(sqrt(c_moved/atoms)) carried $(1+vcm(all,z)/{gravity * substeps * timestep})"
"""
    command = ["lmp", "-log", "none", "-nocite"]
    done = subprocess.run(
        command, input=script, cwd=file.parent, env=os.environ | ALONE, text=True, capture_output=True
    )
    pattern = r"Loop time of (\S+) .* with (\d+) atoms.*\n(\S+)% CPU use.*builds = (\d+).*moved (\S+) carried (\S+)"
    if done.returncode or not (found := re.search(pattern, done.stdout, re.DOTALL)):
        raise RuntimeError(f"LAMMPS failed:\n{done.stdout[-1000:]}{done.stderr[-1000:]}")
    seconds, count, percent, listings, moved, carried = map(float, found.groups())
    return Run(0.01 * percent * seconds / (count * substeps), moved, carried, int(listings))

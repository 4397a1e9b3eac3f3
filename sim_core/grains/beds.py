"""Makes a world's bed of grains, and keeps it on disk."""

import hashlib
import logging
import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from sim_core.description import data
from sim_core.grains import tiling
from sim_core.grains.packing import Packing
from sim_core.grains.pouring import pour
from sim_core.grains.settling import usual_strides
from sim_core.host.cache import cache_root, read_arrays, write_arrays
from sim_core.jit.stages import load_stages

FORMAT = 4  # of the cache; raise it when a bed would come out differently, or the contact law changes
KEPT = ("positions", "radii", "orientations", "contacts")
# What a bed at rest, in its own frame, does not depend on.
IMMATERIAL = (
    "restitution",
    "wall_friction",
    "position",
    "height",
    "slope",
    "timestep",
    "sleep",
    "threads",
    "poured_with",
)
SHORTEST_TILE = 12  # diameters
FEWEST_IN_A_TILE = 2000  # grains, so that a narrow bed does not repeat itself too soon
NARROWEST_STRIP = 30  # diameters
MOST_IN_A_TILE = 12_000  # grains; beyond it, a bed is made of mirrored strips if it can be
MANY_GRAINS = 20_000


def make_bed(material: data.Grains, gravity: float) -> Packing:
    """A bed at rest whose surface is at z = 0. Raises DescriptionError if its packing cannot be reached."""
    if material.poured_with:
        friction, rolling_friction, cohesion = material.poured_with
        material = replace(material, friction=friction, rolling_friction=rolling_friction, cohesion=cohesion)
    entry = cache_entry(material, gravity)
    if arrays := read_arrays(entry, *KEPT):
        positions, radii, orientations, contacts = arrays
        return Packing(positions, radii, orientations=orientations, contacts=contacts, settled=True)
    if os.path.isfile(entry):
        logging.getLogger("grouser").warning("The bed of grains in %s is damaged, and is poured again.", entry)
    bed = pour_bed(material, gravity)
    write_arrays(entry, {name: getattr(bed, name) for name in KEPT}, "The bed of grains")
    return bed


def cache_entry(material: data.Grains, gravity: float) -> Path:
    recipe = {part.name: getattr(material, part.name) for part in fields(material) if part.name not in IMMATERIAL}
    if clump := material.clump:
        recipe["clump"] = (clump.centres.tolist(), clump.radii.tolist(), clump.volume, clump.moments)
    digest = hashlib.sha256(repr((FORMAT, gravity, recipe)).encode())
    return cache_root() / "beds" / f"{digest.hexdigest()[:32]}.npz"


def pour_bed(material: data.Grains, gravity: float) -> Packing:
    """As `make_bed`, without the cache. The bed is made with its longer side along y, the way that a tile repeats."""
    (width, length), diameter = sorted(material.size), 2.0 * material.reach
    per_area, strips = material.count / (width * length), 1
    if material.clump is None and material.cohesion == 0.0:  # a clump may differ from its image; a side does not stick
        widest = MOST_IN_A_TILE / (per_area * SHORTEST_TILE * diameter)
        most = max(int(width / (NARROWEST_STRIP * diameter)), 1)
        strips = min(math.ceil(width / widest) | 1, (most - 1) | 1)  # an odd number keeps seams off the middle line
    strip = replace(material, size=(width / strips, length))
    period = max(SHORTEST_TILE * diameter, FEWEST_IN_A_TILE / (per_area * strip.size[0]))
    load_stages()
    with _progress(material) as task:
        if length <= period + 2.0 * tiling.end_length(material):
            bed = tiling.without_sides(pour(strip, gravity, task("Pouring grains"), repeats=False)[0])
        else:
            tile = replace(strip, size=(strip.size[0], period))
            bed, grip = pour(tile, gravity, task("Pouring grains"), repeats=True)
            bed = tiling.repeated(strip, tiling.without_sides(bed), period)
            bed = tiling.with_settled_ends(strip, gravity, bed, grip, task("Settling the bed's ends"))
    if strips > 1:
        bed = tiling.mirrored(bed, strip.size[0], strips)
    if material.size[0] > material.size[1]:
        bed = tiling.turned(bed)
    bed.settled = True
    return bed


@contextmanager
def _progress(material: data.Grains) -> Iterator[Callable[[str], Callable[[], None]]]:
    """Gives a function that starts a bar, and returns another that moves it on."""
    console = Console(stderr=True)
    if not console.is_terminal and material.count * material.spheres_each > MANY_GRAINS:
        logging.getLogger("grouser").warning("Pouring about %s grains: only this once.", f"{material.count:,}")
    columns = (TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn())
    hidden, usual = not console.is_terminal, usual_strides(material)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=hidden) as progress:
        console.show_cursor()  # a run that is interrupted leaves this thread where it is

        def start(title: str) -> Callable[[], None]:
            for earlier in progress.task_ids:
                progress.update(earlier, completed=1.0)
            bar, strides = progress.add_task(title, total=1.0), 0

            def tick() -> None:
                nonlocal strides
                strides += 1
                progress.update(bar, completed=0.99 * math.tanh(1.5 * strides / usual))  # the end is not known

            return tick

        yield start

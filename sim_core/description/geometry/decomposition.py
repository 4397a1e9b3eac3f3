"""Splits a concave mesh into convex parts with CoACD (Wei and others, 2022), and keeps the result on disk."""

import hashlib
import importlib.metadata
import logging
import os
import pickle
import subprocess
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import linprog
from scipy.spatial import ConvexHull, HalfspaceIntersection, QhullError

from sim_core.host.cache import cache_root, read_arrays, write_arrays
from sim_core.host.cores import usable_cores

from ..data import Floats
from ..errors import DescriptionError
from . import coacd_worker
from .meshes import simplify
from .surfaces import Surface

log = logging.getLogger("grouser")

MOST_PARTS = 32
MOST_PART_CORNERS = 64
MOST_SECONDS = 300.0
MOST_EXACT_FACES = 20_000  # a finer mesh is resampled on a grid first, which bounds the time
# Far shallower searches than CoACD's default, for seconds a mesh. At a depth of 1, a cup took a minute. The threshold,
# and not the search, bounds the error, and the quick one takes half the time.
SEARCH = {"mcts_nodes": 10, "mcts_iterations": 30, "mcts_max_depth": 2, "resolution": 1000, "seed": 0}
QUICK_SEARCH = SEARCH | {"mcts_nodes": 5, "mcts_iterations": 10, "resolution": 500}
FORMAT = 1  # of the cache; raise it when the parts would come out differently


Parts = tuple[Floats, ...]  # the corners of each


class Split:
    """One mesh's parts. `tolerance` is the depth of the hollows that a part may fill, over the mesh's size."""

    def __init__(self, surface: Surface, tolerance: float, quick: bool, file: Path) -> None:
        # At unit size, every uniform scale of a mesh shares one entry in the cache.
        self.file, self.least, self.size = file, surface.vertices.min(axis=0), surface.size
        self.unit = Surface(np.round((surface.vertices - self.least) / self.size, 9), surface.faces)
        self.settings = (QUICK_SEARCH if quick else SEARCH) | {
            "threshold": 2 * tolerance,  # CoACD scales a mesh to a size of 2
            "preprocess_resolution": round(1.25 / tolerance),  # of the grid, whose swelling is then half the tolerance
            "max_convex_hull": MOST_PARTS,
            "preprocess_mode": "on" if len(surface.faces) > MOST_EXACT_FACES else "auto",
        }
        self.entry = cache_entry(self.unit, self.settings)
        kept = read_arrays(self.entry, "corners", "splits")
        self.outcome: list[Floats] | DescriptionError | None = np.split(*kept) if kept else None

    def parts(self) -> Parts:
        finish([self])
        if not isinstance(self.outcome, list):
            raise DescriptionError(str(self.outcome))
        return tuple(self.least + self.size * part for part in self.outcome)

    def work_out(self, lifeline: int) -> list[Floats] | DescriptionError:
        vertices = self.unit.vertices
        walls = ConvexHull(simplify(vertices[ConvexHull(vertices).vertices], 1024)[0]).equations
        try:
            trimmed = [trim(part, walls) for part in run_coacd(self.unit, self.settings, self.file, lifeline)]
        except DescriptionError as error:
            return error
        parts = [simplify(part, MOST_PART_CORNERS)[0] for part in trimmed if part is not None]
        if not parts:
            return failure(self.file, "none of them has any volume")
        splits = np.cumsum([len(part) for part in parts])[:-1]
        write_arrays(self.entry, {"corners": np.vstack(parts), "splits": splits}, "The parts")
        return parts


def finish(splits: Iterable[Split]) -> None:
    """Works out those that are not known, one on each core, the finest first."""
    alike: dict[Path, list[Split]] = {}
    for split in sorted(splits, key=lambda split: -len(split.unit.faces)):
        if split.outcome is None:
            alike.setdefault(split.entry, []).append(split)
    if not alike:
        return

    def work(number: int, same: list[Split]) -> None:
        log.warning("Splitting %s into convex parts (%d of %d): only this once.", same[0].file.name, number, len(alike))
        outcome = same[0].work_out(lifeline.fileno())
        for split in same:
            split.outcome = outcome

    # The workers end when this pipe closes: on Ctrl-C, or if this process dies.
    lifeline, held = Pipe(duplex=False)
    with lifeline, ThreadPoolExecutor(usable_cores()) as pool, held:
        list(pool.map(work, count(1), alike.values()))


def failure(file: Path, reason: str) -> DescriptionError:
    return DescriptionError(
        f"{file} could not be split into convex parts: {reason}. Simplify it, or set `convex: true` to use its hull."
    )


def run_coacd(surface: Surface, settings: dict[str, Any], file: Path, lifeline: int) -> list[Floats]:
    worker = subprocess.run(
        [sys.executable, coacd_worker.__file__],
        input=pickle.dumps((surface.vertices, surface.faces, settings, MOST_SECONDS, lifeline)),
        capture_output=True,
        pass_fds=[lifeline],
        env=os.environ | {"OMP_NUM_THREADS": "1"},  # so that the parts cannot depend on how work is shared out
        check=False,
    )
    if worker.returncode == coacd_worker.OUT_OF_TIME:
        raise failure(file, f"it took more than the limit of {MOST_SECONDS:g} s")
    if worker.returncode:
        last_words = worker.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise failure(file, f"CoACD ended with status {worker.returncode} {last_words}".strip())
    return pickle.loads(worker.stdout)


def trim(corners: Floats, walls: Floats) -> Floats | None:
    """What lies within the whole mesh's hull, if anything. Resampling swells a mesh, which would then hover."""
    try:
        planes = np.vstack([ConvexHull(corners).equations, walls])
        # The centre of the largest ball inside.
        ball = linprog(
            [0, 0, 0, -1], np.column_stack([planes[:, :3], np.ones(len(planes))]), -planes[:, 3], bounds=(None, None)
        )
        if not ball.success or ball.x[3] < 1e-5:
            return None
        points = HalfspaceIntersection(planes, ball.x[:3], qhull_options="Q12").intersections
        return points[ConvexHull(points, qhull_options="Q12").vertices]
    except QhullError:  # a part with no volume
        return None


def cache_entry(surface: Surface, settings: dict[str, Any]) -> Path:
    recipe = (FORMAT, importlib.metadata.version("coacd"), settings, len(surface.vertices))
    digest = hashlib.sha256(repr(recipe).encode() + surface.vertices.tobytes() + surface.faces.tobytes())
    return cache_root() / "meshes" / f"{digest.hexdigest()[:32]}.npz"

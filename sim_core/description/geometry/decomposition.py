"""Splits a concave mesh into convex parts with CoACD (Wei and others, 2022), and keeps the result on disk."""

import hashlib
import importlib.metadata
import logging
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import linprog
from scipy.spatial import ConvexHull, HalfspaceIntersection, QhullError

from sim_core.host.cache import cache_root, read_arrays, write_arrays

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
# A far shallower search than CoACD's default, for seconds a mesh. At a depth of 1, a cup took a minute.
SEARCH = {"mcts_nodes": 10, "mcts_iterations": 30, "mcts_max_depth": 2, "resolution": 1000, "seed": 0}
FORMAT = 1  # of the cache; raise it when the parts would come out differently


def decompose(surface: Surface, tolerance: float, file: Path) -> tuple[Floats, ...]:
    """The corners of each part. `tolerance` is the depth of the hollows that a part may fill, over the mesh's size."""
    # At unit size, every uniform scale of a mesh shares one entry in the cache.
    least, size = surface.vertices.min(axis=0), surface.size
    unit = Surface(np.round((surface.vertices - least) / size, 9), surface.faces)
    settings = SEARCH | {
        "threshold": 2 * tolerance,  # CoACD scales a mesh to a size of 2
        "preprocess_resolution": round(1.25 / tolerance),  # of the grid, whose swelling is then half the tolerance
        "max_convex_hull": MOST_PARTS,
        "preprocess_mode": "on" if len(surface.faces) > MOST_EXACT_FACES else "auto",
    }
    entry = cache_entry(unit, settings)
    if kept := read_arrays(entry, "corners", "splits"):
        parts = np.split(*kept)
    else:
        log.warning("Splitting %s into convex parts: some seconds, and only this once.", file.name)
        walls = ConvexHull(simplify(unit.vertices[ConvexHull(unit.vertices).vertices], 1024)[0]).equations
        trimmed = (trim(part, walls) for part in run_coacd(unit, settings, file))
        parts = [simplify(part, MOST_PART_CORNERS)[0] for part in trimmed if part is not None]
        if not parts:
            raise failure(file, "none of them has any volume")
        splits = np.cumsum([len(part) for part in parts])[:-1]
        write_arrays(entry, {"corners": np.vstack(parts), "splits": splits}, "The parts")
    return tuple(least + size * part for part in parts)


def failure(file: Path, reason: str) -> DescriptionError:
    return DescriptionError(
        f"{file} could not be split into convex parts: {reason}. Simplify it, or set `convex: true` to use its hull."
    )


def run_coacd(surface: Surface, settings: dict[str, Any], file: Path) -> list[Floats]:
    # One thread, so that the parts cannot depend on how work is shared out.
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    command, pipe = [sys.executable, coacd_worker.__file__], subprocess.PIPE
    with tempfile.TemporaryFile() as printed:
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=printed, env=environment) as worker:
            assert worker.stdin and worker.stdout
            pickle.dump((surface.vertices, surface.faces, settings, MOST_SECONDS), worker.stdin)
            worker.stdin.flush()
            answer = worker.stdout.read()
            status = worker.wait()
        if status == coacd_worker.OUT_OF_TIME:
            raise failure(file, f"it took more than the limit of {MOST_SECONDS:g} s")
        if status:
            printed.seek(0)
            last_words = printed.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise failure(file, f"CoACD ended with status {status} {last_words}".strip())
    return pickle.loads(answer)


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

"""Each command of the command line, from its start to its end, on a small input and on a large one."""

import shlex
import tempfile
from collections.abc import Iterator
from pathlib import Path

import yaml

from benchmarks.process import GROUSER, installed_environment, run_python
from benchmarks.speed.table import Row
from benchmarks.worlds import H1, HUSKY, say_skipped

ROVER = {"name": "rover", "description": "package://grouser/urdf/skid_rover.urdf.xacro"}
YARD = {"terrain": {"model": "bekker", "soil": "dry_sand", "size": [30, 30]}, "robots": [ROVER]}
FIT = {
    "world": "yard.yaml",
    "parameters": {"terrain.soil.friction_angle_deg": [18, 40]},
    "signals": {"ground_truth/position": 0.005},
    "logs": [{"file": "short0", "drive": [0.5, 0.1]}],
}
RECORD = "run yard.yaml --no-viewer --speed max --drive 0.5 0.1 --record"
# The first of each group is run twice, so that what it needs is compiled. {} tells their outputs apart.
GROUPS = [
    ["--help", "soils"],
    ["check pendulum", "check outpost --no-trial", "check outpost"],
    ["run pendulum --no-viewer --speed max --duration 1", "run outpost --no-viewer --speed max --duration 30"],
    [f"{RECORD} short{{}} --duration 3", f"{RECORD} long --duration 30"],
    ["replay short0 --check", "replay long --check"],
    ["twin yard.yaml --log short0"],
    ["calibrate fit.yaml --overwrite --threads 1"],
    ["rig plate plate --csv plate.csv --overwrite", "rig wheel wheel"],
    ["soil fit plate.csv"],
    ["study sliding_block --samples 4 --workers 1 -o few{}", "study sliding_block --samples 64 --workers 1 -o many"],
    ["dataset room --scenes 1 -o room{}", "dataset lunar --scenes 3 -o lunar"],
    [f"validate {ROVER['description']} --overwrite"],
]
THIRD_PARTY = {"husky.yaml": HUSKY, "h1.yaml": H1}


def rows(robots: Path | None) -> Iterator[Row]:
    files, groups = {"yard.yaml": YARD, "fit.yaml": FIT}, GROUPS
    if robots:
        for name, robot in THIRD_PARTY.items():
            files[name] = {"package_paths": [str(robots.resolve())], "robots": [{"name": "robot", **robot}]}
        groups = [*groups, [f"check {name}" for name in THIRD_PARTY]]
    else:
        say_skipped("the makers' robots")
    with installed_environment() as environment, tempfile.TemporaryDirectory() as folder:
        for name, keys in files.items():
            Path(folder, name).write_text(yaml.safe_dump(keys))

        def seconds(command: str, turn: int) -> float:
            return run_python([*GROUSER, *shlex.split(command.format(turn))], environment, Path(folder)).seconds

        for group in groups:
            seconds(group[0], 0)
            for command in group:
                yield Row(f"`grouser {command.format('')}`", seconds(command, 1), interface="command line")

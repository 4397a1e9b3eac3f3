"""Plays each scene, and writes what its sensors saw."""

import json
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from sim_core import Simulation, SimulationError
from sim_core.description import data
from sim_tools.common.console import print_notes, progress
from sim_tools.common.signals import deferring_ctrl_c
from sim_tools.dataset.formats import CloudSet, ImageSet, add_to
from sim_tools.dataset.recipe import read_recipe
from sim_tools.dataset.scenes import Scenes, is_cloud

FORMAT = 1


class Writer:
    def __init__(self, folder: Path) -> None:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise OSError(f"{folder} exists, and a data set never overwrites. Give --output a new or empty folder.")
        self._folder, self.count = folder, 0
        self.classes: dict[int, str] = {}
        self.sets: dict[tuple[str, str], ImageSet | CloudSet] = {}  # by robot and sensor

    def add(self, sim: Simulation) -> None:
        world, sensors = sim.world, {}
        for robot in sim.robots.values():
            for sensor in robot.description.sensors:
                files, reading = self._set_of(robot.name, sensor), robot.sensors[sensor.name].read()
                sensors[files.name] = files.add(self.count, reading)
                self.classes |= (reading.legend if is_cloud(sensor) else reading).label_names
        poses = {name: entity.pose for name, entity in (sim.robots | sim.objects).items()}
        sun = {f"{key}_deg": math.degrees(getattr(world.sun, key)) for key in ("azimuth", "elevation")}
        scene = {
            "scene": self.count,
            "time": sim.time,
            "sun": sun | {"brightness": world.sun.brightness},
            "soil": world.terrain.soil.name if world.terrain and world.terrain.soil else None,
            "poses": {
                name: {"position": pose.position.tolist(), "quaternion": pose.quaternion.tolist()}
                for name, pose in poses.items()
            },
            "sensors": sensors,
        }
        add_to(self._folder / "scenes.jsonl", json.dumps(scene) + "\n")
        self.count += 1

    def finish(self, about: dict[str, Any]) -> None:
        classes = dict(sorted(self.classes.items()))
        for files in self.sets.values():
            files.finish(classes)
        sensors = {files.name: {"robot": robot, "sensor": sensor} for (robot, sensor), files in self.sets.items()}
        index = {"grouser_dataset": FORMAT, **about, "scenes": self.count, "classes": classes, "sensors": sensors}
        add_to(self._folder / "dataset.json", json.dumps(index, indent=2) + "\n")

    def _set_of(self, robot: str, sensor: data.Sensor) -> ImageSet | CloudSet:
        if (robot, sensor.name) not in self.sets:
            kind = CloudSet if is_cloud(sensor) else ImageSet
            self.sets[robot, sensor.name] = kind(self._folder, sum(type(each) is kind for each in self.sets.values()))
        return self.sets[robot, sensor.name]


def make_dataset(source: str, folder: Path, count: int | None, seed: int | None) -> None:
    """Ctrl-C or a failure leaves a whole data set of the scenes before it."""
    writer, recipe = Writer(folder), read_recipe(source)
    given = {key: value for key, value in {"scenes": count, "seed": seed}.items() if value is not None}
    keys = recipe.keys.model_copy(update=given)
    scenes = Scenes(replace(recipe, keys=keys))
    print_notes(keys.world, scenes.world)
    try:
        with progress(f"{keys.scenes} scenes") as report:
            while writer.count < keys.scenes:
                sim = scenes.play(writer.count)
                with deferring_ctrl_c():
                    writer.add(sim)
                names = [name for number, name in sorted(writer.classes.items()) if number and not name.isdecimal()]
                scenes.classes = list(dict.fromkeys(scenes.classes + names))  # so that each keeps its number
                report(writer.count / keys.scenes)
    except SimulationError as error:
        raise SimulationError(f"scene {writer.count}: {error}") from None
    finally:
        if writer.count:
            writer.finish({"world": scenes.world.name, "seed": keys.seed})
    print(f"Wrote {writer.count} scenes to {folder}: {', '.join(files.name for files in writer.sets.values())}.")

"""An SDF file as the base of a world, under the keys of a world file."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..data import Material, Note, Object, Robot, Terrain
from ..errors import FormatError, Place
from ..files.packages import Packages, folders_around, model_file
from ..formats.sdf.entities import robot_document, start
from ..formats.sdf.ground import solidify, take_ground
from ..formats.sdf.objects import build_object
from ..formats.sdf.scene import Scene, is_sdf, read_scene
from ..formats.xacro.expansion import read_xml
from ..robot.grousers import Footing
from ..robot.keys import RobotKeys
from ..terrain.building import USUAL_SIZE
from .keys import WorldKeys
from .robots import robot_from


class Base:
    def __init__(self, scene: Scene) -> None:
        self.scene, self.report = scene, scene.report

    def under(self, keys: WorldKeys) -> WorldKeys:
        settings = self.scene.settings
        return keys.model_copy(update={key: settings[key] for key in settings.keys() - keys.model_fields_set})

    def ground(self, keys: WorldKeys) -> Terrain | None:
        """Rigid. Call it before `bodies`, from which it is taken."""
        terrain = take_ground(self.scene.bodies, keys.terrain, self.report)
        if terrain or keys.terrain or self.scene.is_world:
            return terrain
        self.report.add("assumed", "flat ground, since the file is a model and not a world")
        return Terrain(USUAL_SIZE, np.zeros((2, 2)), Material())

    def bodies(self, keys: WorldKeys, footing: Footing, replaced: Collection[str]) -> Iterator[Robot | Object]:
        in_world, report = self.scene.is_world, self.report
        for body in self.scene.bodies:
            if body.name in replaced:
                report.add("ignored", "the SDF model, since the world file has its own of that name", body.name)
                continue
            solidify(body, report)
            file = body.node.document.file
            defaults = RobotKeys.model_construct(description=str(file))
            if body.is_robot:
                document, own = robot_document(body, defaults, report, in_world=in_world)
                robot = robot_from(document, own, 1 / keys.timestep, Place(file), {}, footing)
                yield replace(robot, scenery=body.is_scenery and in_world)
            elif (thing := build_object(body, report)).collisions or thing.visuals or thing.inertial:
                yield replace(thing, position=tuple(start(body, defaults, np.eye(4), in_world=in_world)[0]))

    def model_folders(self) -> list[Path]:
        """Those of its package, where models that are spawned later may be too."""
        around = folders_around(self.scene.top.node.document.file.absolute())
        return list(dict.fromkeys(folder for folder in around if folder.name == "models" and folder.is_dir()))

    def notes(self) -> list[Note]:
        return self.report.notes()


def open_base(file: Path, keys: WorldKeys, top: Place, packages: Packages) -> Base | None:
    """The file itself if it is SDF, or else the one that it names."""
    if is_sdf(file):
        file = model_file(file) if file.is_dir() else file
    elif keys.sdf:
        with (top / "sdf").blame():
            file = packages.locate(keys.sdf, file.parent, model=True)
    else:
        return None
    document = read_xml(file, {}, packages.around(file))
    if document.root.tag != "sdf":
        raise FormatError(f"{file}: is not SDF: its top element is <{document.root.tag}>, not <sdf>")
    return Base(read_scene(document))

"""Runs the kernels over a whole world, once for each frame that is asked about."""

import threading
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from numpy.typing import NDArray

from sim_core.api.engine import Engine
from sim_core.api.mechanics.newton_euler import DofTerms, LinkTerms, Part, newton_euler, rewind
from sim_core.api.mechanics.reactions import Reactions, list_owners
from sim_core.assembly.memory import allocate_kinematics, allocate_loads
from sim_core.assembly.tuning import Scales
from sim_core.assembly.world import Assembly
from sim_core.description.data import Inertial
from sim_core.jit.structs import Table
from sim_core.sensors.frame import Frame


class Survey(NamedTuple):
    """The world at one frame, with no DoF accelerating."""

    frame: Frame
    links: NDArray[Any]  # of LinkTerms, for each mount
    dofs: NDArray[Any]  # of DofTerms


def _part(root: int, inertial: Inertial | None, scale: float = 1.0) -> Part:
    if inertial is None:
        return Part(root=root)
    return Part(root=root, mass=scale * inertial.mass, centre=inertial.centre, inertia=scale * inertial.tensor)


def _list_parts(assembly: Assembly, scales: Scales) -> Table[Part]:
    parts: dict[int, Part] = {}
    for robot in assembly.world.robots:
        mounts = assembly.robots[robot.name].links
        parts |= {mounts[link.name]: _part(mounts[robot.root], link.inertial, scales.mass) for link in robot.links}
    for thing in assembly.world.objects:
        parts[assembly.objects[thing.name]] = _part(assembly.objects[thing.name], thing.inertial)
    return Table.of(Part, [parts[mount] for mount in range(len(assembly.model.mounts))])


class Surveyor:
    """It has scratch of its own, so it can work while a runner steps."""

    def __init__(self, assembly: Assembly, scales: Scales) -> None:
        self._assembly, self._scales, model = assembly, scales, assembly.model
        self.parts = _list_parts(assembly, scales)
        self._lock = threading.Lock()
        self._positions = Table(float, len(assembly.state.positions))
        self._velocities, self._steady = Table(float, len(model.dofs)), Table(float, len(model.dofs))
        self._kinematics, self._loads = allocate_kinematics(model), allocate_loads(model)
        self._present: Survey | None = None
        self._last_step: tuple[Frame, Reactions] | None = None
        self._owners = list_owners(assembly)

    def present(self, frame: Frame) -> Survey:
        with self._lock:
            if self._present is None or self._present.frame is not frame:
                self._positions.array[:] = frame.positions
                self._velocities.array[:] = frame.velocities
                links, dofs = self._newton_euler(self._steady)
                self._present = Survey(frame, links.array, dofs.array)
            return self._present

    def last_step(self, frame: Frame) -> Reactions:
        """The frame must be that of the simulation's state, which nothing may be stepping."""
        with self._lock:
            if self._last_step is None or self._last_step[0] is not frame:
                state = self._assembly.state
                rewind(self._assembly.model, state, self._positions, self._velocities)
                links, _ = self._newton_euler(state.accelerations)
                if state.step == 0:
                    links.array["force"] = 0.0
                self._last_step = frame, Reactions(self._assembly, links, self._owners)
            return self._last_step[1]

    def _newton_euler(self, accelerations: Table[float]) -> tuple[Table[LinkTerms], Table[DofTerms]]:
        model = self._assembly.model
        links, dofs = Table(LinkTerms, len(model.mounts)), Table(DofTerms, len(model.dofs))
        motion = self._positions, self._velocities, accelerations
        newton_euler(model, self.parts, *motion, self._kinematics, self._loads, links, dofs)
        return links, dofs


_surveyors: "WeakKeyDictionary[Engine, Surveyor]" = WeakKeyDictionary()


def surveyor_of(engine: Engine) -> Surveyor:
    """The one that a simulation's robots and objects share."""
    known = _surveyors.get(engine)
    if known is None or known._assembly is not engine.assembly or known._scales is not engine.tuning.scales:
        _surveyors[engine] = Surveyor(engine.assembly, engine.tuning.scales)
    return _surveyors[engine]

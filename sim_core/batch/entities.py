"""A batch's robots, objects, sensors and terrain. What is not written out here is fetched world by world."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sim_core.api.commanded import Commanded, Targets
from sim_core.api.simulation import engine_of
from sim_core.assembly.index import RobotIndex
from sim_core.assembly.memory import allocate_kinematics
from sim_core.batch.kernels import locate_in_members, probe_grounds, read_imus
from sim_core.batch.stacking import Each, stacked
from sim_core.description import data
from sim_core.description.data import Floats
from sim_core.description.sensors.imu import Imu
from sim_core.errors import LARGEST_VALUE, CommandError, unknown_name
from sim_core.jit.structs import Table
from sim_core.maths.vectors import ZERO
from sim_core.rigid.model.model import NONE
from sim_core.rigid.sampling.imu import IMU_WIDTH
from sim_core.sensors.imu import imu_reading
from sim_core.sensors.poses import Located, Pose

if TYPE_CHECKING:
    from sim_core.batch.batch import Batch, Chosen


def _for_each(batch: "Batch", value: Any, meaning: str, shape: tuple[int, ...] = ()) -> Floats:
    """One value for all the worlds, or one for each."""
    usual = isinstance(value, np.ndarray) and value.dtype == float and value.shape == (len(batch), *shape)
    if usual and np.abs(value).max() <= LARGEST_VALUE:
        return value  # type: ignore[no-any-return]
    try:
        given = np.asarray(value)
        values = np.broadcast_to(given.astype(float, casting="same_kind"), (len(batch), *shape))
    except (TypeError, ValueError):
        each = f"{shape[0]} numbers" if shape else "a number"
        raise CommandError(f"{meaning} must be {each}, or that for each of the {len(batch)} worlds") from None
    if given.shape not in (shape, values.shape):
        raise CommandError(f"{meaning} has the shape {given.shape}; give {shape} or {values.shape}")
    if not (sound := np.abs(values) <= LARGEST_VALUE).all():
        world = int(np.argwhere(~sound)[0, 0])
        raise CommandError(
            f"{meaning} is {values[world]} in world {world}; give finite numbers up to {LARGEST_VALUE:g}"
        )
    return values


class _Entity(Each):
    def __init__(self, batch: "Batch", description: Any) -> None:
        self._batch, self.name, self.description = batch, description.name, description
        self._parts = engine_of(batch.worlds[0]).assembly
        self._scratch = allocate_kinematics(self._parts.model)

    @property
    def pose(self) -> Pose:
        return self._pose_of(self._parts.mount_of(self.description))

    def set_state(
        self,
        position: ArrayLike | None = None,
        quaternion: ArrayLike | None = None,
        linear_velocity: ArrayLike | None = None,
        angular_velocity: ArrayLike | None = None,
        worlds: "Chosen" = None,
    ) -> None:
        given = zip(Located.__annotations__, (position, quaternion, linear_velocity, angular_velocity), strict=True)
        rows = {
            name: _for_each(self._batch, value, f"the {name}", (4 if name == "quaternion" else 3,))
            for name, value in given
            if value is not None
        }
        items = self._items
        for index in self._batch.numbers(worlds):
            items[index].set_state(**{name: values[index] for name, values in rows.items()})

    def _push(self, link: Sequence[str], vectors: Sequence[ArrayLike], duration: float | None) -> None:
        names = "the force", "the torque", "the position"
        rows = [_for_each(self._batch, vector, name, (3,)) for vector, name in zip(vectors, names, strict=True)]
        for item, *own in zip(self._items, *rows, strict=True):
            item.apply_wrench(*link, *own, duration)

    def _pose_of(self, mount: int) -> Pose:
        located = Table(Located, len(self._batch))
        locate_in_members(self._batch.seats.members, mount, self._scratch, located)
        return Pose(*(located.array[name] for name in Located.__annotations__))


class Objects(_Entity):
    @property
    def _items(self) -> Sequence[Any]:
        return [world.objects[self.name] for world in self._batch.worlds]

    def __getattr__(self, name: str) -> Any:
        return getattr(self.pose, name) if name in Located.__annotations__ else super().__getattr__(name)

    def apply_wrench(
        self,
        force: ArrayLike = ZERO,
        torque: ArrayLike = ZERO,
        position: ArrayLike = ZERO,
        duration: float | None = None,
    ) -> None:
        self._push((), (force, torque, position), duration)


class Robots(_Entity, Commanded):
    def __init__(self, batch: "Batch", description: data.Robot) -> None:
        super().__init__(batch, description)
        self.joint_names = list(self._index.joints)
        self.sensors = {sensor.name: Sensors(batch, self, sensor) for sensor in description.sensors}

    @property
    def joint_positions(self) -> Floats:
        return self._batch.seats.rows["positions"][:, self._index.coordinates]

    @property
    def joint_velocities(self) -> Floats:
        return self._batch.seats.rows["velocities"][:, self._index.dofs]

    @property
    def joint_efforts(self) -> Floats:
        return self._batch.seats.rows["joints"]["effort"][:, list(self._index.joints.values())]

    def link_pose(self, link: str) -> Pose:
        if link not in self._index.links:
            raise KeyError(unknown_name(f"robot '{self.name}'", "link", link, self._index.links))
        return self._pose_of(self._index.links[link])

    def set_joint_state(
        self, positions: Targets | None = None, velocities: Targets | None = None, worlds: "Chosen" = None
    ) -> None:
        terms, items = (self._checked(positions, "position"), self._checked(velocities, "velocity")), self._items
        for index in self._batch.numbers(worlds):
            items[index].set_joint_state(*({name: values[index] for name, values in term.items()} for term in terms))

    def command_twist(
        self, linear: ArrayLike, angular: ArrayLike, timeout: float | None = None, lateral: ArrayLike = 0.0
    ) -> None:
        named = (linear, "the linear velocity"), (angular, "the turn rate"), (lateral, "the lateral velocity")
        twists = [self._number(value, meaning).tolist() for value, meaning in named]
        for robot, ahead, turn, left in zip(self._items, *twists, strict=True):
            robot.command_twist(ahead, turn, timeout, left)

    def apply_wrench(
        self,
        link: str,
        force: ArrayLike = ZERO,
        torque: ArrayLike = ZERO,
        position: ArrayLike = ZERO,
        duration: float | None = None,
    ) -> None:
        self._push((link,), (force, torque, position), duration)

    @property
    def _items(self) -> Sequence[Any]:
        return [world.robots[self.name] for world in self._batch.worlds]

    @property
    def _index(self) -> RobotIndex:
        return self._parts.robots[self.name]

    def _commands(self) -> AbstractContextManager[NDArray[Any]]:
        return nullcontext(self._batch.seats.rows["commands"])

    def _number(self, value: Any, meaning: str) -> Floats:
        return _for_each(self._batch, value, meaning)

    def command_pwm(self, duties: Targets) -> None:
        """Each world's supply may be its own."""
        checked = self._checked(duties, "duty", self._supplies, "joint with a DC motor")
        for index, robot in enumerate(self._items):
            robot.command_pwm({joint: values[index] for joint, values in checked.items()})


class Sensors:
    def __init__(self, batch: "Batch", robots: Robots, description: data.Sensor) -> None:
        self._batch, self._robots, self.description = batch, robots, description

    def read(self) -> Any:
        """The latest readings, as one. If some world has yet to deliver any, they come as a list."""
        name, count = self.description.name, len(self._batch)
        if isinstance(self.description, Imu):
            stamps, values = Table(int, count), Table(float, count * IMU_WIDTH)
            read_imus(self._batch.seats.members, self._robots._index.imus[name], stamps, values)
            if NONE not in stamps.array:
                return imu_reading(
                    self.description, stamps.array * self._batch.timestep, values.array.reshape(count, IMU_WIDTH)
                )
        return stacked([robot.sensors[name].read() for robot in self._robots._items])


class Terrains(Each):
    def __init__(self, batch: "Batch") -> None:
        self._batch = batch

    @property
    def _items(self) -> Sequence[Any]:
        return [world.terrain for world in self._batch.worlds]

    def height_each(self, x: ArrayLike, y: ArrayLike) -> Floats:
        """As `height`, at each world's own points: the first axis of `x` and `y` is the worlds'."""
        return np.stack(
            [terrain.height(*own) for terrain, *own in zip(self._items, *np.broadcast_arrays(x, y), strict=True)]
        )

    def probe_each(self, x: ArrayLike, y: ArrayLike) -> tuple[Floats, NDArray[np.int64]]:
        """`undisturbed_height` and `soil_index` at each world's own points, in one call. It sees no bed of grains."""
        xs, ys = np.broadcast_arrays(x, y)
        if xs.shape[:1] != (len(self._batch),):
            raise ValueError(f"the points have the shape {xs.shape}; give {len(self._batch)} rows, one for each world")
        heights, soils = Table(float, xs.size), Table(int, xs.size)
        probe_grounds(
            self._batch.seats.members, Table.of(float, xs.ravel()), Table.of(float, ys.ravel()), heights, soils
        )
        return heights.array.reshape(xs.shape), soils.array.reshape(xs.shape)

"""A batch's robots, objects, sensors and terrain. What is not written out here is fetched world by world."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import wraps
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sim_core.api.commanded import Commanded
from sim_core.api.edge import Reports
from sim_core.api.engine import taking_turns
from sim_core.api.entity import Entity, Object, require_turn
from sim_core.api.robot import Robot
from sim_core.api.simulation import Simulation, engine_of
from sim_core.assembly.bodies import RobotIndex
from sim_core.batch.worlds import WorldArrays, probe_grounds, read_imus
from sim_core.description import data
from sim_core.description.data import Floats
from sim_core.description.sensors.imu import Imu
from sim_core.errors import LARGEST_VALUE, CommandError
from sim_core.jit.structs import Table
from sim_core.rigid.model.model import NONE
from sim_core.rigid.sampling.imu import IMU_WIDTH
from sim_core.sensors.frame import Located, Pose
from sim_core.sensors.imu import imu_reading


def stacked(items: Sequence[Any]) -> Any:
    """Arrays of unlike shapes, lists, text and anything that is None in some world stay a list."""
    first = items[0]
    if isinstance(first, str | list) or any(item is None for item in items):
        return None if all(item is None for item in items) else list(items)
    if isinstance(first, Number | np.ndarray | np.generic):
        return np.stack(items) if len({np.shape(item) for item in items}) == 1 else list(items)
    if isinstance(first, Mapping):
        return {key: stacked([item[key] for item in items]) for key in first}
    if callable(first):
        return lambda *arguments, **keys: stacked([item(*arguments, **keys) for item in items])
    return Each(items)


class Each:
    """Any member of the items, stacked. A method gets the same arguments in every world."""

    def __init__(self, items: Sequence[Any]) -> None:
        self._given = items

    @property
    def _items(self) -> Sequence[Any]:
        return self._given

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return stacked([getattr(item, name) for item in self._items])


def _for_each(count: int, value: Any, meaning: str, shape: tuple[int, ...] = ()) -> Floats:
    """One value for all the worlds, or one for each."""
    usual = isinstance(value, np.ndarray) and value.dtype == float and value.shape == (count, *shape)
    if usual and np.abs(value).max() <= LARGEST_VALUE:
        return value  # type: ignore[no-any-return]
    try:
        given = np.asarray(value)
        values = np.broadcast_to(given.astype(float, casting="same_kind"), (count, *shape))
    except (TypeError, ValueError):
        each = f"{shape[0]} numbers" if shape else "a number"
        raise CommandError(f"{meaning} must be {each}, or that for each of the {count} worlds") from None
    if given.shape not in (shape, values.shape):
        raise CommandError(f"{meaning} has the shape {given.shape}; give {shape} or {values.shape}")
    if not (sound := np.abs(values) <= LARGEST_VALUE).all():
        world = int(np.argwhere(~sound)[0, 0])
        raise CommandError(
            f"{meaning} is {values[world]} in world {world}; give finite numbers up to {LARGEST_VALUE:g}"
        )
    return values


def _world_by_world(method: Callable[..., None], **shapes: tuple[str, tuple[int, ...]]) -> Callable[..., None]:
    """A single entity's method, for every world. Each argument named, with its meaning and shape, may differ by world.

    `worlds`, after the method's own arguments, chooses some.
    """
    names = list(inspect.signature(method).parameters)[1:]

    def call(self: "_Entities", *arguments: Any, **keys: Any) -> None:
        if len(arguments) > len(names) + 1:
            raise TypeError(f"{method.__name__} takes at most {len(names) + 1} arguments")
        given, items = dict(zip([*names, "worlds"], arguments, strict=False), **keys), self._items
        chosen = self._arrays.numbers(given.pop("worlds", None))
        rows = {name: self._rows(given[name], *shapes[name]) for name in shapes if given.get(name) is not None}
        for index in chosen if "quaternion" in rows else ():  # before any world is changed
            require_turn(rows["quaternion"][index], f"the quaternion is zero in world {index}")
        for index in chosen:
            method(items[index], **given | {name: values[index] for name, values in rows.items()})

    return wraps(method)(call)


_PUSH = {name: (f"the {name}", (3,)) for name in ("force", "torque", "position")} | {"duration": ("the duration", ())}
_POSE = {name: (f"the {name}", (4 if name == "quaternion" else 3,)) for name in Located.__annotations__}


class _OfBatch(Each):
    """No step comes between one world's answer and the next's."""

    def __init__(self, worlds: Sequence[Simulation], arrays: WorldArrays) -> None:
        self._worlds, self._arrays, self._lock, self._gone = worlds, arrays, arrays.lock, ""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        with self._lock:
            member = super().__getattr__(name)

        def call(*arguments: Any, **keys: Any) -> Any:
            with self._lock:
                return member(*arguments, **keys)

        return call if callable(member) else member


class _Entities(_OfBatch):
    def __init__(self, worlds: Sequence[Simulation], arrays: WorldArrays, description: Any) -> None:
        super().__init__(worlds, arrays)
        self.name, self.description = description.name, description
        self._parts = engine_of(worlds[0]).assembly

    @property
    def pose(self) -> Pose:
        return self._arrays.pose(self._parts.mount_of(self.description))

    def _rows(self, value: Any, meaning: str, shape: tuple[int, ...]) -> Sequence[Any]:
        return _for_each(len(self._worlds), value, meaning, shape).tolist()  # type: ignore[no-any-return]

    set_state = _world_by_world(Entity.set_state, **_POSE)


@taking_turns
class Objects(_Entities):
    @property
    def _items(self) -> Sequence[Object]:
        return [world.objects[self.name] for world in self._worlds]

    def __getattr__(self, name: str) -> Any:
        return getattr(self.pose, name) if name in _POSE else super().__getattr__(name)

    apply_wrench = _world_by_world(Object.apply_wrench, **_PUSH)


@taking_turns
class Robots(_Entities, Commanded):
    _most_axes = 2

    def __init__(self, worlds: Sequence[Simulation], arrays: WorldArrays, description: data.Robot) -> None:
        super().__init__(worlds, arrays, description)
        self.joint_names = list(self._index.joints)
        self.sensors = {sensor.name: Sensors(self, sensor) for sensor in description.sensors}

    @property
    def _items(self) -> Sequence[Robot]:
        return [world.robots[self.name] for world in self._worlds]

    @property
    def _index(self) -> RobotIndex:
        return self._parts.robots[self.name]

    @property
    def _reports(self) -> Reports:
        return engine_of(self._worlds[0]).reports

    @property
    def _motion(self) -> WorldArrays:
        return self._arrays

    def _commands(self) -> AbstractContextManager[NDArray[Any]]:
        return nullcontext(self._arrays.rows["commands"])

    def _number(self, value: Any, meaning: str) -> Floats:
        return _for_each(len(self._worlds), value, meaning)

    def _rows(self, value: Any, meaning: str, shape: tuple[int, ...]) -> Sequence[Any]:
        if not isinstance(value, Mapping):
            return super()._rows(value, meaning, shape)
        columns = self._checked(value, meaning)
        return [{name: column[index] for name, column in columns.items()} for index in range(len(self._worlds))]

    apply_wrench = _world_by_world(Robot.apply_wrench, **_PUSH)
    set_joint_state = _world_by_world(Robot.set_joint_state, positions=("position", ()), velocities=("velocity", ()))
    command_pwm = _world_by_world(Robot.command_pwm, duties=("duty", ()))  # each world's supply may be its own
    command_twist = _world_by_world(
        Robot.command_twist,
        linear=("the linear velocity", ()),
        angular=("the turn rate", ()),
        lateral=("the lateral velocity", ()),
        timeout=("the timeout", ()),
    )


@taking_turns
class Sensors:
    def __init__(self, robots: Robots, description: data.Sensor) -> None:
        self._robots, self.description, self._lock, self._gone = robots, description, robots._lock, ""

    def read(self) -> Any:
        """The latest readings, as one. If some world has yet to deliver any, they come as a list."""
        name, count, timestep = self.description.name, len(self._robots._worlds), self._robots._parts.world.timestep
        if isinstance(self.description, Imu):
            stamps, values = Table(int, count), Table(float, count * IMU_WIDTH)
            read_imus(self._robots._arrays.worlds, self._robots._index.imus[name], stamps, values)
            if NONE not in stamps.array:
                return imu_reading(self.description, stamps.array * timestep, values.array.reshape(count, IMU_WIDTH))
        return stacked([robot.sensors[name].read() for robot in self._robots._items])


@taking_turns
class Terrains(_OfBatch):
    @property
    def _items(self) -> Sequence[Any]:
        return [world.terrain for world in self._worlds]

    def height_each(self, x: ArrayLike, y: ArrayLike) -> Floats:
        """As `height`, at each world's own points: the first axis of `x` and `y` is the worlds'."""
        return np.stack(
            [terrain.height(*own) for terrain, *own in zip(self._items, *np.broadcast_arrays(x, y), strict=True)]
        )

    def probe_each(self, x: ArrayLike, y: ArrayLike) -> tuple[Floats, NDArray[np.int64]]:
        """`undisturbed_height` and `soil_index` at each world's own points, in one call. It sees no bed of grains."""
        xs, ys = np.broadcast_arrays(x, y)
        if xs.shape[:1] != (len(self._worlds),):
            raise ValueError(f"the points have the shape {xs.shape}; give {len(self._worlds)} rows, one for each world")
        heights, soils = Table(float, xs.size), Table(int, xs.size)
        probe_grounds(self._arrays.worlds, Table.of(float, xs.ravel()), Table.of(float, ys.ravel()), heights, soils)
        return heights.array.reshape(xs.shape), soils.array.reshape(xs.shape)

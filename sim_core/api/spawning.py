"""Which robots and objects a world has, as they are spawned, deleted, moved and reset."""

from sim_core.description.data import Object, Robot, World
from sim_core.description.robot.naming import clash
from sim_core.description.schema.fields import MOST_OBJECTS, MOST_ROBOTS
from sim_core.errors import CommandError

Entity = Robot | Object


def _entities(world: World) -> dict[str, Entity]:
    return {entity.name: entity for entity in world.entities}


def is_same(first: Entity, second: Entity) -> bool:
    """Whether two descriptions are of one entity, though it may have been moved."""
    others = vars(second)
    return all(name in ("position", "rotation") or value is others.get(name) for name, value in vars(first).items())


def survivors(before: World, after: World) -> list[str]:
    earlier = _entities(before)
    return [name for name, entity in _entities(after).items() if name in earlier and is_same(earlier[name], entity)]


def world_with(world: World, entity: Entity) -> World:
    if entity.name in _entities(world):
        raise CommandError(f"another robot or object is named {entity.name!r}; give each its own name")
    if isinstance(entity, Robot) and (found := clash(entity, world.robots)):
        raise CommandError(found[1])
    count, most = (len(world.robots), MOST_ROBOTS) if isinstance(entity, Robot) else (len(world.objects), MOST_OBJECTS)
    if count >= most:
        raise CommandError(f"cannot spawn {entity.name!r}: the world has {count} of its kind, and the limit is {most}")
    return world.holding([*world.entities, entity])


class StartingEntities:
    """Remembers how each entity began."""

    def __init__(self, world: World) -> None:
        self.loaded, self._first, self.spawned = world, _entities(world), dict[str, Entity]()

    def world_after_reset(self, world: World, *, state: bool, spawned: bool) -> World:
        present = _entities(world)
        if not spawned:
            return world.holding(map(self._start_of, world.entities)) if state else world
        kept = set() if state else set(survivors(self.loaded, world))
        return self.loaded.holding(present[name] if name in kept else entity for name, entity in self._first.items())

    def _start_of(self, entity: Entity) -> Entity:
        starts = self.spawned.get(entity.name), self._first.get(entity.name)
        return next((start for start in starts if start and is_same(start, entity)), entity)

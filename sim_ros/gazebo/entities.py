"""Where a project's robots go, in space and in the ROS graph, when Gazebo's tools would have placed them."""

from dataclasses import replace

from sim_core.description import data
from sim_core.description.geometry.resting import is_free, placed_shapes, starting_pose, undisturbed_heights
from sim_core.description.robot.naming import set_aside
from sim_core.description.world.placement import place_bodies

DEEPEST = 1.0  # m; one that starts farther under the ground is meant to, as in a cave


def with_plain_namespace_free(world: data.World) -> data.World:
    """For a robot that is about to be spawned. One with a controller manager stays where its spawners look for it."""
    return replace(world, robots=tuple(each if each.ros_control.joints else set_aside(each) for each in world.robots))


def as_gazebo_spawns(entity: data.Robot | data.Object, world: data.World, namespace: str) -> data.Robot | data.Object:
    """`namespace` is the one that was asked for, under which Gazebo Classic puts every plug-in's topics."""
    entity = _out_of_the_ground(entity, world)
    if isinstance(entity, data.Object):
        return entity
    if namespace := namespace.strip("/"):
        return replace(
            entity, gazebo_topics=tuple((_under(namespace, name), own) for name, own in entity.gazebo_topics)
        )
    return set_aside(entity) if entity.fixed_base and not entity.ros_control.joints else entity


def _under(namespace: str, name: str) -> str:
    name = name.replace("{namespace}", namespace)
    return name if name == "/tf" or "{model}" in name or name.startswith(f"/{namespace}/") else f"/{namespace}{name}"


def _out_of_the_ground(entity: data.Robot | data.Object, world: data.World) -> data.Robot | data.Object:
    """Projects spawn at a height of zero, wheels and all, and leave it to Gazebo's contacts to push the robot out."""
    if len(entity.position) < 3 or not is_free(entity):
        return entity
    loose, ground = replace(entity, position=entity.position[:2]), undisturbed_heights(world.terrain)
    fixed = [each for each in world.entities if not is_free(each)]
    placed, _ = place_bodies([*fixed, loose], world.terrain, ground, {each.name for each in fixed})
    shapes = placed_shapes(entity)  # on a slope, it needs more room as it is turned than when it leans with the ground
    rest = max(
        starting_pose(placed[-1], shapes, ground)[2, 3], starting_pose(loose, shapes, ground, entity.rotation)[2, 3]
    )
    return loose if 0 < rest - entity.position[2] < DEEPEST else entity

"""What a robot's topics and frames are called."""

from sim_core.description import data

WORLD_FRAME = "world"


def prefix(world: data.World, robot: data.Robot) -> str:
    """Goes before the robot's topics and frames: nothing for a lone robot, its name among several."""
    return f"{robot.name}/" if len(world.robots) > 1 else ""

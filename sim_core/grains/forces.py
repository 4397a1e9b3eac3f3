"""The forces of one substep between the spheres and the obstacles that are not flat walls."""

import math

from sim_core.grains.data import WALLS, Grains, Obstacle, ObstacleContact
from sim_core.grains.distances import distance_from, distance_from_wall
from sim_core.grains.law import circle_of, limited, point_of, resist_rolling, respond
from sim_core.jit.kernel import kernel
from sim_core.jit.stages import stage
from sim_core.jit.structs import Table
from sim_core.maths.lanes import quad_of, vector_of
from sim_core.maths.spatial import AT_REST, Spatial, at_point
from sim_core.maths.vectors import Vec3, cross, dot

FLUSH = 1e-5  # of a sphere's radius; two surfaces that are as near to it within this are level with each other
SEAM = 0.02  # likewise; it does not feel a narrower gap between two shapes


@stage
def _press_sphere(
    grains: Grains, contact: ObstacleContact, obstacle: Obstacle, centre: Vec3, overlap: float, normal: Vec3
) -> Spatial:
    """Push a sphere that overlaps an obstacle. Returns the opposite wrench, about the obstacle's position."""
    sphere, slot, law = grains.spheres[contact.slot], grains.slots[contact.slot], grains.obstacle_law
    spin, offset = vector_of(sphere.spin), centre - normal * slot.radius - obstacle.position
    surface = at_point(obstacle.velocity, offset) + cross(obstacle.belt, normal)
    velocity = vector_of(sphere.velocity) - cross(spin, normal) - surface
    mass, circle = 1.0 / slot.inverse_mass, circle_of(slot.radius, overlap)
    point = point_of(overlap, normal, velocity, circle, contact.circle, mass)
    response = respond(law, point, contact.spring, mass, obstacle.friction)
    contact.spring, contact.circle = limited(response.spring, response.share), circle
    shear = limited(response.shear, response.share)
    force, torque = quad_of((normal * response.pressing + shear) * obstacle.firmness), cross(shear, normal)
    if law.rolling_friction > 0.0 and obstacle.friction > 0.0:
        turning = spin * (1.0 / slot.radius) - obstacle.velocity.angular
        roll, share = resist_rolling(law, contact.roll, turning, slot.radius, response)
        contact.roll = limited(roll, share)
        torque += contact.roll * (1.0 / slot.radius)
    sphere.force, sphere.torque = sphere.force + force, sphere.torque + quad_of(torque * obstacle.firmness)
    return Spatial(cross(vector_of(force), offset) - contact.roll * obstacle.firmness, -vector_of(force))


@stage
def press_edges(grains: Grains, slab: int) -> None:
    """Of the sides of a bed that spills."""
    for index in range(grains.slabs[slab].first_at_edge, grains.slabs[slab + 1].first_wall_contact):
        contact = grains.wall_contacts[index]
        wall, slot = grains.obstacles[contact.obstacle], grains.slots[contact.slot]
        centre = slot.origin + vector_of(grains.spheres[contact.slot].shift)
        distance, normal = distance_from_wall(wall, centre, grains.spills)
        if distance < slot.radius:
            force = _press_sphere(grains, contact, wall, centre, slot.radius - distance, normal).linear
            grains.wall_impulses[slab * WALLS + contact.obstacle] += force * grains.timestep
        else:
            contact.circle = 0.0


@kernel
def _is_hidden(
    obstacles: Table[Obstacle], number: int, centre: Vec3, radius: float, distance: float, normal: Vec3
) -> bool:
    """Whether a sphere's nearest point on an obstacle lies in a neighbour, which then answers for both.

    Of two that are as near, the earlier does. So a seam is not felt, and surfaces that overlap push once.
    """
    neighbours = obstacles[number].neighbours
    for index in range(len(neighbours)):
        other, lead = obstacles[neighbours[index]], math.copysign(FLUSH * radius, number - neighbours[index])
        is_nearer = distance_from(other, 0, centre, radius, False)[0] < min(distance + lead, radius)
        if is_nearer and distance_from(other, 0, centre - normal * distance, radius, False)[0] < SEAM * radius:
            return True
    return False


@stage
def press_obstacles(grains: Grains) -> None:
    """Add the forces of all but the walls, and leave the opposite ones on the obstacles."""
    for index in range(WALLS, len(grains.obstacles)):
        grains.obstacles[index].force, grains.obstacles[index].belt_force = AT_REST, 0.0
    for index in range(grains.contact_count):
        contact = grains.contacts[index]
        obstacle, slot = grains.obstacles[contact.obstacle], grains.slots[contact.slot]
        centre = slot.origin + vector_of(grains.spheres[contact.slot].shift)
        distance, normal = distance_from(obstacle, contact.triangle, centre, slot.radius, False)
        if distance < slot.radius and not _is_hidden(
            grains.obstacles, contact.obstacle, centre, slot.radius, distance, normal
        ):
            wrench = _press_sphere(grains, contact, obstacle, centre, slot.radius - distance, normal)
            obstacle.force += wrench
            obstacle.belt_force += dot(wrench.linear, cross(obstacle.belt_axis, normal))
        else:
            contact.circle = 0.0

"""The particles as they are now, for those outside the step."""

from sim_core.continuum.data import Particle, Soil
from sim_core.continuum.grid import cell_at, corner_of, held_at, origin_of, position_now, spread_out, weights_at
from sim_core.continuum.obstacles import to_world
from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.jit.structs import Struct, Table
from sim_core.jit.thread_pool import acquire, release
from sim_core.maths.lanes import quads, vector_of
from sim_core.maths.vectors import ZERO, Vec3
from sim_core.rigid.model.model import NONE


class Reading(Struct):
    position: Vec3  # m, in the world frame
    velocity: Vec3  # m/s
    mass: float  # kg; zero in a row that is not in use
    looseness: float
    material: int


@inline
def velocity_of(soil: Soil, index: int, particle: Particle) -> Vec3:
    """In m/s."""
    ticks, velocity = held_at(particle), quads(0.0)
    weights = spread_out(weights_at(ticks, ticks))
    for cell in range(8 if soil.now.blocks[index].awake else 0):
        i, j, k = corner_of(cell)
        for node in range(8):
            x, y, z = corner_of(node)
            at = cell_at(soil.neighbours, index, (ticks.x >> 4) + i + x, (ticks.y >> 4) + j + y, (ticks.z >> 4) + k + z)
            velocity += soil.now.velocities[at] * weights[cell]
    return vector_of(velocity) * (0.125 * soil.bed.cell / soil.constants.substep)


@stage
def read_particles(soil: Soil, readings: Table[Reading], with_velocities: bool) -> None:
    """Each into the row of its own number. Safe from any thread."""
    now = soil.now
    acquire(soil.lock)
    for index in range(1, now.block_count):
        block = now.blocks[index]
        number = block.first if block.count > 0 else NONE
        while number != NONE:
            particle = now.particles[number]
            if number < len(readings):
                reading = readings[number]
                reading.position = to_world(soil.bed, origin_of(block) + position_now(soil, index, particle))
                reading.velocity = velocity_of(soil, index, particle) if with_velocities else ZERO
                reading.mass, reading.material = particle.mass * soil.constants.mass, particle.material
                reading.looseness = particle.looseness - particle.compaction
            number = particle.next
    release(soil.lock)

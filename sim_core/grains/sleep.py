"""Which grains are stepped: those in the tiles of the bed that something has lately stirred."""

import math

import numpy as np

from sim_core.description import data
from sim_core.grains.data import WALLS, Grains, Sleep, Tile
from sim_core.grains.neighbours import extent_of
from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.jit.structs import Short, Table
from sim_core.maths.vectors import ZERO, Vec3, bounded, clamp, square

TILE = 3.0  # a tile's side, in the greatest diameters
MARGIN = 3.0  # diameters round a body, to which its depth in the bed is added
STIRRING_SPEED = 0.05  # of that of a fall by half a diameter
CALMING_TIME = 4.0  # of the time of that fall

# The groups of a bed that does not sleep by itself.
LOOSE, HELD, LEFT_OUT = range(3)


def build_sleep(material: data.Grains, count: int, diameter: float, gravity: float) -> Sleep:
    """Every tile is asleep. With no gravity, every grain is loose for good."""
    sleep = Sleep(tile_of=Table(Short, count), listed=Table(Short, count), stale=True)
    if gravity == 0.0:
        sleep.tiles = Table.of(Tile, [Tile(awake=True, listed=True), Tile(listed=True), Tile()])
        return sleep
    fall, sleep.side, sleep.margin = math.sqrt(diameter / gravity), TILE * diameter, MARGIN * diameter
    sleep.calming_time, sleep.stirring_speed = CALMING_TIME * fall, STIRRING_SPEED * diameter / fall
    sleep.columns, sleep.rows = np.ceil(np.array(material.size) / sleep.side)
    sleep.corner = Vec3(-0.5 * material.size[0], -0.5 * material.size[1], 0.0)
    sleep.tiles = Table(Tile, sleep.columns * sleep.rows)
    return sleep


@inline
def _place(sleep: Sleep, point: Vec3) -> tuple[int, int]:
    x, y, _ = point - sleep.corner
    return int(bounded(x / sleep.side, sleep.columns - 1.0)), int(bounded(y / sleep.side, sleep.rows - 1.0))


@inline
def _tile_at(sleep: Sleep, point: Vec3) -> int:
    column, row = _place(sleep, point)
    return column * sleep.rows + row


@stage
def _keep_awake(sleep: Sleep, west: int, east: int, south: int, north: int, time: float) -> None:
    for column in range(max(west, 0), min(east + 1, sleep.columns)):
        for row in range(max(south, 0), min(north + 1, sleep.rows)):
            sleep.tiles[column * sleep.rows + row].awake_until = time + sleep.calming_time


@stage
def stir_at(sleep: Sleep, points: Table[Vec3]) -> None:
    """At the next listing, wake the tiles round these points."""
    for index in range(len(points) if sleep.columns > 0 else 0):
        sleep.tiles[_tile_at(sleep, points[index])].stirred = True


@stage
def find_tiles(grains: Grains) -> None:
    """After the bed has been written by something other than a listing."""
    sleep = grains.sleep
    for index in range(len(grains.bed) if sleep.columns > 0 else 0):
        sleep.tile_of[index] = _tile_at(sleep, grains.bed[index].position)
    sleep.stale = True


@stage
def stir_tiles(grains: Grains) -> None:
    """Keep awake the tiles round each grain that is fast, and round each body that can move."""
    sleep, time, depth = grains.sleep, grains.substep * grains.timestep, grains.half_size.z
    if sleep.columns == 0:
        return
    for index in range(sleep.listed_count):
        grain = grains.bed[sleep.listed[index]]
        if grain.awake:
            tile = sleep.tile_of[sleep.listed[index]] = _tile_at(sleep, grain.position)
            sleep.tiles[tile].stirred |= square(grain.velocity) > sleep.stirring_speed**2
    for tile in range(len(sleep.tiles)):
        if sleep.tiles[tile].stirred:
            column, row, sleep.tiles[tile].stirred = tile // sleep.rows, tile % sleep.rows, False
            _keep_awake(sleep, column - 1, column + 1, row - 1, row + 1, time)
    for index in range(WALLS, len(grains.obstacles)):
        obstacle, extent = grains.obstacles[index], grains.extent
        low, high = obstacle.position - extent_of(obstacle), obstacle.position + extent_of(obstacle)
        if obstacle.moves and low.z < extent.z + sleep.margin and high.z > -depth:
            margin = Vec3(1.0, 1.0, 0.0) * (sleep.margin + clamp(-low.z, 0.0, depth))
            low, high = low - margin, high + margin
            if high.x > -extent.x and high.y > -extent.y and low.x < extent.x and low.y < extent.y:
                (west, south), (east, north) = _place(sleep, low), _place(sleep, high)
                _keep_awake(sleep, west, east, south, north, time)


@inline
def _mark_tiles(sleep: Sleep, time: float) -> None:
    for column in range(sleep.columns):
        for row in range(sleep.rows):
            tile, listed = sleep.tiles[column * sleep.rows + row], False
            for beside in range(max(column - 1, 0), min(column + 2, sleep.columns)):
                for along in range(max(row - 1, 0), min(row + 2, sleep.rows)):
                    listed |= sleep.tiles[beside * sleep.rows + along].awake_until > time
            sleep.stale |= listed and not tile.listed
            tile.awake, tile.listed = tile.awake_until > time, listed


@stage
def choose_grains(grains: Grains) -> None:
    """Find the grains to list, and stop those that have fallen asleep."""
    sleep, count = grains.sleep, 0
    _mark_tiles(sleep, grains.listed_at * grains.timestep)
    for index in range(sleep.listed_count):
        grain = grains.bed[sleep.listed[index]]
        if grain.awake and not sleep.tiles[sleep.tile_of[sleep.listed[index]]].awake:
            grain.velocity = grain.spin = ZERO
    for index in range(len(grains.bed) if sleep.stale else sleep.listed_count):
        number = index if sleep.stale else sleep.listed[index]
        tile = sleep.tiles[sleep.tile_of[number]]
        if tile.listed:
            sleep.listed[count], grains.bed[number].awake = number, tile.awake
            count += 1
    sleep.listed_count, sleep.stale = count, False

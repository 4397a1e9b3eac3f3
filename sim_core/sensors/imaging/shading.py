"""The light that reaches each pixel, from matt surfaces under the sun and the sky."""

import math
from typing import Final

import numpy as np

from sim_core.description import data
from sim_core.description.sensors.camera import Camera
from sim_core.jit.kernel import inline, kernel
from sim_core.jit.stages import stage
from sim_core.jit.structs import Single, Struct, Table
from sim_core.maths.gathers import greatest, lane_at, quads_at, tiled_quads_at, with_lane
from sim_core.maths.lanes import WIDTH, Singles, SingleVectors, any_lane, exp2, log2, singles, where
from sim_core.maths.vectors import ZERO, Vec3, absolute, bounded, clamp, dot, into, scaled
from sim_core.rigid.model.model import NONE
from sim_core.sensors.imaging.optics import (
    TILE_WIDTH,
    Grid,
    Optics,
    Surfaces,
    aim_rays,
    load_vectors,
    look_along,
    pixel_of,
    place_of,
    recall,
    slopes_at,
    slopes_of,
    store_vectors,
)
from sim_core.sensors.imaging.paint import SPECKLE_SIDE, Paint, Speck, Texture, linear
from sim_core.sensors.packets.data import GROUPS, Aim, Rays, one_packet
from sim_core.sensors.packets.patches import CACHE, forget_patches, patch_cache
from sim_core.sensors.packets.tracing import trace_packet
from sim_core.sensors.rays.beams import FARTHEST
from sim_core.sensors.rays.data import GRAIN, GROUND, NOTHING, Scene
from sim_core.sensors.rays.intrinsics import on_stack

# How the ground looks is our own estimate, made by eye.
FINEST_SPECKLE = 0.006  # m
SPECKLE_STEP = 5.3  # from one scale to the next
SPECKLE_SCALES: Final = 4
SOIL_CONTRAST = 0.2  # of the finest scale; each coarser one has less
RIGID_CONTRAST = 0.1
GRAIN_CONTRAST = 0.3
RUT_DARKENING = 0.35  # of soil that is pressed down by RUT_DEPTH or more
RUT_DEPTH = 0.01  # m


class Lanes(Struct):
    value: SingleVectors


class Sample(Struct):
    """Of the ground. Lengths are in squares of the finest speckle."""

    colour: SingleVectors
    shade: Singles
    contrast: Singles
    x: Singles  # from the camera
    y: Singles
    blur: Singles  # the width that it stands for


_samples_of_packet = on_stack(Sample, GROUPS)
_light_of_packet, _speckle_anchors = on_stack(Lanes, GROUPS), on_stack(Lanes, SPECKLE_SCALES)


@inline
def _kept_within(value: float, least: float, most: float) -> float:
    """Of lanes, and even for NaN."""
    return min(max(value, least), most)


@inline
def _coarser(x: float, y: float) -> tuple[float, float]:
    """Each scale is turned from the last, which hides their grids."""
    return (0.8 / SPECKLE_STEP) * x + (0.6 / SPECKLE_STEP) * y, (0.8 / SPECKLE_STEP) * y - (0.6 / SPECKLE_STEP) * x


@inline
def _anchor_speckle(position: Vec3, anchors: Table[Lanes]) -> None:
    """Where a camera is in each scale's square, which singles could not tell far from the world's origin."""
    x, y = position.x / FINEST_SPECKLE, position.y / FINEST_SPECKLE
    for scale in range(SPECKLE_SCALES):
        anchors[scale].value = singles(Vec3(x % SPECKLE_SIDE, y % SPECKLE_SIDE, 0.0))
        x, y = _coarser(x, y)


@inline
def _speckle(specks: Table[Speck], x: float, y: float) -> float:
    column, row = np.floor(x), np.floor(y)
    least, east, north, twist = tiled_quads_at(specks, 0, row, SPECKLE_SIDE, column)
    return least + east * (x - column) + (north + twist * (x - column)) * (y - row)


@inline
def _speckle_ground(
    paint: Paint, anchors: Table[Lanes], packet: Table[Rays], spread: float, out: Table[Sample]
) -> None:
    """`spread` is the angle between samples. A scale fades as a sample comes to cover it, lest it flicker."""
    sharpest = singles(math.inf)
    for group in range(GROUPS):
        rays, own = packet[group], out[group]
        on_ground = rays.item == float(GROUND)
        red, green, blue, softness = quads_at(paint.soils, 0, where(on_ground, rays.face, 0.0), 1, singles(0.0))
        own.colour, own.contrast = Vec3(red, green, blue), RIGID_CONTRAST + (SOIL_CONTRAST - RIGID_CONTRAST) * softness
        own.shade = 1.0 - RUT_DARKENING * softness * _kept_within(rays.rise * (-1.0 / RUT_DEPTH), 0.0, 1.0)
        reach = min(rays.distance * (1.0 / FINEST_SPECKLE), 1e9)
        own.x, own.y = where(on_ground, rays.direction.x * reach, 0.0), where(on_ground, rays.direction.y * reach, 0.0)
        blur = reach * spread / math.sqrt(max(-dot(rays.normal, rays.direction), 1e-3))
        own.blur = where(on_ground, blur, math.inf)
        sharpest = min(sharpest, own.blur)
    least, along, across, finer, fainter = -greatest(-sharpest), 1.0, 0.0, 1.0, 1.0
    for scale in range(SPECKLE_SCALES):
        west, south, _ = anchors[scale].value
        cosine, sine, shrinking, strength = singles((along, across, finer, fainter))
        for group in range(GROUPS if least * finer < 1.5 else 0):
            own = out[group]
            speckle = _speckle(
                paint.speckle, west + own.x * cosine - own.y * sine, south + own.y * cosine + own.x * sine
            )
            own.shade *= 1.0 + own.contrast * strength * _kept_within(1.5 - own.blur * shrinking, 0.0, 1.0) * speckle
        along, across = _coarser(along, across)
        finer, fainter = finer / SPECKLE_STEP, fainter * 0.75


@inline
def _texel(paint: Paint, texture: Texture, column: int, row: int) -> Vec3:
    packed = texture.texels[row * texture.columns + column]
    return Vec3(paint.levels[packed & 255], paint.levels[packed >> 8 & 255], paint.levels[packed >> 16 & 255])


@inline
def _on_box(paint: Paint, texture: Texture, half: Vec3, point: Vec3) -> Vec3:
    """Each face has the whole image, upright and as it reads from outside. Texels stay sharp, as a tag's must."""
    x, y, z = point.x / half.x, point.y / half.y, point.z / half.z
    gaps = absolute(point) - half
    if gaps.x >= max(gaps.y, gaps.z):
        right, up = y if x > 0.0 else -y, z
    elif gaps.y >= gaps.z:
        right, up = -x if y > 0.0 else x, z
    else:
        right, up = x, y if z > 0.0 else -y
    column = bounded(0.5 * (1.0 + right) * texture.columns, texture.columns - 1.0)
    return _texel(paint, texture, int(column), int(bounded(0.5 * (1.0 - up) * texture.rows, texture.rows - 1.0)))


@inline
def _blended(paint: Paint, texture: Texture, u: float, v: float) -> Vec3:
    """The image repeats, and v runs up it."""
    x, y = clamp(u, -1e9, 1e9) * texture.columns - 0.5, clamp(-v, -1e9, 1e9) * texture.rows - 0.5
    column, row, total = math.floor(x), math.floor(y), Vec3(0.0, 0.0, 0.0)
    for corner in range(4):
        i, j = column + (corner & 1), row + (corner >> 1)
        weight = (1.0 - abs(x - i)) * (1.0 - abs(y - j))
        total += _texel(paint, texture, i % texture.columns, j % texture.rows) * weight
    return total


@kernel
def _detail_at(scene: Scene, paint: Paint, item: int, face: int, point: Vec3) -> Vec3:
    """The albedo of a grain, or of an item that has patches or a texture."""
    if item == GRAIN:
        return paint.grains * (1.0 + GRAIN_CONTRAST * paint.speckle[face % len(paint.speckle)].least)
    coat, placed = paint.coats[item], scene.placed[item]
    local = into(placed.rotation, point - placed.position)
    if len(coat.patches) == 0:
        return _on_box(paint, coat.textures[0], scene.items[item].half_size, local)
    patch = coat.patches[min(face, len(coat.patches) - 1)]
    if patch.texture == 0:
        return patch.colour
    u, v = patch.u_start + dot(patch.u_rate, local), patch.v_start + dot(patch.v_rate, local)
    return scaled(patch.colour, _blended(paint, coat.textures[patch.texture], u, v))


@inline
def _of_things(scene: Scene, paint: Paint, position: Vec3, rays: Rays) -> Vec3:
    albedo, detail = singles(ZERO), singles(0.0)
    if any_lane(rays.item >= 0.0):
        red, green, blue, detail = quads_at(paint.tints, 0, max(rays.item, 0.0), 1, detail)
        albedo = Vec3(red, green, blue)
    detail = where(rays.item == float(GRAIN), singles(1.0), where(rays.item >= 0.0, detail, 0.0))
    if any_lane(detail > 0.0):
        points = rays.direction * rays.distance
        for lane in range(WIDTH):
            if lane_at(detail, lane) > 0.0:
                item, face = int(lane_at(rays.item, lane)), int(lane_at(rays.face, lane))
                albedo = with_lane(albedo, lane, _detail_at(scene, paint, item, face, position + lane_at(points, lane)))
    return albedo


USUAL = data.Sun()
WHITE = USUAL.brightness + USUAL.sky_light  # the light that saturates a pixel at an exposure of 1
# The sky's light is EVEN + UPWARD n.z + SUNWARD n.s on a normal n. Our own estimate, which tells shaded faces apart.
EVEN, UPWARD, SUNWARD = 0.65, 0.2, 0.15
LIFT = 1e-5  # m, and as much again for each metre of range: how far off a surface the ray to the sun starts


class Lighting(Struct):
    to_sun: Vec3
    sunlight: Vec3  # on a surface that faces it, as a share of white
    sky_light: float
    has_shadows: bool
    zenith: Vec3
    horizon: Vec3
    paint: Paint
    vignetting: float
    samples: int  # along a pixel's side


def build_lighting(sun: data.Sun, camera: Camera, paint: Paint) -> Lighting:
    zenith = linear(sun.sky_colour) * sun.sky_light / USUAL.sky_light
    return Lighting(
        to_sun=sun.direction,
        sunlight=linear(sun.colour) * sun.brightness / WHITE * (sun.elevation >= 0.0),
        sky_light=sun.sky_light / WHITE,
        has_shadows=sun.shadows,
        zenith=zenith,
        horizon=0.4 * zenith + 0.6 * np.max(zenith),
        paint=paint,
        vignetting=camera.vignetting,
        samples=camera.supersampling,
    )


@inline
def _cast_shadows(
    scene: Scene,
    cache: Table[float],
    optics: Optics,
    lighting: Lighting,
    packet: Table[Rays],
    out: Table[Rays],
) -> None:
    """Leaves NOTHING as the item of each lane that is not in a shadow."""
    to_sun, is_lit = singles(lighting.to_sun), False
    for group in range(GROUPS):
        rays, shadows = packet[group], out[group]
        faces = dot(rays.normal, to_sun) > 0.0
        start = rays.direction * rays.distance + rays.normal * (LIFT * (1.0 + rays.distance))
        shadows.origin, shadows.direction = where(faces, start, Vec3(math.nan, math.nan, math.nan)), to_sun
        shadows.distance, shadows.clip, shadows.item = singles(FARTHEST), singles(0.0), singles(float(NOTHING))
        is_lit |= any_lane(faces)
    if is_lit and lighting.has_shadows:
        trace_packet(scene, cache, out, Aim(optics.position, NONE, 1.0 / optics.grid.fx, True))


@stage
def _shade(
    scene: Scene,
    cache: Table[float],
    optics: Optics,
    lighting: Lighting,
    anchors: Table[Lanes],
    packet: Table[Rays],
    out: Table[Lanes],
) -> None:
    """The light along each of a packet's rays, which have met what they will."""
    shadows, paint, to_sun = one_packet(GROUPS), lighting.paint, singles(lighting.to_sun)
    _cast_shadows(scene, cache, optics, lighting, packet, shadows)
    ground, axis = _samples_of_packet(GROUPS), singles(optics.axes.z)
    _speckle_ground(paint, anchors, packet, singles(1.0 / (optics.grid.fx * lighting.samples)), ground)
    sunlight, sky_light = singles(lighting.sunlight), singles(lighting.sky_light)
    for group in range(GROUPS):
        rays, albedo = packet[group], ground[group].colour * ground[group].shade
        in_sky, on_things = rays.item == float(NOTHING), (rays.item >= 0.0) | (rays.item == float(GRAIN))
        if any_lane(on_things):
            albedo = where(on_things, _of_things(scene, paint, optics.position, rays), albedo)
        facing = dot(rays.normal, to_sun)
        diffuse = sky_light * (EVEN + UPWARD * rays.normal.z + SUNWARD * facing)
        direct = sunlight * where(shadows[group].item == float(NOTHING), max(facing, 0.0), 0.0)
        light = scaled(albedo, direct + Vec3(diffuse, diffuse, diffuse))
        if any_lane(in_sky):
            low = 1.0 - max(rays.direction.z, 0.0)
            sky = (lighting.horizon - lighting.zenith) * (low * low * (low * low)) + lighting.zenith
            light = where(in_sky, where(abs(rays.direction.z) < 2.0, sky, ZERO), light)
        if lighting.vignetting != 0.0:
            cosine = max(dot(rays.direction, axis), 1e-9)
            light = light * exp2(max(log2(cosine) * lighting.vignetting, -126.0))
        out[group].value = light


@inline
def _slopes_beside(grid: Grid, band: int, tile: int, group: int, across: float, down: float) -> tuple[float, float]:
    """Of the rays that are a part of a pixel from a group's own."""
    (x, y), (column, row) = slopes_of(grid, pixel_of(grid, band, tile, group)), place_of(band, tile, group)
    if not grid.is_distorted:
        return x + across / grid.fx, y + down / grid.fy
    for lane in range(WIDTH):
        own_x, own_y = slopes_at(grid, column + lane + across, row + down, lane_at(x, lane), lane_at(y, lane))
        x, y = with_lane(x, lane, own_x), with_lane(y, lane, own_y)
    return x, y


@stage
def shade_surfaces(
    scene: Scene,
    optics: Optics,
    lighting: Lighting,
    found: Surfaces,
    out: Table[Single],
    first_band: int,
    end_band: int,
) -> None:
    """`out` is three planes."""
    grid, axes, cache, packet = optics.grid, singles(optics.axes), patch_cache(CACHE), one_packet(GROUPS)
    anchors, light = _speckle_anchors(SPECKLE_SCALES), _light_of_packet(GROUPS)
    forget_patches(scene, cache)
    _anchor_speckle(optics.position, anchors)
    for band in range(first_band, end_band):
        for tile in range(grid.pitch // TILE_WIDTH):
            for group in range(GROUPS):
                recall(grid, axes, found, pixel_of(grid, band, tile, group), packet[group])
            _shade(scene, cache, optics, lighting, anchors, packet, light)
            for group in range(GROUPS):
                store_vectors(grid, out, pixel_of(grid, band, tile, group), light[group].value)


@stage
def shade_finely(
    scene: Scene, optics: Optics, lighting: Lighting, out: Table[Single], first_band: int, end_band: int
) -> None:
    """With n^2 rays a pixel, on a grid that is turned so that no two share a row or a column."""
    grid, axes, cache, packet = optics.grid, singles(optics.axes), patch_cache(CACHE), one_packet(GROUPS)
    anchors, light, n = _speckle_anchors(SPECKLE_SCALES), _light_of_packet(GROUPS), lighting.samples
    forget_patches(scene, cache)
    _anchor_speckle(optics.position, anchors)
    for band in range(first_band, end_band):
        for tile in range(grid.pitch // TILE_WIDTH):
            for sample in range(n * n):
                i, j = divmod(sample, n)
                across, down = (i + (j + 0.5) / n) / n - 0.5, (j + 1.0 - (i + 0.5) / n) / n - 0.5
                for group in range(GROUPS):
                    x, y = _slopes_beside(grid, band, tile, group, across, down)
                    aim_rays(packet[group], axes, singles(optics.near), x, y)
                look_along(scene, cache, optics, packet)
                _shade(scene, cache, optics, lighting, anchors, packet, light)
                for group in range(GROUPS):
                    pixel = pixel_of(grid, band, tile, group)
                    before = load_vectors(grid, out, pixel) if sample > 0 else singles(ZERO)
                    store_vectors(grid, out, pixel, before + light[group].value * (1.0 / (n * n)))

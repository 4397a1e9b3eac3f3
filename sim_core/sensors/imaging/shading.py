"""The light that reaches each pixel, from matt surfaces under the sun and the sky."""

import math

import numpy as np

from sim_core.description import data
from sim_core.description.sensors.camera import Camera
from sim_core.jit.stages import stage
from sim_core.jit.structs import Single, Struct, Table
from sim_core.maths.vectors import ZERO, Vec3, dot, scaled
from sim_core.rigid.model.model import NONE
from sim_core.sensors.imaging.albedo import albedo_at
from sim_core.sensors.imaging.optics import Optics, Surfaces, look_along, ray_along, recall, slopes_at
from sim_core.sensors.imaging.paint import Paint, linear
from sim_core.sensors.rays.data import NOTHING, Hit, Ray, Scene
from sim_core.sensors.rays.tracing import trace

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


@stage
def _light_along(scene: Scene, lighting: Lighting, ray: Ray, cosine: float, hit: Hit, spread: float) -> Vec3:
    """`spread` is the angle between samples."""
    if math.isnan(cosine):
        return ZERO
    passed = 1.0 if lighting.vignetting == 0.0 else cosine**lighting.vignetting
    if hit.item == NOTHING:
        haze = (1.0 - max(ray.direction.z, 0.0)) ** 4
        return (lighting.zenith + (lighting.horizon - lighting.zenith) * haze) * passed
    point, facing = ray.origin + ray.direction * hit.distance, dot(hit.normal, lighting.to_sun)
    diffuse = lighting.sky_light * (EVEN + UPWARD * hit.normal.z + SUNWARD * facing)
    if facing > 0.0 and lighting.has_shadows:
        start = point + hit.normal * (LIFT * (1.0 + hit.distance))
        facing *= trace(scene, Ray(start, lighting.to_sun, math.inf, NONE, 0.0)).item == NOTHING
    light = lighting.sunlight * max(facing, 0.0) + Vec3(diffuse, diffuse, diffuse)
    blur = hit.distance * spread / math.sqrt(max(-dot(hit.normal, ray.direction), 1e-3))
    return scaled(albedo_at(scene, lighting.paint, hit, point, blur), light) * passed


@stage
def shade_surfaces(
    scene: Scene, optics: Optics, lighting: Lighting, found: Surfaces, out: Table[Single], first_row: int, end_row: int
) -> None:
    """`out` is (pixels, 3)."""
    for pixel in range(first_row * optics.width, end_row * optics.width):
        ray, cosine, hit = recall(optics, found, pixel)
        light = _light_along(scene, lighting, ray, cosine, hit, 1.0 / optics.fx)
        out[3 * pixel], out[3 * pixel + 1], out[3 * pixel + 2] = light


@stage
def shade_finely(
    scene: Scene, optics: Optics, lighting: Lighting, out: Table[Single], first_row: int, end_row: int
) -> None:
    """With n^2 rays a pixel, on a grid that is turned so that no two share a row or a column."""
    n = lighting.samples
    for row in range(first_row, end_row):
        x = y = math.nan
        for column in range(optics.width):
            total, pixel = ZERO, row * optics.width + column
            for i in range(n):
                for j in range(n):
                    u, v = column - 0.5 + (i + (j + 0.5) / n) / n, row - 0.5 + (j + 1.0 - (i + 0.5) / n) / n
                    x, y = slopes_at(optics, u, v, x, y)
                    ray, cosine = ray_along(optics, x, y)
                    total += _light_along(scene, lighting, ray, cosine, look_along(scene, ray), 1.0 / (optics.fx * n))
            out[3 * pixel], out[3 * pixel + 1], out[3 * pixel + 2] = total * (1.0 / (n * n))

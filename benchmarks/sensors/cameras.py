"""Checks the camera against a lidar, OpenCV and closed forms, times it, and draws its page's pictures."""

import argparse
import sys
import time
import timeit
from functools import partial

import numpy as np
from matplotlib import colormaps
from PIL import Image

from benchmarks.sensors import camera_trials as trials
from benchmarks.sensors.pictures import PICTURES
from benchmarks.worlds import Keys, say_verdict
from sim_core.sensors.imaging.labels import false_colours
from sim_ros import messages
from sim_ros.sensors import compression
from sim_ros.sensors.camera import channels

ROCKS = {"abundance": 0.1, "diameter": [0.3, 1.5], "seed": 5}
GROUNDS = {"flat": {}, "dunes": {"dunes": trials.DUNES}, "dunes and rocks": {"dunes": trials.DUNES, "rocks": ROCKS}}
FLAWS = {"distortion": trials.DISTORTION, "vignetting": 4, "mosaic": True, "full_well": 400, "read_noise": 3}
INTRINSICS = [520.0, 526.0, 326.0, 234.0]
DEPTH_BUDGET = 0.020  # s


def cost(camera: Keys, ground: Keys) -> float:
    """The median CPU time [s], over all threads, to make and serialize a camera's first message."""
    sim, times = trials.rutted(camera, terrain=ground), []
    channel = channels(sim.robots["robot"].sensors["camera"].description, "camera")[0]
    for _ in range(9):
        sim.step(100)
        start = time.process_time()
        messages.serialize(channel.build(trials.picture(sim)))
        times.append(time.process_time() - start)
    return float(np.median(times))


def time_outputs() -> bool:
    cameras = {
        "depth with noise": {"outputs": ["depth"], "depth_noise": 0.002},
        "colour": {},
        "colour with every flaw": FLAWS,
        "colour, supersampling 2": {"supersampling": 2},
    }
    costs = {name: [cost(camera, ground) for ground in GROUNDS.values()] for name, camera in cameras.items()}
    for name, row in costs.items():
        print(f"      320 x 240 {name}:", ", ".join(f"{1e3 * t:.0f} ms {g}" for t, g in zip(row, GROUNDS, strict=True)))
    depth = max(costs["depth with noise"][:2])
    return say_verdict("a depth image of rutted soil costs under 20 ms", f"{1e3 * depth:.1f} ms", depth < DEPTH_BUDGET)


def time_compression() -> None:
    camera = {"width": 640, "height": 480, "outputs": ["colour", "depth", "segmentation"], "depth_noise": 0.002}
    seen = trials.picture(trials.rutted(camera, terrain=GROUNDS["dunes and rocks"]))
    for codec, encoding, pixels in (
        (compression.jpeg, "rgb8", seen.image),
        (compression.depth, "32FC1", seen.depth),
        (compression.png, "mono16", seen.labels),
    ):
        form, data = codec(encoding, pixels)
        seconds = np.median(
            timeit.repeat(partial(codec, encoding, pixels), timer=time.process_time, number=1, repeat=9)
        )
        print(f"      640 x 480 as {form!r}: {1e3 * seconds:.1f} ms, {pixels.nbytes / len(data):.1f} times smaller")


def check_lens() -> tuple[bool, trials.Calibration]:
    fit = trials.calibrate(640, INTRINSICS, views=20, supersampling=3)
    misses, bent = np.abs(fit.intrinsics - INTRINSICS), np.abs(fit.distortion - trials.DISTORTION)
    figure = (
        f"{fit.boards} boards, residual {fit.residual:.3f} px, corners off by {fit.offset.round(3)} px; "
        f"fx, fy, cx, cy = {fit.intrinsics.round(2)} for "
        f"{INTRINSICS}; distortion {fit.distortion.round(4)} for {trials.DISTORTION}"
    )
    passed = misses.max() < 1 and bent.max() < 0.005 and np.abs(fit.offset).max() < 0.02
    return say_verdict("OpenCV recovers the lens", figure, passed), fit


def check_physics() -> bool:
    gaps = trials.gaps_to_lidar(640, 3.0)
    middle, most = np.quantile(gaps, [0.5, 0.9])
    figure = f"{len(gaps)} points, median {1e3 * middle:.4f} mm, 90% within {1e3 * most:.2f} mm"
    verdicts = [say_verdict("depth lands on the lidar's points", figure, middle < 1e-4 and most < 2e-3)]
    signal, noise = trials.photon_transfer(200, 2000, 0, np.geomspace(0.004, 0.6, 8))
    power, ratio = np.polyfit(np.log(signal), np.log(noise), 1)[0], np.abs(noise / np.sqrt(signal) - 1).max()
    figure = f"power {power:.3f} from {signal[0]:.0f} to {signal[-1]:.0f} electrons; at most {ratio:.1%} off"
    verdicts.append(
        say_verdict("shot noise is the root of the signal", figure, abs(power - 0.5) < 0.01 and ratio < 0.03)
    )
    shaded, wrong = np.sum([trials.shadow_misses(600, *sun) for sun in ((0, 30), (110, 20), (235, 55))], axis=0)
    verdicts.append(say_verdict("shadows fall as they should", f"{wrong} pixels differ of {shaded}", wrong <= 3))
    return all(verdicts)


def draw(board: np.ndarray) -> None:
    objects = [
        {
            "name": "crate",
            "box": [0.5, 0.5, 0.5],
            "position": [5, 1.1],
            "rpy": [0, 0, 1.1],
            "colour": [0.9, 0.3, 0.2],
        },
        {"name": "drum", "cylinder": [0.25, 0.7], "position": [5.4, -0.4], "colour": [0.2, 0.45, 0.85]},
    ]
    view = {"width": 480, "height": 360, "horizontal_fov_deg": 75, "rpy": [0, 0.25, -0.15], "depth_noise": 0.002}
    world = {"objects": objects, "terrain": GROUNDS["dunes and rocks"], "sun": {"elevation_deg": 30}}
    ideal, flawed = (trials.picture(trials.rutted(view | keys, **world)) for keys in ({"supersampling": 2}, FLAWS))
    depth = (
        colormaps["turbo"](np.clip(0.8 / ideal.depth, 0, 1), bytes=True)[..., :3] * np.isfinite(ideal.depth)[..., None]
    )
    normals = np.uint8(np.nan_to_num(127.5 + 127.5 * ideal.normals * [1, -1, -1]))
    pictures = {
        "colour": np.hstack([ideal.colour, flawed.colour]),
        "depth": np.hstack([depth, normals]),
        "segmentation": np.hstack([false_colours(ideal.labels), false_colours(ideal.instances)]),
        "chessboard": board,
    }
    for name, pixels in pictures.items():
        Image.fromarray(pixels).save(PICTURES / f"camera_{name}.jpg", quality=85)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draw", action="store_true", help="write the pictures into docs/images/sensors")
    wants_pictures = parser.parse_args().draw
    np.set_printoptions(suppress=True)
    calibrated, fit = check_lens()
    verdicts = [calibrated, check_physics(), time_outputs()]
    time_compression()
    if wants_pictures:
        draw(fit.sample)
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()

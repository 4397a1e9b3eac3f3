"""A rover on soil with a VLP-16, an IMU and a depth camera, on two cores that it shares with a subscriber to them."""

import os
import time
from typing import Any

import yaml

from benchmarks.hil.watching import option_parser, watched
from benchmarks.worlds import say_verdict
from sim_core.description.world.loading import find_world

CAMERA = {"name": "camera", "type": "camera", "outputs": "depth", "width": 320, "height": 240, "rate": 10}
RATES = {"/points": 10, "/imu": 400, "/camera/depth/image_raw": 10}  # Hz
LEAST_SHARE = 0.99
IN_FLIGHT = 0.3  # s of readings that may be on their way when the count ends


def outpost_with_camera() -> dict[str, Any]:
    world: dict[str, Any] = yaml.safe_load(find_world("outpost").read_text(encoding="utf-8"))
    world["robots"][0]["sensors"].append(
        CAMERA | {"link": "lidar_link", "position": [0.1, 0, -0.1], "rpy": [0, 0.3, 0]}
    )
    return world


def main() -> None:
    options = option_parser(__doc__, seconds=60.0).parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with watched(outpost_with_camera(), options, "--drive", "0.8", "0") as watcher:
        watcher.subscribe_to_all()
        watcher.counts.clear()
        began, simulated, busy = time.monotonic(), watcher.simulated_time(), watcher.processor_seconds()
        watcher.listen(options.seconds)
        seconds, simulated = time.monotonic() - began, watcher.simulated_time() - simulated
        load = (watcher.processor_seconds() - busy) / seconds
        summary = watcher.finish()
    print(f"{len(watcher.subscriptions)} topics, for {load:.0%} of a core.")
    factor, missed = simulated / seconds, summary["skipped"] + summary["lost_frames"]
    verdicts = [say_verdict("Real time on /clock, as the subscriber sees it", f"{factor:.3f}", factor >= LEAST_SHARE)]
    for topic, rate in RATES.items():
        count = watcher.counts[topic]
        arrived = count >= rate * (simulated - IN_FLIGHT)
        verdicts.append(say_verdict(f"{topic} at {rate} Hz", f"{count} in {simulated:.2f} s", arrived))
    verdicts.append(say_verdict("No reading skipped, and no frame lost", f"{missed:.0f}", not missed))
    raise SystemExit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()

"""Twelve rovers with lidar and IMU drive on soil, on two cores that they share with a subscriber to their topics."""

import os
import time

from benchmarks.hil.watching import option_parser, watched
from benchmarks.worlds import say_verdict

ROVERS = 12
RATES = {"joint_states": 100, "odom": 100, "imu": 100, "scan": 10}  # Hz
LEAST_SHARE = 0.99


def main() -> None:
    parser = option_parser(__doc__, seconds=60.0)
    parser.add_argument("--wheels", action="store_true", help="subscribe to the 204 topics of single wheels too")
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with watched(ROVERS, options, "--drive", "0.5", "0.25") as watcher:
        watcher.subscribe_to_all(options.wheels)
        watcher.counts.clear()
        began, simulated, busy = time.monotonic(), watcher.simulated_time(), watcher.processor_seconds()
        watcher.listen(options.seconds)
        seconds = time.monotonic() - began
        factor, load = (watcher.simulated_time() - simulated) / seconds, (watcher.processor_seconds() - busy) / seconds
        summary = watcher.finish()
    print(
        f"{sum(watcher.counts.values()) / seconds:.0f} messages a second on {len(watcher.subscriptions)} topics, "
        f"for {load:.0%} of a core."
    )
    share = min(
        watcher.counts[f"/rover{number}/{topic}"] / (rate * seconds)
        for number in range(ROVERS)
        for topic, rate in RATES.items()
    )
    verdicts = [
        say_verdict(
            "Real time on /clock, as the subscriber sees it", f"a factor of {factor:.3f}", factor >= LEAST_SHARE
        ),
        say_verdict(f"Each rover's {', '.join(RATES)} at their rates", f"{share:.1%} at worst", share >= LEAST_SHARE),
        say_verdict("No frame lost", f"{summary['lost_frames']:.0f} lost", not summary["lost_frames"]),
    ]
    raise SystemExit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()

"""Twelve rovers with lidar and IMU drive on soil, on two cores that they share with a subscriber to every topic."""

import os
import time

from benchmarks.hil.watching import Watcher, field_of_rovers, option_parser, watched
from benchmarks.worlds import say_verdict

ROVERS = 12
# Hz, by the last word of a topic's name
RATES = dict.fromkeys(("clock", "tf", "joint_states", "odom", "ground_truth", "imu"), 100) | {"scan": 10}
RATES |= dict.fromkeys(("wrench", "slip", "slip_angle", "sinkage", "markers"), 20)
TOPICS = 2 + ROVERS * 22  # with those rates: five of each rover, four of each wheel, and its markers
LEAST_SHARE = 0.99


def clocks(watcher: Watcher) -> list[float]:
    busy = watcher.processor_seconds(), watcher.processor_seconds(publishing=True), time.process_time()
    return [time.monotonic(), watcher.simulated_time(), *busy]


def main() -> None:
    options = option_parser(__doc__, seconds=60.0).parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with watched(field_of_rovers(ROVERS), options, "--drive", "0.5", "0.25") as watcher:
        watcher.subscribe_to_all()
        watcher.counts.clear()
        before = clocks(watcher)
        watcher.listen(options.seconds)
        seconds, simulated, *busy = (now - then for now, then in zip(clocks(watcher), before, strict=True))
        summary = watcher.finish()
    whole, publishing, subscriber = (part / simulated for part in busy)
    print(f"{sum(watcher.counts.values()) / seconds:.0f} messages a second on {len(watcher.subscriptions)} topics.")
    print(
        f"Processor seconds for each simulated one: {whole:.2f} in the simulator, {publishing:.2f} of them in its "
        f"publishing thread, and {subscriber:.2f} in the subscriber."
    )
    rates = {topic: RATES.get(topic.rpartition("/")[2]) for topic in watcher.subscriptions}
    shares = [watcher.counts[topic] / (rate * seconds) for topic, rate in rates.items() if rate]
    factor, share = simulated / seconds, min(shares) if len(shares) == TOPICS else 0.0
    verdicts = [
        say_verdict(
            "Real time on /clock, as the subscriber sees it", f"a factor of {factor:.3f}", factor >= LEAST_SHARE
        ),
        say_verdict(
            f"{TOPICS} topics at their rates", f"{len(shares)}, and {share:.1%} at worst", share >= LEAST_SHARE
        ),
        say_verdict("No frame lost", f"{summary['lost_frames']:.0f} lost", not summary["lost_frames"]),
    ]
    raise SystemExit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()

"""The memory of `grouser run` while a rover drives round and round on soil, with every topic subscribed."""

import math

from benchmarks.hil.watching import Watcher, field_of_rovers, option_parser, watched
from benchmarks.worlds import say_verdict

SPEED, TURN = 0.5, 0.25  # m/s and rad/s
READINGS = 20
MOST_GROWTH = 0.01  # after the first quarter, by which the ruts and the queues have their size


def distance_in(watcher: Watcher, seconds: float) -> float:
    places, laps = [], math.ceil(seconds)
    for _ in range(laps + 1):
        watcher.listen(seconds / (laps + 1))
        position = watcher.latest("/ground_truth").pose.pose.position
        places.append((position.x, position.y))
    return sum(map(math.dist, places, places[1:])) * (laps + 1) / laps


def main() -> None:
    options = option_parser(__doc__, seconds=1200.0).parse_args()
    stretch, sizes, speeds = options.seconds / READINGS, [], []
    with watched(field_of_rovers(1), options, "--drive", str(SPEED), str(TURN)) as watcher:
        watcher.subscribe_to_all()
        for _ in range(READINGS):
            speeds.append(distance_in(watcher, stretch) / stretch)
            sizes.append(watcher.megabytes())
            print(f"{watcher.simulated_time():7.1f} s  {sizes[-1]:6.1f} MB  {speeds[-1]:.2f} m/s", flush=True)
        watcher.finish()
    settled, most = sizes[READINGS // 4 - 1], max(sizes[READINGS // 4 :])
    verdicts = [
        say_verdict(
            f"Memory grows under {MOST_GROWTH:.0%} after the first quarter",
            f"from {settled:.1f} to {most:.1f} MB",
            most < (1 + MOST_GROWTH) * settled,
        ),
        say_verdict("The rover is still driving", f"{speeds[-1]:.2f} m/s", speeds[-1] > 0.25 * SPEED),
    ]
    raise SystemExit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()

"""The memory of `grouser run` while a rover drives round and round on soil, with every topic subscribed."""

import cmath
import math
import time
from itertools import pairwise

from geometry_msgs.msg import Twist
from rclpy.publisher import Publisher

from benchmarks.hil.watching import Watcher, field_of_rovers, option_parser, watched
from benchmarks.worlds import say_verdict

SPEED, RADIUS, PERIOD = 0.5, 4.0, 0.1  # m/s, m, and s between commands
READINGS = 20
MOST_GROWTH = 0.01  # after the first quarter, by which the ruts and the queues have their size


def turn_rate(place: complex, yaw: float) -> float:
    """That keeps to one circle. Under a constant command the rover would wander onto fresh soil, which takes memory."""
    offset = place - 1j * RADIUS
    wanted = cmath.phase(1j * offset) + math.atan(abs(offset) - RADIUS)
    return SPEED / RADIUS + 2.0 * math.remainder(wanted - yaw, math.tau)


def distance_in(watcher: Watcher, publisher: Publisher, seconds: float) -> float:
    places, command, end = [], Twist(), time.monotonic() + seconds
    while time.monotonic() < end:
        watcher.listen(PERIOD)
        pose = watcher.latest("/ground_truth").pose.pose
        places.append(complex(pose.position.x, pose.position.y))
        yaw = 2.0 * math.atan2(pose.orientation.z, pose.orientation.w)
        command.linear.x, command.angular.z = SPEED, turn_rate(places[-1], yaw)
        publisher.publish(command)
    return sum(abs(later - earlier) for earlier, later in pairwise(places))


def main() -> None:
    options = option_parser(__doc__, seconds=1200.0).parse_args()
    stretch, sizes, speeds = options.seconds / READINGS, [], []
    with watched(field_of_rovers(1), options) as watcher:
        watcher.subscribe_to_all()
        publisher = watcher.node.create_publisher(Twist, "/cmd_vel", 10)
        watcher.listen(1.0)
        for _ in range(READINGS):
            speeds.append(distance_in(watcher, publisher, stretch) / stretch)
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

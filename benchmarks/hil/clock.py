"""A rover on soil at 1 kHz with every topic subscribed: drift, lateness, and the time from cmd_vel to joint_states."""

import random
import statistics
import sys
import time

from geometry_msgs.msg import Twist
from rclpy.publisher import Publisher

from benchmarks.hil.watching import Watcher, option_parser, watched
from benchmarks.worlds import say_verdict
from sim_tools.hil_sleep import SleepLoop

SPEEDS, TURN = (0.3, 0.6), 0.2  # m/s and rad/s
CHANGE = 0.1  # rad/s of the wheels' mean, which is several times its wander
SETTLING = 0.4  # s after each command, within cmd_vel's timeout
POLL = 0.0005  # s
MOST_DRIFT, MARGIN = 1.0, 50.0  # ms, and us


def wheel_speed(watcher: Watcher) -> float:
    watcher.gather("/joint_states")
    return statistics.fmean(watcher.latest("/joint_states").velocity)


def response_time(watcher: Watcher, publisher: Publisher, speed: float) -> float:
    command = Twist()
    command.linear.x, command.angular.z = speed, TURN
    before, sent = wheel_speed(watcher), time.monotonic()
    publisher.publish(command)
    while abs(wheel_speed(watcher) - before) < CHANGE:
        if time.monotonic() > sent + 5.0:
            sys.exit("The wheels did not answer cmd_vel.")
        time.sleep(POLL)
    return time.monotonic() - sent


def main() -> None:
    options = option_parser(__doc__, seconds=60.0).parse_args()
    sleeper, delays, draw = SleepLoop(0.001, options.priority or None), [], random.Random(0)
    with watched(1, options) as watcher, sleeper:
        publisher = watcher.node.create_publisher(Twist, "/cmd_vel", 10)
        watcher.subscribe_to_all()
        end = time.monotonic() + options.seconds
        while time.monotonic() < end:
            delays.append(1e3 * response_time(watcher, publisher, SPEEDS[len(delays) % 2]))
            watcher.listen(SETTLING)
            time.sleep(draw.uniform(0.0, 0.01))  # so that commands fall anywhere between two joint states
        summary = watcher.finish()
    print(f"{sum(watcher.counts.values())} messages on {len(watcher.subscriptions)} topics.")
    print(
        f"From cmd_vel to changed joint_states at 100 Hz: median {statistics.median(delays):.1f} ms, "
        f"least {min(delays):.1f}, worst {max(delays):.1f}, of {len(delays)}."
    )
    ours, empty, drift = summary["lateness_99"], 1e6 * sleeper.statistics.lateness(0.99), summary["drift"]
    verdicts = [
        say_verdict(f"Drift under {MOST_DRIFT:g} ms", f"{drift:.2f} ms", abs(drift) < MOST_DRIFT),
        say_verdict(
            f"99th-percentile lateness within twice an empty sleep loop's, or {MARGIN:g} us of it",
            f"{ours:.0f} against {empty:.0f} us",
            ours <= max(2 * empty, empty + MARGIN),
        ),
    ]
    raise SystemExit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()

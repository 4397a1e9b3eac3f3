"""A rover on soil at 1 kHz with every topic subscribed: drift, lateness, and the time from cmd_vel to joint_states."""

import multiprocessing
import os
import random
import signal
import statistics
import sys
import time

import rclpy
from geometry_msgs.msg import Twist
from rclpy.node import Node
from rclpy.publisher import Publisher

from benchmarks.hil.watching import DISCOVERY, Watcher, field_of_rovers, option_parser, watched
from benchmarks.worlds import say_verdict
from sim_tools.hil.sleep import SleepLoop

SPEEDS, TURN = (0.3, 0.6), 0.2  # m/s and rad/s
CHANGE = 0.1  # rad/s of the wheels' mean, which is several times its wander
SETTLING = 0.4  # s after each command, within cmd_vel's timeout
POLL = 0.0005  # s
FLOOD, BURST = 5000, 50  # commands a second, and at a time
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


def time_responses(watcher: Watcher, publisher: Publisher, seconds: float) -> None:
    delays, draw, end = [], random.Random(0), time.monotonic() + seconds
    while time.monotonic() < end:
        delays.append(1e3 * response_time(watcher, publisher, SPEEDS[len(delays) % 2]))
        watcher.listen(SETTLING)
        time.sleep(draw.uniform(0.0, 0.01))  # so that commands fall anywhere between two joint states
    print(
        f"From cmd_vel to changed joint_states at 100 Hz: median {statistics.median(delays):.1f} ms, "
        f"least {min(delays):.1f}, worst {max(delays):.1f}, of {len(delays)}."
    )


def stall(topics: dict[str, type]) -> None:
    """A reliable subscriber whose whole process stops, as at a breakpoint, so that it acknowledges nothing."""
    rclpy.init()
    node = Node("stalled")
    subscriptions = [node.create_subscription(kind, topic, lambda _: None, 10) for topic, kind in topics.items()]
    while not all(node.count_publishers(each.topic_name) for each in subscriptions):
        time.sleep(SETTLING)
    time.sleep(DISCOVERY)  # for the publishers to find it too
    os.kill(os.getpid(), signal.SIGSTOP)
    rclpy.shutdown()


def harass(watcher: Watcher, publisher: Publisher, seconds: float) -> None:
    topics = {topic: subscription.msg_type for topic, subscription in watcher.subscriptions.items()}
    stalled = multiprocessing.get_context("spawn").Process(target=stall, args=(topics,), daemon=True)
    stalled.start()
    assert stalled.pid
    if not os.WIFSTOPPED(os.waitpid(stalled.pid, os.WUNTRACED)[1]):
        sys.exit("The subscriber that is to stall has ended.")
    try:
        watcher.listen(SETTLING)
        command, sent, began, simulated = Twist(), 0, time.monotonic(), watcher.simulated_time()
        while (elapsed := time.monotonic() - began) < seconds:
            for _ in range(BURST):
                command.linear.x, command.angular.z, sent = SPEEDS[sent % 2], TURN, sent + 1
                publisher.publish(command)
            watcher.listen(max(began + sent / FLOOD - time.monotonic(), POLL))
        factor = (watcher.simulated_time() - simulated) / elapsed
    finally:
        os.kill(stalled.pid, signal.SIGCONT)
        stalled.join()
    print(f"Under {sent / elapsed:.0f} commands a second and a stalled subscriber, /clock came at {factor:.3f}.")


def main() -> None:
    parser = option_parser(__doc__, seconds=60.0)
    parser.add_argument("--harass", action="store_true", help="flood cmd_vel and stall another subscriber meanwhile")
    options = parser.parse_args()
    sleeper = SleepLoop(0.001, options.priority or None)
    with watched(field_of_rovers(1), options) as watcher, sleeper:
        publisher = watcher.node.create_publisher(Twist, "/cmd_vel", 10)
        watcher.subscribe_to_all()
        began, busy = time.monotonic(), watcher.processor_seconds()
        (harass if options.harass else time_responses)(watcher, publisher, options.seconds)
        load, size = (watcher.processor_seconds() - busy) / (time.monotonic() - began), watcher.megabytes()
        summary = watcher.finish()
    print(
        f"{sum(watcher.counts.values())} messages on {len(watcher.subscriptions)} topics, "
        f"for {load:.0%} of a core and {size:.0f} MB."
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

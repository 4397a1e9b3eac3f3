"""The example C controller balances the paced pendulum at 1 kHz over UDP and a pseudo-terminal, and is then killed."""

import argparse
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from benchmarks.worlds import say_verdict
from sim_core import Simulation
from sim_core.description import load_world
from sim_core.description.data import Pty, Udp
from sim_core.description.files.packages import own_share
from sim_core.realtime import Runner, Scheduling

SETTLING = 3.0  # s
UPRIGHT = 0.02  # rad
SLACK = 0.02  # s beyond the watchdog's time


def trial(program: Path, port: Udp | Pty, seconds: float, priority: int | None) -> bool:
    world = load_world("pendulum_board")
    (robot,) = world.robots
    assert robot.board
    sim = Simulation(replace(world, robots=(replace(robot, board=replace(robot.board, port=port)),)))
    with Runner(sim, rates=[100], scheduling=Scheduling(priority)) as runner:
        board, lean = runner.boards[robot.name], 0.0
        name = "UDP" if isinstance(port, Udp) else "a pseudo-terminal"
        arguments = ["udp", board.port.host, str(board.port.port)] if isinstance(port, Udp) else ["serial", port.name]
        with subprocess.Popen([program, *arguments]) as controller:
            try:
                while sim.time < SETTLING + seconds and controller.poll() is None:
                    time.sleep(0.05)
                    for frame in runner.take():
                        lean = max(lean, abs(frame.robots[robot.name].joint_positions[1]) * (frame.time > SETTLING))
                counters, killed, ran = board.counters, time.monotonic(), controller.poll() is None
            finally:
                controller.kill()
        while not board.tripped and time.monotonic() < killed + 1.0:
            time.sleep(0.0005)
        delay = time.monotonic() - killed
    timing = runner.statistics
    print(
        f"Over {name}: {1 - counters['missed'] / max(counters['sent'], 1):.2%} of {counters['sent']} frames answered "
        f"before the next step; {timing.overruns} overruns; real-time factor {timing.real_time_factor:.3f}."
    )
    figure, limit = f"within {lean:.2g} rad, with {counters['watchdog_trips']} trips", robot.board.watchdog + SLACK
    stands = say_verdict("The pole stands", figure, ran and lean < UPRIGHT and not counters["watchdog_trips"])
    return (
        say_verdict(f"Killing the controller trips the watchdog in {limit:g} s", f"{delay:.3f} s", delay < limit)
        and stands
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30.0, help="for each, after the pole has settled")
    parser.add_argument("--priority", type=int, help="of the physics, under SCHED_FIFO")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "balance")
        subprocess.run(["cc", "-O2", "-o", program, own_share() / "examples" / "board" / "balance.c"], check=True)
        ports = Udp("127.0.0.1", 0), Pty(Path(folder, "pendulum"))
        verdicts = [trial(program, port, options.seconds, options.priority) for port in ports]
    raise SystemExit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()

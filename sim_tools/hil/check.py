"""`grouser hil check`: whether this machine can hold a world in real time, and what to change if not."""

import math
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from sim_core import Simulation
from sim_core.description import data
from sim_core.errors import CommandError, SchedulingError
from sim_core.realtime import Runner, Scheduling, Statistics
from sim_ros.settings import Settings
from sim_tools.hil.sleep import SleepLoop

TWIST = 0.3, 0.3  # m/s and rad/s: a circle that most worlds have room for
LARGEST_LOAD = 0.8  # of a timestep; the rest is for waking up and for dearer steps
COSTED_STEPS, BATCH = 2000, 10
FEWEST_STEPS = 100  # so that one overrun in a hundred can show
USUAL_PRIORITY = 80


@dataclass(frozen=True)
class Trial:
    world: data.World
    scheduling: Scheduling
    step_cost: float  # s of CPU time, on average
    loop: Statistics
    sleep: Statistics  # of an empty loop beside it
    priority_refusal: str | None  # None: it is permitted
    locking_refusal: str | None


def measure(world: data.World, seconds: float, scheduling: Scheduling) -> Trial:
    """Without the world's boards, so that no port is opened and no real motor is told anything."""
    if seconds < (least := FEWEST_STEPS * world.timestep) * (1 - 1e-9):
        raise CommandError(
            f"--seconds {seconds:g} is too short to judge by. Give {least:g} ({FEWEST_STEPS} steps) or more."
        )
    if refusal := _refusal(scheduling):
        raise SchedulingError(refusal)
    refusals = _refusal(Scheduling(scheduling.priority or USUAL_PRIORITY)), _refusal(Scheduling(lock_memory=True))
    sim = Simulation(replace(world, robots=tuple(replace(robot, board=None) for robot in world.robots)))
    for robot in sim.robots.values():
        if robot.description.drive:
            robot.command_twist(*TWIST)
    cost = _step_cost(sim, seconds / 2)
    runner = Runner(sim, rates=Settings().rates, lossless=False, scheduling=scheduling)
    with SleepLoop(world.timestep, scheduling.priority) as sleeper, runner:
        end = time.monotonic() + seconds
        while time.monotonic() < end or runner.statistics.steps < 2:
            runner.take(0.05)
    return Trial(world, scheduling, cost, runner.statistics, sleeper.statistics, *refusals)


def _refusal(scheduling: Scheduling) -> str | None:
    def attempt() -> str | None:
        try:
            with scheduling.applied():
                return None
        except SchedulingError as error:
            return str(error)

    with ThreadPoolExecutor(1) as thread:  # which keeps the priority, and then ends
        return thread.submit(attempt).result()


def _step_cost(sim: Simulation, most_seconds: float) -> float:
    sim.step()  # the first also fills the caches
    steps, started, end = 0, time.thread_time(), time.monotonic() + most_seconds
    while not steps or (steps < COSTED_STEPS and time.monotonic() < end):
        sim.step(BATCH)
        steps += BATCH
    return (time.thread_time() - started) / steps


def judge(trial: Trial, allowed_overruns: float) -> list[str]:
    """What is wrong, and what to change. Nothing, if the machine holds the world."""
    timestep, loop = trial.world.timestep, trial.loop
    if trial.step_cost > LARGEST_LOAD * timestep:
        return [
            f"A step costs {_span(trial.step_cost)}, and {_span(LARGEST_LOAD * timestep)} is the most that fits. Raise "
            f"`timestep` to {math.ceil(1e4 * trial.step_cost / LARGEST_LOAD) / 1e4:g} or more, or lighten the world: "
            "fewer bodies and grains, simpler collision shapes, a larger soil `cell`."
        ]
    problems = []
    if _overran(loop) > allowed_overruns:
        problems.append(f"{_overran(loop):.2%} of the steps overran, and {allowed_overruns:.2%} may.")
    problems += [
        f"A stall of {_span(loop.worst_lateness)} would have tripped the {robot.board.watchdog:g} s watchdog of "
        f"{robot.name}'s board. Lengthen it, or run with --overrun slip."
        for robot in trial.world.robots
        if robot.board and not robot.board.lockstep and loop.worst_lateness >= robot.board.watchdog
    ]
    return [*problems, _remedy(trial)] if problems else []


def _remedy(trial: Trial) -> str:
    if trial.scheduling.priority is None:
        if trial.priority_refusal:
            return f"{trial.priority_refusal}. Then check and run with --priority {USUAL_PRIORITY}."
        return f"Check and run with --priority {USUAL_PRIORITY}, so that other programs cannot hold the physics up."
    if trial.sleep.worst_lateness < 0.5 * trial.loop.worst_lateness:
        paging = "" if trial.scheduling.lock_memory else " Page faults do that too: try --lock-memory."
        return f"The empty loop did better, so some steps cost far more than the mean. Raise `timestep`.{paging}"
    return (
        "The empty loop is late too, so the machine is the cause. Use a real machine and not a virtual one, a "
        "PREEMPT_RT kernel, or --cpu with a CPU that `isolcpus` keeps free; or raise `timestep`."
    )


def report(trial: Trial, problems: list[str]) -> str:
    world, scheduling = trial.world, trial.scheduling
    rows = [("", "this world", "an empty sleep loop")]
    for name, quantile in (("median", 0.5), ("99th percentile", 0.99), ("99.9th percentile", 0.999), ("worst", 1.0)):
        rows.append((f"Lateness, {name}", _span(trial.loop.lateness(quantile)), _span(trial.sleep.lateness(quantile))))
    rows.append(("Overruns", _overruns(trial.loop), _overruns(trial.sleep)))
    rows += [
        ("Drift", _span(trial.loop.drift), ""),
        ("Cost of a step", f"{_span(trial.step_cost)}, {trial.step_cost / world.timestep:.1%} of the timestep", ""),
        ("SCHED_FIFO", _permission(scheduling.priority is not None, trial.priority_refusal), ""),
        ("Locked memory", _permission(scheduling.lock_memory, trial.locking_refusal), ""),
    ]
    return "\n".join(
        [
            f"{world.name}, paced for {trial.loop.wall_time:.1f} s with no topics or ports:",
            *(f"  {name:30}{ours:22}{empty}".rstrip() for name, ours, empty in rows),
            f"This machine {'cannot' if problems else 'can'} hold {world.name} at {1 / world.timestep:g} Hz.",
            *(f"  {problem}" for problem in problems),
        ]
    )


def _overran(statistics: Statistics) -> float:
    return statistics.overruns / max(statistics.steps, 1)


def _overruns(statistics: Statistics) -> str:
    return f"{statistics.overruns} ({_overran(statistics):.2%})"


def _permission(in_use: bool, refusal: str | None) -> str:
    return "in use" if in_use else "not permitted" if refusal else "permitted, not in use"


def _span(seconds: float) -> str:
    return f"{1e6 * seconds:.0f} us" if seconds < 1e-3 else f"{1e3 * seconds:.1f} ms"

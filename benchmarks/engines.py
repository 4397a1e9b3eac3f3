"""Peters and Hsu's four benchmarks for each contact model, MuJoCo and DART: error against cost over step sizes."""

import csv
import dataclasses
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks import standard
from benchmarks.dart_peer import Dart
from benchmarks.engine import Engine, Grouser
from benchmarks.mujoco_peer import MuJoCo, with_hard_contact
from benchmarks.plot import Result, plot
from benchmarks.standard import Failure
from benchmarks.worlds import Keys, argument_parser, build_world, say_skipped, say_verdict
from sim_core import SimulationError
from sim_core.description import DescriptionError, data

Build = Callable[[data.World], Engine]

TIMESTEPS = (0.00025, 0.0005, 0.001, 0.002, 0.005, 0.01)
QUICK_TIMESTEPS = (0.001, 0.005)


def _varied(build: Build, **changes: str) -> Build:
    return lambda world: build(dataclasses.replace(world, **changes))


OURS = {f"Grouser {model}": _varied(Grouser, contact=model) for model in ("convex", "penalty", "complementarity")}
ENGINES: dict[str, Build] = OURS | {"MuJoCo": MuJoCo, "DART": Dart}
# Where another of MuJoCo's settings suits a case better than its advised ones, that runs too.
WITH_RK4 = ENGINES | {"MuJoCo, RK4": _varied(MuJoCo, integrator="rk4")}
WITH_HARD = ENGINES | {"MuJoCo, hard contact": with_hard_contact}
WITH_DISCRETE = ENGINES | {"MuJoCo, discrete": _varied(MuJoCo, integrator="implicit_euler")}
# The peers' explicit springs still move by symplectic Euler.
WITH_DEFAULT = ENGINES | {"Grouser, symplectic Euler": _varied(Grouser, integrator="symplectic_euler")}


class Case(NamedTuple):
    name: str
    figure: str  # what `play` gives
    keys: Keys
    play: Callable[..., float]
    engines: dict[str, Build]
    limit: float = math.inf  # on our figure at 1 ms
    legged: bool = False
    timesteps: tuple[float, ...] = TIMESTEPS


def _springs(name: str, integrator: str, engines: dict[str, Build], limit: float) -> Case:
    keys = standard.oscillators() | {"physics": {"integrator": integrator}}
    return Case(f"Oscillators, {name}", "path error / amplitude", keys, standard.path_error, engines, limit)


CASES = [
    Case("Tumbling box", "relative momentum error", standard.tumbling_box(), standard.momentum_error, WITH_RK4, 1e-4),
    _springs("explicit", "explicit_euler", WITH_DEFAULT, standard.first_order_bound(0.001)),
    _springs("implicit", "implicit_euler", ENGINES, standard.first_order_bound(0.001)),
    _springs("RK4", "rk4", OURS | {"MuJoCo": MuJoCo}, 1e-8),
    Case("10,000:1 stack", "sinking [m]", standard.stack(), standard.sinking, WITH_HARD, 0.002),
    Case("Go2 trots 10 m", "time [s]", standard.go2(), standard.trotting_time, WITH_DISCRETE, legged=True),
    Case(
        "H1 stands 60 s",
        "foot drift [m]",
        standard.h1(),
        standard.foot_drift,
        WITH_DISCRETE,
        legged=True,
        timesteps=TIMESTEPS[1:],
    ),
]


def run(case: Case, name: str, build: Build, world: data.World) -> Result:
    try:
        engine = build(world)
        figure = case.play(engine)
        if not case.legged:  # these steps are so cheap that reading poses between them would disturb the timing
            engine = build(world)
            case.play(engine, samples=1)
    except (Failure, SimulationError, DescriptionError) as error:
        kind = {SimulationError: "diverged: ", DescriptionError: "refused: "}.get(type(error), "")
        return Result(case.name, name, world.timestep, failure=f"{kind}{error}")
    return Result(case.name, name, world.timestep, engine.cost() / world.timestep, figure, figure)


def sweep(case: Case, world: data.World, timesteps: tuple[float, ...]) -> Iterator[Result]:
    """The engines take turns at each step size, with sleeping off."""
    for timestep in timesteps:
        varied = dataclasses.replace(world, timestep=timestep, sleep=False)
        for name, build in case.engines.items():
            result = run(case, name, build, varied)
            outcome = result.failure or f"{result.figure:<11.4g}{1e6 * result.cost * timestep:8.1f} us a step"
            print(f"{1e3 * timestep:7g} ms  {name:27}{outcome}", flush=True)
            yield result


def against_finest(results: list[Result]) -> list[Result]:
    """A walk has no closed form, so its error is taken against the same engine's finest step that succeeded."""
    finest = {result.engine: result for result in reversed(results) if not result.failure}
    errors = [abs(result.figure / finest.get(result.engine, result).figure - 1.0) or math.nan for result in results]
    return [result._replace(error=error) for result, error in zip(results, errors, strict=True)]


def judge(case: Case, world: data.World) -> bool:
    result = run(case, "Grouser", Grouser, world)
    limit = f" under {case.limit:.3g}" if math.isfinite(case.limit) else ""
    figure = result.failure or f"{result.figure:.3g}"
    return say_verdict(f"{case.name}, {case.figure}{limit}", figure, result.figure < case.limit)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--out", type=Path, default=Path("build/benchmarks"), help="default: %(default)s")
    parser.add_argument("--quick", action="store_true", help="only steps of 1 and 5 ms")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    worlds, results, labels = [], [], {}
    for case in CASES:
        if case.legged and not options.robots:
            say_skipped(case.name)
            continue
        print(f"{case.name}: {case.figure}")
        world = build_world(options.robots, **case.keys)
        found = list(sweep(case, world, QUICK_TIMESTEPS if options.quick else case.timesteps))
        walks = case.play is standard.trotting_time
        results += against_finest(found) if walks else found
        labels[case.name] = "relative change from the finest step" if walks else case.figure
        worlds.append((case, world))

    with (options.out / "engines.csv").open("w", newline="") as file:
        csv.writer(file).writerows([Result._fields, *results])
    plot(results, labels, options.out / "engines.png")
    print(f"Wrote engines.csv and engines.png in {options.out}\nGrouser at 1 ms with default settings:")
    verdicts = [judge(case, world) for case, world in worlds]
    raise SystemExit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()

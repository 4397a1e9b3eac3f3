"""A calibration, from its plan to its results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sim_core.description.data import Floats
from sim_tools.calibration.findings import Estimate, cautions, estimates
from sim_tools.calibration.fitting import Fit, fit_least_squares
from sim_tools.calibration.plan import Plan
from sim_tools.calibration.posterior import Posterior, sample_posterior
from sim_tools.calibration.problem import Candidate, Experiment, Parameter, Problem, Tally
from sim_tools.calibration.replay import Replay
from sim_tools.calibration.residual_force import TERMS, ResidualForce
from sim_tools.calibration.search import Descent
from sim_tools.common.distributions import Distribution

BEFORE, AFTER, WITH_FORCE = "before", "after", "with the force"
LIKELY_FORCE = 0.1  # of the weight: the standard deviation of each term's prior
LEAST_SCALES = (0.05, 0.05, 0.1)  # m/s, m/s, rad/s
WORTHWHILE = 0.95  # of the error without the force
LEAST_ARM = 0.1  # m


class SignalError(NamedTuple):
    signal: str
    unit: str
    points: int
    rms: dict[str, float]  # by model; NaN if a run failed


@dataclass(frozen=True, eq=False)
class Comparison:
    """The errors of each model on the data that were fitted, or on those left out."""

    problem: Problem
    errors: dict[str, Floats]

    @property
    def by_signal(self) -> list[SignalError]:
        rows = []
        for signal, unit in {channel.signal: channel.unit for channel in self.problem.channels}.items():
            own = self.problem.signals == signal
            rms = {model: float(np.sqrt(np.mean(errors[own] ** 2))) for model, errors in self.errors.items()}
            rows.append(SignalError(signal, unit, int(own.sum()), rms))
        return rows

    def ratio(self, model: str, other: str) -> float:
        """Of one model's RMS error to another's: the geometric mean over the signals."""
        pairs = np.array([(row.rms[model], row.rms[other]) for row in self.by_signal]) + 1e-12
        return float(np.exp(np.log(pairs[:, 0] / pairs[:, 1]).mean()))


@dataclass(frozen=True, eq=False)
class Calibration:
    plan: Plan
    fit: Fit
    posterior: Posterior | None
    estimates: list[Estimate]
    models: dict[str, Candidate]
    fitted: Comparison
    left_out: Comparison | None
    tally: Tally

    @property
    def force_helps(self) -> bool:
        return WITH_FORCE in self.models and (self.left_out or self.fitted).ratio(WITH_FORCE, AFTER) < WORTHWHILE

    @property
    def cautions(self) -> list[str]:
        found = cautions(self.estimates, self.fit, self.posterior, self.fitted.problem)
        if self.left_out is None:
            found.append("No data were left out, so nothing shows how well the fitted world predicts.")
        elif self.left_out.ratio(AFTER, BEFORE) > 1.0:
            found.append("On the data left out, the fitted world is worse than the one that was given.")
        if WITH_FORCE in self.models and not self.force_helps:
            found.append("The residual force hardly lowers the error, so it is not written.")
        return found + [f"Failed runs: {line}" for line in self.tally.lines()]


def _learn_force(plan: Plan, start: Floats, fitted: Candidate, tally: Tally) -> Candidate:
    """The parameters are fitted again beside it, since they had made up for part of it."""
    world, parameters = plan.worlds.load({}, fitted.changes), plan.worlds.parameters
    robot = plan.worlds.robot_in(world)
    motions = [each.greatest_motion(fitted) for each in plan.fitted if isinstance(each, Replay)]
    blank = ResidualForce(robot.name, np.maximum(np.max(motions, axis=0), LEAST_SCALES).tolist(), np.zeros(len(TERMS)))
    weight = sum(link.inertial.mass for link in robot.links) * max(float(np.linalg.norm(world.gravity)), 1.0)
    arm = max([LEAST_ARM, *(abs(wheel.y) for wheel in (robot.drive.wheels if robot.drive else ()))])
    sizes = {name: LIKELY_FORCE * weight * (arm if name.startswith("torque") else 1.0) for name in TERMS}
    terms = [Parameter(name, Distribution(normal=(0.0, size))) for name, size in sizes.items()]

    def candidate(values: Floats) -> Candidate:
        own, coefficients = np.split(values, [len(parameters)])
        return Candidate(
            dict(zip(fitted.changes, own.tolist(), strict=True)), replace(blank, coefficients=coefficients)
        )

    problem = Problem(plan.fitted, [*parameters, *terms], candidate, tally)
    descend, point = Descent(problem), np.r_[start, [term.middle for term in terms]]
    return problem.candidate(descend(descend(point)))  # the second time, with weights from errors that have fallen


def calibrate(plan: Plan, watch: Callable[[str, int], None] = lambda stage, runs: None) -> Calibration:
    """`watch` is told the stage and the number of runs so far."""
    keys, parameters, stage = plan.keys, plan.worlds.parameters, "Least squares"
    tally = Tally(watch=lambda runs: watch(stage, runs))

    def candidate(values: Floats) -> Candidate:
        return Candidate(dict(zip(keys.parameters, values.tolist(), strict=True)))

    def compare(experiments: Sequence[Experiment]) -> Comparison:
        own = Problem(experiments, parameters, candidate, tally)
        return Comparison(own, {name: own.errors_of([model])[0] for name, model in models.items()})

    problem = Problem(plan.fitted, parameters, candidate, tally)
    fit, posterior = fit_least_squares(problem, keys.starts, keys.seed), None
    if keys.method == "mcmc":
        stage = "Posterior"
        posterior = sample_posterior(problem, fit, keys.seed)
    found = estimates(parameters, fit, posterior)
    models = {BEFORE: Candidate({}), AFTER: Candidate({estimate.name: estimate.value for estimate in found})}
    if keys.residual_force:
        stage = "Residual force"
        models[WITH_FORCE] = _learn_force(plan, fit.point, models[AFTER], tally)
    stage = "Comparing"
    fitted, left_out = compare(plan.fitted), compare(plan.left_out) if plan.left_out else None
    return Calibration(plan, fit, posterior, found, models, fitted, left_out, tally)

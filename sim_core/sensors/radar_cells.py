"""What a radar makes of its echoes: it sums them in cells, adds noise, and reports the peaks over a threshold.

Places are (4, n): range, azimuth, elevation and radial velocity. Powers are over the noise's mean.
"""

import math

import numpy as np
from numpy.typing import NDArray

from sim_core.description.data import Floats
from sim_core.description.sensors.radar import Radar

NEAREST = 1e-3  # m, of a detection


def two_way_pattern(radar: Radar, places: Floats) -> Floats:
    """Of a Gaussian beam, whose gain is halved each way at the edges of the field."""
    return 0.25 ** ((places[1] / radar.highs[1]) ** 2 + (places[2] / radar.highs[2]) ** 2)


def _wrapped(radar: Radar, velocities: Floats) -> Floats:
    return (velocities + radar.highs[3]) % (2.0 * radar.highs[3]) - radar.highs[3]


def _sum_in_cells(radar: Radar, places: Floats, powers: Floats) -> tuple[NDArray[np.int64], Floats, Floats]:
    """For each cell with an echo: a number that goes up by one with its range, its centre of power, and that power."""
    resolutions = np.array(radar.resolutions)
    lows, highs = (np.rint(np.divide(ends, resolutions)).astype(np.int64) for ends in (radar.lows, radar.highs))
    indices = np.rint(places / resolutions[:, None]).astype(np.int64) - lows[:, None]
    numbers, cells = np.unique(np.cumprod([1, *(highs - lows + 2)[:-1]]) @ indices, return_inverse=True)
    sums = np.bincount(cells, powers).astype(np.float64)
    return numbers, np.array([np.bincount(cells, powers * each) for each in places]) / sums, sums


def _are_peaks(numbers: NDArray[np.int64], powers: Floats) -> NDArray[np.bool_]:
    """Along the range."""
    peaks, adjoin, rises = np.ones(len(powers), bool), np.diff(numbers) == 1, np.diff(powers) > 0.0
    peaks[:-1] &= ~(adjoin & rises)
    peaks[1:] &= ~(adjoin & ~rises)
    return peaks


def _received(radar: Radar, means: Floats, random: np.random.Generator) -> Floats:
    """The power of an echo and the noise together, whose amplitudes add as complex numbers."""
    fading, noise = random.normal(0.0, math.sqrt(0.5), (2, len(means), 2)) @ np.array([1.0, 1.0j])
    return np.abs(np.sqrt(means) * (fading if radar.fluctuates else 1.0) + noise) ** 2


def detect(
    radar: Radar, places: Floats, cross_sections: Floats, random: np.random.Generator
) -> tuple[Floats, Floats, NDArray[np.bool_]]:
    """The detections' places and powers, the nearest first, and whether each is a false alarm."""
    echoes = radar.sensitivity * two_way_pattern(radar, places) * cross_sections / places[0] ** 4
    numbers, places, means = _sum_in_cells(radar, np.vstack([places[:3], _wrapped(radar, places[3])]), echoes)
    powers = _received(radar, means, random)
    found = (powers > radar.threshold) & _are_peaks(numbers, powers)
    places, powers = places[:, found], powers[found]
    places = random.normal(places, np.array(radar.resolutions)[:, None] / np.sqrt(2.0 * powers))
    places[3] = _wrapped(radar, places[3])

    alarms = random.poisson(radar.cells * radar.false_alarm_probability)
    places = np.hstack([places, random.uniform(radar.lows, radar.highs, (alarms, 4)).T])
    places = np.clip(places.T, (max(radar.lows[0], NEAREST), *radar.lows[1:]), radar.highs).T
    powers = np.append(powers, radar.threshold + random.exponential(1.0, alarms))
    strongest = np.argsort(-powers)[: radar.max_detections]
    order = strongest[np.argsort(places[0, strongest])]
    return places[:, order], powers[order], order >= len(powers) - alarms

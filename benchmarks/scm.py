"""One driven wheel on soil, beside Project Chrono's SCM: the same wheel, load, soil, cell, step and slip.

It is written for pychrono 7.0.0, the newest of conda-forge's builds that has the vehicle module.
"""

import argparse
import importlib.util
import math
import platform
import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

from sim_core.description.soil import library_soil
from sim_tools.rigs.bed import Bed
from sim_tools.rigs.gantry import Gantry
from sim_tools.rigs.wheel import Wheel, rim_speed

SOIL = library_soil("dry_sand")
CELL, TIMESTEP, GRAVITY = 0.02, 0.001, 9.81
SPEED, SLIP = 0.5, 0.3  # m/s of the carriage
LEAD_IN, LAP, LAPS = 1.5, 0.1, 10  # s, s, count
TRAVEL = SPEED * (LEAD_IN + LAP * LAPS)
ELASTIC_MODULUS, DAMPING = 4e7, 3e4  # Pa/m and Pa s/m, which only SCM needs; those of its demonstration
WHEELS = {  # with the mass [kg] that each carries
    "the Husky's": (Wheel(0.165, 0.114), 12.0),
    "the cylinder of Chrono's demonstration": (Wheel(0.5, 0.4), 500.0),
}


class Rig(NamedTuple):
    run: Callable[[float], object]  # for so many seconds
    read: Callable[[], tuple[float, float]]  # the pull [N] and the sinkage [m]


def grouser_rig(wheel: Wheel, mass: float) -> Rig:
    bed = Bed(SOIL, gravity=GRAVITY)
    gantry = Gantry(bed, wheel.tool(bed), mass * GRAVITY, travel=TRAVEL, cell=CELL, timestep=TIMESTEP)
    gantry.set_down()
    gantry.drive(along=SPEED, spin=rim_speed(SPEED, SLIP) / wheel.radius)
    return Rig(gantry.wait, lambda: (gantry.read().forward, gantry.read().sinkage))


def chrono_rig(wheel: Wheel, mass: float, *, heaps: bool) -> Rig:
    import pychrono as chrono
    from pychrono import vehicle

    vector = chrono.ChVectorD
    system = chrono.ChSystemSMC()
    system.SetNumThreads(1, 1, 1)
    system.Set_G_acc(vector(0.0, 0.0, -GRAVITY))

    hub, frame, carriage, slide = vector(0.0, 0.0, wheel.radius), chrono.ChBody(), chrono.ChBody(), chrono.ChBody()
    material = chrono.ChMaterialSurfaceSMC()
    tyre = chrono.ChBodyEasyCylinder(wheel.radius, wheel.width, 1000.0, False, True, material)
    frame.SetBodyFixed(True)
    for body in (frame, carriage, slide, tyre):
        body.SetPos(hub)
        body.SetMass(0.5 * mass)  # the slide and the tyre are the load
        system.Add(body)

    # A linear motor moves along its own x axis, and the other joints along or about their z.
    along, down, spin = chrono.ChLinkMotorLinearSpeed(), chrono.ChLinkLockPrismatic(), chrono.ChLinkMotorRotationSpeed()
    along.Initialize(carriage, frame, chrono.ChFrameD(hub))
    down.Initialize(slide, carriage, chrono.ChCoordsysD(hub))
    spin.Initialize(tyre, slide, chrono.ChFrameD(hub, chrono.Q_from_AngX(-0.5 * math.pi)))
    along.SetSpeedFunction(chrono.ChFunction_Const(SPEED))
    spin.SetSpeedFunction(chrono.ChFunction_Const(rim_speed(SPEED, SLIP) / wheel.radius))
    for joint in (along, down, spin):
        system.Add(joint)

    terrain = vehicle.SCMDeformableTerrain(system, False)  # with no mesh to draw
    bekker, janosi = (
        (SOIL.kphi, SOIL.kc, SOIL.n),
        (SOIL.cohesion, math.degrees(SOIL.friction_angle), SOIL.shear_modulus),
    )
    terrain.SetSoilParameters(*bekker, *janosi, ELASTIC_MODULUS, DAMPING)
    terrain.EnableBulldozing(heaps)
    terrain.SetBulldozingParameters(55.0, 1.0, 5, 6)  # as in its demonstration
    # The moving patch is fixed to a body. On the slide it does not turn, and so stays a tight box.
    terrain.AddMovingPatch(slide, vector(0.0, 0.0, 0.0), vector(2.0 * wheel.radius, wheel.width, 2.0 * wheel.radius))
    terrain.Initialize(2.0 * (TRAVEL + 2.0 * wheel.radius), 4.0 * wheel.width, CELL)

    def run(seconds: float) -> None:
        for _ in range(round(seconds / TIMESTEP)):
            system.DoStepDynamics(TIMESTEP)

    return Rig(run, lambda: (-along.GetMotorForce(), wheel.radius - tyre.GetPos().z))


def race(rigs: dict[str, Rig], load: float) -> None:
    """The rigs take turns, so that a busy spell on the machine falls on all of them. The first is the yardstick."""
    laps: dict[str, list[tuple[float, float, float]]] = {name: [] for name in rigs}
    for rig in rigs.values():
        rig.run(LEAD_IN)
    for _ in range(LAPS):
        for name, rig in rigs.items():
            start = time.process_time()
            rig.run(LAP)
            laps[name].append(((time.process_time() - start) * TIMESTEP / LAP, *rig.read()))
    medians = {name: [statistics.median(column) for column in zip(*own, strict=True)] for name, own in laps.items()}
    yardstick = next(iter(medians.values()))[0]
    for name, (cost, pull, sinkage) in medians.items():
        figures = f"{1e6 * cost:10.1f} us a step {cost / yardstick:7.1f}x"
        print(f"  {name:20}{figures}   pull / load {pull / load:.3f}, sinkage {1e3 * sinkage:.1f} mm", flush=True)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    if not (importlib.util.find_spec("pychrono") and importlib.util.find_spec("pychrono.vehicle")):
        print(
            "Chrono's SCM: skipped, since it needs the vehicle module of pychrono 7.0.0 (see docs/theory/benchmarks.md)"
        )
        return
    print(f"{SOIL.name}, {100 * CELL:g} cm cells, {1e3 * TIMESTEP:g} ms steps, slip {SLIP}; {platform.machine()}")
    for name, (wheel, mass) in WHEELS.items():
        print(f"{wheel.radius} x {wheel.width} m under {mass:g} kg, {name}:", flush=True)
        rigs = {
            "Grouser": grouser_rig(wheel, mass),
            "SCM": chrono_rig(wheel, mass, heaps=False),
            "SCM with bulldozing": chrono_rig(wheel, mass, heaps=True),
        }
        race(rigs, mass * GRAVITY)


if __name__ == "__main__":
    main()

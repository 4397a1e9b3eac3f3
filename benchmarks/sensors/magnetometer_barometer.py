"""Draws a magnetometer that turns on the spot, and a barometer on a lift, in docs/images/sensors."""

import numpy as np
from matplotlib.figure import Figure

from benchmarks.sensors.pictures import save
from benchmarks.worlds import build_world
from sim_core import Simulation

MASS = '<inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>'
LIFT = f"""<robot name="lift"><link name="world"/><link name="car">{MASS}</link><link name="table">{MASS}</link>
  <joint name="rise" type="prismatic"><parent link="world"/><child link="car"/><axis xyz="0 0 1"/>
    <limit lower="0" upper="9" effort="100" velocity="1"/></joint>
  <joint name="turn" type="continuous"><parent link="car"/><child link="table"/><axis xyz="0 0 1"/></joint>
</robot>"""
IRON = {"hard_iron": ["12 uT", "-6 uT", 0], "soft_iron": [[1.15, 0.1, 0], [0.1, 0.85, 0], [0, 0, 1]]}
SENSORS = [
    {"name": "true_field", "type": "magnetometer"},
    {"name": "field", "type": "magnetometer", "noise": "0.4 uT", **IRON},
    {"name": "true_pressure", "type": "barometer"},
    {"name": "pressure", "type": "barometer", "noise": 1.5, "random_walk": 1.0},
]


def main() -> None:
    sensors = [sensor | {"link": "table"} for sensor in SENSORS]
    sim = Simulation(build_world(robot={"urdf": LIFT, "position": [0, 0, 0], "sensors": sensors}))
    lift, readings = sim.robots["robot"], []
    lift.command_velocity({"turn": 0.2})
    while sim.time < 60:
        lift.command_position({"rise": 3.0 * (sim.time // 20)})
        sim.step(50)
        readings.append({name: sensor.read() for name, sensor in lift.sensors.items()})

    plot = Figure(figsize=(5, 4), layout="constrained").subplots()
    plot.plot(*(1e6 * np.array([row["true_field"].field[:2] for row in readings]).T), "k", label="the field")
    plot.plot(*(1e6 * np.array([row["field"].field[:2] for row in readings]).T), ".", markersize=2, label="with iron")
    plot.set(aspect=1, xlabel="x [µT]", ylabel="y [µT]", title="A magnetometer turns on the spot")
    plot.legend(loc="center", markerscale=4)
    save(plot.figure.figure, "magnetometer")

    plot, times = Figure(figsize=(6, 3.4), layout="constrained").subplots(), [row["pressure"].time for row in readings]
    plot.plot(times, [row["pressure"].pressure for row in readings], linewidth=0.6, label="with noise and drift")
    plot.plot(times, [row["true_pressure"].pressure for row in readings], "k", label="the pressure")
    plot.set(xlabel="time [s]", ylabel="Pa", title="A barometer rises two floors of 3 m")
    plot.legend()
    save(plot.figure.figure, "barometer")


if __name__ == "__main__":
    main()

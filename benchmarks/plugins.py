"""What one call of a plug-in costs, as a kernel and as plain Python: `python -m benchmarks.plugins`."""

import tempfile
import time
from pathlib import Path

from sim_core import Simulation

SPRING = """from sim_core.api.plugins import Force, kernel

class Spring(Force):
    {mark}
    def compute(self, state, site, load):
        load.force = site.position * -10.0 - site.linear_velocity * 0.01
"""
WORLD = "{{gravity: [0, 0, 0], physics: {{sleep: false}}, objects: [{ball}], plugins: [{plugin}]}}"
BALL = "{name: ball, sphere: 0.1, mass: 1, position: [1, 0, 0]}"


def seconds_a_step(folder: Path, mark: str | None, steps: int) -> float:
    (folder / "spring.py").write_text(SPRING.format(mark=mark))
    plugin = "" if mark is None else "{force: spring.py, object: ball, rate: 1000}"
    (folder / "world.yaml").write_text(WORLD.format(ball=BALL, plugin=plugin))
    sim, times = Simulation.from_file(folder / "world.yaml"), []
    for _ in range(7):
        began = time.process_time()
        sim.step(steps)
        times.append((time.process_time() - began) / steps)
    return min(times)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        bare = seconds_a_step(Path(name), None, 100_000)
        for title, mark, steps in (("kernel", "@kernel", 100_000), ("plain Python", "", 3000)):
            print(f"{title}: {1e6 * (seconds_a_step(Path(name), mark, steps) - bare):.2f} us a call")

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import sim_core

ALTIMETER = """
from dataclasses import dataclass
from typing import Literal

from ..data import Sensor
from .common import SensorKeys, TagReader

@dataclass(frozen=True, eq=False)
class Altimeter(Sensor):
    type = "altimeter"
    datum: float

class AltimeterKeys(SensorKeys):
    usual_name = "altitude"
    usual_rate = 10.0
    type: Literal["altimeter"]
    datum: float = 0.0

    def build(self, mount, site):
        return Altimeter(**mount, datum=self.datum)

TAG_READERS = [TagReader(AltimeterKeys, lambda tag, mount, _: Altimeter(**mount, datum=tag.number("z")), ["altimeter"])]
"""


def test_one_new_module_adds_a_type_to_world_files_and_to_sdf(tmp_path, write, urdf):
    shutil.copytree(Path(sim_core.__file__).parent, tmp_path / "sim_core", ignore=shutil.ignore_patterns("__pycache__"))
    write("sim_core/description/sensors/altimeter.py", ALTIMETER)
    tag = '<gazebo reference="base_link"><sensor name="own" type="altimeter"><z>2</z></sensor></gazebo>'
    write("cart.urdf", urdf.cart(tag))
    write("world.yaml", "robots: [{description: cart.urdf, sensors: [{type: altimeter, datum: 3}]}]")
    program = (
        "from sim_core.description import load_world\n"
        "print([(each.name, each.datum) for each in load_world('world.yaml').robots[0].sensors])"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert printed.strip() == "[('own', 2.0), ('altitude', 3.0)]"


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{name: x}", "sensors[0].type: is required: one of barometer, bumper, camera"),
        ("{type: lidr}", "sensors[0].type: 'lidr' is not available. Did you mean 'lidar'?"),
        ("{type: lidar, sees: visual}", "sensors[0].sees: 'visual' is not available. Did you mean 'visuals'?"),
        ("imu", "sensors[0]: must be a mapping"),
    ],
)
def test_a_wrong_entry_is_refused_at_its_key(read_world, write, urdf, refusal, entry, message):
    write("cart.urdf", urdf.cart())
    assert message in refusal(read_world, f"robots: [{{description: cart.urdf, sensors: [{entry}]}}]")

import subprocess
import sys
from importlib import import_module

import pytest

from sim_tools.common.extras import ExtraError

BASE_INSTALL = """
import sys
sys.modules.update(dict.fromkeys(["SALib", "dask", "distributed", "emcee", "gymnasium", "pandas"]))
import sim_tools.cli
assert not {"matplotlib", "numba", "scipy"} & {*sys.modules}, "--help would be slow"
import sim_tools.calibration.report, sim_tools.studies.command, sim_tools.validation.report
"""


def test_the_command_line_loads_nothing_heavy_and_its_commands_import_no_extra():
    subprocess.run([sys.executable, "-c", BASE_INSTALL], check=True, timeout=600)


@pytest.mark.parametrize(
    ("module", "lacking", "advice"),
    [
        ("sim_tools.learning", "gymnasium", r"'gymnasium'.* pip install '\.\[learning\]'"),
        ("sim_tools.learning.stable_baselines", "stable_baselines3.common.vec_env", "'stable_baselines3'.* CPU build"),
    ],
)
def test_a_module_that_lacks_a_package_says_what_to_install(monkeypatch, module, lacking, advice):
    monkeypatch.delitem(sys.modules, module, raising=False)
    monkeypatch.setitem(sys.modules, lacking, None)
    with pytest.raises(ExtraError, match=advice):
        import_module(module)

import os
import subprocess
import sys

import pytest

from sim_core.jit.stages import address_of, call_at, stage, succeeds_at
from sim_core.jit.structs import Table

HELPER = """
from typing import NamedTuple
from numba import njit
from numba.extending import overload
from sim_core.jit.kernel import kernel
from sim_core.jit.structs import Struct
from sim_core.maths.vectors import Vec3, norm, with_operators

GAIN = {gain}

@with_operators
class Shift(NamedTuple):
    amount: float

    def __neg__(self):
        return {negated}

class Pair(Struct):
    {fields}
    shift: Shift

@njit
def jitted(x):
    return x + {jitted}

def overloaded(x): ...

@overload(overloaded)
def _implement(x):
    return lambda x: x + {overloaded}

@kernel
def scaled(x):
    return overloaded(jitted(GAIN * norm(Vec3(x, 0.0, 0.0)) {sign} 1.0))
"""
MAIN = """
import helper
from sim_core.jit.stages import stage

@stage
def answer(pair: helper.Pair) -> float:
    return helper.scaled(pair.first) + -pair.shift

print(answer(helper.Pair(first=3.0, second=100.0)), int(answer.stage.was_cached))
"""


@pytest.fixture
def run(tmp_path):
    """The answer of a user's two files in a process of their own, and whether it came from the cache."""
    (tmp_path / "main.py").write_text(MAIN)
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}

    def run(**changes):
        usual = {"gain": 2.0, "sign": "+", "jitted": 0, "overloaded": 0, "fields": "first: float; second: float"}
        (tmp_path / "helper.py").write_text(HELPER.format(**usual | {"negated": 0.0} | changes))
        command = [sys.executable, "-B", "main.py"]
        output = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True, stderr=subprocess.STDOUT)
        assert "Compiling the physics" not in output
        return float(output.split()[0]), bool(int(output.split()[1]))

    return run


def test_a_stage_is_compiled_again_after_any_change_in_a_users_other_file_and_only_then(run):
    assert run() == (7.0, False)
    assert run(sign="-") == (5.0, False)
    assert run(gain=4.0) == (13.0, False)
    assert run(jitted=1) == (8.0, False)
    assert run(overloaded=2) == (9.0, False)
    assert run(negated=3.0) == (10.0, False)  # which no name in the stage leads to
    assert run(fields="second: float; first: float") == (7.0, False)
    assert run() == (7.0, True)


def test_a_damaged_entry_is_compiled_again(run, tmp_path):
    run()
    (entry,) = (tmp_path / "grouser" / "kernels").iterdir()
    entry.write_bytes(entry.read_bytes()[:-20])
    assert [run(), run()] == [(7.0, False), (7.0, True)]
    run(gain=4.0)
    (other,) = set(entry.parent.iterdir()) - {entry}
    other.replace(entry)
    assert run() == (7.0, False)


@stage
def _root(value: float) -> float:
    if value < 0.0:
        raise ValueError("negative")
    return value**0.5


@stage
def _twice_root(value: float) -> float:
    return 2.0 * _root(value)


@stage
def _element(table: Table[int], index: int) -> int:
    return table[index]


@stage
def _clear(table: Table[int], index: int) -> None:
    table[index] = 0


@stage
def _by_address(address: int, table: Table[int], index: int) -> int:
    return call_at(address, (table, index))


@stage
def _tried(address: int, table: Table[int], index: int) -> bool:
    return succeeds_at(address, (table, index))


def test_what_a_called_stage_raises_reaches_python():
    assert _twice_root(9.0) == 6.0
    with pytest.raises(ValueError, match="negative"):
        _twice_root(-1.0)


@pytest.mark.parametrize("index", [-1, 2])
def test_a_users_index_is_checked_also_in_a_stage_that_is_called_by_its_address(index):
    table = Table.of(int, [4, 5])
    assert _by_address(address_of(_element), table, 1) == 5
    with pytest.raises(IndexError):
        _by_address(address_of(_element), table, index)
    assert [_tried(address_of(_clear), table, place) for place in (0, index)] == [True, False]
    assert table.array.tolist() == [0, 5]


DIGESTS = """
import gc, sim_core.realtime, sim_core.replay, sim_core.batch, sim_core.grains.coupling, sim_core.terrain.medium
from sim_core.jit.stages import Stage

for each in sorted((each for each in gc.get_objects() if type(each) is Stage), key=lambda each: each.symbol):
    print(each.symbol, each.fingerprint().digest)
"""


def test_every_process_gives_a_stage_the_same_digest_so_that_it_is_compiled_only_once():
    environments = (os.environ | {"PYTHONHASHSEED": seed, "PYTHONPATH": os.pathsep.join(sys.path)} for seed in "12")
    first, second = (
        subprocess.check_output([sys.executable, "-c", DIGESTS], env=env).splitlines() for env in environments
    )
    assert first == second and len(first) > 100

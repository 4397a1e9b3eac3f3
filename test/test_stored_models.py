"""Release 0.1.0's snapshot of SDF models that are now robots, have sprockets, or have their links split."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from test_stored import FORMAT_1, read_then

from sim_core import Simulation
from sim_core.errors import SnapshotError
from sim_core.snapshot import Snapshot

FOLDER = FORMAT_1 / "remade"


def test_models_that_are_made_of_other_parts_move_on_as_they_did():
    sim, then = Simulation.from_file(FOLDER / "world.sdf"), read_then("snapshot", FOLDER)
    sim.restore(Snapshot.load(FOLDER / "snapshot.npz"))
    for steps, tolerance in ((0, 1e-9), (50, 1e-3)):
        sim.step(steps)
        read, link = then[steps], sim.robots["brick"].pose  # which tumbles and is pushed; the release gave its model's
        model = Rotation.from_quat(read["brick_quaternion"])
        turn = Rotation.from_quat(link.quaternion).inv() * model * Rotation.from_euler("xyz", [0.5, 1, 2])
        assert turn.magnitude() < tolerance
        assert link.position == pytest.approx(read["brick_position"] + model.apply([0.1, 0.2, 0]), abs=tolerance)
        assert sim.objects["ball"].position == pytest.approx(read["ball"], abs=tolerance)
        assert sim.robots["turret"].joint_positions == pytest.approx(read["turret"], abs=tolerance)
        np.testing.assert_allclose(sim.robots["turret"].sensors["scan"].read().ranges, read["ranges"], atol=1e-4)
    assert sim.robots["belt"].joint_velocities == pytest.approx([0])


@pytest.mark.parametrize(("old", "new"), [("<mass>2", "<mass>3"), ("<pose>0.3 0 0", "<pose>0.4 0 0")])
def test_it_is_refused_if_such_a_model_has_been_edited(tmp_path, old, new):
    (file := tmp_path / "world.sdf").write_text((FOLDER / "world.sdf").read_text().replace(old, new))
    with pytest.raises(SnapshotError, match="does not fit"):
        Simulation.from_file(file).restore(Snapshot.load(FOLDER / "snapshot.npz"))

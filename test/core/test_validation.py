"""The headline limits of docs/theory/validation.md, on the benchmark's own runs."""

from benchmarks.soil import trials


def test_pavlovs_smooth_wheel_is_matched_in_pull_sinkage_and_side_force(shared_measurements):
    measured = trials.pavlov_measured(shared_measurements)
    measured = measured.where(measured.up_to_30_degrees)
    ours = trials.pavlov(measured, "bekker")
    straight = ours.errors(measured, measured.straight)
    assert (measured.straight.sum(), len(measured.slip), ours.unsettled) == (18, 54, 0)
    assert straight.pull <= trials.PAVLOV_LIMITS.pull
    assert straight.sinkage <= trials.PAVLOV_LIMITS.sinkage
    assert ours.errors(measured).side <= trials.PAVLOV_LIMITS.side


def test_ishigamis_grousered_wheel_is_matched_in_pull(shared_measurements):
    measured = trials.ishigami_measured(shared_measurements)
    assert trials.ishigami(measured, "bekker").errors(measured).pull <= trials.ISHIGAMI_LIMIT


def test_mgru3s_slip_on_slopes_is_matched(shared_measurements):
    rows = trials.read(shared_measurements, "mgru3")
    assert trials.rms(trials.mgru3(rows["slope_deg"], "bekker") - rows["slip"]) <= trials.MGRU3_LIMIT

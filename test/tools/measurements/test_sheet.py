import numpy as np
import pytest

from sim_core.description import DescriptionError
from sim_tools.measurements import read_sheet
from sim_tools.measurements.trials import plate_trials, shear_trials

SAME = {
    "plain": "sinkage_mm,pressure_kPa\n1.5,20\n12.25,1250\n",
    "semicolons and decimal commas": "Sinkage (mm);Pressure (kPa)\r\n1,5;20\r\n12,25;1250\r\n",
    "semicolons and three decimals": "Sinkage (mm);Pressure (MPa)\n1,500;0,020\n12,250;1,250\n",
    "semicolons and nothing else to tell by": "Sinkage (mm);Pressure (kPa)\n1,500;20,000\n12,250;1250\n",
    "tabs, in another order": "PRESSURE [KPA]\tSINKAGE [MM]\n20\t1,5\n1250\t12,25",
    "quoted decimal commas": 'sinkage_mm,pressure_kPa\n"1,5",20\n"12,25",1250\n',
    "thousands": "sinkage_mm;pressure_kPa\n1,5;20\n12,25;1.250\n",
    "quoted thousands": 'sinkage_mm,pressure_Pa\n1.5,"20,000"\n12.25,"1,250,000"\n',
    "spaced thousands": "sinkage_mm;pressure_Pa\n1,5;20\u202f000\n12,25;1 250 000\n",
    "title and blanks": "\ufeffSinkage, pressure;;\n;;\nsinkage_mm;pressure_kPa;\n\n1,5;20;\n;;\n12,25;1250;\n",
    "a row of units": "Depth,Pressure\n(cm),(MPa)\n0.15,0.02\n1.225,1.25\n",
    "symbols": "Sinkage, z [m];Pressure p (kN/m²)\n1,5E-3;20\n0,01225;1250\n",
    "commas in every cell": "Sinkage, mm;Pressure, kPa\n1,5;20,0\n12,25;1250,0\n",
    "semicolons in a name and a note": "sinkage_mm,pressure_kPa,note; by\n1.5,20,wet; Kim\n12.25,1250,\n",
    "a name on two lines": '"Sinkage\n(mm)";"Pressure\n(kPa)"\n1,5;20\n12,25;1250\n',
    "other columns": "note,sinkage in mm,sinkage_std_mm,pressure_bar\n=A1,1.5,x,0.2\nok,12.25,,12.5\n",
    "a repeated header": "sinkage_mm,pressure_kPa\n1.5,20\nsinkage_mm,pressure_kPa\n12.25,1250\n",
    "a summary and a remark": ",sinkage_mm,pressure_kPa\n,1.5,20\n,12.25,1250\nTotal,13.75,1270\nDry day\n",
}


@pytest.mark.parametrize("form", SAME)
def test_a_file_reads_the_same_however_it_was_saved(save, form):
    sheet = read_sheet(save("lab.csv", SAME[form]))
    assert sheet.numbers("sinkage") == pytest.approx([0.0015, 0.01225])
    assert sheet.numbers("pressure") == pytest.approx([2e4, 1.25e6])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sinkage,pressure_kPa\n1,2\n", "lab.csv:1: the column 'sinkage' has no unit"),
        ("Sinkage (ft),pressure_kPa\n1,2\n", r"'Sinkage \(ft\)' has no unit that is known"),
        ("sinkage_mm,pressure_kPa\ncm,kPa\n1,2\n", "second unit"),
        ("sinkage_mm\tpressure_kPa\n1,250\t2\n", "lab.csv:2: '1,250' .* could be 1.25 or 1250"),
        ("sinkage_mm;pressure_kPa\n1.250;2\n", "lab.csv:2: '1.250' .* could be 1.25 or 1250"),
        ('sinkage_mm,pressure_kPa\n"5,455",2\n', "lab.csv:2: '5,455' .* could be 5.455 or 5455"),
        ("sinkage_mm,pressure_kPa\n1,5,20\n", "lab.csv:2: has 3 cells.*decimal commas"),
        ("sinkage_mm,pressure_kPa\n1,2\n3,4 kPa\n", "lab.csv:3: '4 kPa' under 'pressure_kPa' is not a number"),
        ("sinkage_mm,pressure_kPa\n1,2\n3,1e999\n", "too large"),
        ("sinkage_mm,depth_mm,pressure_kPa\n1,2,3\n", "both give the sinkage"),
        ("sinkage_mm,pressure_kPa\n1,2\npressure_kPa,sinkage_mm\n3,4\n", "second table"),
        ("sinkage_mm,pressure_kPa\n-1,2\n-2,4\n", "mostly negative"),
        ("sinkage_m,pressure_kPa\n1,2\n20,4\n", "Check its unit"),
        ("sinkage_mm,force_N\n1,2\n", "area is needed"),
        ("sinkage_mm,volts\n1,2\n", "no column such as 'pressure_kPa' or 'load_N'.*'volts'"),
        ("sinkage_mm,pressure_kPa\n1,\n", "'pressure_kPa' is empty"),
        ("sinkage_mm,pressure_kPa\n", "no numbers"),
        ("1,2\n3,4\n", "no row of column names"),
        ("", "is empty"),
        ("sinkage_mm,pressure_kPa\n1,2\n".encode("utf-16"), "not UTF-8"),
        (b"1" * (11 << 20), "limit of 10 MB"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_file_that_is_unclear_is_refused_with_the_cause(save, text, cause):
    with pytest.raises(DescriptionError, match=cause):
        plate_trials(read_sheet(save("lab.csv", text)))


def test_a_row_with_a_gap_is_left_out_and_named(save, caplog):
    (trial,) = plate_trials(read_sheet(save("lab.csv", "sinkage_mm,pressure_kPa\n1,2\n2,n/a\n3,6\n")))
    assert trial.pressure == pytest.approx([2e3, 6e3])
    assert "line 3: a value is missing" in caplog.text


def test_a_force_is_spread_over_the_plate_whose_size_is_in_a_merged_cell(save):
    text = (
        "Test;Diameter (mm);Width (mm);Length (mm);z (mm);Force (N)\nA;100;;;1;10\n;;;;2;20\nB;;200;50;1;30\n;;;;2;40\n"
    )
    disc, oblong = plate_trials(read_sheet(save("lab.csv", text)))
    assert (disc.bekker_width, oblong.bekker_width) == pytest.approx((0.05, 0.05))
    assert disc.pressure == pytest.approx(np.array([10, 20]) / (np.pi * 0.05**2))
    assert oblong.pressure == pytest.approx([3000, 4000])


def test_unnamed_trials_are_parted_where_the_plate_starts_again_but_not_where_it_is_unloaded(save):
    rows = "1,1\n5,5\n10,10\n9.8,5\n9.5,0\n9.8,5\n15,15\n1,2\n5,6\n10,11\n"
    first, second = plate_trials(read_sheet(save("lab.csv", "sinkage_mm,pressure_kPa\n" + rows)))
    assert first.first_loading().pressure == pytest.approx([1e3, 5e3, 10e3, 15e3])
    assert second.pressure == pytest.approx([2e3, 6e3, 11e3])


def test_shear_trials_are_told_apart_by_their_pressure_in_any_order(save):
    rows = "".join(f"{pressure},{along},{pressure * along / 10}\n" for along in (1, 2, 3) for pressure in (5, 10))
    light, heavy = shear_trials(read_sheet(save("lab.csv", "normal_stress_kPa,displacement_mm,shear_kPa\n" + rows)))
    assert (light.mean_pressure, heavy.mean_pressure) == (5e3, 1e4)
    assert heavy.stress == pytest.approx([1e3, 2e3, 3e3])

import json
from pathlib import Path

from typer.testing import CliRunner

from sim_core.description.soil.library import SOILS
from sim_tools.cli import app

MANUAL = Path(__file__).parents[3] / "docs/guides/soils.md"


def soils(*arguments):
    return CliRunner().invoke(app, ["soils", *arguments])


def test_the_list_and_every_soils_page_fit_in_80_columns():
    for arguments in [(), *((name,) for name in SOILS)]:
        assert 40 < max(map(len, soils(*arguments).stdout.splitlines())) <= 80


def test_one_soil_is_shown_with_units_and_sources():
    page = " ".join(soils("snow").stdout.split())
    assert "Measured: Wong, Theory of Ground Vehicles, table 2.3: snow (U.S.) n 1.6 kc 4370 N/m^(n+1)" in page
    assert page.index("Assumed") < page.index("density 300 kg/m^3")


def test_the_json_gives_each_value_its_unit_basis_and_source():
    library = {soil["name"]: soil for soil in json.loads(soils("--json").stdout)}
    assert {"dry_sand", "sandy_loam", "clay", "snow", "lunar", "mars", "toyoura", "grc1", "pavlov_sand"} <= set(library)
    cohesion = {"value": 170, "unit": "Pa", "basis": "measured", "source": "Lunar Sourcebook, table 9.14"}
    assert library["lunar"]["values"]["cohesion"] == cohesion
    assert json.loads(soils("lunar", "--json").stdout) == library["lunar"]


def test_an_unknown_soil_is_an_error_that_offers_the_nearest():
    result = soils("lunnar")
    assert result.exit_code == 1 and "Did you mean 'lunar'?" in result.output


def test_the_manual_shows_the_library_as_it_is():
    manual = MANUAL.read_text()
    assert soils().stdout in manual, "paste the output of `grouser soils` into docs/guides/soils.md"
    assert [name for name, soil in SOILS.items() if f"| `{name}` | {soil.summary} |" not in manual] == []

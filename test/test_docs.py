import json
import re
import subprocess
import sys
from pathlib import Path

import lxml.html
import pytest
from typer.testing import CliRunner

from sim_tools.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TUTORIALS = sorted((ROOT / "docs/tutorials").glob("*.md"))


def found(pattern, pages):
    return [
        pytest.param(match, id=f"{page.stem}-{number}")
        for page in pages
        for number, match in enumerate(re.findall(pattern, page.read_text(encoding="utf-8"), re.DOTALL))
    ]


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    """The working folder of a reader who has saved each file that the tutorials show, under its title."""
    for page in TUTORIALS:
        for name, text in re.findall(r'```\w+ title="(.*?)"\n(.*?)```', page.read_text(encoding="utf-8"), re.DOTALL):
            (tmp_path / name).write_text(text, encoding="utf-8")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("example", found(r"```python\n(.*?)```(?:\n\n```text\n(.*?)```)?", PAGES))
def test_a_python_example_runs_and_prints_what_the_page_shows(example, readers_folder, capsys):
    code, shown = example
    exec(code, {})
    printed = capsys.readouterr().out
    assert printed
    if shown:  # the last digit may differ between processors
        numbers = [[float(number) for number in re.findall(r"-?\d+\.?\d*", text)] for text in (printed, shown)]
        assert numbers[0] == pytest.approx(numbers[1], rel=0.07)


@pytest.mark.parametrize("example", found(r"```console\n\$ grouser (check \S+)\n(.*?)```", TUTORIALS))
def test_a_tutorial_shows_what_grouser_check_prints(example, readers_folder):
    arguments, shown = example
    printed = CliRunner().invoke(app, arguments).stdout.splitlines()
    assert [line for line in shown.splitlines() if line.strip() != "..." and line not in printed] == []


@pytest.mark.parametrize("page", sorted(ROOT.glob("*.md")), ids=lambda page: page.stem)
def test_the_links_of_a_page_outside_the_site_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A strict build fails on a broken link or anchor, a page outside the menu, or a Python name that has moved."""
    folder = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", folder]
    build = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert build.returncode == 0, build.stderr
    return {page.relative_to(folder).as_posix(): lxml.html.parse(page) for page in folder.rglob("*.html")}


def test_the_site_loads_nothing_from_another_host(site):
    addresses = [address for page in site.values() for address in page.xpath("//@src | //link/@href")]
    assert addresses and [address for address in addresses if "//" in address] == []


def test_the_reference_lists_every_key_of_a_world(site):
    schema = json.loads((ROOT / "docs/world.schema.json").read_text())
    keys = {key for section in [schema, *schema["$defs"].values()] for key in section["properties"]}
    assert keys == set(site["reference/world.html"].xpath("//td[1]/code/text()"))


@pytest.mark.parametrize("page", ["world", "rigs", "study", "calibration", "dataset"])
def test_the_reference_says_what_every_key_means(site, page):
    unexplained = site[f"reference/{page}.html"].xpath("//tr[td[2][not(node())]]/td[1]/code/text()")
    assert set(unexplained) <= {"type"}, "give these a description"


def test_the_reference_lists_every_option_that_the_manual_gives_grouser(site):
    listed = " ".join(site["reference/cli.html"].xpath("//article//text()"))
    lines = [line for page in PAGES for line in re.findall(r"^grouser [^#\n]*", page.read_text("utf-8"), re.MULTILINE)]
    given = {option for line in lines for option in re.findall(r"--[\w-]+", line.partition("--ros-args")[0])}
    assert given and given <= set(re.findall(r"--[\w-]+", listed))

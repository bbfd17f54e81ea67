"""The manual's examples run on the demo's files, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import labelproof
from labelproof import gui
from labelproof.cli import main
from labelproof.demo import write_demo

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return write_demo(tmp_path_factory.mktemp("demo")).ground_truth.parent


@pytest.mark.parametrize(
    "page", [p for p in PAGES if {"sh", "python"} & dict(blocks(p)).keys()], ids=lambda p: p.name
)
def test_the_examples_run(page, demo, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(demo, tmp_path / "demo"))
    monkeypatch.setattr(gui, "run", lambda paths, options: labelproof.open(*paths, **options) and 0)
    for language, code in blocks(page):
        if language == "python":
            exec(code, {})
        for line in code.splitlines() if language == "sh" else ():
            program, *words = shlex.split(line, comments=True)
            assert (program, main(words)) == ("labelproof", "exits with 1" in line), line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_no_command_goes_untried(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        assert (linked := page.parent / target if target else page).is_file()
        if anchor:
            assert f"# {anchor.replace('-', ' ')}\n" in linked.read_text("utf-8").lower()
    untried = [code for language, code in blocks(page) if language != "sh"]
    assert not re.search("^labelproof [a-z-]", "".join(untried), re.M)

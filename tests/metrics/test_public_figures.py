"""Keypoints, rotated boxes, Boundary AP and Open Images on public data, against the references."""

import json

import pytest

from labelproof.cli import main

ROWS = 13


@pytest.mark.parametrize("number", range(ROWS))
def test_the_command_gives_the_figures_of_the_reference(shared_data, capsys, number):
    rows = json.loads((shared_data / "expected-more.json").read_text())
    assert len(rows) == ROWS
    row = rows[number]
    paths = (str(shared_data / row[side]) for side in ("gt", "pred"))
    status = main(["eval", *paths, *row["options"], "--json"])
    printed = json.loads(capsys.readouterr().out)
    assert status == 0, printed
    assert printed["metrics"] == pytest.approx(row["metrics"], abs=1e-9)
    by_class = {own["class"]: own["AP"] for own in printed["per_class"]}
    for name, expected in row.get("AP_per_class", {}).items():
        assert by_class[name] == pytest.approx(expected, abs=1e-9)

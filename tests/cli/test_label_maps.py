import json

import pytest

import labelproof
from labelproof.cli import main
from tests.benchmarks.maps import write_panoptic


def test_the_command_gives_the_figures_of_scanning_one_by_one(tmp_path, capsys):
    paths = write_panoptic(tmp_path, 0, images=40, size=(160, 120))
    review = labelproof.open(*paths, lazy=True)
    for image in range(40):
        review.read_maps([image])
    assert main(["eval", *map(str, paths), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["metrics"] == pytest.approx(review.metrics)

import re

import numpy as np
import pytest
from lxml import etree

from labelproof.metrics.analysis.charts import Bars, Line, Lines, Marker, Matrix, Series
from labelproof.report.plots import plot


def drawn(kind, unit="fraction", **parts):
    texts = dict.fromkeys(("key", "title", "explanation", "x_caption", "y_caption"), "<b>&")
    made = plot(kind(**texts, unit=unit, objects=None, **parts))
    assert "nan" not in made.markup
    return etree.fromstring(str(made.markup)), made.cut


def numbers(svg, path):
    return np.array([re.findall(r"[\d.]+", found) for found in svg.xpath(path)], float)


@pytest.mark.parametrize(("upright", "length"), [(False, "//i/@style"), (True, "//rect/@height")])
def test_bars_are_as_long_as_their_values(upright, length):
    series = [Series("a", np.array([0.04, np.nan, -0.02, 0.01]))]
    svg, _ = drawn(Bars, "gain", names="wxyz", series=series, upright=upright)
    lengths = numbers(svg, length)[:, -1]
    assert lengths / lengths[0] == pytest.approx([1, 0.5, 0.25], abs=0.01)


def test_bars_may_have_a_tone_each():
    svg, _ = drawn(Bars, names="xy", series=[Series("a", np.ones(2))], tones=["green", "miss"])
    assert svg.xpath("//i/@class") == ["green", "miss"]


def test_stacked_bars_begin_where_the_last_ends():
    series = [Series("a", np.array([3.0])), Series("b", np.array([5.0]), "miss")]
    svg, _ = drawn(Bars, "count", names=["x"], series=series, stacked=True)
    starts, widths = numbers(svg, "//i/@style").T
    assert starts[1] == pytest.approx(starts[0] + widths[0], abs=0.11)
    assert svg.xpath("//span/text()") == ["8"]


def test_a_line_skips_unknown_points_and_carries_its_marker():
    line = Line("a", np.array([0, 0.5, 0.7, 1]), np.array([1, 0.5, np.nan, 0]))
    svg, _ = drawn(Lines, series=[line], marker=Marker(0.5, "here", 0.5))
    points, (ring,) = svg.find("polyline").get("points").split(), svg.findall("circle")
    assert len(points) == 3
    assert points[1] == f"{ring.get('cx')},{ring.get('cy')}"


def test_a_long_chart_says_that_it_is_cut():
    svg, cut = drawn(Bars, names=[*map(str, range(40))], series=[Series("a", np.ones(40))])
    assert cut == f"The first {len(svg.xpath('//i'))} of 40 are shown."


def test_a_matrix_tells_matches_from_errors():
    counts = np.array([[7, 0, 12_345]])
    svg, _ = drawn(
        Matrix, rows="a", columns="abc", counts=counts, shades=counts / 2e4, right=[(0, 0)]
    )
    assert [cell.get("class") for cell in svg.iter("td")] == ["match", None, "false"]
    assert svg.xpath("//td/@title") == ["a → a: 7", "a → c: 12,345"]
    assert svg.xpath("//td/text()") == ["7", "12k"]


def test_empty_charts_have_axes_only():
    for svg, _ in drawn(Lines, series=[]), drawn(Bars, "count", names=[], series=[], upright=True):
        assert {element.tag for element in svg} == {"line", "text"}

"""The filter that a click on a chart of the labels stands for."""

from dataclasses import replace
from typing import NamedTuple

from labelproof.data.columns import SPLIT
from labelproof.metrics.analysis.charts import Bars, Chart
from labelproof.metrics.outcomes import Errors
from labelproof.review import Review, ReviewObject
from labelproof.review.selection import Among, Query


class Pick(NamedTuple):
    """The chart and the bar that were clicked last, and the filter before and after."""

    key: str
    name: str
    before: Query
    after: Query


def narrowed(query: Query, review: Review, chart: Chart, labels: Errors, name: str) -> Query:
    """To the `labels` of the bar called `name`: by a field of its own, where there is one."""
    kind, _, attribute = chart.key.partition(":")
    if kind == "per_image" and name == "0":
        return replace(query, finding="unlabelled-image")
    if len(labels) and kind == "labels" and isinstance(chart, Bars):
        split = review.images.extra.value(SPLIT, labels.image.item(0))
        query = replace(query, split=split) if len(chart.series) > 1 else query
        return replace(query, label=labels.label.item(0))
    if len(labels) and attribute:
        first = ReviewObject(review.ground_truth, labels.id.item(0))
        return replace(query, attribute=(attribute, first.attributes.get(attribute)))
    captions = [query.among.caption] if query.among else []
    caption = ", ".join([*captions, _caption(chart, name)])
    return replace(query, among=Among(caption, review.ground_truth, labels.id))


def _caption(chart: Chart, name: str) -> str:
    """A histogram's bars are named by their left edges."""
    if not (isinstance(chart, Bars) and chart.upright):
        return f"{chart.title}: {name}"
    later = chart.names[chart.names.index(name) + 1 :]
    return " < ".join([f"{name} ≤ {chart.title}", *later[:1]])

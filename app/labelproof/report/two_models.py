"""Two models, as what `compare --json` prints, and the verdict in words."""

from typing import Any

import numpy as np

from labelproof.data.words import tr, tr_later
from labelproof.metrics.pairing import PREDICTIONS, TRUTH
from labelproof.metrics.versus.bootstrap import FEWEST_IMAGES, LEVEL, Interval, Intervals
from labelproof.metrics.versus.errors import SetErrors
from labelproof.review.versus import Difference, Versus


def comparison(versus: Versus, intervals: Intervals) -> dict[str, Any]:
    work, scoring = versus.workspace, versus.workspace.scoring
    return {
        "task": scoring.task.name,
        "protocol": scoring.protocol.name,
        "iou": scoring.iou,
        "conf": scoring.conf,
        "images": len(work.images),
        "a": versus.first.name,
        "b": versus.second.name,
        "metrics": {
            name: _row(difference, intervals.figures.get(name))
            for name, difference in versus.figures().items()
        },
        "class_metric": versus.class_figure,
        "per_class": [
            {"class": name, **_row(difference, intervals.per_class.get(name))}
            for name, difference in versus.per_class().items()
        ],
        **{name: _counts(errors) for name, errors in versus.split()._asdict().items()},
        "bootstrap": {"level": LEVEL, "resamples": intervals.resamples, "seed": intervals.seed},
        "verdict": verdict(versus, intervals),
    }


def verdict(versus: Versus, intervals: Intervals) -> str:
    """Whether the models differ in the headline figure by more than noise."""
    name = versus.headline[0]
    change, interval = versus.figures()[name].change, intervals.figures.get(name)
    if change is None:
        return tr(
            "There is no {figure} to compare: the ground truth has nothing to find.", figure=name
        )
    first, second = versus.first.name, versus.second.name
    better, worse = (second, first) if change > 0 else (first, second)
    lead = tr(
        "{first} and {second} have the same {figure}", first=first, second=second, figure=name
    )
    if change:
        said = {"better": better, "worse": worse, "amount": _size(change), "figure": name}
        lead = tr("{better} is ahead of {worse} by {amount} {figure}", **said)
    if interval is None:
        sentence = tr_later(
            "{lead}. Telling that from noise takes labels on {count} images or more."
        )
        return tr(sentence, lead=lead, count=FEWEST_IMAGES)
    if interval == (0, 0):
        return tr("{lead}, on every resample of the images too.", lead=lead)
    low, high = interval if change >= 0 else (-interval.high, -interval.low)
    sentence = tr_later(
        "{lead}, which is beyond noise ({level:.0%} interval {low:.3f} to {high:.3f})."
    )
    if low <= 0:
        sentence = tr_later(
            "{lead}, which is within noise ({level:.0%} interval {low:.3f} to {high:.3f}): these "
            "{count:,} images do not show which is better."
        )
    count = len(versus.workspace.images)
    return tr(sentence, lead=lead, level=LEVEL, low=low + 0.0, high=high + 0.0, count=count)


def _size(change: float) -> str:
    return f"{abs(change):.3f}" if abs(change) >= 0.0005 else tr("less than 0.001")


def _row(difference: Difference, interval: Interval | None) -> dict[str, Any]:
    return {
        "a": difference.first,
        "b": difference.second,
        "difference": difference.change,
        "interval": interval and list(interval),
        "beyond_noise": interval and interval.beyond_noise,
    }


def _counts(errors: SetErrors) -> dict[str, int]:
    if errors.are_regions:
        return {"regions": len(errors), "pixels": int(errors.area.sum())}
    sides = np.bincount(errors.side, minlength=2).tolist()
    return {"misses": sides[TRUTH], "false_positives": sides[PREDICTIONS]}

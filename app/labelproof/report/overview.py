"""What a manager asks first: how good it is, what would gain most, and which classes are worst."""

import copy
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from labelproof.data.arrays import Floats
from labelproof.data.progress import Progress
from labelproof.data.words import tr, tr_count, tr_later
from labelproof.metrics.outcomes import NOBODY
from labelproof.metrics.tallies import Tally
from labelproof.metrics.versus.bootstrap import FEWEST_IMAGES, draw, percentiles
from labelproof.report.statistics import Statistics
from labelproof.report.wording import Wording, number
from labelproof.review import Review

ENOUGH_LABELS = 10
_GAINS, _WORST = 3, 5
_RESAMPLES = 200
_MOST_RESAMPLED_CLASSES = 5000
_MOST_WEIGHTS = 8_000_000  # held at once
_MOST_CONFUSIONS = 100  # whose gain is worked out
_REMEDIES = {
    "wrong_class": tr_later("Naming the right class where the place is right"),
    "localisation": tr_later("Placing objects more exactly"),
    "both": tr_later("Dropping predictions of the wrong class and place"),
    "duplicate": tr_later("Dropping repeated predictions"),
    "background": tr_later("Dropping predictions on the background"),
    "missed": tr_later("Finding the objects that are missed altogether"),
    "loose_match": tr_later("Tightening the outlines of matches"),
}


class Gain(NamedTuple):
    remedy: str
    amount: str
    """Such as "+0.061 AP50"."""
    filter: dict[str, str]
    """The fields of the errors that it is about."""


class WeakClass(NamedTuple):
    name: str
    value: float
    labels: int


class Overview(NamedTuple):
    sentence: str
    interval: str
    """A sentence on the leading figure."""
    gains: list[Gain]
    class_figure: str
    worst: list[WeakClass]

    @classmethod
    def of(cls, words: Wording, progress: Progress) -> "Overview":
        """For a review that has a second set."""
        review = words.review
        columns = review.per_class[0] if review.per_class else {}
        figure = next((n for n in (review.comparison.class_figure, "mAP") if n in columns), "f1")
        gains = [*_costs(review)] or [*_confusions(words)]
        leading = _leading(words, progress)
        return cls(_sentence(review), leading, gains[:_GAINS], figure, _worst(review, figure))


def _sentence(review: Review) -> str:
    figures = review.overall | review.metrics
    shares = {name: figures.get(name) or 0 for name in ("precision", "recall")}
    if not (figures["tp"] or figures["fn"]):
        return tr("There are no labels to compare with.")
    if sentence := review.roles.summary:
        return tr(sentence, truth=review.pair[0].name, other=review.pair[1].name, **shares)
    if (share := figures.get("pixel_accuracy")) is not None:
        return tr("The model gives {share:.0%} of the labelled pixels their class.", share=share)
    if (share := figures.get("accuracy")) is not None:
        return tr("The model names the right class for {share:.0%} of the images.", share=share)
    if "conf" in review.comparison.thresholds and not review.thresholds.applied:
        return tr(
            "At confidence {conf:g}, the model finds {recall:.0%} of what is labelled, and "
            "{precision:.0%} of its predictions are right.",
            conf=review.conf,
            **shares,
        )
    return tr(
        "The model finds {recall:.0%} of what is labelled, and {precision:.0%} of its predictions "
        "are right.",
        **shares,
    )


def _leading(words: Wording, progress: Progress) -> str:
    review = words.review
    figures = review.overall | review.metrics
    names = review.roles.headline or review.comparison.headline
    if not (name := next((name for name in names if figures.get(name) is not None), None)):
        return ""
    said = {"figure": words.figure(name), "value": number(figures[name])}
    tally = review.comparison.by_image()
    if np.count_nonzero(tally.tp + tally.fn) < FEWEST_IMAGES:
        return tr("{figure} is {value}. Too few images have labels to give it an interval.", **said)
    if len(review.classes) > _MOST_RESAMPLED_CLASSES:
        return tr("{figure} is {value}.", **said)
    resampled = _resampled(review, name, progress)
    if not (interval := percentiles([name], np.append(figures[name] or 0, resampled)[None])):
        return tr("{figure} is {value}.", **said)
    return tr(
        "{figure} is {value}, with a 95% interval of {low:.3f} to {high:.3f}.",
        low=max(interval[name].low, 0),
        high=interval[name].high,
        **said,
    )


def _resampled(review: Review, name: str, progress: Progress) -> Floats:
    rng, count = np.random.default_rng(0), len(review.images)
    at_once = min(max(_MOST_WEIGHTS // max(count, len(review.classes)), 1), _RESAMPLES)
    resampler = review.task_spec.resample(review.comparison, review.roles)
    found = [np.empty(0)]
    for done in range(0, _RESAMPLES, at_once):
        progress(tr("Resampling images"), done / _RESAMPLES)
        weights = draw(rng, count, at_once)
        if name in (figures := resampler.on(weights).figures):
            found.append(figures[name])
    return np.concatenate(found)


def _costs(review: Review) -> Iterator[Gain]:
    costs = review.analysis().costs
    for cost in sorted((c for c in costs.kinds if c.overall >= 0.0005), key=lambda c: -c.overall):
        remedy = tr("Mending errors of the kind “{kind}”", kind=cost.caption)
        fields = {"missed": {"type": "miss"}, "loose_match": {}}.get(cost.key, {"kind": cost.key})
        amount = f"+{cost.overall:.3f} {costs.figure}"
        yield Gain(tr(_REMEDIES[cost.key]) if cost.key in _REMEDIES else remedy, amount, fields)


def _confusions(words: Wording) -> Iterator[Gain]:
    """Where errors have no cost of their own: the cells of the confusion matrix that weigh most."""
    review = words.review
    comparison, (actual, said, counts) = review.comparison, review.comparison.confusion()
    wrong = np.flatnonzero(actual != said)
    by_class, found = comparison.by_class(), []
    before = comparison.figures_of(by_class)
    name = next((name for name in comparison.headline if before.get(name) is not None), None)
    for cell in wrong[np.argsort(-counts[wrong], kind="stable")[:_MOST_CONFUSIONS]].tolist():
        truth, other, count = int(actual[cell]), int(said[cell]), int(counts[cell])
        if name:
            after = comparison.figures_of(_mended(by_class, truth, other, count))
            weight = (after[name] or 0) - (before[name] or 0)
            amount = f"+{weight:.3f} {words.figure(name)}"
        else:
            weight, amount = count, tr_count("{count:,} case", "{count:,} cases", count)
        label = review.classes[other if truth == NOBODY else truth]
        found.append((weight, Gain(_confusion(review, truth, other), amount, {"text": label})))
    yield from (gain for weight, gain in sorted(found, key=lambda own: -own[0]) if weight >= 0.0005)


def _mended(by_class: Tally, truth: int, other: int, count: int) -> Tally:
    mended = copy.deepcopy(by_class)
    if truth != NOBODY:
        mended.tp[truth] += count
        mended.fn[truth] -= count
    if other != NOBODY:
        mended.fp[other] = max(mended.fp[other] - count, 0)
    return mended


def _confusion(review: Review, truth: int, other: int) -> str:
    names = review.classes
    if truth == NOBODY:
        return tr("Not marking {name} where there is none", name=names[other])
    if other == NOBODY:
        return tr("Not leaving out {name}", name=names[truth])
    return tr("Not taking {name} for {other}", name=names[truth], other=names[other])


def _worst(review: Review, figure: str) -> list[WeakClass]:
    """The labels of a class are those that count or, where pixels do, its regions."""
    rows = [row for row in review.per_class if row.get(figure) is not None]
    labels = {row["class"]: row["tp"] + row["fn"] for row in rows}
    if review.task_spec.counts_pixels:
        labels = {row["class"]: row["labels"] for row in Statistics(review).per_class}
    found = (WeakClass(row["class"], row[figure], labels.get(row["class"], 0)) for row in rows)
    enough = (own for own in found if own.labels >= ENOUGH_LABELS and own.value < 1)
    return sorted(enough, key=lambda own: own.value)[:_WORST]

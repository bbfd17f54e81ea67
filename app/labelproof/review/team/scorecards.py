"""One annotator against a reference, and whether that passes."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Bools, Ints, distinct
from labelproof.data.run_maps import VOID
from labelproof.data.words import tr, tr_count
from labelproof.metrics.comparison import Comparison
from labelproof.metrics.outcomes import Errors, Kind
from labelproof.metrics.pairing import TRUTH
from labelproof.metrics.people.cases import Cases
from labelproof.review import summaries
from labelproof.review.notes import LEFT_OUT
from labelproof.review.rulings import Rulings
from labelproof.review.sets import ObjectSet

PASS_MARK = 0.9
_EXACT_IOU, _WHOLE_PIXELS = 0.999, 0.51  # as another program or format may round what it saves


class Decision(StrEnum):
    ACCEPT = "accept"
    REJECT = "reject"
    CHECK_MORE = "check_more"


@dataclass(frozen=True)
class Scorecard:
    """Counts are of objects or, in semantic maps, of pixels."""

    annotator: str
    reference: str
    images: int
    """Those that both were given."""
    matched: int
    wrong_class: int
    missing: int
    extra: int
    loose_fits: int
    differing_attributes: int
    """Matches that differ in an attribute that counts."""
    upheld: int
    """Differences that were ruled in the annotator's favour, and so are no mistakes."""
    precision: float | None
    recall: float | None
    f1: float | None
    mean_iou: float | None
    accuracy: float | None
    """Matched with the right attributes, out of matched, wrong class, missing and extra."""
    interval: tuple[float, float]
    """For `accuracy`, at 95%."""
    pass_mark: float
    decision: Decision
    more_images: int | None
    """About how many more would settle an open decision, if any number is likely to."""
    copied_images: int
    """Where the gold set is an exact copy, if that is most images and nobody has confirmed it."""

    @property
    def advice(self) -> str:
        if self.copied_images:
            return tr("no decision yet")
        if self.decision != Decision.CHECK_MORE:
            return tr("accept") if self.decision == Decision.ACCEPT else tr("reject")
        if self.more_images:
            return tr_count(
                "check about {count:,} more image",
                "check about {count:,} more images",
                self.more_images,
            )
        return tr("nothing to judge by") if self.accuracy is None else tr("too close to call")

    @property
    def caveat(self) -> str:
        """Why there is no decision, if the gold set is the reason."""
        message = tr(
            "On {copied_images:,} of {images:,} images, the gold set is an exact copy of "
            "{annotator}. An image that nobody checked would count as right.",
            **vars(self),
        )
        return message if self.copied_images else ""


class Judged:
    """An annotator's differences from a reference, in the light of the rulings."""

    def __init__(
        self, comparison: Comparison, reference: ObjectSet, annotator: ObjectSet, rulings: Rulings
    ) -> None:
        self._comparison, self._sets, self._rulings = comparison, (reference, annotator), rulings
        self._all = Cases.of(comparison)
        self._by_side = self._upheld_objects()
        self._is_upheld = self._upheld(self._all.first, self._all.second)
        self._is_upheld &= self._all.actual != self._all.said
        self.cases = self._all.where(~self._is_upheld)

    def _upheld_objects(self) -> tuple[list[int], list[int]]:
        """The reference's objects that were ruled out, and the annotator's that were upheld."""
        (reference, annotator), rulings = self._sets, self._rulings.on_objects()
        labels = annotator.annotations.objects.label
        gone = [row for (n, row), to in rulings.items() if n == reference.number and to == LEFT_OUT]
        right = [
            row
            for (number, row), taken in rulings.items()
            if number == annotator.number and self._rulings.label_of(taken) == labels[row]
        ]
        return gone, right

    def _upheld(self, first: Ints, second: Ints) -> Bools:
        gone, right = self._by_side
        return np.where(second == VOID, np.isin(first, gone), np.isin(second, right))

    def _taken_as_drawn(self, rows: Ints) -> Bools:
        number = self._sets[1].number
        taken = [row for n, row in self._rulings.decisions.values() if n == number]
        return np.isin(rows, taken)

    @cached_property
    def wrong_attributes(self) -> Errors:
        comparison = self._comparison
        errors = comparison.attribute_differences()
        errors = errors[~self._taken_as_drawn(errors.other)]
        if self._rulings.counted_attributes is None or not len(errors):
            return errors
        names = map(comparison.differing_attributes, errors.id.tolist(), errors.other.tolist())
        return errors[np.array([any(map(self._rulings.counts, own)) for own in names])]

    @cached_property
    def loose_fits(self) -> Errors:
        errors = self._comparison.loose_fits()
        return errors[~self._taken_as_drawn(errors.id)]

    @property
    def mistakes(self) -> Errors:
        """What the annotator has to fix. A wrong class is listed once, as their object."""
        extra, missing = self._comparison.false_positives(), self._comparison.misses()
        gone, right = self._by_side
        missing = missing[(missing.kind != Kind.WRONG_CLASS.value) & ~np.isin(missing.id, gone)]
        return extra[~np.isin(extra.id, right)] + missing + self.loose_fits + self.wrong_attributes

    def scorecard(self, of_objects: bool, pass_mark: float, is_gold: bool) -> Scorecard:
        comparison, cases, upheld = self._comparison, self._all, self._is_upheld
        matched, wrong_class, missing, extra = self.cases.totals()
        matched += int(np.count_nonzero(upheld & (cases.second != VOID)))
        extra *= of_objects  # pixels that the reference ignores count nowhere
        is_right = (cases.actual == cases.said) & ~np.isin(cases.first, self.wrong_attributes.id)
        counts = ((cases.first != VOID) | of_objects) & ~(upheld & (cases.second == VOID))
        share = cases.share(is_right | upheld, counts)
        copied = (
            self._copied_images(of_objects) if is_gold and not self._rulings.gold_checked else 0
        )
        decision, more = Decision.ACCEPT if share.value >= pass_mark else Decision.REJECT, None
        if copied:
            decision = Decision.CHECK_MORE
        elif not share.clears(pass_mark):
            decision, more = Decision.CHECK_MORE, share.images_to_clear(pass_mark)
        rates, pairing = summaries.overall(comparison), comparison.pairing
        if upheld.any():
            said, actual = matched + wrong_class + extra, matched + wrong_class + missing
            totals = {"precision": said, "recall": actual, "f1": (said + actual) / 2}
            rates |= {name: matched / total if total else None for name, total in totals.items()}
        return Scorecard(
            self._sets[1].name,
            self._sets[0].name,
            len(pairing.images) if pairing.given is None else int(pairing.given.sum()),
            matched,
            wrong_class,
            missing,
            extra,
            len(self.loose_fits),
            len(self.wrong_attributes),
            int(np.count_nonzero(upheld)),
            rates["precision"],
            rates["recall"],
            rates["f1"],
            rates["mean_iou"],
            summaries.plain(share.value),
            share.interval,
            pass_mark,
            decision,
            more and round(more, 2 - len(str(more))),
            copied,
        )

    def _copied_images(self, of_objects: bool) -> int:
        """People never draw exactly alike, so a gold set that mostly does was made from a copy.

        Image classes do agree exactly. There, only a gold set of all images is suspect.
        """
        comparison, cases = self._comparison, self._all
        differs = cases.actual != cases.said
        differs |= np.isin(cases.first, comparison.attribute_differences().id)
        if comparison.pairing.truth.labels_images:
            if len(distinct(cases.image)) < np.count_nonzero(self._sets[1].annotations.counts):
                return 0
        elif of_objects:
            pairs = cases.first[~differs], cases.second[~differs]
            first, second = (
                boxes.corners(side.objects.xywh[rows])
                for side, rows in zip(comparison.pairing.sides, pairs, strict=True)
            )
            is_moved = (np.abs(first - second) > _WHOLE_PIXELS).any(axis=1)
            differs[~differs] = is_moved & (
                comparison.outcomes[TRUTH].links.iou[pairs[0]] < _EXACT_IOU
            )
        images = len(distinct(cases.image))
        copied = images - len(distinct(cases.image[differs]))
        return copied if 2 * copied > images else 0

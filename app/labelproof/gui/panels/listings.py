"""The lists that the error panels offer. A new one is one more entry in `listings_of`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from textwrap import shorten

import numpy as np

from labelproof.data.arrays import Bytes, Ints
from labelproof.data.progress import Progress
from labelproof.data.words import spelled, tr
from labelproof.metrics.comparison import Comparison
from labelproof.metrics.outcomes import NOBODY, Errors, Kind
from labelproof.metrics.pairing import PREDICTIONS, TRUTH
from labelproof.metrics.suspects.listing import SuspectList, Suspicion
from labelproof.metrics.versions import CHANGES
from labelproof.review import ObjectSet, Review, ReviewObject
from labelproof.review.notes import Note, Verdict
from labelproof.review.selection import Query


@dataclass(eq=False)
class Listing:
    review: Review
    name: str
    title: str
    read: Callable[[Comparison, int | None], Errors]
    """The errors of one image, or of all."""
    kinds: Sequence[Kind] = ()
    sort: str | None = None
    """The column to sort by at first. None keeps the list's own order."""
    hidden: set[str] = field(default_factory=set)
    prepare: Callable[[Progress], object] | None = None
    """The slow part of a costly list, which is worked out only while it is shown."""
    errors_only: bool = True
    learns: bool = False
    """Whether it is ranked by a strength that verdicts change."""

    def errors(self, image: int | None) -> Errors:
        return self.read(self.review.comparison, image)

    @property
    def kind_captions(self) -> dict[int, str]:
        return {kind.value: kind.caption for kind in self.kinds}

    def kinds_of(self, errors: Errors) -> Bytes:
        return errors.kind

    def caption(self, errors: Errors, index: int) -> str:
        return Kind(errors.kind[index]).caption

    def classes(self, errors: Errors, index: int) -> str:
        """Its class or, if two are confused, the labelled and then the predicted one."""
        names, side = [self.review.classes[errors.label[index]]], errors.side.item(index)
        if errors.kind[index] == Kind.WRONG_CLASS and errors.other[index] != NOBODY:
            owner = self.model_of(errors, index) if side == TRUTH else self.review.ground_truth
            names.insert(1 - side, ReviewObject(owner, errors.other.item(index)).label)
        return " → ".join(names)

    def reason(self, errors: Errors, index: int) -> str:
        return self.review.comparison.reason_for(errors, index)

    def evidence(self, errors: Errors, index: int) -> list[ReviewObject]:
        """What the reason names, beyond the object's counterpart."""
        return []

    def hold(self, keys: Ints) -> None:
        """In a list that learns, keep the rows down to the last of these where they are."""

    def correction(self, errors: Errors, index: int) -> str:
        """What the verdict that the label is wrong would do."""
        with self.review.choosing(self.model_of(errors, index)):
            return self.review.triage.corrections.of(errors, index).caption

    def judge(self, errors: Errors, verdict: Verdict | None, progress: Progress) -> None:
        with self.review.history.step(self.review.triage.step_of(verdict)):
            for rows in self.by_model(errors):
                self.review.triage.judge(errors[rows], verdict, progress)

    def verdicts(self, errors: Errors) -> Bytes:
        if errors.models is None:
            return self.review.triage.verdicts_for(errors)
        column = np.zeros(len(errors), np.uint8)
        for rows in self.by_model(errors):
            column[rows] = self.review.triage.verdicts_for(errors)[rows]
        return column

    def note(self, errors: Errors, index: int) -> Note:
        with self.review.choosing(self.model_of(errors, index)):
            return self.review.triage.note_on(errors, index)

    def fitting(self, errors: Errors, query: Query) -> Ints:
        if errors.models is None:
            return query.rows(self.review, errors)
        fits = np.zeros(len(errors), bool)
        for rows in self.by_model(errors):
            fits[rows[query.rows(self.review, errors[rows])]] = True
        return fits.nonzero()[0]

    def model_of(self, errors: Errors, index: int) -> ObjectSet:
        models = errors.models
        return self.review.pair[-1] if models is None else self.review.sets[models.item(index)]

    def by_model(self, errors: Errors) -> Iterator[Ints]:
        """The rows about each set, which is the chosen one meanwhile."""
        if (models := errors.models) is None:
            yield np.arange(len(errors))
            return
        for number in np.unique(models).tolist():
            with self.review.choosing(self.review.sets[number]):
                yield (models == number).nonzero()[0]


class SuspectListing(Listing):
    @property
    def kind_captions(self) -> dict[int, str]:
        return {suspicion.value: suspicion.caption for suspicion in Suspicion}

    def kinds_of(self, errors: Errors) -> Bytes:
        return _suspects(errors).suspicion

    def caption(self, errors: Errors, index: int) -> str:
        return Suspicion(self.kinds_of(errors)[index]).caption

    def reason(self, errors: Errors, index: int) -> str:
        return self.review.suspects.reason(_suspects(errors), index)

    def correction(self, errors: Errors, index: int) -> str:
        return self.review.suspects.correction(_suspects(errors), index)

    def classes(self, errors: Errors, index: int) -> str:
        labels = errors.label.item(index), _suspects(errors).suggested.item(index)
        return " → ".join(self.review.classes[n] for n in dict.fromkeys(labels) if n != NOBODY)

    def evidence(self, errors: Errors, index: int) -> list[ReviewObject]:
        prediction = self.review.suspects.evidence(_suspects(errors), index)
        return [prediction] if prediction else []

    def hold(self, keys: Ints) -> None:
        self.review.suspects.hold(keys)

    def judge(self, errors: Errors, verdict: Verdict | None, progress: Progress) -> None:
        self.review.suspects.judge(_suspects(errors), verdict, progress)


def listings_of(review: Review) -> list[Listing]:
    """Those that the comparison names, and the suspects."""
    comparison, (missed, false) = review.comparison, map(tr, review.roles.error_lists)
    by_size = "pixels" if review.task_spec.scores_stuff else None
    # By the method that reads it: title, kinds, and the column to sort by.
    known: dict[str, tuple[str, Sequence[Kind], str | None]] = {
        "false_positives": (
            false,
            comparison.false_positive_kinds,
            by_size or ("score" if review.roles.has_confidence else "image"),
        ),
        "misses": (missed, comparison.miss_kinds, by_size or "image"),
        "loose_fits": (tr("Loose fit"), [Kind.LOOSE_FIT], None),
        "attribute_differences": (tr("Attributes"), [Kind.ATTRIBUTES], None),
        "duplicates": (tr("Duplicates"), [Kind.DUPLICATE, Kind.DUPLICATE_LABEL], "score"),
    }

    def listing(name: str) -> Listing:
        title, kinds, sort = known[name]
        hidden = {"score"} if name == "misses" else set()
        return Listing(
            review, name, title, lambda c, image: getattr(c, name)(image), kinds, sort, hidden
        )

    is_scored = review.predictions is not None
    listings = [listing(name) for name in comparison.lists if is_scored or name == "duplicates"]
    if review.suspects.models or review.appearance.applies:
        listings.append(
            SuspectListing(
                review,
                "suspects",
                tr("Suspects"),
                lambda _, image: on_image(review.suspects.so_far(), image),
                learns=True,
                hidden={"score", "iou"},
                prepare=review.suspects.so_far,
            )
        )
    return listings


def whole_listings(review: Review) -> list[Listing]:
    """For each side, all of its objects. They may be millions, so they wait to be shown."""

    def read(side: int, comparison: Comparison, image: int | None) -> Errors:
        rows = comparison.pairing.sides[side].rows(None if image is None else [image])
        return comparison.listed(
            side, rows[comparison.outcomes[side].kind[rows] != Kind.ABSENT.value]
        )

    comparison, is_scored = review.comparison, review.predictions is not None
    if review.task_spec.counts_pixels and is_scored:
        return []
    kinds = comparison.miss_kinds, comparison.false_positive_kinds
    unjudged = {"verdict", "kind", "iou", "reason"}
    return [
        Listing(
            review,
            ("labels", "predictions")[side],
            tr(review.roles.side_lists[side]),
            partial(read, side),
            (Kind.MATCH, *kinds[side]) if is_scored else (),
            hidden=({"score"} if side == TRUTH else set()) | (set() if is_scored else unjudged),
            prepare=lambda _: None,
            errors_only=False,
        )
        for side in range(len(review.pair))
    ]


class VersionListing(Listing):
    """What changed from the second set, an earlier version of the labels, to the first."""

    def __init__(self, review: Review) -> None:
        hidden = {"verdict", "score", "iou"}
        super().__init__(review, "versions", tr("Differences"), self._read, hidden=hidden)
        self.prepare, self.errors_only = self._compare, False
        self._row_of: dict[int, int] = {}
        """By the key of a listed object, its row of the differences."""

    @property
    def kind_captions(self) -> dict[int, str]:
        return dict(enumerate(map(tr, CHANGES.values())))

    def kinds_of(self, errors: Errors) -> Bytes:
        """The first, if an object changed in several ways."""
        rows = [self._row_of[key] for key in errors.keys.tolist()]
        return np.asarray(self._diff.kinds[rows].argmax(axis=1), np.uint8)

    def caption(self, errors: Errors, index: int) -> str:
        kinds = self._diff.kinds_of(self._row_of[errors.keys.item(index)])
        return ", ".join(tr(CHANGES[kind]) for kind in kinds)

    def reason(self, errors: Errors, index: int) -> str:
        row = self._row_of[errors.keys.item(index)]
        ids = self._diff.old.item(row), self._diff.new.item(row)
        both = [ReviewObject(s, n) for s, n in zip(self._versions, ids, strict=True) if n != NOBODY]
        old, new = both[0].attributes, both[-1].attributes
        parts = [" → ".join(dict.fromkeys(f"{each.label} #{each.cited}" for each in both))]
        parts += [
            f"{name}: {spelled(old.get(name))} → {spelled(new.get(name))}"
            for name in old | new
            if old.get(name) != new.get(name)
        ]
        return "; ".join(parts)

    def _compare(self, _: Progress) -> None:
        self._versions = self.review.pair[PREDICTIONS], self.review.pair[TRUTH]
        self._diff = self.review.diff(*self._versions)

    def _read(self, comparison: Comparison, image: int | None) -> Errors:
        is_gone = self._diff.new == NOBODY
        listed = comparison.listed(TRUTH, self._diff.new[~is_gone])
        listed += comparison.listed(PREDICTIONS, self._diff.old[is_gone])
        rows = np.argsort(is_gone, kind="stable")
        self._row_of = dict(zip(listed.keys.tolist(), rows.tolist(), strict=True))
        return on_image(listed[rows.argsort()], image)


def picked_listing(review: Review, picked: Errors, title: str) -> Listing:
    """Objects that were chosen elsewhere, in a plot say, as they are from now on."""

    def read(comparison: Comparison, image: int | None) -> Errors:
        if picked.are_regions:
            now = comparison.all_errors()
            return on_image(now[np.isin(now.keys, picked.keys)], image)
        parts = []
        for side in (TRUTH, PREDICTIONS)[: len(review.pair)]:
            rows = picked.id[picked.side == side]
            existing = review.pair[side].annotations.existing_rows()
            parts.append(comparison.listed(side, rows[np.isin(rows, existing)]))
        return on_image(sum(parts[1:], parts[0]), image)

    title = shorten(title.rpartition(": ")[2], 32, placeholder="…")
    return Listing(review, "picked", title, read, [*map(Kind, np.unique(picked.kind).tolist())])


def on_image(errors: Errors, image: int | None) -> Errors:
    return errors if image is None else errors[errors.image == image]


def _suspects(errors: Errors) -> SuspectList:
    assert isinstance(errors, SuspectList)
    return errors

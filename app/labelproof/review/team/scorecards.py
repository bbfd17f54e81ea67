"""One annotator against a reference, and whether that passes."""

from dataclasses import dataclass
from enum import StrEnum

from labelproof.data.run_maps import VOID
from labelproof.data.words import counted
from labelproof.metrics.comparison import Comparison
from labelproof.metrics.people.cases import Cases
from labelproof.review import summaries

PASS_MARK = 0.9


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
    precision: float | None
    recall: float | None
    f1: float | None
    mean_iou: float | None
    accuracy: float | None
    """Matched, out of matched, wrong class, missing and extra."""
    interval: tuple[float, float]
    """For `accuracy`, at 95%."""
    pass_mark: float
    decision: Decision
    more_images: int | None
    """About how many more would settle an open decision, if any number is likely to."""

    @property
    def advice(self) -> str:
        if self.decision != Decision.CHECK_MORE:
            return self.decision.value
        if self.more_images:
            return f"check about {counted(self.more_images, 'more image')}"
        return "nothing to judge by" if self.accuracy is None else "too close to call"


def scorecard(
    comparison: Comparison,
    cases: Cases,
    of_objects: bool,
    annotator: str,
    reference: str,
    pass_mark: float,
) -> Scorecard:
    matched, wrong_class, missing, extra = cases.totals()
    flawed = len(comparison.loose_fits()), len(comparison.attribute_differences())
    extra *= of_objects  # pixels that the reference ignores count nowhere
    share = cases.share(cases.actual == cases.said, (cases.first != VOID) | of_objects)
    decision, more = Decision.ACCEPT if share.value >= pass_mark else Decision.REJECT, None
    if not share.clears(pass_mark):
        decision, more = Decision.CHECK_MORE, share.images_to_clear(pass_mark)
    rates, pairing = summaries.overall(comparison), comparison.pairing
    return Scorecard(
        annotator,
        reference,
        len(pairing.images) if pairing.given is None else int(pairing.given.sum()),
        matched,
        wrong_class,
        missing,
        extra,
        *flawed,
        rates["precision"],
        rates["recall"],
        rates["f1"],
        rates["mean_iou"],
        summaries.plain(share.value),
        share.interval,
        pass_mark,
        decision,
        more and round(more, 2 - len(str(more))),
    )

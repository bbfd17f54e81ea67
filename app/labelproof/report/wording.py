"""What a report calls things, and the colour of each kind of error."""

from dataclasses import dataclass

from labelproof.data.words import tr, tr_later
from labelproof.metrics.outcomes import Kind
from labelproof.report import look
from labelproof.review import Review, flags
from labelproof.review.explanations import explanation
from labelproof.review.notes import Verdict
from labelproof.review.summaries import caption

KIND_COLOURS = {
    "wrong_class": "#9b7bff",
    "localisation": "#2fc9a0",
    "both": "#ff8a3d",
    "duplicate": look.IGNORED,
    "background": look.FALSE_POSITIVE,
    "not_found": look.MISS,
    "low_confidence": "#b5dd2a",
    "poor_boundary": "#2fc97c",
    "merged": "#ff7a3d",
    "split": "#c4a98a",
    "spurious": "#ff4dae",
    "duplicate_label": "#ffa8d2",
    "missing": "#ffd23f",
    "extra": "#ff4560",
    "loose_fit": "#ff9838",
    "attributes": "#3ddc84",
    "shape": "#ffa338",
    "attribute": "#4ddc74",
    "other": "#e86bf0",
}
"""By the key of a kind of error or of flag. They follow the charts' tones, and avoid a match's."""
_COLUMNS = {
    "class": tr_later("Class"),
    "size": tr_later("Size"),
    "labels": tr_later("Labels"),
    "images": tr_later("Images"),
    "small": tr_later("Small"),
    "medium": tr_later("Medium"),
    "large": tr_later("Large"),
}
_STATUSES = {
    "new": tr_later("New"),
    "still_open": tr_later("Still open"),
    "fixed": tr_later("Fixed"),
}


def goes_by_kind(review: Review) -> bool:
    """Between people and of whole images, a wrong class is one error, of neither type."""
    return review.roles.are_peers or review.ground_truth.source.labels_images


@dataclass(frozen=True)
class Wording:
    review: Review
    title: str
    truth: str
    other: str
    captions: dict[str, str]
    """Of types of error, verdicts, statuses and sizes, and of figures with an unusual name."""
    kinds: dict[str, str]

    @classmethod
    def of(cls, review: Review) -> "Wording":
        roles, task, is_alone = review.roles, review.task_spec, review.predictions is None
        kinds = {key: tr(text) for key, text in flags.KINDS.items()}
        kinds |= {kind.key: kind.caption for kind in Kind}
        captions = {
            "false_positive": tr("False positive"),
            "miss": tr("Miss"),
            **{key: kinds[key] for key in ("duplicate_label", "loose_fit", "attributes")},
            **{verdict.value: verdict.caption for verdict in Verdict},
            **{key: tr(text) for key, text in (_COLUMNS | _STATUSES).items()},
        }
        for key, text in {**roles.captions, **({} if is_alone else task.captions)}.items():
            captions[key] = tr(text, name=review.pair[0 if key == Verdict.LABEL_WRONG else -1].name)
        title = tr("Label report") if is_alone else tr(roles.report_title)
        return cls(review, title, tr(roles.sides[0]), tr(roles.sides[1]), captions, kinds)

    def figure(self, name: str) -> str:
        return self.captions.get(name) or caption(name, self.review.task_spec.measure).replace(
            "_", " "
        )

    def meaning(self, name: str) -> str:
        return explanation(name, self.review)

    def what(self, type: str, kind: str) -> str:
        own, group = self.kinds.get(kind, kind), self.captions[type]
        return own if goes_by_kind(self.review) or own == group else f"{group} · {own}"


def number(value: float | None) -> str:
    return "–" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.3f}"


def change(now: float | None, before: float | None) -> str:
    if now is None or before is None:
        return "–"
    difference = round(now - before, 3)
    return ("+" if difference > 0 else "−" if difference else "±") + number(abs(difference))

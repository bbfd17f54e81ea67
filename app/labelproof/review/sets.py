"""The named sets of a review, and live handles on their objects."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from labelproof.data import boxes
from labelproof.data.annotations import Annotations
from labelproof.data.objects import Flag
from labelproof.formats import Side, Source
from labelproof.metrics.kinds import NOBODY, Kind
from labelproof.metrics.outcomes import SideOutcomes
from labelproof.metrics.pairing import TRUTH
from labelproof.metrics.reasons import reason
from labelproof.review.history import Change

if TYPE_CHECKING:
    from labelproof.review.review import Review


class ObjectSet:
    """The ground truth, or one model's predictions."""

    def __init__(self, review: "Review", side: int, read: Side) -> None:
        self.review = review
        self.side = side
        self.source: Source = read.source
        self.annotations = Annotations(read.objects, len(review.images))
        self.left_out = read.left_out
        self.locked = side != TRUTH
        """Predictions refuse edits until this is set to False."""
        self.copy_path: Path | None = None
        """Where saves go since `save_as`, instead of to the source."""
        self.saved_at: Change | None = None

    @property
    def path(self) -> Path:
        return self.copy_path or self.source.path

    @property
    def modified(self) -> bool:
        """Whether it has edits that are not saved."""
        return self.review.history.last_change(self.side) is not self.saved_at

    def __len__(self) -> int:
        return len(self.annotations.existing_rows())

    def objects(self, image: str | int) -> list["ReviewObject"]:
        """The objects on an image, in file order."""
        rows = self.annotations.rows([self.review.image_index(image)])
        return [ReviewObject(self, row) for row in rows.tolist()]


@dataclass(frozen=True, repr=False)
class ReviewObject:
    """A handle on one object. Its properties always give the present state."""

    owner: ObjectSet
    id: int

    def __repr__(self) -> str:
        return f"<{self.label} #{self.id} on {self.image} at {self.box}>"

    @property
    def image_index(self) -> int:
        return int(self.owner.annotations.objects.image[self.id])

    @property
    def image(self) -> str:
        return self.owner.review.images.names[self.image_index]

    @property
    def label(self) -> str:
        return self.owner.review.classes[int(self.owner.annotations.objects.label[self.id])]

    @property
    def box(self) -> boxes.Box:
        x1, y1, x2, y2 = boxes.corners(self.owner.annotations.objects.xywh[self.id]).tolist()
        return x1, y1, x2, y2

    @property
    def score(self) -> float | None:
        objects = self.owner.annotations.objects
        return float(objects.score[self.id]) if self._has(Flag.SCORED) else None

    @property
    def crowd(self) -> bool:
        return self._has(Flag.CROWD)

    @property
    def deleted(self) -> bool:
        return self._has(Flag.DELETED)

    @property
    def kind(self) -> Kind:
        return Kind(self._outcomes.kind[self.id])

    @property
    def iou(self) -> float:
        """With `counterpart`, or 0 without one."""
        return float(self._outcomes.links.iou[self.id])

    @property
    def counterpart(self) -> "ReviewObject | None":
        """The object of the other set that it matches or, failing that, that explains why not."""
        other = int(self._outcomes.links.other[self.id])
        if other == NOBODY or self.deleted:
            return None
        return ReviewObject(self.owner.review.sets[1 - self.owner.side], other)

    @property
    def match(self) -> "ReviewObject | None":
        return self.counterpart if self.kind == Kind.MATCH else None

    @property
    def reason(self) -> str:
        return reason(self.owner.review.comparison, self.owner.side, self.id)

    @property
    def _outcomes(self) -> SideOutcomes:
        return self.owner.review.comparison.outcomes.sides[self.owner.side]

    def _has(self, flag: int) -> bool:
        return bool(self.owner.annotations.objects.flags[self.id] & flag)

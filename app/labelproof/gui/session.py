"""What the user is looking at in a review. Every part of the window watches this."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from PySide6.QtCore import QObject, QPoint, QTimer, Signal

from labelproof.data.problems import LabelproofError, LockedError
from labelproof.review import Review, ReviewObject
from labelproof.review.history import Edit

_PANEL_DELAY = 30  # ms: panels follow a drag at this pace, while the canvas follows every step


@dataclass(frozen=True)
class View:
    truth: bool = True
    predictions: bool = True
    matches: bool = True
    labels: bool = True
    hidden: bool = False
    side_by_side: bool = False
    colour_by_class: bool = False
    opacity: float = 1.0
    hidden_classes: frozenset[int] = frozenset()


class Session(QObject):
    changed = Signal()
    """Objects or thresholds changed."""
    refreshed = Signal()
    """The same, at the pace that panels can keep."""
    rescored = Signal()
    """The task or a threshold changed."""
    image_changed = Signal()
    selection_changed = Signal()
    view_changed = Signal()
    filter_changed = Signal()
    zoom_requested = Signal(list)
    class_requested = Signal(QPoint)
    """Ask, at a place on the screen, for the class of the selection."""
    said = Signal(str)

    def __init__(self, review: Review) -> None:
        super().__init__()
        self.review = review
        self.image = 0
        self.selection: list[ReviewObject] = []
        self.view = View(colour_by_class=not self.scored)
        self.class_filter: int | None = None
        self.last_class = review.classes[0] if review.classes else "object"
        self.in_gesture = False
        self._refresh = QTimer(self, singleShot=True, interval=_PANEL_DELAY)
        self._refresh.timeout.connect(self.refreshed)

    @property
    def scored(self) -> bool:
        """False when ground truth is open alone."""
        return self.review.predictions is not None

    @property
    def refresh_pending(self) -> bool:
        return self._refresh.isActive()

    def refresh_now(self) -> None:
        if self.refresh_pending:
            self._refresh.stop()
            self.refreshed.emit()

    def show_image(self, image: int) -> None:
        if image != self.image:
            self.image, self.selection = image, []
            self.image_changed.emit()
            self.selection_changed.emit()

    def select(self, objects: Iterable[ReviewObject]) -> None:
        if (selection := list(dict.fromkeys(objects))) != self.selection:
            self.selection = selection
            self.selection_changed.emit()

    def reveal(self, target: ReviewObject) -> None:
        """Go to an object, select it, and zoom to it and its counterpart."""
        self.show_image(target.image_index)
        self.select([target])
        self.zoom_requested.emit([shown for shown in (target, target.counterpart) if shown])

    def set_view(self, **changes: Any) -> None:
        self.view = replace(self.view, **changes)
        self.view_changed.emit()

    def filter_class(self, label: int | None) -> None:
        self.class_filter = label
        self.filter_changed.emit()

    def class_choices(self) -> dict[int, str]:
        by_name = sorted(enumerate(self.review.classes), key=lambda entry: entry[1].casefold())
        return dict(by_name)

    def suggested_class(self, drawn: ReviewObject) -> str:
        """The class of what the other side shows in the same place, or else the last one chosen."""
        return self.review.class_at(drawn) or self.last_class

    def set_thresholds(self, iou: float, conf: float) -> None:
        self.review.iou, self.review.conf = iou, conf
        self.note_rescored()

    def note_rescored(self) -> None:
        self.rescored.emit()
        self.note_change()

    def toggle_lock(self) -> None:
        for owner in self.review.sets[1:]:
            owner.locked = not owner.locked
            self.said.emit(f"{owner.path.name} is {'locked' if owner.locked else 'unlocked'}.")
        self.note_change()

    def adopt(self) -> None:
        self.edit(lambda review: self.select(review.adopt(self.selection)))

    def delete(self) -> None:
        self.edit(lambda review: review.delete(self.selection))

    @property
    def all_crowd(self) -> bool:
        return bool(self.selection) and all(target.crowd for target in self.selection)

    def toggle_crowd(self) -> None:
        self.edit(lambda review: review.set_crowd(self.selection, not self.all_crowd))

    def edit(self, change: Callable[[Review], object]) -> bool:
        """Make an edit, or say why it cannot be made."""
        try:
            change(self.review)
        except LockedError:
            self.said.emit("Predictions are locked. Edit > Unlock Predictions allows editing them.")
            return False
        except (LabelproofError, ValueError) as error:
            self.said.emit(str(error))
            return False
        finally:
            self.note_change()
        return True

    def begin_gesture(self) -> None:
        self.in_gesture = True
        self.review.history.begin_gesture()

    def end_gesture(self, keep: bool = True) -> None:
        if not keep:
            self.review.history.rewind_gesture()
        self.review.history.end_gesture()
        self.in_gesture = False
        self.note_change()

    def undo(self) -> None:
        self._show_edit("Undid", self.review.history.undo())

    def redo(self) -> None:
        self._show_edit("Redid", self.review.history.redo())

    def _show_edit(self, verb: str, edit: Edit | None) -> None:
        """Go to where an edit took place, so that nothing changes out of sight."""
        if edit is None:
            return
        sets = self.review.sets
        touched = [ReviewObject(sets[c.side], row) for c in edit.changes for row in c.rows.tolist()]
        self.show_image(touched[0].image_index)
        self.select(t for t in touched if t.image_index == self.image and not t.deleted)
        self.note_change()
        self.said.emit(f"{verb}: {edit.name}")

    def note_change(self) -> None:
        self.select(target for target in self.selection if not target.deleted)
        self.changed.emit()
        if not self.refresh_pending:
            self._refresh.start()

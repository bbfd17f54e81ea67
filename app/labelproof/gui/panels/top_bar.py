"""Across the top: the main figures, the task, the thresholds, and warnings about them."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QAction, QWheelEvent
from PySide6.QtWidgets import QFrame, QProgressBar, QPushButton, QWidget

from labelproof.data.columns import CORNERS
from labelproof.data.objects import Flag
from labelproof.data.progress import Progress
from labelproof.data.words import tr, tr_count
from labelproof.formats.splits import ALL
from labelproof.gui.jobs import Later, Lookup
from labelproof.gui.panels.figure_titles import figure_title
from labelproof.gui.session import Session
from labelproof.gui.tables import change, number
from labelproof.gui.widgets import (
    STRETCH,
    Choice,
    ShortLabel,
    action_button,
    button,
    column,
    framed,
    label,
    row,
    set_role,
    show_progress,
    slider,
    tooltip,
)
from labelproof.metrics.protocols import PROTOCOLS
from labelproof.metrics.thresholds import own_thresholds
from labelproof.review.explanations import explanation
from labelproof.review.health import CheckedPhotos
from labelproof.tasks import TASKS


class SetChooser(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, review = session, session.review
        self.other, self.truth = Choice(14), Choice(14)
        self.other.setToolTip(tr("The set that is scored. Its lines are dashed."))
        self.truth.setToolTip(tr("The set that it is held against. Its lines are solid."))
        against = label(tr("against"), "muted")
        self.setLayout(row(self.other, against, self.truth))
        for choice, sets in (self.other, review.workspace.candidates), (self.truth, review.sets):
            for owner in sets:
                choice.addItem(owner.name, owner.number)
            choice.view().setMinimumWidth(choice.view().sizeHintForColumn(0) + 30)
            choice.activated.connect(self._choose)
        for part in against, self.truth:
            part.setVisible(self.other.count() == self.truth.count())
        session.pair_changed.connect(self._show_pair)
        self._show_pair()

    def _choose(self) -> None:
        """Choosing the set that is on the other side swaps the two."""
        review = self._session.review
        other, truth = (review.sets[each.currentData()] for each in (self.other, self.truth))
        self._session.choose(*(review.pair if other is truth else (other, truth)))
        self._show_pair()

    def _show_pair(self) -> None:
        pair = self._session.review.pair
        for choice, owner in (self.truth, pair[0]), (self.other, pair[-1]):
            choice.setCurrentIndex(choice.findData(owner.number))


class Figure(QWidget):
    def __init__(self, text: str, tip: str) -> None:
        super().__init__(toolTip=tooltip(tip))
        self.value, self.change = label(role="figure"), label(role="good")
        title = label(text, "caption")
        self.setLayout(column(row(title, self.change, STRETCH, spacing=4), self.value))
        digit = self.fontMetrics().horizontalAdvance("0")
        width = max(title.sizeHint().width() + 8 * digit, 12 * digit)
        self.setFixedSize(width, self.sizeHint().height())  # so a new value lays out nothing else

    def show_value(self, now: float | None, before: float | None) -> None:
        text, role = change(now, before)
        self.value.setText(number(now, 3))
        self.change.setText(text)
        set_role(self.change, role)


class Threshold(QWidget):
    moved = Signal(float)

    def __init__(self, title: str, value: float, lowest: int, highest: int, tip: str) -> None:
        super().__init__(toolTip=tooltip(tip))
        self.slider = slider(lowest, highest, round(min(max(value, 0), 1) * 100))
        self._value = label(role="strong")
        self.show_value(value)
        self.setLayout(column(row(label(title, "caption"), STRETCH, self._value), self.slider))
        self.setFixedWidth(self.fontMetrics().horizontalAdvance("0") * 17)
        self.slider.valueChanged.connect(self._on_slide)

    def show_value(self, value: float) -> None:
        plain = f"{value:.2f}" if round(value, 2) == float(value) else f"{value:g}"
        self._value.setText(tr("per class") if own_thresholds(value) else plain)

    def _on_slide(self, position: int) -> None:
        self._value.setText(f"{position / 100:.2f}")
        self.moved.emit(position / 100)


class Headline(QFrame):
    def __init__(self, session: Session, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self._session = session
        review = session.review
        known = review.metrics | review.overall if session.scored else {}
        arrow = tr("The arrow is the change since the review began.")
        self.figures = {
            name: Figure(figure_title(name, review), f"{explanation(name, review)}\n{arrow}")
            for name in review.comparison.headline
            if name in known
        }
        self.progress = QProgressBar(textVisible=False)
        self._progress_text = label(role="caption")
        self._scoring = framed(column(self._progress_text, self.progress, spacing=6), "")
        tip = tr("Predictions under this are neither shown nor counted. AP always uses them all.")
        self.confidence = Threshold(tr("Confidence"), review.conf, 0, 100, tip)
        title = tr("Match {measure}", measure=review.task_spec.measure)
        self.iou = Threshold(
            title, review.iou, 5, 95, tr("How alike two objects must be to match.")
        )
        self.confidence.moved.connect(lambda value: session.set_thresholds(review.iou, value))
        self.iou.moved.connect(lambda value: session.set_thresholds(value, review.conf))

        figures: list[QWidget] = [*self.figures.values()]
        titles = tr("Images"), tr("Labels"), tr("Classes in use")
        self._counts = {title: Figure(title, "") for title in titles if not session.scored}
        if not session.scored:
            figures = [*self._counts.values(), *self._first_steps(actions)]
        self.sets = SetChooser(session)
        controls = self.sets, 6, self.confidence, 6, self.iou
        layout = row(*figures, self._scoring, STRETCH, *controls, margins=(14, 8), spacing=8)
        self.setLayout(layout)
        self.sets.setVisible(len(review.workspace.candidates) > 1)
        session.refreshed.connect(self.refresh)
        session.withheld_changed.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        review = self._session.review
        thresholds = review.comparison.thresholds if self._session.scored else ()
        self.confidence.setVisible("conf" in thresholds)
        self.confidence.show_value(review.conf)
        self.iou.setVisible("iou" in thresholds)
        done = len(review.images) - len(review.workspace.dataset.scanner.pending)
        self._scoring.setVisible(done < len(review.images))
        self._progress_text.setText(
            tr("So far: {done:,} of {total:,}", done=done, total=len(review.images))
        )
        show_progress(self.progress, done, len(review.images))
        if self._session.scored:
            now = review.metrics | review.overall
            for name, figure in self.figures.items():
                value = now[name] if self._session.shows_figures else None
                figure.show_value(value, review.opening_figures.get(name))
        else:
            truth = review.ground_truth.annotations
            labels = truth.objects.label[truth.existing_rows()]
            counts = len(review.images), len(labels), np.count_nonzero(np.bincount(labels))
            for figure, count in zip(self._counts.values(), counts, strict=True):
                figure.value.setText(f"{count:,}")

    def _first_steps(self, actions: Mapping[str, QAction]) -> list[QWidget]:
        """What to do with labels that have no model yet."""
        steps = {
            "browse": tr("Browse the Labels"),
            "show_analysis": tr("Statistics"),
            "check_photos": tr("Check the Photos"),
            "show_audit": tr("Audit"),
            "open": tr("Add Predictions…"),
        }
        return [action_button(text, actions[name]) for name, text in steps.items()]


class Setting(Choice):
    """One of several ways to open or score a review. It is shown only if there is a choice."""

    chosen = Signal(str)

    def __init__(self, title: str, captions: dict[str, str], now: str) -> None:
        super().__init__(min(max(map(len, captions.values()), default=0), 24))
        self._now, self.caption = now, label(title, "caption")
        for name, text in captions.items():
            self.addItem(text, name)
        self.setCurrentIndex(self.findData(now))
        self.setAccessibleName(title)
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 30)
        self.activated.connect(self._announce)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def _announce(self) -> None:
        if self.currentData() != self._now:
            self.chosen.emit(self.currentData())


class OpenedBar(QFrame):
    """What was opened, and how it is scored."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, review = session, session.review
        self.summary, self.notes = ShortLabel("muted"), ShortLabel("muted")
        opened = review.summary.sets[0].splits if review.splits else []
        splits = {name: name for name in review.splits}
        now = opened[0] if len(opened) == 1 else ALL if len(opened) == len(splits) else ""
        splits |= {ALL: tr("All splits")} if len(splits) > 1 else {}
        self.splits = Setting(tr("Split"), splits, now)
        self.splits.setPlaceholderText(", ".join(opened))
        tasks = {name: tr(TASKS[name].title) for name in review.tasks}
        self.tasks = Setting(tr("Task"), tasks, review.task)
        offered = review.workspace.scoring.protocols if session.scored else []
        protocols = {name: PROTOCOLS[name].title for name in offered if review.roles.has_confidence}
        if review.protocol.name in protocols:  # its title states a changed limit
            protocols[review.protocol.name] = review.comparison.pairing.protocol.title
        self.protocols = Setting(tr("Protocol"), protocols, review.protocol.name)
        self.photo_check, self._unread = PhotoCheck(session), -1
        line = row(self.summary, self.photo_check)
        line.setStretchFactor(self.summary, 1)
        self.protocols.caption.hide()  # each title says that it is one
        for setting in self.splits, self.tasks, self.protocols:
            if setting.count() > (setting is not self.protocols):
                line.addLayout(row(8, setting.caption, setting))
        self.setLayout(column(line, self.notes, margins=(14, 3), spacing=2))
        self.refresh()
        session.rested.connect(self.refresh)
        session.photos_checked.connect(self.refresh)

    def _leaks(self) -> list[str]:
        review = self._session.review
        if not (self._session.shows_figures and len(leaked := review.health.leaked)):
            return []
        figures = review.health.figures_without(leaked).items()
        listed = ", ".join(f"{figure_title(name, review)} {number(v, 3)}" for name, v in figures)
        return [
            tr_count(
                "Without the {count:,} image that has a copy in another split: {figures}.",
                "Without the {count:,} images that have a copy in another split: {figures}.",
                len(leaked),
                figures=listed,
            )
        ]

    def refresh(self) -> None:
        review = self._session.review
        if self._unread != (unread := len(review.workspace.dataset.scanner.pending)):
            self._unread = unread  # the line follows the maps that are read, and is slow to make
            self.summary.setText(review.summary.line)
        self.notes.setText(
            " ".join([*self._leaks(), *review.notes] if self._session.scored else [])
        )
        self.notes.setVisible(bool(self.notes.text()))


class PhotoCheck(QFrame):
    """Reads the photos in the background, and shows meanwhile how far it has come."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._done = session, 0.0
        self._lookup, self._bar = Lookup(self), QProgressBar(textVisible=False)
        self._lookup.answered.connect(self._take)
        self._lookup.failed.connect(self._give_up)
        self._pulse = QTimer(self, interval=100)
        self._pulse.timeout.connect(lambda: show_progress(self._bar, round(100 * self._done), 100))
        self._read: CheckedPhotos | None = None
        self._comparing = Later(self, self._compare_labels)
        self._bar.setFixedWidth(90)
        self.cancel_button = button(tr("Cancel"), self.stop, "compact")
        self.setLayout(
            row(label(tr("Checking the photos"), "caption"), self._bar, self.cancel_button)
        )
        self.hide()

    def start(self) -> None:
        def read(progress: Progress) -> CheckedPhotos:
            def report(step: str, done: float | None) -> None:
                self._done = done or 0
                progress(step, done)

            return health.read_photos(report)

        health, self._done = self._session.review.health, 0.0
        self._lookup.ask(read)
        self._pulse.start()
        self.show()

    def stop(self) -> None:
        self._lookup.cancel()
        self._comparing.stop()
        self._pulse.stop()
        self.hide()

    def _take(self, photos: CheckedPhotos) -> None:
        self._read = photos
        self._comparing.start(0)

    def _compare_labels(self) -> None:
        """This reads the review, so it takes turns with the user."""
        assert self._read is not None
        if self._read.labels.compare_some():
            self._comparing.start(0)
        else:
            self.stop()
            self._tell(self._read)

    def _tell(self, photos: CheckedPhotos) -> None:
        health = self._session.review.health
        health.photos = photos
        self._session.photos_checked.emit()
        damaged, extras = int(photos.survey.damaged.sum()), len(health.extras)
        self._session.said.emit(
            tr(
                "Damaged photos: {damaged:,}. Extra copies: {extras:,}. See the Findings tab.",
                damaged=damaged,
                extras=extras,
            )
            if damaged or extras
            else tr("No photo is damaged, and none is a copy.")
        )

    def _give_up(self, error: Exception) -> None:
        self.stop()
        self._session.said.emit(str(error))


class Banner(QFrame):
    def __init__(self, session: Session, actions: Mapping[str, QAction]) -> None:
        super().__init__()
        self._session = session
        self.text = label(wrap=True)
        self.preview = button(tr("Preview…"), actions["preview_repair"].trigger)
        self.repair = button(tr("Repair"), actions["repair"].trigger, "primary")
        self.map_classes = button(tr("Map classes…"), actions["map_classes"].trigger)
        self.store = button(tr("Save Review As…"), actions["store_as"].trigger, "primary")
        self.insist = button(tr("Show Figures Anyway"), session.insist_on_figures)
        buttons = self.insist, self.map_classes, self.preview, self.repair, self.store
        for each in buttons:  # a click must not take the keys to a button that then goes away
            each.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        layout = row(self.text, *buttons, margins=(14, 6), spacing=8)
        layout.setStretchFactor(self.text, 1)
        self.setLayout(layout)
        session.rested.connect(self.refresh)
        session.withheld_changed.connect(self.refresh)
        session.store_failed.connect(self.refresh_store)

    def refresh_store(self) -> None:
        """The review may be in use by a job, so this looks at nothing else."""
        if problem := self._session.review.journal.problem:
            self.text.setText(
                tr("Your work is open, but is not being stored. {cause}", cause=problem)
            )
            self._offer(self.store)
            self.show()

    def refresh(self) -> None:
        review = self._session.review
        if self._session.in_gesture:
            return
        blocking = [finding for finding in review.findings if finding.blocking]
        causes = dict.fromkeys(f"{Path(each.file).name}: {each.message}" for each in blocking)
        for owner in review.pair if review.task_spec.compares_pixels else ():
            objects = owner.annotations.objects
            if len(owner) and not (objects.has(Flag.MASKED) | objects.have(CORNERS)).any():
                causes[
                    tr("{name} has no masks, so its boxes are scored as masks.", name=owner.name)
                ] = None
        is_withheld = not self._session.shows_figures
        verdict = (
            tr("There are no figures yet.")
            if is_withheld
            else tr("These figures are not meaningful.")
        )
        self.text.setText(" ".join([verdict, *causes]))
        offers = [self.preview, self.repair] if any(each.repair for each in blocking) else []
        if any(each.code == "class-mapping" for each in blocking):
            offers.append(self.map_classes)
        self._offer(*offers, *[self.insist] * is_withheld)
        self.setVisible(bool(causes or review.journal.problem))
        self.refresh_store()

    def _offer(self, *offered: QPushButton) -> None:
        for each in self.findChildren(QPushButton):
            each.setVisible(each in offered)

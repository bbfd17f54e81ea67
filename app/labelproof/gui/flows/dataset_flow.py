"""Work on the dataset as a whole: edits of many labels, tags, excluded images and subsets."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtWidgets import QComboBox, QDialog, QSpinBox, QWidget

from labelproof.data.progress import Progress
from labelproof.data.words import tr, tr_count
from labelproof.formats import EXPORTS
from labelproof.gui.flows.flow import Flow
from labelproof.gui.flows.save_flow import SaveAsDialog, Wish, losses_of
from labelproof.gui.jobs import Cancelled
from labelproof.gui.tables import natural
from labelproof.gui.widgets import Form, column, dialog_buttons, label
from labelproof.review import ReviewObject
from labelproof.review.curation import Plan
from labelproof.review.selection import handles

_CLASSES_LISTED = 8


class NameDialog(QDialog):
    """Asks for one of some names or, with `may_add`, for a new one."""

    def __init__(
        self, parent: QWidget, question: str, names: list[str], now: str, may_add: bool
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Labelproof")
        self.names = QComboBox(editable=may_add, maxVisibleItems=20)
        self.names.addItems(sorted(names, key=natural))
        self.names.setCurrentText(now)
        footer, self.continue_button = dialog_buttons(self, tr("Continue"))
        self.setLayout(column(label(question), self.names, footer, margins=(20, 18), spacing=12))
        self.setMinimumWidth(380)


class SubsetDialog(QDialog):
    """Which of the images that fit the filters to export, and as what."""

    def __init__(self, parent: QWidget, filters: str, count: int, is_scored: bool) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Export images"))
        self.kinds, self.count = QComboBox(), QSpinBox(minimum=1, maximum=count, value=count)
        self.kinds.addItems([tr("A dataset, with all their labels"), tr("A list of their names")])
        form = Form()
        if filters:
            form.add(tr("Filter"), label(filters, "field", wrap=True))
        self.count.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
        form.add(tr("How many, hardest first") if is_scored else tr("How many at most"), self.count)
        form.add(tr("Export as"), self.kinds)
        footer, self.continue_button = dialog_buttons(self, tr("Continue…"))
        heading = label(
            tr_count(
                "{count:,} image fits and is not excluded.",
                "{count:,} images fit and are not excluded.",
                count,
            ),
            "heading",
        )
        self.setLayout(column(heading, form, footer, margins=(20, 18), spacing=14))


class DatasetFlow(Flow):
    # Edits of many labels, each shown with its count first

    def delete_class(self) -> None:
        curation, now = self.review.curation, self.host.session.class_in_hand
        if name := self._ask_name(tr("Delete the labels of which class?"), self._classes, now):
            self._carry_out(lambda: curation.deleting(curation.labels_of(name)))

    def delete_filtered(self) -> None:
        self._carry_out(lambda: self.review.curation.deleting(self._filtered()))

    def relabel_filtered(self) -> None:
        question, now = (
            tr("Which class do the labels that fit the filters get?"),
            self.host.session.last_class,
        )
        if name := self._ask_name(question, self._classes, now, may_add=True):
            self._carry_out(lambda: self.review.curation.relabelling(self._filtered(), name))

    def clip(self) -> None:
        self._carry_out(self.review.curation.clipping)

    def drop_duplicates(self) -> None:
        self._carry_out(self.review.curation.dropping_duplicates)

    @property
    def _classes(self) -> list[str]:
        return [*self.review.offered_classes().values()]

    def _filtered(self) -> list[ReviewObject]:
        return handles(self.review, self.host.session.query.objects(self.review))

    def _carry_out(self, make_plan: Callable[[], Plan]) -> None:
        def preview(_: object) -> tuple[Plan, str]:
            return (plan := make_plan()), _spread(plan.targets)

        session = self.host.session
        with self.reporting(tr("The labels could not be changed.")):
            plan, spread = self.job(tr("Counting"), preview)
            if not plan.targets:
                self.host.say(tr("No label would change."))
                return
            self.ask(plan.sentence, spread, tr("Apply"))
            if session.edit_many(plan.sentence, len(plan.targets), lambda _: plan.apply()):
                self.host.say(tr("Done. The files change when you save, and Undo takes it back."))

    # Tags and excluded images

    def tag(self, on: bool = True) -> None:
        """The selected objects or, without any, the images in hand."""
        session, curation = self.host.session, self.review.curation
        what = session.selection or session.images_in_hand
        if not on:
            question = tr("Take away which tag?")
        elif session.selection:
            question = tr_count("Tag for {count:,} object", "Tag for {count:,} objects", len(what))
        else:
            question = tr_count("Tag for {count:,} image", "Tag for {count:,} images", len(what))
        if name := self._ask_name(question, curation.tags, session.query.tag or "", may_add=on):
            session.edit_many(tr("Tagging"), len(what), lambda _: curation.tag(what, name, on))

    def exclude_extras(self) -> None:
        health = self.review.health
        with self.reporting(tr("The copies could not be excluded.")):
            if not (count := len(health.extras)):
                self.host.say(tr("No photo has an extra copy."))
                return
            headline = tr_count(
                "Exclude {count:,} extra copy", "Exclude {count:,} extra copies", count
            )
            details = tr(
                "One of each group stays. Exports leave the others out, and no file is deleted."
            )
            self.ask(headline, details, tr("Exclude"))
            self.host.session.edit(lambda _: health.exclude_extras())

    # Subsets

    def export(self, filters: str) -> None:
        """The images that fit the filters, of which `filters` is the description."""
        review, session = self.review, self.host.session

        def choose(_: object) -> list[int]:
            query, count = session.query, len(review.images)
            found = (
                query.hardest_images(review, count)
                if session.scored
                else query.chosen_images(review)
            )
            return [*np.extract(~review.curation.excluded[found], found).tolist()]

        with self.reporting(tr("The images could not be exported.")):
            self.read_maps()
            if not (images := self.job(tr("Counting"), choose)):
                self.host.say(tr("No image fits the filters and is not excluded."))
                return
            self.run(dialog := SubsetDialog(self.window, filters, len(images), session.scored))
            write = self._export_list if dialog.kinds.currentIndex() else self._export_dataset
            path = write(images := images[: dialog.count.value()])
            self.host.say(
                tr_count(
                    "Wrote {count:,} image to {path}",
                    "Wrote {count:,} images to {path}",
                    len(images),
                    path=path,
                )
            )

    def _export_list(self, images: list[int]) -> Path:
        path = self.ask_path(
            tr("Export a list"), self.review.ground_truth.path.with_name("images.txt")
        )
        self.review.curation.export_list(path, images)
        return path

    def _export_dataset(self, images: list[int]) -> Path:
        curation, truth = self.review.curation, self.review.ground_truth

        def losses(wish: Wish, progress: Progress) -> Sequence[str]:
            return losses_of(curation.subset(images, wish.format, progress), wish.photos)

        own = truth.source.format if truth.source.format in EXPORTS else truth.richest_format
        dialog = SaveAsDialog(self.window, [truth.name], own, losses)
        dialog.setWindowTitle(tr("Export a dataset"))
        dialog.photos.setCurrentIndex(any(self.review.images.photos))  # copy them, if there are any
        self.run(dialog)
        _, format, photos, _ = dialog.wish
        suffix = EXPORTS[format].suffix
        path = self.ask_path(tr("Export a dataset"), truth.path.with_name(f"subset{suffix}"))
        write = partial(curation.export, path, images, format, photos, bool(suffix))
        self.job(tr("Writing {name}", name=path.name), write)
        return path

    def _ask_name(self, question: str, names: list[str], now: str, may_add: bool = False) -> str:
        """Empty if the user declines."""
        with suppress(Cancelled):
            self.run(dialog := NameDialog(self.window, question, names, now, may_add))
            return dialog.names.currentText().strip()
        return ""


def _spread(targets: list[ReviewObject]) -> str:
    """Where some labels lie, and of which classes they are."""
    classes, images = Counter(t.label for t in targets), {t.image_index for t in targets}
    lines = [f"{name}: {count:,}" for name, count in classes.most_common(_CLASSES_LISTED)]
    lines += ["…"] * (len(classes) > _CLASSES_LISTED)
    where = tr_count("They lie on {count:,} image.", "They lie on {count:,} images.", len(images))
    return "\n".join([where, "", *lines])

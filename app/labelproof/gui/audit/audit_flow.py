"""The Audit menu: drawing a sample, going through it, and working as a team."""

import re
from pathlib import Path
from typing import Protocol

from PySide6.QtWidgets import (
    QDialog,
    QDoubleSpinBox,
    QFileDialog,
    QLineEdit,
    QSpinBox,
    QWidget,
)

from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.data.words import tr, tr_count, tr_later
from labelproof.gui.command import Command, Need
from labelproof.gui.flows.flow import Flow, Host
from labelproof.gui.flows.open_flow import OpenFlow
from labelproof.gui.flows.rework_flow import ReworkFlow
from labelproof.gui.recent import Request
from labelproof.gui.widgets import Form, column, dialog_buttons, label
from labelproof.review import Review
from labelproof.review.recheck import Recheck
from labelproof.review.redelivery import open_second
from labelproof.review.selection import Query
from labelproof.review.store import places

_BETWEEN_NAMES = "[,;\N{FULLWIDTH COMMA}\N{FULLWIDTH SEMICOLON}\N{IDEOGRAPHIC COMMA}]"


class SampleDialog(QDialog):
    """The size follows the pass mark, until the user sets another."""

    def __init__(self, parent: QWidget, review: Review) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Draw a sample"))
        self._audit = review.audit
        self.pass_mark = QDoubleSpinBox(minimum=1, maximum=99.9, decimals=1, suffix=" %")
        self.pass_mark.setValue(100 * self._audit.pass_mark)
        self.count = QSpinBox(minimum=1, maximum=len(review.images))
        self.seed = QSpinBox(minimum=0, maximum=999_999)
        self.seed.setSpecialValueText(tr("Random"))
        self.reviewer = QLineEdit(review.history.reviewer, placeholderText=tr("Optional"))
        for number in self.pass_mark, self.count, self.seed:
            number.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
        form = Form()
        form.add(tr("Accuracy to pass"), self.pass_mark)
        form.add(tr("Images"), self.count)
        form.add(tr("Seed"), self.seed)
        form.add(tr("Your name"), self.reviewer)
        advice = tr(
            "The suggested number is enough to accept a good delivery. You can stop as soon as "
            "there is a decision, or draw more."
        )
        replaces = tr("The present sample is replaced.") if self._audit.sample else ""
        footer, self.continue_button = dialog_buttons(self, tr("Draw"), label(replaces, "muted"))
        self.setLayout(
            column(form, label(advice, "muted", True), footer, margins=(20, 18), spacing=12)
        )
        self.setMinimumWidth(440)
        self.pass_mark.selectAll()
        self.pass_mark.valueChanged.connect(self._suggest)
        self._suggest()

    @property
    def mark(self) -> float:
        return round(self.pass_mark.value() / 100, 4)

    def _suggest(self) -> None:
        self.count.setValue(self._audit.suggested_size(self.mark))


class TextDialog(QDialog):
    def __init__(self, parent: QWidget, title: str, question: str, text: str = "") -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.answer = QLineEdit(text)
        footer, self.continue_button = dialog_buttons(self, tr("Continue"))
        self.setLayout(
            column(label(question, wrap=True), self.answer, footer, margins=(20, 18), spacing=12)
        )
        self.setMinimumWidth(440)


class AuditFlow(Flow):
    def __init__(self, host: Host, opening: OpenFlow) -> None:
        super().__init__(host)
        self._opening = opening

    def draw(self) -> None:
        with self.reporting(tr("No sample could be drawn.")):
            review, title = self.review, tr("Drawing the sample")
            self.read_maps()
            self.job(title, lambda _: review.audit.suggested_size())  # the first time takes longest
            self.run(dialog := SampleDialog(self.window, review))
            choice = dialog.count.value(), dialog.seed.value() or None, dialog.mark
            review.teamwork.reviewer = dialog.reviewer.text()
            self.job(title, lambda _: review.audit.draw(*choice), can_cancel=False)
            session = self.host.session
            session.narrow(**vars(Query()))  # a label that is not drawn would pass unchecked
            session.set_view(side_panel="objects", gallery=False, hidden_classes=frozenset())
            self._go_on()

    def draw_more(self) -> None:
        with self.reporting(tr("No sample could be drawn.")):
            self.job(tr("Drawing the sample"), lambda _: self.review.audit.draw_more(), False)
            self._go_on()

    def next(self) -> None:
        """The image in view is marked only if it is one of those to check."""
        session = self.host.session
        session.end_gesture()
        if session.image in self.review.audit.own_images:
            self.review.triage.mark_reviewed(session.image)
        self._go_on()

    def previous(self) -> None:
        session, own = self.host.session, self.review.audit.own_images
        at = (
            own.index(session.image)
            if session.image in own
            else len(own) - len(self.review.audit.to_review)
        )
        session.show_image(own[max(at - 1, 0)])

    def _go_on(self) -> None:
        session = self.host.session
        if left := self.review.audit.to_review:
            session.show_image(left[0])
        else:
            self.host.say(tr("All of these images are reviewed."))
            session.set_view(side_panel="audit")
        session.note_change()

    # Teams

    def name_reviewer(self) -> None:
        with self.reporting(tr("The name could not be stored.")):
            question = tr("Your edits, notes and flags carry this name from now on.")
            name = self._ask_text(tr("Your name"), question, self.review.history.reviewer)
            self.review.teamwork.reviewer = name
            self.review.journal.flush()
            self.host.session.note_change()

    def assign(self) -> None:
        with self.reporting(tr("The images could not be shared out.")):
            question = tr(
                "Name the reviewers, with commas between them. Each gets a review file with a "
                "share of the sample or, if there is none, of all images."
            )
            text = self._ask_text(tr("Share out the images"), question)
            names = [name for name in re.split(_BETWEEN_NAMES, text) if name.strip()]
            (folder,) = self._ask_for(tr("Where should their review files go?"))
            try:
                paths = self.job(
                    tr("Writing review files"),
                    lambda _: self.review.teamwork.assign(names, folder),
                    False,
                )
            except ValueError as error:
                raise InputError(str(error)) from error
            self.host.session.note_change()
            self.host.say(
                tr(
                    "Wrote {names} to {folder}.",
                    names=", ".join(p.name for p in paths),
                    folder=folder,
                )
            )

    def merge(self) -> None:
        with self.reporting(tr("That review could not be joined. Those before it were.")):
            paths = self._ask_for(tr("Join these reviews to this one"), pattern=f"*{places.SUFFIX}")
            teamwork, notices = self.review.teamwork, list[str]()

            def merge_all(_: Progress) -> None:
                for path in paths:
                    notices.extend(teamwork.merge(path))

            try:
                self.host.session.edit_in_job(
                    tr("Joining the reviews"), merge_all, can_cancel=False
                )
            finally:
                self.host.session.note_change()
            self.host.session.set_view(side_panel="audit")
            if notices:
                headline = tr("Some classes keep their names.")
                self.ask(headline, "\n".join(notices), tr("OK"), can_cancel=False)
            self.host.say(
                tr_count(
                    "The reviews are joined. {count:,} dispute is open.",
                    "The reviews are joined. {count:,} disputes are open.",
                    len(teamwork.conflicts),
                )
            )

    # Rework

    def export_rework(self) -> None:
        ReworkFlow(self.host).export()

    def open_second(self) -> None:
        with self.reporting(tr("The second delivery could not be compared with this one.")):
            first = self.review
            details = tr("It is compared with this one, to see what became of each mistake.")
            path = Path(self.ask_source(tr("Where is the second delivery?"), details) or "")

            def compare(progress: Progress) -> tuple[Request, Recheck]:
                second = open_second(first, path, progress)
                return Request.of([path], second.saver.origin.options), first.audit.recheck(second)

            def follow(_: Progress) -> None:
                audit, teamwork = self.review.audit, self.review.teamwork
                teamwork.reviewer = teamwork.reviewer or first.teamwork.reviewer
                if not audit.sample:
                    audit.pass_mark = first.audit.pass_mark
                audit.follow(found)

            request, found = self.job(title := tr("Comparing the deliveries"), compare)
            if self._opening.open(request):  # which may discard the first's corrections
                self.host.session.edit_in_job(title, follow, can_cancel=False)
                self.host.session.set_view(side_panel="audit")

    def _ask_text(self, title: str, question: str, text: str = "") -> str:
        self.run(dialog := TextDialog(self.window, title, question, text))
        return dialog.answer.text()

    def _ask_for(self, title: str, pattern: str = "") -> list[Path]:
        """Any number of files that fit a `pattern` or, without one, a folder."""
        start, modes = self.review.sets[0].source.path.parent, QFileDialog.FileMode
        dialog = QFileDialog(self.window, title, str(start), pattern)
        dialog.setFileMode(modes.ExistingFiles if pattern else modes.Directory)
        self.run(dialog)
        return [*map(Path, dialog.selectedFiles())]


class Auditing(Protocol):
    auditing: AuditFlow


def _table_has_entries(*names: str) -> Need:
    return Need(
        lambda session: any(session.review.workspace.notebook.tables[name] for name in names),
        tr_later("Draw a sample first."),
    )


_SAMPLE = _table_has_entries("sample")
_OWN_IMAGES = Need(
    lambda s: _table_has_entries("sample", "assigned").holds(s) and s.review.audit.own_images,
    _SAMPLE.otherwise,
)

# fmt: off
AUDIT_MENU: list[Command[Auditing] | None] = [
    Command("audit_draw", tr_later("&Draw a Sample…"), lambda w: w.auditing.draw(), icon="audit"),
    Command("audit_next", tr_later("Reviewed, and &Next"), lambda w: w.auditing.next(), "Shift+D",
            needs=(_OWN_IMAGES,)),
    Command("audit_previous", tr_later("&Back in the Sample"), lambda w: w.auditing.previous(),
            "Shift+A", needs=(_OWN_IMAGES,)),
    Command("audit_more", tr_later("Draw &More"), lambda w: w.auditing.draw_more(),
            needs=(_SAMPLE,)),
    None,
    Command("rework", tr_later("Export Re&work…"), lambda w: w.auditing.export_rework()),
    Command("audit_second", tr_later("Open the &Second Delivery…"),
            lambda w: w.auditing.open_second()),
    None,
    Command("audit_name", tr_later("&Your Name…"), lambda w: w.auditing.name_reviewer()),
    Command("audit_assign", tr_later("Share &Out…"), lambda w: w.auditing.assign()),
    Command("audit_merge", tr_later("&Join Reviews…"), lambda w: w.auditing.merge()),
]
# fmt: on

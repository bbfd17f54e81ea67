"""What the window shows while no review is open: the jobs, the demos and recent reviews."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import (
    QIcon,
    QShortcut,
    QShowEvent,
)
from PySide6.QtWidgets import (
    QFrame,
    QGridLayout,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QWidget,
)

from labelproof.data.resources import resource
from labelproof.data.words import tr, tr_later
from labelproof.demo import DEMOS
from labelproof.gui.flows.open_dialog import Job
from labelproof.gui.flows.open_flow import OpenFlow
from labelproof.gui.icons import icon
from labelproof.gui.recent import Request, recent_requests
from labelproof.gui.theme import theme
from labelproof.gui.widgets import (
    STRETCH,
    Part,
    button,
    column,
    framed,
    label,
    row,
    set_role,
    tooltip,
)

_DEMOS_ACROSS = 5
_LABELS = tr_later("Labels")
JOBS = {
    "clean": Job(
        tr_later("Clean a dataset"),
        tr_later("Find bad labels, and damaged or copied photos."),
        "gallery",
        (_LABELS,),
        {},
        "browse",
    ),
    "audit": Job(
        tr_later("Audit a delivery"),
        tr_later("Check a sample, then accept or reject the batch."),
        "audit",
        (_LABELS,),
        {},
        "show_audit",
    ),
    "model": Job(
        tr_later("Review a model"),
        tr_later("See its errors on boxes, masks, poses or classes."),
        "analysis",
        (tr_later("Ground truth"), tr_later("Predictions")),
        {"people": False},
    ),
    "annotators": Job(
        tr_later("Compare annotators"),
        tr_later("Measure agreement, and settle their disputes."),
        "team",
        (tr_later("The first annotator"), tr_later("The second annotator")),
        {"people": True},
        "show_team",
    ),
}


def _grid(parts: Iterable[QWidget], across: int) -> QGridLayout:
    grid = QGridLayout()
    grid.setSpacing(10)
    for place, part in enumerate(parts):
        grid.addWidget(part, *divmod(place, across))
        grid.setColumnStretch(place % across, 1)
    return grid


class StartPage(QFrame):
    job_chosen = Signal(object)

    def __init__(self, opening: OpenFlow) -> None:
        super().__init__()
        self._requests: list[Request] = []
        logo = label()
        logo.setPixmap(QIcon(str(resource("icon.svg"))).pixmap(56))
        pitch = label(
            tr("Proofread labels and predictions, with figures that follow every edit."),
            "muted",
        )
        title = row(logo, column(label("Labelproof", "brand"), pitch), STRETCH, spacing=16)

        self.open_button = button(tr("Open…"), opening.ask_and_open, "primary")
        self.demo_buttons = {
            task: button(tr(text), partial(opening.open_demo, task)) for task, text in DEMOS.items()
        }
        self.job_buttons = {name: self._job_button(job) for name, job in JOBS.items()}
        jobs, demos = (
            _grid(self.job_buttons.values(), 2),
            _grid(self.demo_buttons.values(), _DEMOS_ACROSS),
        )
        invitation = label(tr("Or drop labels, predictions and photos here"), "strong")
        formats = label(tr("COCO, YOLO, VOC, CVAT, LabelMe, label maps and more"), "muted")
        offer = row(
            column(invitation, formats, spacing=3), STRETCH, self.open_button, margins=(20, 14)
        )
        self._drop_zone = framed(offer, "drop")

        self._recent_title = label(tr("Recent reviews"), "title")
        self.recent = QListWidget()
        self.recent.setObjectName("recent")
        self.recent.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.recent.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.recent.setCursor(Qt.CursorShape.PointingHandCursor)
        self.recent.clicked.connect(lambda index: opening.open(self._requests[index.row()]))
        enter = QShortcut(Qt.Key.Key_Return, self.recent, context=Qt.ShortcutContext.WidgetShortcut)
        enter.activated.connect(lambda: opening.open(self._requests[self.recent.currentRow()]))

        parts: tuple[Part, ...] = (
            title,
            20,
            jobs,
            10,
            self._drop_zone,
            18,
            label(tr("Try a demo"), "title"),
            6,
            demos,
        )
        parts += 18, self._recent_title, 6, self.recent
        content = framed(column(*parts), "")
        content.setFixedWidth(self.fontMetrics().horizontalAdvance("0") * 104)
        self.setLayout(row(STRETCH, column(STRETCH, content, STRETCH, margins=(0, 16)), STRETCH))

    def _job_button(self, job: Job) -> QPushButton:
        made, mark = button("", lambda: self.job_chosen.emit(job), "job"), label()
        mark.setPixmap(icon(job.icon, theme().accent).pixmap(28))
        words = column(label(tr(job.title), "heading"), label(tr(job.pitch), "muted"), spacing=2)
        made.setLayout(layout := row(mark, words, STRETCH, margins=(16, 12), spacing=14))
        made.setMinimumHeight(layout.sizeHint().height())
        made.setAccessibleName(tr(job.title))
        return made

    def show_drag(self, over: bool) -> None:
        set_role(self._drop_zone, "drop-active" if over else "drop")

    def showEvent(self, event: QShowEvent) -> None:
        self._requests = recent_requests()
        self.recent.clear()
        for request in self._requests:
            item = QListWidgetItem(f"{request.title}   —   {Path(request.paths[0]).parent}")
            item.setToolTip(tooltip("\n".join(request.paths)))
            self.recent.addItem(item)
        self.recent.setFixedHeight(self.recent.count() * max(self.recent.sizeHintForRow(0), 0) + 4)
        self.recent.setVisible(bool(self._requests))
        self._recent_title.setVisible(bool(self._requests))

"""How far triage has come, in the status bar."""

from PySide6.QtWidgets import QProgressBar, QWidget

from labelproof.gui.panels.error_table import ErrorTable
from labelproof.gui.session import Session
from labelproof.gui.widgets import label, row, show_progress, tooltip


class TriageProgress(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._bar, self.text = QProgressBar(textVisible=False), label(role="muted")
        self._bar.setFixedWidth(70)
        self.setLayout(row(self._bar, self.text, spacing=0))

    def follow(self, session: Session, table: ErrorTable | None) -> None:
        review = session.review
        counts = review.triage.counts()
        judged = sum(counts.values())
        left = table.unjudged if table else 0
        show_progress(self._bar, judged, judged + left)
        to_go = f", {left:,} to go in this list" if table else ""
        images = f"{len(review.triage.reviewed):,} of {len(review.images):,} images reviewed"
        self.text.setText(f"{judged:,} judged{to_go}  ·  {images}")
        self.setToolTip(tooltip("\n".join(f"{v.caption}: {n:,}" for v, n in counts.items())))

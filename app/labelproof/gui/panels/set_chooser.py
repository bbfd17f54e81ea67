"""Which two of a review's sets the figures and the lists are about."""

from PySide6.QtWidgets import QWidget

from labelproof.gui.session import Session
from labelproof.gui.widgets import Choice, label, row


class SetChooser(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, review = session, session.review
        self.other, self.truth = Choice(14), Choice(14)
        self.other.setToolTip("The set that is scored. Its lines are dashed.")
        self.truth.setToolTip("The set that it is held against. Its lines are solid.")
        against = label("against", "muted")
        self.setLayout(row(self.other, against, self.truth))
        for choice, sets in (
            (self.other, review.sets[not review.people :]),
            (self.truth, review.sets),
        ):
            for owner in sets:
                choice.addItem(owner.name, owner.number)
            choice.view().setMinimumWidth(choice.view().sizeHintForColumn(0) + 30)
            choice.activated.connect(self._choose)
        for part in against, self.truth:
            part.setVisible(review.people)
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

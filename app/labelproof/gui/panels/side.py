"""The right of the window: this image's objects, or a panel that is built when first asked for."""

from collections.abc import Callable, Mapping

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QSizePolicy, QStackedWidget, QWidget

from labelproof.gui.panels.errors import ErrorPanels
from labelproof.gui.session import Session
from labelproof.gui.sets.consensus import ConsensusPanel
from labelproof.gui.sets.models import ModelsPanel
from labelproof.gui.sets.team import TeamPanel


class SidePanels(QStackedWidget):
    def __init__(
        self,
        session: Session,
        actions: Mapping[str, QAction],
        errors: ErrorPanels,
        objects: QWidget,
    ) -> None:
        super().__init__()
        self.panels = {"objects": objects}
        self._makers: dict[str, Callable[[], QWidget]] = {
            "analysis": lambda: _analysis(session, errors),
            "models": lambda: ModelsPanel(session, errors),
            "team": lambda: TeamPanel(session, actions),
            "consensus": lambda: ConsensusPanel(session, actions),
        }
        self.addWidget(objects)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

    def show_panel(self, name: str) -> None:
        if name not in self.panels:
            self.panels[name] = self._makers[name]()
            self.addWidget(self.panels[name])
        self.setCurrentWidget(self.panels[name])


def _analysis(session: Session, errors: ErrorPanels) -> QWidget:
    from labelproof.gui.analysis.view import AnalysisView  # pyqtgraph is slow to import

    view = AnalysisView(session)
    view.objects_chosen.connect(errors.show_picked)
    view.objects_chosen.connect(lambda: session.set_view(gallery=True))
    return view

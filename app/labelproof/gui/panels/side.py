"""The right of the window: this image's objects, or a panel that is built when first asked for."""

from collections.abc import Callable

from PySide6.QtWidgets import QSizePolicy, QStackedWidget, QWidget

from labelproof.gui.panels.errors import ErrorPanels
from labelproof.gui.session import Session


def _analysis(session: Session, errors: ErrorPanels) -> QWidget:
    from labelproof.gui.analysis.view import AnalysisView  # pyqtgraph is slow to import

    view = AnalysisView(session)
    view.objects_chosen.connect(errors.show_picked)
    view.objects_chosen.connect(lambda: session.set_view(gallery=True))
    return view


SIDE_PANELS: dict[str, Callable[[Session, ErrorPanels], QWidget]] = {"analysis": _analysis}


class SidePanels(QStackedWidget):
    def __init__(self, session: Session, errors: ErrorPanels, objects: QWidget) -> None:
        super().__init__()
        self._session, self._errors = session, errors
        self.panels = {"objects": objects}
        self.addWidget(objects)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

    def show_panel(self, name: str) -> None:
        if name not in self.panels:
            self.panels[name] = SIDE_PANELS[name](self._session, self._errors)
            self.addWidget(self.panels[name])
        self.setCurrentWidget(self.panels[name])

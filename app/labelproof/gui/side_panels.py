"""The panels that can take the right of the window. Each is built when first asked for."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtWidgets import QWidget

from labelproof.gui.sets.consensus import ConsensusPanel
from labelproof.gui.sets.models import ModelsPanel
from labelproof.gui.sets.team import TeamPanel
from labelproof.review import Review

if TYPE_CHECKING:
    from labelproof.gui.review_page import ReviewPage


class SidePanel(NamedTuple):
    text: str
    keys: str
    icon: str
    applies: Callable[[Review], bool]
    make: Callable[["ReviewPage"], QWidget]


def _analysis(page: "ReviewPage") -> QWidget:
    page.session.job("Preparing the charts", lambda _: import_module("pyqtgraph"))  # it is slow
    from labelproof.gui.analysis.view import AnalysisView

    view = AnalysisView(page.session)
    view.objects_chosen.connect(page.errors.show_picked)
    view.objects_chosen.connect(lambda: page.session.set_view(gallery=True))
    return view


# fmt: off
SIDE_PANELS = {
    "objects": SidePanel("Objects", "", "format-list-bulleted",
                         lambda r: True, lambda page: page.parts.details),
    "analysis": SidePanel("Analysis", "F4", "chart-bar",
                          lambda r: len(r.sets) > 1, _analysis),
    "models": SidePanel("Models", "F5", "compare-horizontal",
                        lambda r: len(r.sets) > 2 and not r.people,
                        lambda page: ModelsPanel(page.session, page.errors)),
    "team": SidePanel("Team", "F6", "account-multiple-outline",
                      lambda r: len(r.sets) > 1 and r.people,
                      lambda page: TeamPanel(page.session, page.commands)),
    "consensus": SidePanel("Consensus", "F7", "vote-outline",
                           lambda r: r.people and len(r.team.annotators) > 1,
                           lambda page: ConsensusPanel(page.session, page.commands)),
}
# fmt: on

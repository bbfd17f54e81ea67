"""The panels that can take the right of the window. Each is loaded when first asked for."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtWidgets import QWidget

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
    module = "labelproof.gui.analysis.view"  # pyqtgraph takes long enough to import to need a job
    page.session.job("Preparing the charts", lambda _: import_module(module), can_cancel=False)
    from labelproof.gui.analysis.view import AnalysisView

    view = AnalysisView(page.session)
    view.objects_chosen.connect(page.errors.show_picked)
    view.objects_chosen.connect(lambda: page.session.set_view(gallery=True))
    return view


def _models(page: "ReviewPage") -> QWidget:
    from labelproof.gui.sets.models import ModelsPanel

    return ModelsPanel(page.session, page.errors)


def _team(page: "ReviewPage") -> QWidget:
    from labelproof.gui.sets.team import TeamPanel

    return TeamPanel(page.session, page.commands)


def _consensus(page: "ReviewPage") -> QWidget:
    from labelproof.gui.sets.consensus import ConsensusPanel

    return ConsensusPanel(page.session, page.commands)


# fmt: off
SIDE_PANELS = {
    "objects": SidePanel("Objects", "", "format-list-bulleted",
                         lambda r: True, lambda page: page.parts.details),
    "analysis": SidePanel("Analysis", "F4", "chart-bar",
                          lambda r: len(r.sets) > 1, _analysis),
    "models": SidePanel("Models", "F5", "compare-horizontal",
                        lambda r: len(r.sets) > 2 and not r.people, _models),
    "team": SidePanel("Team", "F6", "account-multiple-outline",
                      lambda r: len(r.sets) > 1 and r.people, _team),
    "consensus": SidePanel("Consensus", "F7", "vote-outline",
                           lambda r: r.people and len(r.team.annotators) > 1, _consensus),
}
# fmt: on

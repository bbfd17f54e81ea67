"""What a command is: its menu item and keys, what it does, and what it needs in order to act."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from labelproof.data.words import tr, tr_later, without_access_key
from labelproof.gui.session import LOCKED, Session

Host = TypeVar("Host")
"""What a command runs on."""


class Need(NamedTuple):
    holds: Callable[[Session], object]
    otherwise: str
    """What the user is told on pressing the key. It goes through `tr`."""


@dataclass(frozen=True)
class Command(Generic[Host]):
    name: str
    text: str
    run: Callable[[Host], object]
    keys: str = ""
    """Alternatives are separated by "; "."""
    icon: str = ""
    short: str = ""
    """The text on its button."""
    needs: tuple[Need, ...] = ()
    checked: Callable[[Host], bool] | None = None
    during_drag: bool = False
    on_canvas: bool = False
    """Whether its keys work only while the canvas has the keyboard."""
    needs_review: bool = True

    @property
    def plain_text(self) -> str:
        return without_access_key(tr(self.text)).rstrip("…")

    def obstacle(self, session: Session) -> str | None:
        """Why it cannot act now."""
        return next((tr(need.otherwise) for need in self.needs if not need.holds(session)), None)


SELECTION = (Need(lambda session: session.selection, tr_later("Nothing is selected.")),)
EDITABLE = (*SELECTION, Need(lambda s: not any(owner.locked for owner in s.selected_sets), LOCKED))
SCORED = (Need(lambda session: session.scored, tr_later("That needs a second set to compare.")),)

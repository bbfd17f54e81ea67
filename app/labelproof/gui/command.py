"""What a command is, and the families of commands that differ only in a name or a number."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from labelproof.gui.canvas.key_pointer import KeyPointer
from labelproof.gui.flows.opening import DEMOS
from labelproof.gui.session import Session
from labelproof.gui.side_panels import SIDE_PANELS
from labelproof.gui.view import MAP_MODES
from labelproof.metrics.pairing import TRUTH
from labelproof.review.triage import Verdict

if TYPE_CHECKING:
    from labelproof.gui.window import MainWindow


@dataclass(frozen=True)
class Command:
    name: str
    text: str
    run: Callable[["MainWindow"], object]
    keys: str = ""
    """Alternatives are separated by "; "."""
    icon: str = ""
    short: str = ""
    """The text on its button."""
    enabled: Callable[[Session], object] | None = lambda session: True
    """None for a command that needs no open review."""
    checked: Callable[["MainWindow"], bool] | None = None
    during_drag: bool = False
    on_canvas: bool = False
    """Whether its keys work only while the canvas has the keyboard."""


def is_editable(session: Session) -> bool:
    return bool(session.selection) and not any(t.owner.locked for t in session.selection)


def is_scored(session: Session) -> bool:
    return session.scored


def has_labels_only(session: Session) -> bool:
    sides = {target.owner.side for target in session.selection}
    return sides == {TRUTH} and not any(target.stuff for target in session.selection)


def is_repairable(session: Session) -> bool:
    return any(mismatch.apply for mismatch in session.review.repairs.mismatches)


def demo_command(task: str) -> Command:
    return Command(f"demo_{task}", DEMOS[task], lambda w: w.opening.open_demo(task), enabled=None)


def map_mode_command(mode: str, keys: str) -> Command:
    return Command(
        f"mode_{mode}",
        MAP_MODES[mode],
        lambda w: w.session.set_view(map_mode=mode),
        keys,
        enabled=lambda s: s.shows_maps and s.scored and _has_digits(s),
        checked=lambda w: w.session.view.map_mode == mode,
    )


def brush_size_command(name: str, text: str, keys: str, factor: float) -> Command:
    def resize(window: "MainWindow") -> None:
        size = window.session.view.brush_size
        wanted = math.ceil(size * factor) if factor > 1 else math.floor(size * factor)
        window.session.set_view(brush_size=min(max(wanted, 1), 200))

    return Command(
        name, text, resize, keys, enabled=lambda s: s.offers_tool("brush"), during_drag=True
    )


def view_command(
    name: str,
    option: str,
    text: str,
    keys: str,
    icon: str = "",
    scored: bool = False,
) -> Command:
    def is_on(window: "MainWindow") -> bool:
        return bool(getattr(window.session.view, option))

    def toggle(window: "MainWindow") -> None:
        window.session.set_view(**{option: not is_on(window)})

    def applies(session: Session) -> bool:
        return (session.scored or not scored) and (_has_digits(session) or not keys.isdigit())

    return Command(name, text, toggle, keys, icon, "", applies, is_on)


def centre_command(name: str, text: str, keys: str, icon: str) -> Command:
    gallery = name == "gallery"
    return Command(
        f"show_{name}",
        text,
        lambda w: w.session.set_view(gallery=gallery),
        keys,
        icon,
        checked=lambda w: w.session.view.gallery == gallery,
    )


def side_command(name: str) -> Command:
    text, keys, icon, applies, _ = SIDE_PANELS[name]
    return Command(
        f"show_{name}",
        text,
        lambda w: w.session.show_side_panel(name),
        keys,
        icon,
        enabled=lambda s: applies(s.review),
        checked=lambda w: w.session.view.side_panel == name,
    )


def _has_digits(session: Session) -> bool:
    """The consensus panel takes the digit keys from the layers and the views of label maps."""
    return session.view.side_panel != "consensus"


def version_command(number: int) -> Command:
    return Command(
        f"version_{number}",
        f"Take Version {number}" if number else "Leave the Object Out",
        lambda w: w.page.consensus.pick(number) if w.page.consensus else None,
        str(number),
        enabled=lambda s: not _has_digits(s) and number <= len(s.review.team.annotators),
    )


KEEP_APART = Command(
    "keep_apart",
    "Keep Each as a Separate Object",
    lambda w: w.page.consensus.keep_apart() if w.page.consensus else None,
    "Y",
    enabled=lambda s: not _has_digits(s),
)


def verdict_command(verdict: Verdict | None, text: str, keys: str) -> Command:
    return Command(verdict or "no_verdict", text, lambda w: w.page.triaging.judge(verdict), keys)


def tool_command(name: str, text: str, keys: str, icon: str) -> Command:
    return Command(
        f"{name}_tool",
        text,
        lambda w: w.page.canvas.set_tool(name),
        keys,
        icon,
        enabled=lambda s: s.offers_tool(name),
        checked=lambda w: w.page.canvas.tool_name == name,
    )


def nudge_command(direction: str, dx: int, dy: int, pixels: int) -> Command:
    return Command(
        f"nudge_{direction.lower()}_{pixels}",
        direction if pixels == 1 else f"{direction} by {pixels}",
        lambda w: w.page.canvas.nudge(dx * pixels, dy * pixels),
        direction if pixels == 1 else f"Shift+{direction}",
        enabled=is_editable,
        on_canvas=True,
    )


def stretch_command(direction: str, dx: int, dy: int) -> Command:
    return Command(
        f"stretch_{direction.lower()}",
        {"Left": "Narrower", "Right": "Wider", "Up": "Shorter", "Down": "Taller"}[direction],
        lambda w: w.page.canvas.stretch(dx, dy),
        f"Alt+{direction}",
        enabled=is_editable,
        on_canvas=True,
    )


def pointer_command(name: str, text: str, keys: str, act: Callable[[KeyPointer], None]) -> Command:
    return Command(
        f"pointer_{name}",
        text,
        lambda w: act(w.page.canvas.key_pointer),
        keys,
        during_drag=True,
        on_canvas=True,
    )


def pointer_step_command(direction: str, dx: int, dy: int, pixels: int) -> Command:
    return pointer_command(
        f"{direction.lower()}_{pixels}",
        f"{direction} by {pixels}",
        f"Ctrl+Shift+{direction}" if pixels == 1 else f"Ctrl+{direction}",
        lambda pointer: pointer.step(dx * pixels, dy * pixels),
    )

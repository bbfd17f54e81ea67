"""Everything the user can ask for, declared once: menu item, keys, icon and when it applies."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from labelproof.gui.flows.opening import DEMOS
from labelproof.gui.session import MAP_MODES, Session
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


def _editable(session: Session) -> bool:
    return bool(session.selection) and not any(t.owner.locked for t in session.selection)


def _scored(session: Session) -> bool:
    return session.scored


def _labels_only(session: Session) -> bool:
    sides = {target.owner.side for target in session.selection}
    return sides == {TRUTH} and not any(target.stuff for target in session.selection)


def _repairable(session: Session) -> bool:
    return any(mismatch.apply for mismatch in session.review.repairs.mismatches)


def _demo(task: str) -> Command:
    return Command(f"demo_{task}", DEMOS[task], lambda w: w.opening.open_demo(task), enabled=None)


def _map_mode(mode: str, keys: str) -> Command:
    return Command(
        f"mode_{mode}",
        MAP_MODES[mode],
        lambda w: w.session.set_view(map_mode=mode),
        keys,
        enabled=lambda s: s.shows_maps and s.scored,
        checked=lambda w: w.session.view.map_mode == mode,
    )


def _brush_size(name: str, text: str, keys: str, factor: float) -> Command:
    def resize(window: "MainWindow") -> None:
        size = window.session.view.brush_size
        wanted = math.ceil(size * factor) if factor > 1 else math.floor(size * factor)
        window.session.set_view(brush_size=min(max(wanted, 1), 200))

    return Command(
        name, text, resize, keys, enabled=lambda s: s.offers_tool("brush"), during_drag=True
    )


def _view(
    name: str,
    option: str,
    text: str,
    keys: str,
    icon: str = "",
    short: str = "",
    scored: bool = False,
) -> Command:
    def is_on(window: "MainWindow") -> bool:
        return bool(getattr(window.session.view, option))

    def toggle(window: "MainWindow") -> None:
        window.session.set_view(**{option: not is_on(window)})

    return Command(name, text, toggle, keys, icon, short, lambda s: s.scored or not scored, is_on)


def _shown(name: str, text: str, keys: str, icon: str, **view: object) -> Command:
    def is_on(window: "MainWindow") -> bool:
        return vars(window.session.view).items() >= view.items()

    def is_offered(session: Session) -> bool:
        return view.get("side_panel", "objects") in ("objects", *session.side_panels)

    def show(window: "MainWindow") -> None:
        """A second press closes a side panel."""
        closes = "side_panel" in view and is_on(window)
        window.session.set_view(**{"side_panel": "objects"} if closes else view)

    return Command(f"show_{name}", text, show, keys, icon, "", is_offered, is_on)


def _verdict(verdict: Verdict | None, text: str, keys: str) -> Command:
    return Command(verdict or "no_verdict", text, lambda w: w.page.triaging.judge(verdict), keys)


def _tool(name: str, text: str, keys: str, icon: str) -> Command:
    return Command(
        f"{name}_tool",
        text,
        lambda w: w.page.canvas.set_tool(name),
        keys,
        icon,
        enabled=lambda s: s.offers_tool(name),
        checked=lambda w: w.page.canvas.tool_name == name,
    )


def _nudge(direction: str, dx: int, dy: int, pixels: int) -> Command:
    return Command(
        f"nudge_{direction.lower()}_{pixels}",
        direction if pixels == 1 else f"{direction} by {pixels}",
        lambda w: w.page.canvas.nudge(dx * pixels, dy * pixels),
        direction if pixels == 1 else f"Shift+{direction}",
        enabled=_editable,
        on_canvas=True,
    )


_ARROWS = ("Left", -1, 0), ("Right", 1, 0), ("Up", 0, -1), ("Down", 0, 1)
SEPARATOR = None

# fmt: off
MENUS: dict[str, list[Command | None]] = {
    "&File": [
        Command("open", "&Open…", lambda w: w.opening.ask_and_open(), "Ctrl+O", enabled=None),
        SEPARATOR,
        Command("save", "&Save", lambda w: w.saving.save(), "Ctrl+S", "content-save-outline",
                enabled=lambda s: s.review.modified or any(o.repaired for o in s.review.sets)),
        Command("save_as", "Save &As…", lambda w: w.saving.save_as(), "Ctrl+Shift+S"),
        Command("store_as", "Save Re&view As…", lambda w: w.saving.store_as()),
        SEPARATOR,
        Command("export", "&Export Report…", lambda w: w.exporting.report(), "Ctrl+R",
                "file-export-outline", "Report"),
        Command("export_picture", "Export the Canvas as a &Picture…",
                lambda w: w.exporting.picture()),
        Command("copy_picture", "&Copy the Canvas", lambda w: w.exporting.copy_picture(), "Ctrl+C"),
        SEPARATOR,
        Command("close", "Close &Review", lambda w: w.opening.close_review(), "Ctrl+W"),
        Command("quit", "&Quit", lambda w: w.close(), "Ctrl+Q", enabled=None),
    ],
    "&Edit": [
        Command("undo", "&Undo", lambda w: w.session.undo(), "Ctrl+Z", "undo",
                enabled=lambda s: s.review.history.can_undo),
        Command("redo", "&Redo", lambda w: w.session.redo(), "Ctrl+Shift+Z; Ctrl+Y", "redo",
                enabled=lambda s: s.review.history.undone),
        SEPARATOR,
        _tool("select", "&Select and Move", "V", "cursor-default-outline"),
        _tool("box", "Draw a &Box", "R", "vector-rectangle"),
        _tool("polygon", "Draw a Pol&ygon", "P", "vector-polygon"),
        _tool("brush", "Brus&h", "B", "brush"),
        _tool("eraser", "&Eraser", "E", "eraser"),
        _tool("fill", "&Fill", "F", "format-color-fill"),
        _tool("knife", "Spli&t", "X", "content-cut"),
        _tool("ignore", "Paint as &Ignored", "I", "cancel"),
        SEPARATOR,
        Command("adopt", "&Adopt Prediction as Label", lambda w: w.session.adopt(), "G",
                "check-bold", "Adopt", lambda s: s.adoptable),
        Command("change_class", "Change &Class…", lambda w: w.session.ask_class(), "Ctrl+E",
                "tag-outline", "Class", _editable),
        Command("crowd", "Cro&wd", lambda w: w.session.toggle_crowd(), "C",
                "account-group-outline", "Crowd", _labels_only,
                lambda w: w.session.all_crowd),
        Command("merge", "&Merge", lambda w: w.session.merge(), "M", "set-merge",
                enabled=lambda s: _editable(s) and len(s.selection) > 1 and s.offers_tool("brush")),
        Command("delete", "&Delete", lambda w: w.session.delete(), "Del; Backspace",
                "trash-can-outline", "Delete", _editable),
        SEPARATOR,
        Command("select_all", "Select A&ll", lambda w: w.page.select_all(), "Ctrl+A"),
        Command("escape", "Cancel or Deselect", lambda w: w.page.escape(), "Esc",
                during_drag=True),
        Command("unlock", "Unlock All &Sets", lambda w: w.session.toggle_lock(), "Ctrl+L",
                "lock-open-variant-outline", enabled=_scored,
                checked=lambda w: w.session.scored and not w.session.review.sets[-1].locked),
    ],
    "&Edit/&Nudge": [_nudge(*arrow, pixels) for pixels in (1, 10) for arrow in _ARROWS],
    "&Edit/Drawin&g": [
        _brush_size("larger_brush", "&Larger Brush", "]", 1.25),
        _brush_size("smaller_brush", "&Smaller Brush", "[", 0.8),
        Command("finish", "&Close the Polygon", lambda w: w.page.canvas.finish(), "Return; Enter",
                enabled=lambda s: s.offers_tool("polygon"), on_canvas=True),
    ],
    "&Triage": [
        _verdict(Verdict.MODEL_WRONG, "The &Model Is Wrong", "Q"),
        _verdict(Verdict.LABEL_WRONG, "The &Label Is Wrong: Correct It", "W"),
        _verdict(Verdict.UNSURE, "&Unsure", "U"),
        _verdict(None, "&No Verdict", "Shift+U"),
        Command("comment", "&Comment", lambda w: w.page.comment(), "T"),
        SEPARATOR,
        Command("reviewed", "Image Is &Reviewed", lambda w: w.session.toggle_reviewed(), "O",
                "check-circle-outline",
                checked=lambda w: w.session.image in w.session.review.triage.reviewed),
    ],
    "&View": [
        _shown("image", "&Image", "F2", "image-outline", gallery=False),
        _shown("gallery", "Galler&y", "F3", "view-grid-outline", gallery=True),
        _shown("objects", "O&bjects", "Shift+F4", "format-list-bulleted", side_panel="objects"),
        _shown("analysis", "Anal&ysis", "F4", "chart-bar", side_panel="analysis"),
        SEPARATOR,
        _view("show_truth", "truth", "&Ground Truth", "1", short="Truth"),
        _view("show_predictions", "predictions", "&Predictions", "2", scored=True),
        _view("show_matches", "matches", "&Matches", "3", "check-all", scored=True),
        _view("show_labels", "labels", "&Name Tags", "4", "label-outline"),
        _view("hide", "hidden", "&Hide the Overlay", "H"),
        Command("show_classes", "Show &All Classes",
                lambda w: w.session.set_view(hidden_classes=frozenset()),
                enabled=lambda s: s.view.hidden_classes),
        SEPARATOR,
        _view("side_by_side", "side_by_side", "&Side by Side", "S", "view-split-vertical",
              scored=True),
        _view("all_sets", "all_sets", "&Every Set at Once", "N", "layers-triple-outline",
              scored=True),
        _view("colour_by_class", "colour_by_class", "&Colour by Class", "K", "palette-outline",
              scored=True),
        Command("light", "&Light Theme", lambda w: w.toggle_theme(), enabled=None,
                checked=lambda w: w.is_light),
        Command("reset_layout", "&Reset the Layout", lambda w: w.reset_layout()),
        SEPARATOR,
        Command("zoom_in", "Zoom &In", lambda w: w.page.canvas.viewport.zoom(1.25),
                "Ctrl++; Ctrl+="),
        Command("zoom_out", "Zoom &Out", lambda w: w.page.canvas.viewport.zoom(0.8), "Ctrl+-"),
        Command("zoom_selection", "&Zoom to Selection",
                lambda w: w.session.zoom_to_selection(), "Z",
                enabled=lambda s: s.selection),
        Command("fit", "&Fit Image", lambda w: w.page.canvas.viewport.fit(), "Ctrl+F",
                "fit-to-screen-outline"),
    ],
    "&View/Label Ma&ps": [_map_mode(*entry) for entry in zip(MAP_MODES, "5678", strict=True)],
    "&Go": [
        Command("next_image", "&Next Image",
                lambda w: w.session.show_image(w.page.images.neighbour(1)), "D"),
        Command("previous_image", "&Previous Image",
                lambda w: w.session.show_image(w.page.images.neighbour(-1)), "A"),
        Command("search", "&Find Image", lambda w: w.page.images.search.setFocus(), "/"),
        SEPARATOR,
        Command("next_error", "Next &Error", lambda w: w.page.errors.step(1), "Tab"),
        Command("previous_error", "Previous E&rror", lambda w: w.page.errors.step(-1), "Shift+Tab"),
        Command("next_list", "Next Error &List", lambda w: w.page.errors.next_list(), "L"),
    ],
    "&Repair": [
        Command("preview_repair", "&Preview the Repair…", lambda w: w.repairing.preview(),
                enabled=_repairable),
        Command("repair", "&Repair the Mismatch", lambda w: w.repairing.repair(),
                enabled=_repairable),
        Command("map_classes", "&Map the Predicted Classes…", lambda w: w.repairing.map_classes(),
                enabled=lambda s: s.scored and not s.review.scanner.pending),
    ],
    "&Help": [Command("keys", "&Keys and Mouse", lambda w: w.show_keys(), "F1", enabled=None)],
    "&Help/&Demo": [_demo(task) for task in DEMOS],
}
# fmt: on

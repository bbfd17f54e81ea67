"""Everything the user can ask for, declared once: menu item, keys, icon and when it applies."""

import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Protocol, cast

from labelproof.data import words
from labelproof.data.words import tr, tr_later
from labelproof.demo import DEMOS
from labelproof.gui import language
from labelproof.gui import selection_edits as edits
from labelproof.gui.audit.audit_flow import AUDIT_MENU, AuditFlow
from labelproof.gui.canvas.drawing import FREE_DIGITS, drawing_of
from labelproof.gui.canvas.flagging import FLAG_COMMAND
from labelproof.gui.canvas.pane import KeyPointer
from labelproof.gui.canvas.tool import Toolbox
from labelproof.gui.command import EDITABLE, SCORED, SELECTION, Command, Need
from labelproof.gui.flows.dataset_flow import DatasetFlow
from labelproof.gui.flows.export_flow import ExportFlow
from labelproof.gui.flows.open_flow import OpenFlow
from labelproof.gui.flows.repair_flow import RepairFlow
from labelproof.gui.flows.save_flow import SaveFlow, sets_to_save
from labelproof.gui.flows.threshold_flow import ThresholdFlow
from labelproof.gui.panels import look_bar as looks
from labelproof.gui.panels.listings import VersionListing
from labelproof.gui.review_page import SIDE_PANELS, ReviewPage
from labelproof.gui.session import Session
from labelproof.review import Review
from labelproof.review.notes import Verdict
from labelproof.review.selection import Query


class CommandTarget(Protocol):
    """What the commands of the menus run on."""

    opening: OpenFlow
    saving: SaveFlow
    exporting: ExportFlow
    repairing: RepairFlow
    tuning: ThresholdFlow
    auditing: AuditFlow
    dataset: DatasetFlow
    is_light: bool

    @property
    def open_session(self) -> Session | None: ...
    @property
    def session(self) -> Session: ...
    @property
    def page(self) -> ReviewPage: ...
    def toggle_theme(self) -> None: ...
    def show_keys(self) -> None: ...
    def change_keys(self) -> None: ...
    def say(self, message: str) -> None: ...
    def close(self) -> bool: ...


Item = Command[CommandTarget]

SEPARATOR = None
DRAW = tr_later("&Draw")
"""The menu that the open task's drawing fills."""
_ARROWS = ("Left", -1, 0), ("Right", 1, 0), ("Up", 0, -1), ("Down", 0, 1)
_STEPS = {
    "Left": tr_later("Left by {pixels}"),
    "Right": tr_later("Right by {pixels}"),
    "Up": tr_later("Up by {pixels}"),
    "Down": tr_later("Down by {pixels}"),
}
_STRETCHES = {
    "Left": tr_later("Narrower"),
    "Right": tr_later("Wider"),
    "Up": tr_later("Shorter"),
    "Down": tr_later("Taller"),
}
# On macOS, Qt's Ctrl is Cmd and its Meta is Control. Cmd+Tab belongs to the system.
_CONTROL = "Meta" if sys.platform == "darwin" else "Ctrl"

_IN_CONSENSUS = Need(
    lambda s: s.view.side_panel == "consensus", tr_later("That key is for the Consensus panel.")
)
_UNSAVED = Need(
    lambda s: sets_to_save(s.review),
    tr_later("Everything is saved."),
)
_ANNOTATOR = Need(
    lambda s: s.review.workspace.annotators and s.review.pair[-1] is not s.review.team.reference,
    tr_later("Choose an annotator first."),
)
_UNDOABLE = Need(lambda s: s.review.history.can_undo, tr_later("There is nothing to undo."))
_REDOABLE = Need(lambda s: s.review.history.undone, tr_later("There is nothing to redo."))
_ADOPTABLE = Need(edits.can_adopt, tr_later("Only predictions can be adopted."))
_LABELS = Need(edits.can_be_crowds, tr_later("Only labelled objects can be crowds."))
_MERGEABLE = Need(
    lambda s: len(s.selection) > 1 and drawing_of(s.review).has_pixels,
    tr_later("Select two or more masks to merge."),
)
_HAS_CLASSES = Need(lambda s: s.review.classes, tr_later("There are no classes yet."))
_SHAPES = (
    *EDITABLE,
    Need(lambda s: drawing_of(s.review).has_shapes, tr_later("These labels have no shapes.")),
)
_SOME_HIDDEN = Need(lambda s: s.view.hidden_classes, tr_later("No class is hidden."))
_REPAIRABLE = Need(
    lambda s: any(mismatch.apply for mismatch in s.review.repairs.mismatches),
    tr_later("No mismatch has a repair."),
)
_HAS_FIGURES = Need(lambda s: s.shows_figures, tr_later("Settle the mismatch first."))
_PHOTOS = Need(lambda s: any(s.review.images.photos), tr_later("No photos were found."))
_CHECKED = Need(lambda s: s.review.health.photos, tr_later("Check the photos first."))
_FILTERED = Need(lambda s: s.query != Query(), tr_later("Set a filter first."))
_TAGS = Need(lambda s: s.review.curation.tags, tr_later("Nothing has a tag."))
_DELETABLE = Need(lambda s: s.selection or s.selected_images, SELECTION[0].otherwise), *EDITABLE[1:]
_HAS_CONFIDENCE = Need(
    lambda s: not s.review.thresholds.obstacle, tr_later("That needs predictions with confidences.")
)
_ALL_READ = Need(
    lambda s: not s.review.workspace.dataset.scanner.pending, tr_later("Maps are still being read.")
)


def draw_menu(review: Review) -> list[Item | None]:
    return [_on_toolbox(each) if each else SEPARATOR for each in drawing_of(review).commands]


def _on_toolbox(command: Command[Toolbox]) -> Item:
    run, checked = command.run, command.checked
    return replace(
        cast(Item, command),
        run=lambda w: run(w.page.canvas.toolbox),
        checked=checked and (lambda w: checked(w.page.canvas.toolbox)),
    )


def _copy(workspace: CommandTarget) -> None:
    """The selected objects or, without any, the picture."""
    canvas = workspace.page.canvas
    canvas.copy() if workspace.session.selection else workspace.exporting.copy_picture(
        canvas.picture()
    )


def _compare_versions(workspace: CommandTarget) -> None:
    if not workspace.opening.can_reopen:
        workspace.session.refuse(tr("That needs labels that were opened from files."))
    elif workspace.opening.open_with_earlier_version():
        workspace.page.errors.show_extra(VersionListing(workspace.session.review))


def _demo(name: str) -> Item:
    return Command(
        f"demo_{name}", DEMOS[name], lambda w: w.opening.open_demo(name), needs_review=False
    )


def _toggle(
    name: str, option: str, text: str, keys: str, icon: str = "", needs: tuple[Need, ...] = ()
) -> Item:
    def is_on(workspace: CommandTarget) -> bool:
        return bool(getattr(workspace.session.view, option))

    def toggle(workspace: CommandTarget) -> None:
        workspace.session.set_view(**{option: not is_on(workspace)})

    needs += (FREE_DIGITS,) if keys.isdigit() else ()
    return Command(name, text, toggle, keys, icon, needs=needs, checked=is_on)


def _centre(name: str, text: str, keys: str) -> Item:
    gallery = name == "gallery"
    return Command(
        f"show_{name}",
        text,
        lambda w: w.session.set_view(gallery=gallery),
        keys,
        name,
        checked=lambda w: w.session.view.gallery == gallery,
    )


def _side(name: str) -> Item:
    text, keys, need, *_ = SIDE_PANELS[name]
    return Command(
        f"show_{name}",
        text,
        lambda w: w.session.show_side_panel(name),
        keys,
        name,
        needs=(need,) if name == "objects" else (need, _HAS_FIGURES),
        checked=lambda w: w.session.view.side_panel == name,
    )


def _version(number: int) -> Item:
    exists = Need(
        lambda s: number <= len(s.review.workspace.annotators),
        tr_later("There is no such version."),
    )
    return Command(
        f"version_{number}",
        tr("Take Version {number}", number=number) if number else tr("Leave the Object Out"),
        lambda w: w.page.consensus.pick(number),
        str(number),
        needs=(_IN_CONSENSUS, exists),
    )


def _verdict(verdict: Verdict | None, text: str, keys: str) -> Item:
    return Command(verdict or "no_verdict", text, lambda w: w.page.verdicts.judge(verdict), keys)


def _nudge(direction: str, dx: int, dy: int, pixels: int) -> Item:
    return Command(
        f"nudge_{direction.lower()}_{pixels}",
        tr(_STEPS[direction], pixels=pixels),
        lambda w: w.page.canvas.nudge(dx * pixels, dy * pixels),
        direction if pixels == 1 else f"Shift+{direction}",
        needs=_SHAPES,
        on_canvas=True,
    )


def _stretch(direction: str, dx: int, dy: int) -> Item:
    return Command(
        f"stretch_{direction.lower()}",
        _STRETCHES[direction],
        lambda w: w.page.canvas.stretch(dx, dy),
        f"Alt+{direction}",
        needs=_SHAPES,
        on_canvas=True,
    )


def _pointer(name: str, text: str, keys: str, act: Callable[[KeyPointer], None]) -> Item:
    return Command(
        f"pointer_{name}",
        text,
        lambda w: act(w.page.canvas.key_pointer),
        keys,
        during_drag=True,
        on_canvas=True,
    )


def _pointer_step(direction: str, dx: int, dy: int, pixels: int) -> Item:
    return _pointer(
        f"{direction.lower()}_{pixels}",
        tr(_STEPS[direction], pixels=pixels),
        f"Ctrl+Shift+{direction}" if pixels == 1 else f"Ctrl+{direction}",
        lambda pointer: pointer.step(dx * pixels, dy * pixels),
    )


def _language(code: str | None) -> Item:
    def choose(workspace: CommandTarget) -> None:
        language.remember(code)
        workspace.say(tr("The language changes the next time that Labelproof starts."))

    text = language.name_of(code) if code else tr_later("As the &System")
    return Command(
        f"language_{code}",
        text,
        choose,
        checked=lambda _: language.chosen() == code,
        needs_review=False,
    )


SUBMENUS = {
    "&Nudge": "&Edit",
    "Resi&ze": "&Edit",
    "P&ointer": "&Edit",
    "&Dispute": "&Triage",
    "Lan&guage": "&Help",
    "&Demo": "&Help",
}
"""The menu that each is in."""

# fmt: off
MENUS: dict[str, list[Item | None]] = {
    tr_later("&File"): [
        Command("open", "&Open…", lambda w: w.opening.ask_and_open(), "Ctrl+O", needs_review=False),
        SEPARATOR,
        Command("save", "&Save", lambda w: w.saving.save(), "Ctrl+S", "save", needs=(_UNSAVED,)),
        Command("save_as", "Save &As…", lambda w: w.saving.save_as(), "Ctrl+Shift+S"),
        Command("store_as", "Save Re&view As…", lambda w: w.saving.store_as()),
        SEPARATOR,
        Command("export", "&Export Report…", lambda w: w.exporting.report(w.page.errors), "Ctrl+R",
                "report", "Report"),
        Command("feedback", "Export &Feedback for the Annotator…", lambda w: w.exporting.feedback(),
                needs=(*SCORED, _ANNOTATOR)),
        Command("consensus", "Export the Co&nsensus…", lambda w: w.exporting.consensus(),
                needs=(SIDE_PANELS["consensus"].need,)),
        Command("export_picture", "Export the Canvas as a &Picture…",
                lambda w: w.exporting.picture(w.page.canvas.picture())),
        Command("copy_picture", "&Copy the Canvas",
                lambda w: w.exporting.copy_picture(w.page.canvas.picture()), "Ctrl+Shift+C"),
        SEPARATOR,
        Command("close", "Close &Review", lambda w: w.opening.close_review(), "Ctrl+W"),
        Command("quit", "&Quit", lambda w: w.close(), "Ctrl+Q", needs_review=False),
    ],
    tr_later("&Edit"): [
        Command("undo", "&Undo", lambda w: edits.undo(w.session), "Ctrl+Z", "undo",
                needs=(_UNDOABLE,)),
        Command("redo", "&Redo", lambda w: edits.redo(w.session), "Ctrl+Shift+Z; Ctrl+Y", "redo",
                needs=(_REDOABLE,)),
        SEPARATOR,
        Command("copy", "Cop&y", _copy, "Ctrl+C"),
        Command("paste", "&Paste", lambda w: w.page.canvas.paste(), "Ctrl+V"),
        SEPARATOR,
        Command("adopt", "&Adopt Prediction as Label", lambda w: edits.adopt(w.session), "G",
                "adopt", "Adopt", (*SELECTION, _ADOPTABLE)),
        Command("change_class", "Change &Class…", lambda w: w.session.ask_class(), "Ctrl+E", "tag",
                "Class", EDITABLE),
        Command("attributes", "Edit A&ttributes", lambda w: w.page.edit_attributes(), "Ctrl+I",
                needs=EDITABLE),
        Command("crowd", "Cro&wd", lambda w: edits.toggle_crowd(w.session), "C", "crowd", "Crowd",
                (*_SHAPES, _LABELS), lambda w: edits.all_crowd(w.session)),
        Command("merge", "&Merge", lambda w: edits.merge(w.session), "M", "merge",
                needs=(*EDITABLE, _MERGEABLE)),
        Command("delete", "&Delete", lambda w: edits.delete(w.session), "Del; Backspace", "delete",
                "Delete", _DELETABLE),
        SEPARATOR,
        Command("select_all", "Select A&ll", lambda w: w.page.select_all(), "Ctrl+A"),
        Command("escape", "Cancel or Deselect", lambda w: w.page.canvas.escape(), "Esc",
                during_drag=True),
        Command("unlock", "Unlock All &Sets", lambda w: edits.toggle_lock(w.session), "Ctrl+L",
                "unlock", needs=SCORED,
                checked=lambda w: w.session.scored and not w.session.review.sets[-1].locked),
    ],
    tr_later("&Nudge"): [_nudge(*arrow, pixels) for pixels in (1, 10) for arrow in _ARROWS],
    tr_later("Resi&ze"): [_stretch(*arrow) for arrow in _ARROWS],
    tr_later("P&ointer"): [
        _pointer("click", tr_later("&Click, or Let Go"), "J", lambda pointer: pointer.click()),
        _pointer("hold", tr_later("&Hold, to Drag"), "Shift+J", lambda pointer: pointer.hold()),
        SEPARATOR,
        *(_pointer_step(*arrow, pixels) for pixels in (10, 1) for arrow in _ARROWS),
    ],
    DRAW: [],
    tr_later("&Triage"): [
        _verdict(Verdict.MODEL_WRONG, tr_later("The &Model Is Wrong"), "Q"),
        _verdict(Verdict.LABEL_WRONG, tr_later("The &Label Is Wrong: Correct It"), "W"),
        _verdict(Verdict.UNSURE, tr_later("&Unsure"), "U"),
        _verdict(None, tr_later("&No Verdict"), "Shift+U"),
        Command("comment", "&Comment", lambda w: w.page.comment(), "T", needs=SELECTION),
        _on_toolbox(FLAG_COMMAND),
        SEPARATOR,
        Command("reviewed", "Image Is &Reviewed", lambda w: edits.toggle_reviewed(w.session), "O",
                "check-circle",
                checked=lambda w: w.session.image in w.session.review.triage.reviewed),
    ],
    tr_later("&Dispute"): [
        *map(_version, (*range(1, 10), 0)),
        Command("keep_apart", "Keep Each as a Separate Object",
                lambda w: w.page.consensus.keep_apart(), "Y", needs=(_IN_CONSENSUS,)),
    ],
    tr_later("&View"): [
        _centre("image", tr_later("&Image"), "F2; Ctrl+1"),
        _centre("gallery", tr_later("Galler&y"), "F3; Ctrl+2"),
        Command("odd_ones", tr_later("Odd Ones First"),
                lambda w: looks.show_odd_ones(w.session, w.page.errors.show_extra),
                needs=(looks.LOOKED,)),
        Command("show_similar", tr_later("Show Similar"),
                lambda w: looks.show_similar(w.session, w.page.errors.show_extra),
                needs=(looks.LOOKED, looks.ONE_LABEL)),
        *map(_side, SIDE_PANELS),
        Command("show_lists", "Lists", lambda w: w.page.show_lists(not w.page.shows_lists),
                "Shift+L", "layers", checked=lambda w: w.page.shows_lists),
        SEPARATOR,
        _toggle("show_truth", "truth", tr_later("&Ground Truth"), "1"),
        _toggle("show_predictions", "predictions", tr_later("&Predictions"), "2", needs=SCORED),
        _toggle("show_matches", "matches", tr_later("&Matches"), "3", "matches", SCORED),
        _toggle("show_labels", "labels", tr_later("&Name Tags"), "4", "name-tag"),
        _toggle("hide", "hidden", tr_later("&Hide the Overlay"), "H"),
        Command("show_classes", "Show &All Classes",
                lambda w: w.session.set_view(hidden_classes=frozenset()), needs=(_SOME_HIDDEN,)),
        SEPARATOR,
        _toggle("side_by_side", "side_by_side", tr_later("&Side by Side"), "S", "side-by-side",
                SCORED),
        _toggle("all_sets", "all_sets", tr_later("&Every Set at Once"), "N", "layers", SCORED),
        _toggle("colour_by_class", "colour_by_class", tr_later("&Colour by Class"), "K", "palette",
                SCORED),
        Command("adjust", "&Brightness and Contrast…",
                lambda w: w.page.canvas.options.show_adjustments(), "Shift+B", "brightness"),
        Command("light", "&Light Theme", lambda w: w.toggle_theme(), checked=lambda w: w.is_light,
                needs_review=False),
        Command("enlarge", "Image &Fills the Window", lambda w: w.page.enlarge(), "Shift+F; F11",
                "enlarge", checked=lambda w: w.page.is_enlarged),
        Command("reset_layout", "&Reset the Layout", lambda w: w.page.reset_layout()),
        SEPARATOR,
        Command("zoom_in", "Zoom &In", lambda w: w.page.canvas.viewport.zoom(1.25),
                "Ctrl++; Ctrl+="),
        Command("zoom_out", "Zoom &Out", lambda w: w.page.canvas.viewport.zoom(0.8), "Ctrl+-"),
        Command("zoom_selection", "&Zoom to Selection", lambda w: w.session.zoom_to_selection(),
                "Z", needs=SELECTION),
        Command("fit", "&Fit Image", lambda w: w.page.canvas.viewport.fit(), "Ctrl+F", "fit"),
    ],
    tr_later("&Go"): [
        Command("next_image", "&Next Image",
                lambda w: w.session.show_image(w.page.images.neighbour(1)), "D"),
        Command("previous_image", "&Previous Image",
                lambda w: w.session.show_image(w.page.images.neighbour(-1)), "A"),
        Command("search", "&Find Image", lambda w: w.page.search(), "/"),
        SEPARATOR,
        Command("next_error", "Next &Error", lambda w: w.page.step(1), "Tab"),
        Command("previous_error", "Previous E&rror", lambda w: w.page.step(-1), "Shift+Tab"),
        Command("next_list", "Next Error &List", lambda w: w.page.errors.next_list(), "L"),
        SEPARATOR,
        Command("filters", "Fil&ters", lambda w: w.page.errors.filters.take_keyboard(),
                "F8; Ctrl+7"),
        Command("next_control", "Next &Control", lambda w: w.page.focusNextChild(),
                f"{_CONTROL}+Tab"),
        Command("previous_control", "Previous C&ontrol", lambda w: w.page.focusPreviousChild(),
                f"{_CONTROL}+Shift+Tab"),
    ],
    tr_later("Data&set"): [
        Command("browse", "&Browse the Labels", lambda w: w.page.browse(), "Ctrl+B"),
        SEPARATOR,
        Command("check_photos", "Check the &Photos", lambda w: w.page.opened.photo_check.start(),
                needs=(_PHOTOS,)),
        Command("show_copies", "Show the &Copies",
                lambda w: w.session.set_view(gallery=True, tiles="copies"), needs=(_CHECKED,)),
        Command("exclude_extras", "Exclude the E&xtra Copies…",
                lambda w: w.dataset.exclude_extras(), needs=(_CHECKED,)),
        SEPARATOR,
        Command("rename_class", "Re&name or Merge a Class…",
                lambda w: edits.rename_class(w.session, w.page), "Ctrl+Shift+E",
                needs=(_HAS_CLASSES,)),
        Command("delete_class", "&Delete a Class…", lambda w: w.dataset.delete_class(),
                needs=(_HAS_CLASSES,)),
        Command("relabel_filtered", "&Relabel What the Filter Holds…",
                lambda w: w.dataset.relabel_filtered(), needs=(_FILTERED,)),
        Command("delete_filtered", "Delete What the &Filter Holds…",
                lambda w: w.dataset.delete_filtered(), needs=(_FILTERED,)),
        Command("clip", "C&lip Labels to Their Images…", lambda w: w.dataset.clip()),
        Command("drop_duplicates", "Drop D&uplicate Labels…",
                lambda w: w.dataset.drop_duplicates()),
        SEPARATOR,
        Command("tag", "&Tag…", lambda w: w.dataset.tag(), "Ctrl+T"),
        Command("untag", "Take &Away a Tag…", lambda w: w.dataset.tag(on=False), "Ctrl+Shift+T",
                needs=(_TAGS,)),
        Command("exclude", "&Image Is Excluded", lambda w: edits.toggle_excluded(w.session),
                "Ctrl+D", checked=lambda w: edits.is_excluded(w.session)),
        Command("export_subset", "&Export the Images That Fit…",
                lambda w: w.dataset.export(w.page.errors.filters.description)),
        SEPARATOR,
        Command("versions", "Compare with an Earlier &Version…", _compare_versions),
    ],
    tr_later("&Audit"): cast(list[Item | None], AUDIT_MENU),
    tr_later("&Repair"): [
        Command("preview_repair", "&Preview the Repair…", lambda w: w.repairing.preview(),
                needs=(_REPAIRABLE,)),
        Command("repair", "&Repair the Mismatch", lambda w: w.repairing.repair(),
                needs=(_REPAIRABLE,)),
        Command("map_classes", "&Map the Predicted Classes…", lambda w: w.repairing.map_classes(),
                needs=(*SCORED, _ALL_READ)),
        SEPARATOR,
        Command("thresholds", tr_later("Confidence &Thresholds per Class…"),
                lambda w: w.tuning.choose_thresholds(), needs=(_HAS_CONFIDENCE,)),
    ],
    tr_later("&Help"): [
        Command("keys", "&Keys and Mouse", lambda w: w.show_keys(), "F1", needs_review=False),
        Command("rebind", "&Change the Keys…", lambda w: w.change_keys(), needs_review=False),
    ],
    tr_later("Lan&guage"): [*map(_language, (None, *words.languages()))],
    tr_later("&Demo"): [*map(_demo, DEMOS)],
}
# fmt: on

"""How verdicts are worded and shown."""

from PySide6.QtGui import QIcon

from labelproof.gui.theme import icon, theme
from labelproof.review.triage import Verdict

VERDICTS = None, *Verdict
"""In the order of the numbers of `Triage.verdicts_for`."""

ICONS = {
    Verdict.MODEL_WRONG: "close-circle",
    Verdict.LABEL_WRONG: "pencil-circle",
    Verdict.UNSURE: "help-circle",
}
_OF_MODELS = {Verdict.MODEL_WRONG: "Model wrong", Verdict.LABEL_WRONG: "Label wrong"}
_OF_PEOPLE = {Verdict.MODEL_WRONG: "Dashed wrong", Verdict.LABEL_WRONG: "Solid wrong"}


def verdict_caption(verdict: Verdict | None, people: bool) -> str:
    """Two annotators are told apart by their lines."""
    return (_OF_PEOPLE if people else _OF_MODELS).get(verdict, verdict.caption) if verdict else ""


def verdict_icon(verdict: Verdict) -> QIcon:
    colours = dict(zip(Verdict, (theme().bad, theme().good, theme().warning), strict=True))
    return icon(ICONS[verdict], colours[verdict])

"""How verdicts are worded and shown."""

from pathlib import Path

from PySide6.QtGui import QIcon

from labelproof.gui.icons import icon
from labelproof.gui.theme import theme
from labelproof.review import Review
from labelproof.review.triage import Verdict

_ICONS = {
    Verdict.MODEL_WRONG: "close-circle",
    Verdict.LABEL_WRONG: "pencil-circle",
    Verdict.UNSURE: "help-circle",
}


def verdict_caption(verdict: Verdict | None, review: Review) -> str:
    if verdict is None or verdict == Verdict.UNSURE:
        return verdict.caption if verdict else ""
    names = (
        [Path(owner.name).stem for owner in review.pair] if review.people else ["Label", "Model"]
    )
    return f"{names[0 if verdict == Verdict.LABEL_WRONG else -1]} wrong"


def verdict_icon(verdict: Verdict) -> QIcon:
    colours = dict(zip(Verdict, (theme().bad, theme().good, theme().warning), strict=True))
    return icon(_ICONS[verdict], colours[verdict])


def comment_icon() -> QIcon:
    return icon("comment-text", theme().accent)

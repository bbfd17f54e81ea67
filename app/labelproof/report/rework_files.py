"""What annotators have to fix: as a table, and as marks in files that their tool imports."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from labelproof import formats
from labelproof.data import boxes
from labelproof.data.columns import ATTRIBUTES
from labelproof.data.objects import Flag, Objects
from labelproof.data.problems import SaveError
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import tr
from labelproof.formats.exporting.conversion import Conversion
from labelproof.formats.safe_writing import explained
from labelproof.formats.syntax.xml_text import markup
from labelproof.report.cards import MAX_PICTURES
from labelproof.report.csv_report import csv_bytes
from labelproof.report.feedback import feedback_names, write_rework
from labelproof.review import ObjectSet, Review
from labelproof.review.mistakes import Mistake
from labelproof.review.recheck import MARK, are_marks

TOOLS = {"cvat": "CVAT", "label-studio": "Label Studio", "labelme": "labelme"}
NOTE = "note"
"""The attribute of a mark that says what to do."""
_HEADINGS = "image annotator kind class object x1 y1 x2 y2 fix comment reviewer"
_SPOT, _INSET = 0.015, 0.01  # of the image's longer side
_ONLY_FOR_SCORING = "class-numbers", "image-ids"
"""Losses that mean nothing to an annotator."""
_CONTROLS = {
    "rectanglelabels": ("RectangleLabels", "Label"),
    "polygonlabels": ("PolygonLabels", "Label"),
    "brushlabels": ("BrushLabels", "Label"),
    "keypointlabels": ("KeyPointLabels", "Label"),
    "labels": ("Labels", "Label"),
    "rectangle": ("Rectangle", ""),
    "polygon": ("Polygon", ""),
    "choices": ("Choices", "Choice"),
    "textarea": ("TextArea", ""),
    "number": ("Number", ""),
    "rating": ("Rating", ""),
}
"""By type of result: Label Studio's control, and the tag of its options."""


def rework_table(review: Review) -> bytes:
    """A CSV file with a row per mistake, by image."""
    rows: list[Sequence[object]] = [_HEADINGS.split()]
    for each in review.audit.rework():
        box = [round(value, 2) for value in each.box] if each.box else [None] * 4
        about = each.kind, each.label, each.cited
        said = _fix(each), each.comment, each.reviewer
        rows.append([review.images.names[each.image], each.annotator, *about, *box, *said])
    return csv_bytes(rows)


def _marked_labels(review: Review, owner: ObjectSet, tool: str, progress: Progress) -> Conversion:
    """All labels as they were delivered, since an import replaces them, and a box per mistake."""
    mistakes = [own for own in review.audit.rework() if not own.target or own.target.owner is owner]
    notes = [": ".join(filter(None, [_fix(each), each.comment])) for each in mistakes]
    # labelme shows a shape's class, but no text beside it.
    names = [f"{MARK}: {note}" if tool == "labelme" else MARK for note in notes]
    labels = {name: at for at, name in enumerate(dict.fromkeys([*review.classes, *names]))}
    places = boxes.from_corners(np.reshape([_place(review, each) for each in mistakes], (-1, 4)))
    marks = Objects.of_boxes([each.image for each in mistakes], [labels[n] for n in names], places)
    if tool != "labelme":
        marks.put(ATTRIBUTES, ATTRIBUTES.of([{NOTE: note} for note in notes]))
    delivered = review.audit.delivered(owner)
    delivered.flags[are_marks(review.classes)[delivered.label]] |= Flag.DELETED  # of the last round
    objects = Objects.joined(delivered, marks)
    return formats.draft(tool, owner.source, objects, list(labels), progress)


def write_rework_files(
    review: Review, folder: Path, tool: str | None = None, progress: Progress = quietly
) -> list[str]:
    """Write a page, `rework.csv` and the files for one of `TOOLS`, into a folder without them.

    Returns sentences about what that tool's format cannot hold of the labels.
    """
    if tool and tool not in TOOLS:
        known = ", ".join(TOOLS)
        raise SaveError(tr("Cannot write {name!r}. Choose from {known}.", name=tool, known=known))
    if (table := folder / "rework.csv").exists():
        raise SaveError(tr("{path} exists already.", path=table))
    review.read_maps(progress=progress)
    sets, losses = review.audit.sets, list[str]()
    for owner, name in zip(sets, feedback_names(sets), strict=True):
        if tool:
            labels = _marked_labels(review, owner, tool, progress)
            _write(labels, folder / name if len(sets) > 1 else folder, progress)
            losses += (loss for loss in labels.losses if loss.code not in _ONLY_FOR_SCORING)
    with explained(folder):
        folder.mkdir(parents=True, exist_ok=True)
    write_rework(review, folder / "rework.html", mistakes := review.audit.rework(), progress)
    if len(mistakes) > MAX_PICTURES:  # a correction is of little use without its picture
        write_rework(review, folder / "rework.zip", mistakes, progress)
    formats.write_atomically(table, rework_table(review))
    return list(dict.fromkeys(losses))


def _write(labels: Conversion, folder: Path, progress: Progress) -> None:
    """labelme needs the photos beside its files, and the other tools have them already."""
    if labels.export.name == "labelme":
        labels.write(folder / "labelme", progress=progress, photos="copy")
    elif labels.export.name == "cvat":
        labels.write(folder / "annotations.xml", progress=progress)
    else:
        (path,) = labels.write(folder / "tasks.json", progress=progress)
        interface = _interface(json.loads(path.read_bytes()))
        formats.write_atomically(folder / "labeling-interface.xml", interface)


def _fix(mistake: Mistake) -> str:
    """What is wrong and, if the reviewer has corrected it, what is right."""
    if right := mistake.right:
        return tr("{kind} (should be {right})", kind=mistake.caption, right=right)
    return mistake.caption


def _place(review: Review, mistake: Mistake) -> list[float]:
    """A spot gets a small box, and a whole image one just inside its edges."""
    width, height = size = review.images.size(mistake.image)
    if mistake.box is None:
        inset = min(_INSET * max(size), min(size) / 4)
        return [inset, inset, width - inset, height - inset]
    left, top, right, bottom = mistake.box
    margin = _SPOT * max(size) * (left == right)
    return [
        max(left - margin, 0),
        max(top - margin, 0),
        min(right + margin, width),
        min(bottom + margin, height),
    ]


def _interface(tasks: list[Any]) -> bytes:
    """Label Studio shows only the results that its labeling interface has a control for."""
    options: dict[tuple[str, str, str, bool], dict[str, None]] = {}
    for task in tasks:
        listed = task.get("annotations") or task.get("predictions") or []
        for result in (result for own in listed for result in own.get("result", [])):
            if (kind := result.get("type")) in _CONTROLS:
                value = result["value"]
                is_answer = kind in ("choices", "textarea", "number", "rating")
                per_region = is_answer and not value.keys().isdisjoint(("x", "points", "rle"))
                key = result["from_name"], result["to_name"], kind, per_region
                options.setdefault(key, {}).update(
                    dict.fromkeys(value[kind] if _CONTROLS[kind][1] else ())
                )
    images = dict.fromkeys(image for _, image, *_ in options) or {"image": None}
    field = next((name for name in ("image", "img", "url") if name in tasks[0]["data"]), "image")
    parts = [markup("Image", "", {"name": name, "value": f"${field}"}) for name in images]
    for (name, image, kind, per_region), values in options.items():
        tag, option = _CONTROLS[kind]
        own = {"name": name, "toName": image} | ({"perRegion": "true"} if per_region else {})
        inner = [markup(option, "", {"value": str(value)}) for value in values]
        parts.append(markup(tag, inner or "", own))
    return (markup("View", parts) + "\n").encode()

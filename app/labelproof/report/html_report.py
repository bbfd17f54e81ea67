"""A review as one HTML file that needs nothing else."""

import base64
import hashlib
import html
import io
import math
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import PurePath
from typing import Any, NamedTuple

import jinja2
import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Bools, Ints, descending_order, place_in_run, stable_order
from labelproof.data.parallel import in_parallel
from labelproof.data.resources import resource
from labelproof.data.words import counted, tr
from labelproof.formats.photos import photo_size
from labelproof.metrics.outcomes import Errors, Kind
from labelproof.metrics.protocols import SIZE_NAMES
from labelproof.report import look
from labelproof.report.analysis import TONES, charts
from labelproof.report.contents import (
    Contents,
    change_log,
    corrections,
    since_json,
)
from labelproof.report.crop_drawing import CropWindow
from labelproof.report.crops import Crop, Shape, crop_around, plan_crop, render_crop
from labelproof.report.evaluation import tuning
from labelproof.report.inspection import photo_health
from labelproof.report.plots import plot
from labelproof.report.rows import TYPES, ErrorRow, ErrorType, as_rows, shortener, types_of
from labelproof.report.statistics import Statistics
from labelproof.review import Review
from labelproof.review.notes import Verdict
from labelproof.review.selection import all_findings
from labelproof.review.summaries import caption

STATUSES = {"new": "New", "still_open": "Still open", "fixed": "Fixed"}


@dataclass(frozen=True)
class Wording:
    title: str
    truth: str
    other: str
    types: dict[ErrorType, str]
    verdicts: dict[str, str]
    figures: dict[str, str]
    """Where they differ from `summaries.caption`."""

    def figure(self, name: str) -> str:
        text = self.figures.get(name) or caption(name).replace("_", " ")
        return text.capitalize() if text.islower() else text


def wording_for(review: Review) -> Wording:
    roles = review.roles
    captions = {
        "false_positive": tr("False positive"),
        "miss": tr("Miss"),
        "duplicate_label": tr("Duplicate label"),
        "loose_fit": Kind.LOOSE_FIT.caption,
        "attributes": Kind.ATTRIBUTES.caption,
        **{verdict.value: verdict.caption for verdict in Verdict},
        **{key: tr(caption) for key, caption in roles.captions.items()},
    }
    if roles.are_peers:
        captions[Verdict.MODEL_WRONG] = tr("Annotator is wrong")
        captions[Verdict.LABEL_WRONG] = tr("Reference is wrong")
    if review.task_spec.counts_pixels and review.predictions is not None:
        captions |= {"tp": tr("Right px"), "fp": tr("False px"), "fn": tr("Missed px")}
        captions["miss"] = tr("Wrong region")
    return Wording(
        tr("Label report") if review.predictions is None else tr(roles.report_title),
        tr(roles.sides[0]),
        tr(roles.sides[1]),
        {name: captions[name] for name in TYPES},
        {verdict.value: captions[verdict] for verdict in Verdict},
        captions,
    )


_SIDE = 320
_MOST_GROUPS, _MOST_IN_GROUP = 30, 6  # of copies and faulty photos
_FIXED_SHARE = 0.2  # of `max_errors`, and on top of it


class Card(NamedTuple):
    row: ErrorRow
    jpeg: str
    """In Base64."""
    has_photo: bool


def worst(errors: Errors, noted: Bools, most: int) -> Ints:
    """Errors with a verdict or comment, then the types in turn: most confident, or else largest."""
    order = descending_order(np.nan_to_num(errors.area))
    order = order[descending_order(np.nan_to_num(errors.score[order]))]
    group = ~noted * len(TYPES) + types_of(errors)
    order = order[stable_order(group[order])]
    turn = ~noted[order] * len(order) + place_in_run(group[order])
    return order[stable_order(turn)[:most]]


def make_cards(contents: Contents, noted: Bools) -> list[Card]:
    review, errors = contents.review, contents.errors
    places = worst(errors, noted, contents.max_errors)
    crops = [plan_crop(review, errors, place) for place in places.tolist()]
    order = np.argsort(_repeats(crops) & ~noted[places], kind="stable")
    rows, crops = as_rows(contents.columns(places[order])), [crops[n] for n in order]
    if since := contents.since:
        areas = boxes.areas(boxes.from_corners(since.earlier.corners[since.fixed]))
        fixed = since.fixed[
            descending_order(areas)[: math.ceil(contents.max_errors * _FIXED_SHARE)]
        ]
        for row, image in zip(since.fixed_rows(fixed), since.earlier.image[fixed], strict=True):
            where_it_was = Shape(
                row.box, look.IGNORED, dashed=row.type in ("false_positive", "loose_fit")
            )
            rows.append(row)
            crops.append(crop_around(review, image, [where_it_was]))
    by_photo = sorted(range(len(rows)), key=lambda n: rows[n].image)  # each is decoded once
    drawn = in_parallel(_jpeg, [crops[n] for n in by_photo], "Drawing errors", contents.progress)
    pictures = dict(zip(by_photo, drawn, strict=True))
    return [Card(row, pictures[n], crops[n].photo is not None) for n, row in enumerate(rows)]


def _repeats(crops: list[Crop]) -> Bools:
    """Which show the shapes of an earlier one, as a miss does those of its false positive."""
    first: dict[object, int] = {}
    shown = ((crop.photo, frozenset(crop.shapes)) for crop in crops)
    return np.array([first.setdefault(key, n) != n for n, key in enumerate(shown)], bool)


def _jpeg(crop: Crop) -> str:
    encoded = io.BytesIO()
    picture = render_crop(crop, _SIDE)
    picture.save(
        encoded, "JPEG", quality=70, subsampling=0, optimize=True
    )  # lines need full chroma
    return base64.b64encode(encoded.getvalue()).decode()


_KINDS = {kind.key: kind.caption for kind in Kind}


class Breakdown(NamedTuple):
    type: ErrorType
    total: int
    kinds: list[tuple[str, int]]


def render(contents: Contents, scorecard: dict[str, Any] | None = None) -> Iterator[bytes]:
    """An annotator's `scorecard` makes it feedback."""
    review, words = contents.review, wording_for(contents.review)
    notes = review.triage.notes_for(contents.errors)
    cards = make_cards(contents, np.array([note is not None for note in notes], bool))
    contents.progress("Drawing plots", None)
    scored = review.predictions is not None
    figures = review.metrics | review.overall if scored else {}
    script = resource("report/page.js").read_text("utf-8")
    page = (
        _templates()
        .get_template("page.html")
        .render(
            contents=contents,
            review=review,
            card=scorecard,
            words=words,
            tones=TONES,
            ground=look.GROUND,
            task=tr(review.task_spec.title),
            version=version("labelproof"),
            figures=figures,
            headline=[name for name in review.comparison.headline if name in figures],
            breakdown=_breakdown(contents),
            verdicts={words.verdicts[v]: n for v, n in review.triage.counts().items() if n},
            since=since_json(contents),
            corrections=corrections(review),
            change_log=change_log(review),
            charts=[(chart, plot(chart)) for chart in charts(review) + Statistics(review).charts()],
            findings=all_findings(review),
            photos=photo_health(review),
            pictures=_photo_groups(review),
            classes=review.per_class if scored else Statistics(review).per_class,
            sizes=review.per_size if scored else [],
            cards=cards,
            filters=_filters(cards, words),
            captions={"kind": _KINDS, "status": STATUSES},
            settings=_settings(review, words),
            tuning=tuning(review),
            icon=resource("icon.svg").read_text("utf-8"),
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    )
    yield shortener(review, html.escape)(page).encode(errors="replace")


def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(resource("report")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "number": _number,
        "change": _change,
        "counted": counted,
        "percent": "{:.1%}".format,
        "file_name": lambda path: PurePath(path).name,
    }
    return templates


def _number(value: float | None) -> str:
    return "–" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.3f}"


def _change(now: float | None, before: float | None) -> str:
    if now is None or before is None:
        return "–"
    difference = round(now - before, 3)
    return ("+" if difference > 0 else "−" if difference else "±") + _number(abs(difference))


def _photo_groups(review: Review) -> list[tuple[str, list[tuple[str, str | None, str]]]]:
    """Copies side by side, and faulty photos: a heading, and each one's name, split and JPEG."""
    if not (photos := review.health.photos):
        return []
    survey, leaks = photos.survey, photos.across_splits
    faults = {tr("Blank"): survey.blank, tr("Dark"): survey.dark, tr("Blurred"): survey.blurred}
    groups = [(tr("Copies in different splits"), group) for group in leaks[:_MOST_GROUPS]]
    groups += [
        (tr("Copies"), group) for group in photos.copies[:_MOST_GROUPS] if group not in leaks
    ]
    groups += [(title, np.flatnonzero(has).tolist()) for title, has in faults.items() if has.any()]

    def shown(image: int) -> tuple[str, str | None, str]:
        path = photos.paths[image]
        size = (path and photo_size(path)) or (1, 1)
        window = CropWindow((size[0] - max(size)) / 2, (size[1] - max(size)) / 2, max(size))
        return photos.names[image], photos.splits[image], _jpeg(Crop(path, size, window, ()))

    return [(title, in_parallel(shown, group[:_MOST_IN_GROUP])) for title, group in groups]


def _breakdown(contents: Contents) -> list[Breakdown]:
    types, found = types_of(contents.errors), []
    for number, name in enumerate(TYPES):
        counts = np.bincount(contents.errors.kind[types == number]).tolist()
        kinds = [(Kind(kind).caption, count) for kind, count in enumerate(counts) if count]
        if kinds:
            found.append(Breakdown(name, sum(counts), sorted(kinds, key=lambda kind: -kind[1])))
    return found


def _filters(cards: list[Card], words: Wording) -> dict[str, dict[Any, str]]:
    """For each field on which the cards differ, the values in use and their captions."""
    rows = [card.row for card in cards]
    labels = [row.label for row in rows]
    fields: dict[str, tuple[dict[Any, str], list[str | None]]] = {
        "type": (words.types, [row.type for row in rows]),
        "kind": (_KINDS, [row.kind for row in rows]),
        "class": ({name: name for name in sorted(set(labels), key=str.casefold)}, [*labels]),
        "size": ({name: name.capitalize() for name in SIZE_NAMES}, [row.size for row in rows]),
        "verdict": (words.verdicts | {"none": "None yet"}, [row.verdict or "none" for row in rows]),
        "status": (STATUSES, [row.status for row in rows]),
    }
    return {
        field: {value: text for value, text in captions.items() if value in used}
        for field, (captions, values) in fields.items()
        if len(used := set(values)) > 1
    }


def _settings(review: Review, words: Wording) -> dict[str, str]:
    roles = zip((words.truth, words.other), review.pair, strict=False)
    settings = {role: owner.name for role, owner in roles} | {"Task": tr(review.task_spec.title)}
    if review.predictions is None:
        return settings
    protocol, thresholds = review.comparison.pairing.protocol, review.comparison.thresholds
    if review.task_spec.follows_protocol and not review.roles.has_confidence:
        settings["Matching"] = "Optimal assignment by IoU"
    elif review.task_spec.follows_protocol:
        settings["Protocol"] = protocol.name.upper()
        if protocol.limit:
            scope = "image" if protocol.limit_per_image else "image and class"
            settings["Detection limit"] = f"{protocol.limit:,} per {scope}, for AP and AR only"
    if "iou" in thresholds:
        settings["IoU for a match"] = f"{review.iou:g}"
    if "conf" in thresholds:
        settings["Confidence"] = f"{review.conf:g} or more, for counts and errors; AP uses all"
    if ignored := review.ground_truth.source.ignored_values:
        settings["Ignored value"] = ", ".join(map(str, ignored))
    if notes := review.notes:
        settings[tr("Notes")] = " ".join(notes)
    settings["Repairs"] = "; ".join(edit.name for edit in review.repairs.applied) or "None"
    return settings

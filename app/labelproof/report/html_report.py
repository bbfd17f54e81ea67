"""A review as one HTML file that needs nothing else."""

import base64
import hashlib
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import PurePath
from typing import Any, NamedTuple

import jinja2
import numpy as np

from labelproof.data.resources import resource
from labelproof.data.words import counted
from labelproof.formats import MapSource
from labelproof.metrics.outcomes import Kind
from labelproof.metrics.protocols import SIZE_NAMES
from labelproof.report import look, overview
from labelproof.report.analysis import TONES, charts
from labelproof.report.cards import Card, make_cards
from labelproof.report.contents import Contents
from labelproof.report.plots import plot
from labelproof.report.rows import TYPES, ErrorType, types_of
from labelproof.report.summary import tuning
from labelproof.report.wording import STATUSES, TASKS, Wording, wording_for
from labelproof.review import Review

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
            task=TASKS[review.task],
            version=version("labelproof"),
            figures=figures,
            headline=[name for name in review.comparison.headline if name in figures],
            breakdown=_breakdown(contents),
            verdicts={words.verdicts[v]: n for v, n in review.triage.counts().items() if n},
            since=overview.since(contents),
            corrections=overview.corrections(review),
            change_log=overview.change_log(review),
            charts=[(chart, plot(chart)) for chart in charts(review)] if scored else [],
            classes=review.per_class if scored else overview.labels_per_class(review),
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
    yield page.encode(errors="replace")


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
    settings = {role: owner.name for role, owner in roles} | {"Task": TASKS[review.task]}
    if review.predictions is None:
        return settings
    protocol, thresholds = review.protocol, review.comparison.thresholds
    if review.task in ("boxes", "masks") and review.people:
        settings["Matching"] = "Optimal assignment by IoU"
    elif review.task in ("boxes", "masks"):
        settings["Protocol"] = protocol.name.upper()
        if protocol.limit:
            scope = "image" if protocol.federated else "image and class"
            settings["Detection limit"] = f"{protocol.limit:,} per {scope}, for AP and AR only"
    if "iou" in thresholds:
        settings["IoU for a match"] = f"{review.iou:g}"
    if "conf" in thresholds:
        settings["Confidence"] = f"{review.conf:g} or more, for counts and errors; AP uses all"
    if isinstance(source := review.ground_truth.source, MapSource) and source.ignore is not None:
        settings["Ignored value"] = str(source.ignore)
    settings["Repairs"] = "; ".join(edit.name for edit in review.repairs.applied) or "None"
    return settings

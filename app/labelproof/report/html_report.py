"""A review as a web page that loads nothing: one file, or a folder with its pictures."""

import base64
import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from operator import attrgetter
from pathlib import PurePath
from typing import Any, NamedTuple
from urllib.parse import urlencode

import jinja2
import numpy as np
from markupsafe import Markup

from labelproof.data.arrays import Bytes
from labelproof.data.parallel import in_parallel
from labelproof.data.resources import resource
from labelproof.data.words import language, tr, tr_count, tr_later
from labelproof.formats.photos import photo_size
from labelproof.metrics.outcomes import Kind
from labelproof.metrics.protocols import SIZE_NAMES
from labelproof.report import cards, look
from labelproof.report.analysis import TONES, charts
from labelproof.report.cards import MAX_PICTURES, Card, CardList
from labelproof.report.contents import Contents, change_log, corrections, since_json
from labelproof.report.crops import shown_size, whole_photo
from labelproof.report.error_rows import TYPES, shortener, types_of
from labelproof.report.evaluation import tuning
from labelproof.report.inspection import photo_health
from labelproof.report.overview import ENOUGH_LABELS, Overview
from labelproof.report.pictures import Pictures, crop_jpeg
from labelproof.report.plots import plot
from labelproof.report.statistics import Statistics
from labelproof.report.wording import KIND_COLOURS, Wording, change, goes_by_kind, number
from labelproof.review import Review
from labelproof.review.mistakes import Mistake
from labelproof.review.notes import Verdict
from labelproof.review.selection import all_findings

_CARDS_AT_FIRST, _OTHER_CARDS_AT_FIRST = 300, 24  # the script adds more as they are needed
_MOST_LOGGED = 1000  # lines of the change log
_MOST_GROUPS, _MOST_IN_GROUP = 30, 6  # of copies and faulty photos
_FILTERS = {
    "type": tr_later("Any type"),
    "kind": tr_later("Any kind"),
    "class": tr_later("Any class"),
    "size": tr_later("Any size"),
    "verdict": tr_later("Any verdict"),
    "status": tr_later("Any status"),
}


class KindCounts(NamedTuple):
    caption: str
    total: int
    kinds: list[tuple[str, int, dict[str, str]]]
    """The key of each, its count, and the filter that lists it."""


def render(contents: Contents, scorecard: dict[str, Any] | None = None) -> Iterator[bytes]:
    """One file. An annotator's `scorecard` makes it feedback."""
    yield from (data for _, data in page_of(contents, scorecard, embedded=True).files())


def page_of(contents: Contents, scorecard: dict[str, Any] | None, embedded: bool) -> "ReportPage":
    review, words = contents.review, Wording.of(contents.review)
    most = MAX_PICTURES if embedded and contents.max_errors is None else contents.max_errors
    lists = [
        cards.error_cards(contents, words, most, to_fix=bool(scorecard)),
        cards.fixed_cards(contents, words, most),
    ]
    values = {"breakdown": _breakdown(contents, words), "card": scorecard}
    if scorecard:
        return ReportPage(contents, "feedback.html", lists, embedded, values)
    lists += [cards.flag_cards(review, most), cards.correction_cards(review, most)]
    return ReportPage(
        contents, "report.html", lists, embedded, values | _for_reviewers(contents, words)
    )


def rework_page(contents: Contents, mistakes: Sequence[Mistake], embedded: bool) -> "ReportPage":
    listed = cards.mistake_cards(contents.review, mistakes, MAX_PICTURES if embedded else None)
    counts = Counter(mistake.kind for mistake in mistakes).most_common()
    kinds = [(kind, count, {"kind": kind}) for kind, count in counts]
    values = {
        "to_fix": KindCounts(tr("To fix"), len(mistakes), kinds),
        "image_count": len({mistake.image for mistake in mistakes}),
    }
    return ReportPage(contents, "rework.html", [listed], embedded, values)


class ReportPage:
    """A template with its lists of cards. The templates call its methods."""

    def __init__(
        self,
        contents: Contents,
        template: str,
        lists: Sequence[CardList | None],
        embedded: bool,
        values: Mapping[str, object],
    ) -> None:
        self.contents, self.embedded = contents, embedded
        self.review, self.words = contents.review, Wording.of(contents.review)
        self.lists = {own.key: own for own in lists if own}
        self.pictures = Pictures(self.review, list(self.lists.values()), embedded)
        self._template, self._values = template, values
        self._jpegs: dict[str, bytes] = {}

    def files(self) -> Iterator[tuple[str, bytes]]:
        """By name: any pictures that are not embedded, and last the page."""
        drawn = self.pictures.draw(self.contents.progress)
        if self.embedded:
            self._jpegs = dict(drawn)
        else:
            yield from drawn
        script = resource("report/page.js").read_text("utf-8")
        page = _templates().get_template(self._template)
        parts = page.generate(
            **self._common(),
            **self._values,
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
        yield "index.html", b"".join(part.encode(errors="replace") for part in parts)

    def source_of(self, name: str) -> Markup:
        return _embedded(self._jpegs[name]) if self.embedded else Markup.escape(name)

    def picture_of(self, own: CardList, place: int) -> Markup:
        return self.source_of(Pictures.name_of(own, place))

    def first_cards(self, own: CardList, grouped: bool) -> list[tuple[int, Card]]:
        """Those that are there without the script, which takes their pictures from them."""
        least = _CARDS_AT_FIRST if own.key == "errors" else _OTHER_CARDS_AT_FIRST
        first = list(enumerate(own.cards[: max(own.pictured * self.embedded, least)]))
        return sorted(first, key=lambda placed: placed[1].image) if grouped else first

    def problem_of(self, image: int) -> str:
        if image in self.pictures.unreadable:
            return tr("The photo cannot be read")
        return "" if self.review.images.photos[image] else tr("No photo")

    def filters(self, own: CardList) -> dict[str, tuple[str, dict[str, str]]]:
        """For each field on which the cards differ: its caption, and those of the values in use."""
        words = self.words
        known: dict[str, dict[str, str]] = {
            "type": {} if goes_by_kind(self.review) else {t: words.captions[t] for t in TYPES},
            "kind": words.kinds,
            "size": {name: words.captions[name] for name in SIZE_NAMES},
            "verdict": {v.value: words.captions[v] for v in Verdict} | {"": tr("None yet")},
            "status": {name: words.captions[name] for name in ("new", "still_open")},
        }
        found = {}
        for field, caption in _FILTERS.items():
            used = set(map(attrgetter("label" if field == "class" else field), own.cards))
            captions = known.get(field, {name: name for name in sorted(used, key=str.casefold)})
            options = {value or "none": text for value, text in captions.items() if value in used}
            if len(options) > 1:
                found[field] = tr(caption), options
        return found

    def without_photos(self, own: CardList) -> tuple[int, int]:
        """How many pictures have no photo, and how many were not drawn as theirs is unreadable."""
        images = [card.image for card in own.cards[: own.pictured]]
        missing = sum(self.review.images.photos[image] is None for image in images)
        return missing, sum(image in self.pictures.unreadable for image in images)

    def _common(self) -> dict[str, object]:
        review, contents = self.review, self.contents
        scored = review.predictions is not None
        figures = review.metrics | review.overall if scored else {}
        statuses = Counter(card.status for card in self.lists["errors"].cards)
        since = since_json(contents)
        if since and goes_by_kind(review):
            since |= {name: statuses[name] for name in ("new", "still_open")}
        return {
            "page": self,
            "contents": contents,
            "review": review,
            "words": self.words,
            "scored": scored,
            "tones": TONES | {f"kind-{kind}": colour for kind, colour in KIND_COLOURS.items()},
            "ground": look.GROUND,
            "task": tr(review.task_spec.title),
            "figures": figures,
            "headline": [name for name in review.comparison.headline if name in figures],
            "since": since,
            "created": contents.created,
            "language": language().replace("_", "-"),
            "blank": Card("", 0, "", "", ""),
            "classes": review.per_class if scored else Statistics(review).per_class,
            "shortened": shortener(review),
            "icon": resource("icon.svg").read_text("utf-8"),
            "data": self._data(),
        }

    def _data(self) -> Iterator[Markup]:
        """For the script: every card, and the images that they are on."""
        review, wholes = self.review, self.pictures.wholes
        used = sorted({card.image for own in self.lists.values() for card in own.cards})
        images = {
            image: [
                review.images.names[image],
                *(shown_size(review, image) if image in wholes else review.images.size(image)),
                self.problem_of(image),
                self.source_of(Pictures.name_of_whole(image)) if image in wholes else "",
            ]
            for image in used
        }
        data = {
            "lists": {key: _columns(own.cards) for key, own in self.lists.items()},
            "images": images,
            "captions": self.words.captions,
        }
        return (Markup(part.replace("<", r"\u003c")) for part in _json_parts(data))


def _json_parts(value: object) -> Iterator[str]:
    """Entry by entry, since making one long text would hold up the window."""
    if not isinstance(value, dict) or not value:
        yield json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        return
    for place, (key, entry) in enumerate(value.items()):
        yield f"{',' if place else '{'}{json.dumps(str(key))}:"
        yield from _json_parts(entry)
    yield "}"


def _for_reviewers(contents: Contents, words: Wording) -> dict[str, object]:
    contents.progress(tr("Drawing plots"), None)
    review = contents.review
    scored = review.predictions is not None
    return {
        "overview": Overview.of(words, contents.progress) if scored else None,
        "enough": ENOUGH_LABELS,
        "version": version("labelproof"),
        "total": len(contents.listed(everything=True)),
        "most_logged": _MOST_LOGGED,
        "verdicts": {words.captions[v]: n for v, n in review.triage.counts().items() if n},
        "corrections": corrections(review),
        "change_log": change_log(review),
        "charts": [(own, plot(own)) for own in charts(review) + Statistics(review).charts()],
        "findings": all_findings(review),
        "photos": photo_health(review),
        "photo_groups": _photo_groups(review),
        "sizes": review.per_size if scored else [],
        "settings": _settings(review, words),
        "tuning": tuning(review),
    }


def _columns(rows: Sequence[Card]) -> dict[str, object]:
    """For each field, its distinct values and each card's place among them, if any repeat."""
    columns: dict[str, object] = {}
    for field in Card.__struct_fields__:
        values = list(map(attrgetter(field), rows))
        place = {value: n for n, value in enumerate(dict.fromkeys(values))}
        places = list(map(place.__getitem__, values)) if 1 < len(place) < len(rows) else None
        columns[field] = {"values": list(place), "places": places}
    return {"count": len(rows), "columns": columns}


def _embedded(jpeg: bytes) -> Markup:
    return Markup(f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}")


def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(resource("report")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals |= {"tr": tr, "tr_count": tr_count}
    templates.filters |= {
        "number": number,
        "change": change,
        "query": urlencode,
        "file_name": lambda path: PurePath(path).name,
    }
    return templates


def _photo_groups(review: Review) -> list[tuple[str, list[tuple[str, str | None, Markup]]]]:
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

    def shown(image: int) -> tuple[str, str | None, Markup]:
        path = photos.paths[image]
        crop = whole_photo(path, (path and photo_size(path)) or (1, 1))
        return photos.names[image], photos.splits[image], _embedded(crop_jpeg([crop]))

    return [(title, in_parallel(shown, group[:_MOST_IN_GROUP])) for title, group in groups]


def _breakdown(contents: Contents, words: Wording) -> list[KindCounts]:
    """Of all errors, whatever the filter."""
    errors = contents.everything[contents.listed(everything=True)]
    groups: list[tuple[str, dict[str, str], Bytes]] = [(tr("Errors"), {}, errors.kind)]
    if not goes_by_kind(contents.review):
        types = types_of(errors)
        groups = [
            (words.captions[name], {"type": name}, errors.kind[types == place])
            for place, name in enumerate(TYPES)
        ]
    found = []
    for caption, fields, kinds in groups:
        counts = Counter(dict(enumerate(np.bincount(kinds).tolist()))).most_common()
        keys = [(Kind(kind).key, count) for kind, count in counts if count]
        if rows := [(key, count, fields | {"kind": key}) for key, count in keys]:
            found.append(KindCounts(caption, len(kinds), rows))
    return found


def _settings(review: Review, words: Wording) -> dict[str, str]:
    roles = zip((words.truth, words.other), review.pair, strict=False)
    settings = {role: owner.name for role, owner in roles}
    settings |= {tr("Opened"): review.summary.line, tr("Task"): tr(review.task_spec.title)}
    if review.predictions is None:
        return settings
    protocol, thresholds = review.comparison.pairing.protocol, review.comparison.thresholds
    measure = review.task_spec.measure
    if review.task_spec.follows_protocol and not review.roles.has_confidence:
        settings[tr("Matching")] = tr("Optimal assignment by {measure}", measure=measure)
    elif review.task_spec.follows_protocol:
        settings[tr("Protocol")] = protocol.name.upper()
        if protocol.limit:
            settings[tr("Detection limit")] = (
                tr("{limit:,} per image, for AP and AR only", limit=protocol.limit)
                if protocol.limit_per_image
                else tr("{limit:,} per image and class, for AP and AR only", limit=protocol.limit)
            )
    if "iou" in thresholds:
        settings[tr("{measure} for a match", measure=measure)] = f"{review.iou:g}"
    if "conf" in thresholds:
        counted = tr("{conf:g} or more, for counts and errors; AP uses all", conf=review.conf)
        if per_class := review.thresholds.applied:
            listed = ", ".join(f"{name} {value:g}" for name, value in per_class.items())
            counted = tr("Per class, for counts and errors: {thresholds}", thresholds=listed)
        settings[tr("Confidence")] = counted
    if ignored := review.ground_truth.source.ignored_values:
        settings[tr("Ignored value")] = ", ".join(map(str, ignored))
    if notes := review.notes:
        settings[tr("Notes")] = " ".join(notes)
    settings[tr("Repairs")] = "; ".join(edit.name for edit in review.repairs.applied) or tr("None")
    return settings

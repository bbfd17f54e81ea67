"""The lists of cards on a page: errors, fixed errors, corrections and flags, with their crops."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import msgspec
import numpy as np

from labelproof.data import boxes
from labelproof.data.arrays import Bools, Floats, Ints, descending_order, place_in_run, stable_order
from labelproof.data.objects import Flag, Objects
from labelproof.data.words import tr, tr_later
from labelproof.metrics.outcomes import NOBODY, Errors, Kind
from labelproof.metrics.pairing import TRUTH
from labelproof.metrics.protocols import size_classes
from labelproof.report import look
from labelproof.report.contents import Contents
from labelproof.report.crops import Crop, CropShape, crop_around, plan_crop, shown_size, whole_photo
from labelproof.report.error_rows import TYPES, ErrorRow, as_rows, types_of
from labelproof.report.wording import KIND_COLOURS, Wording
from labelproof.review import Review
from labelproof.review.change_log import LogEntry
from labelproof.review.flags import Flags
from labelproof.review.mistakes import Mistake
from labelproof.review.sets import ReviewObject

MAX_PICTURES = 300
"""Of errors, in one file, unless another number is asked for."""
MAX_CARDS = 200_000
"""In one list."""
_SIDE_SHARE = 0.2  # of the errors' pictures, and on top of them, for each other list
_SPOT = 0.04  # of an image's side: how far the frame around a flagged spot reaches
_BATCH = 4096
_corners_text = "{:z.0f}, {:z.0f}, {:z.0f}, {:z.0f}".format
_NEAR = 0.3  # the IoU from which an object of any class belongs in a fixed error's picture
_FIT_OR_ADD = tr_later("Add this {label}, or fit the nearest one to it.")
_TO_DO = {
    "missing": tr_later("Add this {label}."),
    "not_found": tr_later("Add this {label}."),
    "extra": tr_later("Delete this {label}, or fit it to its object."),
    "wrong_class": tr_later("Change the class to {other}."),
    "loose_fit": tr_later("Fit the dashed outline to the solid one."),
    "attributes": tr_later("Correct the attributes."),
}
_AS_SHOWN = tr_later("Make it as the second picture shows.")
_TO_REWORK = {
    "missing": tr_later("Add this {label}."),
    "extra": tr_later("Delete this {label}."),
    "wrong_class": tr_later("Change the class to {label}."),
    "attribute": tr_later("Correct the attributes."),
}


class Card(msgspec.Struct, gc=False):
    """The page's script knows these fields. All but `image` and `picture` are text."""

    id: str
    image: int
    label: str
    what: str
    box: str
    """Left, top, right and bottom, in whole pixels. Empty for a whole image."""
    cited: str = ""
    score: str = ""
    to_do: str = ""
    reason: str = ""
    comment: str = ""
    type: str = ""
    kind: str = ""
    size: str = ""
    verdict: str = ""
    status: str = ""
    picture: int = 0
    """How many crops it shows: none, one, or one before and one after."""


@dataclass(frozen=True, eq=False)
class CardList:
    key: str
    cards: list[Card]
    total: int
    """More than there are cards, if it is beyond `MAX_CARDS`."""
    pictured: int
    """So many of the first cards are due a picture."""
    plan: Callable[[int], list[Crop]]
    """The crops of the card at a position."""


def box_text(review: Review, box: Sequence[float]) -> str:
    return "" if review.ground_truth.source.labels_images else _corners_text(*box)


def side_share(most: int | None, count: int) -> int:
    return count if most is None else min(math.ceil(most * _SIDE_SHARE), count)


# Errors


def error_cards(contents: Contents, words: Wording, most: int | None, to_fix: bool) -> CardList:
    """`most` is the number of pictures, or None for one each. `to_fix` addresses an annotator."""
    review, listed = contents.review, contents.listed()
    errors = contents.errors[listed]
    noted = np.array([note is not None for note in review.triage.notes_for(errors)], np.bool_)
    order = _worst_first(errors, noted)
    has_picture = np.zeros(len(errors), np.bool_)
    has_picture[_spread(errors, noted, order)[:most]] = True
    order = order[np.argsort(~has_picture[order], kind="stable")][:MAX_CARDS]
    errors, places, cards = errors[order], listed[order], list[Card]()
    for start in range(0, len(places), _BATCH):
        contents.progress(tr("Listing errors"), start / len(places))
        rows = as_rows(contents.columns(places[start : start + _BATCH], for_cards=True))
        images = errors.image[start : start + _BATCH].tolist()
        cards += _cards(words, rows, images, to_fix)
    pictured = min(int(has_picture.sum()), len(cards))
    return CardList("errors", cards, len(listed), pictured, lambda n: [_crop(review, errors, n)])


def _worst_first(errors: Errors, noted: Bools) -> Ints:
    """Errors with a verdict or comment, then the types in turn: most confident, or else largest."""
    order = descending_order(np.nan_to_num(errors.area))
    order = order[descending_order(np.nan_to_num(errors.score[order]))]
    group = ~noted * len(TYPES) + types_of(errors)
    order = order[stable_order(group[order])]
    turn = ~noted[order] * len(order) + place_in_run(group[order])
    return order[stable_order(turn)]


def _spread(errors: Errors, noted: Bools, order: Ints) -> Ints:
    """`order`, rearranged so that any number of the first cover the classes, sizes and kinds.

    After the noted errors come the worst of each kind and size, and of each class. Each group that
    shares all three then gets pictures by the root of its count, so that a common one gets several.
    """
    label, size = errors.label[order], size_classes(errors.area[order])
    sort = (types_of(errors)[order] * len(Kind) + errors.kind[order]) * 4 + size
    _, group, counts = np.unique(label << 16 | sort, return_inverse=True, return_counts=True)
    by_group, turn = stable_order(group), np.empty(len(order))
    turn[by_group] = place_in_run(group[by_group])
    priority = (turn + 0.5) / np.sqrt(counts[group])
    priority[np.unique(label, return_index=True)[1]] = 0
    priority[np.unique(sort, return_index=True)[1]] = -1
    priority[noted[order]] = -2
    return order[np.argsort(priority, kind="stable")]


def _cards(
    words: Wording, rows: list[ErrorRow], images: list[int], to_fix: bool = False
) -> list[Card]:
    review, what = words.review, cache(words.what)
    of_pixels, of_images = review.task_spec.counts_pixels, review.ground_truth.source.labels_images
    return [
        Card(
            row.id,
            image,
            row.label,
            what(row.type, row.kind),
            "" if of_images else _corners_text(*row.box),
            f"#{row.cited}" if row.cited and not (of_pixels or of_images) else "",
            "" if row.score is None else f"{row.score:.2f}",
            _to_do(row) if to_fix and not of_pixels else "",
            row.reason,
            row.comment,
            row.type,
            row.kind,
            row.size or "",
            row.verdict or "",
            row.status or "",
        )
        for row, image in zip(rows, images, strict=True)
    ]


def _to_do(row: ErrorRow) -> str:
    is_near = row.kind == "missing" and row.other_class == row.label
    sentence = _FIT_OR_ADD if is_near else _TO_DO.get(row.kind, "")
    return tr(sentence, label=row.label, other=row.other_class)


def _crop(review: Review, errors: Errors, index: int) -> Crop:
    """The error has the colour of its kind. Between people, what explains it is shown whole."""
    crop, other = plan_crop(review, errors, index), errors.other.item(index)
    if not crop.shapes:
        return crop
    *rest, own = crop.shapes
    colour = KIND_COLOURS.get(Kind(errors.kind[index]).key, own.colour)
    if review.roles.are_peers and other != NOBODY and not errors.are_regions:
        side = 1 - errors.side.item(index)
        objects = review.comparison.pairing.sides[side].objects
        rest = rest or [shape_of(review, objects, other, look.MATCH, side != TRUTH)]
        crop = around_all(review, errors.image.item(index), [*rest, own])
    rest = [replace(shape, colour=look.MATCH) for shape in rest]
    return replace(crop, shapes=(*rest, replace(own, colour=colour)))


def shape_of(
    review: Review, objects: Objects, row: int, colour: str, dashed: bool = False
) -> CropShape:
    box = tuple(boxes.corners(objects.xywh[row]).tolist())
    outline = review.task_spec.outline(objects, row)
    return CropShape(box, colour, dashed, outline, filled=outline is objects.mask[row])


def around_all(review: Review, image: int, shapes: list[CropShape]) -> Crop:
    corners = np.array([shape.box for shape in shapes])
    bounds = (*corners[:, :2].min(axis=0).tolist(), *corners[:, 2:].max(axis=0).tolist())
    return replace(crop_around(review, image, [CropShape(bounds, "", False)]), shapes=tuple(shapes))


def before_and_after(
    review: Review, image: int, before: list[CropShape], after: list[CropShape]
) -> list[Crop]:
    crop = around_all(review, image, before + after)
    return [replace(crop, shapes=tuple(shapes)) for shapes in (before, after)]


# Fixed errors


def fixed_cards(contents: Contents, words: Wording, most: int | None) -> CardList | None:
    """The largest first."""
    if not (since := contents.since) or not len(since.fixed):
        return None
    review, earlier = contents.review, since.earlier
    areas = boxes.areas(boxes.from_corners(earlier.corners[since.fixed]))
    places = since.fixed[descending_order(areas)[:MAX_CARDS]]
    rows, images = since.fixed_rows(places), earlier.image[places].tolist()

    def plan(n: int) -> list[Crop]:
        row, label = rows[n], int(earlier.label[places[n]])
        is_dashed = row.type in ("false_positive", "loose_fit")
        old = CropShape(row.box, KIND_COLOURS.get(row.kind, look.IGNORED), is_dashed)
        now = _shapes_near(review, images[n], label, np.array(row.box))
        labels = [shape for shape in now if is_dashed and not shape.dashed]
        return before_and_after(review, images[n], [*labels, old], now)

    cards = _cards(words, rows, images)
    return CardList("fixed", cards, len(since.fixed), side_share(most, len(cards)), plan)


def _shapes_near(review: Review, image: int, label: int, box: Floats) -> list[CropShape]:
    """Of each set, the counted object that lies most on a box."""
    shapes, xywh = [], boxes.from_corners(box)[None]
    for side, owner in enumerate(review.pair):
        objects, rows = owner.annotations.objects, owner.annotations.rows([image])
        if review.predictions is not None:
            rows = rows[review.comparison.outcomes[side].kind[rows] != Kind.ABSENT.value]
        pairs = boxes.box_intersections(objects.xywh[rows], rows * 0, xywh, np.zeros(1, np.int64))
        ious = pairs.iou * np.where(objects.label[rows[pairs.first]] == label, 3, 1)
        if ious.max(initial=0) >= _NEAR:
            best = int(rows[pairs.first[ious.argmax()]])
            shapes.append(shape_of(review, objects, best, look.MATCH, side != TRUTH))
    return shapes


# Corrections


def correction_cards(review: Review, most: int | None) -> CardList | None:
    """Each object that was edited, as it was at first and as it is now."""
    first: dict[tuple[int, int], tuple[Objects, int]] = {}
    for edit in review.history.done:
        for change in (change for change in edit.changes if not change.is_repair):
            for place, row in enumerate(change.rows.tolist()):
                first.setdefault((change.set, row), (change.before, place))
    numbers = {owner.name: owner.number for owner in review.sets}
    entries = defaultdict[tuple[int, int], list[LogEntry]](list)
    for entry in review.change_log:
        for row in entry.objects:
            entries[numbers[entry.set], row].append(entry)

    def states(number: int, row: int) -> list[tuple[Objects, int]]:
        return [first[number, row], (review.sets[number].annotations.objects, row)]

    def exists(objects: Objects, row: int) -> bool:
        return not objects.flags[row] & Flag.DELETED

    edited = [key for key in first if any(exists(*state) for state in states(*key))]
    cards = []
    for number, row in edited[:MAX_CARDS]:
        owner, (_, (now, _)) = review.sets[number], states(number, row)
        names = (review.classes[objects.label[at]] for objects, at in states(number, row))
        image, own = now.image.item(row), entries[number, row]
        card = Card(
            f"C-{number}-{row}",
            image,
            " → ".join(dict.fromkeys(names)),
            " · ".join(dict.fromkeys(entry.action for entry in own)),
            box_text(review, boxes.corners(now.xywh[row]).tolist()),
            f"#{owner.annotations.cite(row)}",
            reason=owner.name,
            comment="; ".join(dict.fromkeys(entry.comment for entry in own if entry.comment)),
        )
        cards.append(card)

    def plan(n: int) -> list[Crop]:
        before, after = (
            [shape_of(review, *state, colour)] if exists(*state) else []
            for state, colour in zip(states(*edited[n]), (look.MISS, look.MATCH), strict=True)
        )
        return before_and_after(review, cards[n].image, before, after)

    pictured = side_share(most, len(cards))
    return CardList("corrected", cards, len(edited), pictured, plan) if cards else None


# Flags, and what an audit found


def flag_cards(review: Review, most: int | None) -> CardList | None:
    flags = list(Flags(review.workspace))[:MAX_CARDS]
    cards = [
        Card(
            f"F-{place + 1}",
            flag.image,
            flag.target.label if flag.target else _place_name(flag.box),
            flag.caption,
            box_text(review, flag.box) if flag.box else "",
            f"#{flag.target.cited}" if flag.target else "",
            reason=tr("Flagged by {name}.", name=flag.reviewer) if flag.reviewer else "",
            comment=flag.comment,
            kind=flag.kind,
        )
        for place, flag in enumerate(flags)
    ]

    def plan(n: int) -> list[Crop]:
        return [_flag_crop(review, flags[n].image, flags[n].kind, flags[n].target, flags[n].box)]

    return CardList("flags", cards, len(flags), len(cards[:most]), plan) if cards else None


def mistake_cards(review: Review, mistakes: Sequence[Mistake], most: int | None) -> CardList:
    """A correction shows the label as delivered and as it should be."""
    cards = []
    for place, own in enumerate(mistakes[:MAX_CARDS]):
        delivered = "" if own.delivered is None else review.classes[own.delivered.label[0]]
        to_do = "" if own.is_flag else tr(_TO_REWORK.get(own.kind, _AS_SHOWN), label=own.label)
        people = [
            tr("Labelled by {name}.", name=own.annotator) if own.annotator else "",
            tr("Checked by {name}.", name=own.reviewer) if own.reviewer else "",
        ]
        card = Card(
            f"M-{place + 1}",
            own.image,
            delivered or own.label or _place_name(own.box),
            own.caption,
            box_text(review, own.box) if own.box else "",
            f"#{own.cited}" if own.cited else "",
            to_do=" ".join(filter(None, [to_do, *_new_attributes(own)])),
            reason=" ".join(filter(None, people)),
            comment=own.comment,
            kind=own.kind,
        )
        cards.append(card)

    def plan(n: int) -> list[Crop]:
        own = mistakes[n]
        if own.is_flag or review.ground_truth.source.labels_images:
            return [_flag_crop(review, own.image, own.kind, own.target, own.box)]
        before, after = (
            [] if state is None else [shape_of(review, state, 0, colour)]
            for state, colour in (
                (own.delivered, KIND_COLOURS[own.kind]),
                (own.corrected, look.MATCH),
            )
        )
        return before_and_after(review, own.image, before, after)

    return CardList("errors", cards, len(mistakes), len(cards[:most]), plan)


def _new_attributes(mistake: Mistake) -> Iterator[str]:
    for name, value in mistake.new_attributes.items():
        yield tr('"{name}" should be {value}.', name=name, value=value)


def _place_name(box: boxes.Box | None) -> str:
    if box is None:
        return tr("Whole image")
    return tr("Spot") if box[:2] == box[2:] else tr("Region")


def _flag_crop(
    review: Review, image: int, kind: str, target: ReviewObject | None, box: boxes.Box | None
) -> Crop:
    colour = KIND_COLOURS[kind]
    if box is None or review.ground_truth.source.labels_images:
        return whole_photo(review.images.photos[image], shown_size(review, image))
    if target:
        shape = shape_of(review, target.owner.annotations.objects, target.id, colour)
    else:
        reach = _SPOT * max(review.images.size(image)) * (box[:2] == box[2:])
        left, top, right, bottom = box
        shape = CropShape((left - reach, top - reach, right + reach, bottom + reach), colour, True)
    return crop_around(review, image, [shape])

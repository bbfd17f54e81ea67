"""Label maps that are misplaced, blended, or numbered in another way."""

from collections.abc import Iterable, Iterator
from functools import partial

import msgspec
import numpy as np

from labelproof.checks.mismatches import frames
from labelproof.checks.mismatches.class_search import (
    ClassRepair,
    Known,
    Numbering,
    known_orders,
    order_name,
    renumbered,
)
from labelproof.checks.mismatches.class_votes import Ballot, ClassSuggestion, NewNames, Order
from labelproof.checks.mismatches.frames import (
    TURN_NAMES,
    UPRIGHT,
    Framing,
    move_masks,
    size_name,
    sizes_of,
)
from labelproof.checks.mismatches.map_fit import (
    CLOSER_LOOK,
    FIRST_LOOK,
    SIGMAS,
    MapFit,
    MapSearch,
    values_under,
)
from labelproof.checks.mismatches.search import Mismatch, RepairData, Sets, scattered
from labelproof.checks.mismatches.value_search import WHITE, find_odd_values, reviving
from labelproof.data.arrays import Bools, Ints, distinct
from labelproof.data.images import Images
from labelproof.data.label_maps import LabelMap, Segment, positions, untouched_map
from labelproof.data.masks import Size
from labelproof.data.objects import Flag, Objects
from labelproof.data.parallel import in_parallel
from labelproof.data.run_maps import VOID, RunMap
from labelproof.data.words import tr, tr_count, tr_later
from labelproof.formats.maps.scans import MAX_VALUE
from labelproof.formats.maps.value_tables import standard_table
from labelproof.metrics.pairing import PREDICTIONS, TRUTH

_MARGIN = 1.05  # by which another framing must beat plain resizing
_WIDE_LOOK = 120  # images; rare classes need many
_SOUND_AGREEMENT = 0.6
_FEWEST_FOREIGN_IDS = 3

_THIN = 2  # pixels
_LEAST_THIN_SHARE = 0.3  # of the runs
_FEWEST_THIN_RUNS = 50
_FEWEST_STRAY_IDS = 3
_MOST_DETOUR = 0.5  # of what the same ids give in random places


def diagnose_maps(sets: Sets) -> list[Mismatch]:
    if any(found.blocking for side in sets.sides for found in side.source.findings(0)):
        return []  # what the reader refused comes first
    search = _with_maps_repaired(sets)
    undecided = any("mask-values" in each.codes and not each.apply for each in search.found)
    if search.is_pair and not undecided:
        _find_class_mapping(search)
    return search.found


def suggest_map_classes(sets: Sets) -> list[ClassSuggestion]:
    search = _with_maps_repaired(sets)
    counts = _label_counts(search, PREDICTIONS)
    rows = MapFit.of(search, search.sample(_WIDE_LOOK)).votes.suggestions(counts)
    # A repair that is not applied yet may bring a class that the project lacks.
    return [row for row in rows if (row.suggested or 0) < len(sets.classes)]


def _with_maps_repaired(sets: Sets) -> MapSearch:
    """Everything but the order of the classes. Sides that hold objects are left alone."""
    search = MapSearch(sets)
    if TRUTH in search.sources:
        find_odd_values(search)
    for side in search.sources:
        _find_misfits(search, side)
    if search.is_pair:
        _find_turn(search)
    for side in search.sources:
        _find_interpolation(search, side)
    return search


# Maps that are flipped, rotated, or not the size of their image

_FRAMINGS: dict[str, tuple[str, Framing]] = {
    "resize": (tr_later("a resize"), frames.stretched),
    "padding": (tr_later("padding or cropping at the right and the bottom"), frames.padded),
    "margin": (tr_later("padding or cropping on all sides"), frames.centred),
    "letterbox": (tr_later("a letterbox"), frames.letterboxed),
    "padded-resize": (
        tr_later("a resize with padding at the right or the bottom"),
        frames.cornered,
    ),
}


class MapRepair(RepairData, frozen=True, tag="maps"):
    """Move label maps from a frame back into their image, nearest-neighbour."""

    orientation: int = UPRIGHT
    framing: str = "resize"
    resizes: bool = True
    """False if the turn alone gives the maps their size."""
    all_affected: bool = False
    """Otherwise the maps that have their image's size stay."""

    @property
    def frame(self) -> Framing:
        return frames.after_turn(self.orientation, _FRAMINGS[self.framing][1])

    @property
    def codes(self) -> tuple[str, ...]:
        return ("box-flip",) * (self.orientation != UPRIGHT) + ("image-size",) * self.resizes

    @property
    def cause(self) -> str:
        names = {"box-flip": TURN_NAMES.get(self.orientation, "")}
        names["image-size"] = _FRAMINGS[self.framing][0]
        return frames.both([tr(names[code]) for code in self.codes])

    @property
    def name(self) -> str:
        return tr("Undo {cause} in the maps", cause=self.cause)

    def apply(self, sets: Sets, objects: Objects) -> None:
        """Boxes and areas follow, and emptied rows are deleted."""
        images = sets.images
        affected = (_map_sizes(objects, images) != images.sizes).any(axis=1) | self.all_affected
        rows_of: dict[LabelMap, list[int]] = {}
        painted: list[int] = []
        for row in affected[objects.image].nonzero()[0].tolist():
            mask = objects.mask[row]
            (rows_of.setdefault(mask.map, []) if isinstance(mask, Segment) else painted).append(row)

        def move(rows: list[int]) -> None:
            _move_segments(objects, rows, self.frame, images.size(objects.image[rows[0]]))

        in_parallel(move, list(rows_of.values()))
        sizes = sizes_of(objects, images)  # painting is done at the image's size
        move_masks(objects, np.array(painted, np.int64), self.frame(sizes, sizes), images)


def _move_segments(objects: Objects, rows: list[int], framing: Framing, size: Size) -> None:
    segments: list[Segment] = objects.mask[rows].tolist()
    moved = LabelMap(partial(_in_image, segments[0].map, framing, size))
    runs = moved.runs
    owners, areas, bounds = runs.with_values(positions(segments, runs.values)).measure()
    kept = np.array(rows)[owners[owners != VOID]]
    objects.area[rows], objects.xywh[rows] = 0, 0
    objects.area[kept], objects.xywh[kept] = areas[owners != VOID], bounds[owners != VOID]
    objects.flags[np.setdiff1d(rows, kept)] |= Flag.DELETED
    for row, segment in zip(rows, segments, strict=True):
        objects.mask[row] = Segment(moved, segment.values, size, int(objects.area[row]))


def _in_image(source: LabelMap, framing: Framing, size: Size) -> RunMap:
    return RunMap.of(values_under(source.runs, framing, size).T)


def _map_sizes(objects: Objects, images: Images) -> Ints:
    """Judged by one segment per image. The image's size stands in where there is none."""
    sizes = images.sizes.copy()
    for image, row in zip(*np.unique(objects.image, return_index=True), strict=True):
        if isinstance(mask := objects.mask[row], Segment):
            sizes[image] = mask.size
    return sizes


def _find_misfits(search: MapSearch, side: int) -> None:
    """Maps of another size cannot be scored, so the likeliest repair is offered in any case."""
    wanted, own = search.images.sizes, _map_sizes(search.sides[side].objects, search.images)
    misfits = (own != wanted).any(axis=1)
    if not (shown := search.sample(CLOSER_LOOK, misfits) or misfits.nonzero()[0][:1].tolist()):
        return
    message = tr_count(
        "The map of {count:,} image has another size than the image: {own} for {wanted}.",
        "The maps of {count:,} images have another size than the image, "
        "such as {own} for {wanted}.",
        int(misfits.sum()),
        own=size_name(own[shown[0]]),
        wanted=size_name(wanted[shown[0]]),
    )
    repair = MapRepair(side)
    if side == PREDICTIONS and search.is_pair:
        repair = _likeliest(search, shown)
        if repair.orientation != UPRIGHT and _suits_the_rest(search, repair, ~misfits):
            repair = msgspec.structs.replace(repair, all_affected=True)
            shown = search.sample(CLOSER_LOOK)
    elif (own == wanted[:, ::-1])[misfits].all():
        advice = tr("Width and height are swapped. Correct the declared size, or rotate the maps.")
        search.found.append(Mismatch(("image-size",), f"{message} {advice}", side, shown[0]))
        return
    turned = frames.oriented(wanted[misfits].T.astype(float), repair.orientation).size
    repair = msgspec.structs.replace(repair, resizes=bool((turned != own[misfits].T).any()))
    if repair != MapRepair(side):
        best = tr_later("They line up best with the ground truth after undoing {cause}.")
        message += " " + tr(best, cause=repair.cause)
    if (own.prod(axis=1) < wanted.prod(axis=1)).any():
        message += " " + tr("Detail that a smaller map has lost is not restored.")
    search.report(repair.codes, message, repair, shown)


def _find_turn(search: MapSearch) -> None:
    if MapFit.of(search, search.sample(FIRST_LOOK)).is_sound:
        return
    shown = search.sample(CLOSER_LOOK)
    written = MapFit.of(search, shown)
    if written.is_sound:
        return
    turns = (MapRepair(PREDICTIONS, turn, resizes=False, all_affected=True) for turn in TURN_NAMES)
    repair, fit = _best(search, shown, turns)
    if fit.explains(written):
        evidence = _matches(len(fit.votes.image), len(written.votes.image), shown)
        message = tr("After undoing {cause}, {evidence}.", cause=repair.cause, evidence=evidence)
        search.report(repair.codes, message, repair, shown)


def _matches(after: int, before: int, shown: list[int]) -> str:
    return tr_count(
        "{after:,} segments match instead of {before:,}, on {count:,} image",
        "{after:,} segments match instead of {before:,}, on {count:,} images",
        len(shown),
        after=after,
        before=before,
    )


def _likeliest(search: MapSearch, shown: list[int]) -> MapRepair:
    plain = MapFit.of(search, shown)
    repair, fit = _best(search, shown, (MapRepair(PREDICTIONS, UPRIGHT, key) for key in _FRAMINGS))
    if not (fit.is_telling and fit.grade >= _MARGIN * plain.grade):
        repair, fit = MapRepair(PREDICTIONS), plain
    if fit.is_sound:
        return repair
    turns = (MapRepair(PREDICTIONS, turn, key) for key in _FRAMINGS for turn in TURN_NAMES)
    turned, turned_fit = _best(search, shown, turns)
    is_clear = turned_fit.is_sound and turned_fit.far_exceeds(fit)  # even on a single image
    return turned if is_clear or turned_fit.explains(fit) else repair


def _best(
    search: MapSearch, shown: list[int], repairs: Iterable[MapRepair]
) -> tuple[MapRepair, MapFit]:
    fits = ((repair, MapFit.of(search, shown, repair.frame)) for repair in repairs)
    return max(fits, key=lambda entry: entry[1].grade)


def _suits_the_rest(search: MapSearch, repair: MapRepair, rest: Bools) -> bool:
    """Whether the maps of the right size are turned as well, as those of square images may be."""
    shown = search.sample(CLOSER_LOOK, rest)
    return MapFit.of(search, shown, repair.frame).grade > MapFit.of(search, shown).grade


# Maps that were resized or compressed like photos, which blends their ids


def _find_interpolation(search: MapSearch, side: int) -> None:
    if search.sources[side].is_panoptic:  # its reader reports the ids that no segment has
        return
    objects = search.renamed(side)
    if len(distinct(objects.label[~objects.has(Flag.DELETED)])) < _FEWEST_STRAY_IDS:
        return  # as when a repair has put grey levels in two classes
    shown = search.sample(FIRST_LOOK)
    maps = {image: untouched_map(objects.mask[objects.image == image].tolist()) for image in shown}
    strays = {image: _stray_ids(found.runs) for image, found in maps.items() if found}
    blended = [image for image, count in strays.items() if count >= _FEWEST_STRAY_IDS]
    if blended and 2 * len(blended) >= len(strays):
        worst = max(blended, key=strays.__getitem__)
        message = tr(
            "In {blended} of {checked} maps checked, thin bands of up to {ids:,} stray ids line "
            "the edges, as after bilinear resizing or JPEG. Make the maps again: resize them "
            "nearest-neighbour, and save them as PNG.",
            blended=len(blended),
            checked=len(strays),
            ids=strays[worst],
        )
        search.found.append(Mismatch(("mask-interpolated",), message, side, worst))


def _stray_ids(runs: RunMap) -> int:
    """How many ids occur mostly in thin runs, if such runs blend the ids around them.

    A model's specks are thin too, but their ids owe nothing to the order of the classes.
    """
    is_thin = runs.lengths <= _THIN
    thin = is_thin[1:-1].nonzero()[0] + 1
    if len(thin) < max(_FEWEST_THIN_RUNS, _LEAST_THIN_SHARE * len(is_thin)):
        return 0
    low, high = np.sort([runs.values[thin - 1], runs.values[thin + 1]], axis=0)
    ids = runs.values[thin]
    shuffled = ids[scattered(len(ids))]
    detour, by_chance = (np.abs(v - v.clip(low, high)).sum() for v in (ids, shuffled))
    if detour >= _MOST_DETOUR * by_chance:
        return 0
    id_of_run = np.unique(runs.values, return_inverse=True)[1]
    return int((2 * np.bincount(id_of_run, is_thin) > np.bincount(id_of_run)).sum())


# Maps that line up, under values that mean something else


def _find_class_mapping(search: MapSearch) -> None:
    first = MapFit.of(search, search.sample(FIRST_LOOK))
    if first.is_sound and first.votes.mean_agreement >= _SOUND_AGREEMENT:
        return
    if order := _other_cityscapes_ids(search):
        new_names = dict(_orders(search))[order]
        search.classes += sorted(
            {*filter(None, [*new_names, *new_names.values()])} - {*search.classes}
        )
        repair = reviving(search, ClassRepair(PREDICTIONS, new_names, reason="order", order=order))
        message = tr(
            "The predicted values are {order}, and the ground truth has the other kind of ids.",
            order=order_name(order),
        )
        search.report(("class-mapping",), message, repair, search.sample(CLOSER_LOOK))
        return
    closer = MapFit.of(search, search.sample(CLOSER_LOOK))
    if not closer.is_telling or closer.votes.mean_agreement >= _SOUND_AGREEMENT:
        return
    shown = search.sample(_WIDE_LOOK)
    votes, orders = MapFit.of(search, shown).votes, list(_orders(search))
    names = {name for _, new_names in orders for pair in new_names.items() for name in pair if name}
    search.classes += sorted(names.difference(search.classes))
    in_truth, in_use = (_label_counts(search, side) > 0 for side in (TRUTH, PREDICTIONS))
    is_guess = search.sources[PREDICTIONS].guesses_values
    ballot = Ballot(votes, search.classes, in_truth, in_use, is_guess, SIGMAS)
    if not (winner := ballot.winner(orders)):
        return
    counts = ballot.are_right(winner.target).sum(), (votes.predicted == votes.truth).sum()
    repair, message = renumbered(winner, ballot, _matches(*counts, shown))
    if winner.order == ("own", -1):
        message += " " + tr("Training with a reduced zero label has this effect.")
    repair = reviving(search, repair)
    search.report(("class-mapping",), message, repair, shown, is_offered=not winner.unsettled)


def _other_cityscapes_ids(search: MapSearch) -> Order | None:
    """The values in use tell train ids from label ids, however weak the model."""
    labels, train = (standard_table(name).names for name in ("cityscapes", "cityscapes-train"))
    used = search.numbers(PREDICTIONS).keys() - {WHITE}
    for taken, meant, key in (
        (labels, train, "cityscapes-train"),
        (train, labels, "cityscapes-labels"),
    ):
        is_taken = all(search.sources[side].table.names == taken for side in (TRUTH, PREDICTIONS))
        if is_taken and used <= meant.keys() and len(used - taken.keys()) >= _FEWEST_FOREIGN_IDS:
            return (key, 0) if search.sample(FIRST_LOOK) else None
    return None


def _label_counts(search: MapSearch, side: int) -> Ints:
    objects = search.renamed(side)
    return np.bincount(objects.label[~objects.has(Flag.DELETED)], minlength=len(search.classes))


def _orders(search: MapSearch) -> Iterator[tuple[Order, NewNames]]:
    source, predicted = search.sources[TRUTH], search.numbers(PREDICTIONS)
    truth = _scored(search, TRUTH, source.table.names or search.numbers(TRUTH))
    own = _scored(search, PREDICTIONS, search.sources[PREDICTIONS].table.names)
    if not source.table:  # then any number may be a class
        high = [key for key in (*predicted, *truth) if WHITE < key < MAX_VALUE]
        near = {key + step for key in high for step in (-1, 0, 1)}
        own |= _scored(search, TRUTH, [*range(WHITE + 2), *sorted(near)])
    is_void = WHITE not in truth  # even where another value is the one ignored
    stays_void: NewNames = {predicted.pop(WHITE): None} if is_void and WHITE in predicted else {}
    for order, new_names in known_orders(Known(truth | own, truth, [*truth.values()]), predicted):
        yield order, new_names | stays_void


def _scored(search: MapSearch, side: int, keys: Iterable[object]) -> Numbering:
    source = search.sources[side]
    ignored = search.ignored_names(side)
    return {key: source.name_of(key) for key in keys if isinstance(key, int) and key not in ignored}

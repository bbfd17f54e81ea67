"""Boxes that are misread, or in another frame: by their own evidence, or by the other set's."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple, get_args

import numpy as np

from labelproof.checks.mismatches import box_fit
from labelproof.checks.mismatches.box_fit import SIGMAS, Fit, busiest_image, is_significant
from labelproof.checks.mismatches.box_repairs import (
    FRACTION_REACH,
    BoxRepair,
    Reading,
    Units,
    likely_units,
    placements,
    readings,
)
from labelproof.checks.mismatches.frames import (
    corners_of,
    mask_corners,
    paired_iou,
    sizes_of,
    stored,
)
from labelproof.checks.mismatches.search import Mismatch, ObjectSample, Search
from labelproof.checks.mismatches.size_search import photos_disagree
from labelproof.data.arrays import Bools, Floats
from labelproof.data.objects import Flag
from labelproof.data.words import tr, tr_later
from labelproof.formats import Source
from labelproof.metrics.pairing import PREDICTIONS

_FINALISTS = 6
_COST_OF_CAUSE, _COST_OF_VALUE = 1.2, 1.01  # by how much each must raise the grade
_BIAS_MARGIN = 1.1
_FEWEST_EXACT, _EXACT_GRADE = 3, 0.7
_LEAST_MOVE = 8  # pixels; a smaller fitted move is the model's own inaccuracy

_OBJECTS_TRIED = 300
_SLACK = 0.02  # of the image's size
_SAME_OBJECT_IOU = 0.7  # from here on, a box and a mask's bounds agree
_MOST_SOUND_BEFORE, _LEAST_SOUND_AFTER = 0.9, 0.95
_LEAST_GAIN = 0.9  # in grade: about one exact match
_FEWEST_INSIDE_OUT = 4
_INSIDE_OUT_SHARES = 0.01, 0.1  # from which labels, and predictions, are put in order


class _Candidate(NamedTuple):
    repair: BoxRepair
    fit: Fit

    @classmethod
    def of(cls, repair: BoxRepair, sample: ObjectSample) -> "_Candidate":
        return cls(repair, _fit_after(repair, sample))

    @property
    def merit(self) -> float:
        """The grade, discounted so that the simpler of two like explanations wins."""
        causes = self.repair.reading.is_reordered + len(self.repair.cause.codes)
        return self.fit.grade / _COST_OF_CAUSE**causes / _COST_OF_VALUE ** len(self.repair.fitted)


def _fit_after(repair: BoxRepair, sample: ObjectSample) -> Fit:
    if repair.side == PREDICTIONS:
        return Fit(sample, repair.corners(sample.predictions, sample.images))
    truth = replace(sample.truth, xywh=stored(repair.corners(sample.truth, sample.images)))
    return Fit.as_written(sample._replace(truth=truth))


def _mismatch(search: Search, repair: BoxRepair, evidence: str, example: int) -> Mismatch:
    found = Mismatch(repair.codes, repair.with_evidence(evidence), repair.side, example)
    return found.repaired_by(repair.minding_shapes(search), search.sets)


def misplaced_boxes(search: Search) -> Mismatch | None:
    """Predictions that fit the ground truth far better after a repair."""
    sample = search.usual_sample
    written = Fit.as_written(sample)
    candidates = _candidates(sample, search.sides[PREDICTIONS].source)
    finalists = sorted(candidates, key=lambda each: -each.merit)[:_FINALISTS]
    best = max(map(_refined, finalists), key=lambda each: each.merit, default=None)
    if best is None:
        return None
    if not _is_exact(best, written) and (not best.fit.explains(written) or _is_bias(best, written)):
        return None
    evidence, example = best.fit.compared_with(written), best.fit.example_image(written)
    return _mismatch(search, best.repair, evidence, example)


def _candidates(sample: ObjectSample, source: Source) -> Iterator[_Candidate]:
    sizes = sizes_of(sample.predictions, sample.images)
    for reading in readings(source, likely_units(sample.predictions, sample.images)):
        corners = reading.corners(sample.predictions, sizes)
        if np.mean((corners[1] > corners[0]).all(axis=0)) < 0.8:  # it turns boxes inside out
            continue
        if reading.converted or reading.any_corners:  # too rare to come with a second cause
            yield _Candidate.of(BoxRepair(PREDICTIONS, reading), sample)
            continue
        pairs = box_fit.likely_pairs(sample, corners)
        for key, placement in placements(reading.in_fractions, not reading.is_reordered).items():
            if (values := box_fit.elected(placement, pairs)) is not None:
                repair = BoxRepair(PREDICTIONS, reading, key).with_unknowns(values)
                yield _Candidate(repair, box_fit.placed(placement, values, sample, corners))


def _refined(candidate: _Candidate) -> _Candidate:
    repair, sample = candidate.repair, candidate.fit.sample
    sizes = sizes_of(sample.predictions, sample.images)
    corners = repair.reading.corners(sample.predictions, sizes)
    values = box_fit.refined(repair.cause, repair.unknowns, sample, corners)
    return _Candidate.of(repair.with_unknowns(values), sample)


def _is_exact(candidate: _Candidate, written: Fit) -> bool:
    """Whether too few objects for statistics all fit closely, where few did.

    A shift is left out, and so are boxes of one size: there, a model's own error looks the same.
    """
    (repair, fit), truth = candidate, written.sample.truth
    sizes = len(np.unique(truth.xywh[fit.matches.truth, 2:].round(), axis=0))
    is_enough = sizes >= _FEWEST_EXACT + len(repair.fitted) and "box-offset" not in repair.codes
    is_close = fit.grade >= _EXACT_GRADE * fit.most_matches
    return is_enough and is_close and 2 * written.grade < fit.grade and fit.count < 2 * SIGMAS**2


def _is_bias(candidate: _Candidate, written: Fit) -> bool:
    """Whether a model that draws its boxes a little off explains the data as well."""
    fit, rival = candidate.fit, written.without_bias().grade
    if not candidate.repair.fitted:  # a centre taken for a corner is such a bias
        return rival > _BIAS_MARGIN * fit.grade
    moves = np.abs(fit.corners - written.corners).max(axis=(0, 1))[fit.matches.prediction]
    return bool(np.median(moves) < _LEAST_MOVE) or _BIAS_MARGIN * rival > fit.grade


def unsound_boxes(search: Search, side: int) -> Mismatch | None:
    """Boxes that show by themselves that they are misread: they fit neither image nor mask.

    The other set chooses among the readings that fit, and confirms one where boxes are few.
    """
    images = search.images
    framed = images.size_known | ~images.in_pixels
    among = True if framed.all() else framed[search.sides[side].objects.image]
    if not len(objects := search.spread(side, _OBJECTS_TRIED, among)):
        return None
    sizes, masked = sizes_of(objects, images), objects.has(Flag.MASKED)
    options = readings(search.sides[side].source, likely_units(objects, images))
    bounds = mask_corners(objects)
    outlines = bounds, bounds * sizes ** options[0].power
    are_sound = partial(_are_sound, sizes=sizes, outlines=outlines, masked=masked)

    before = are_sound(corners_of(objects.xywh))
    if before.mean() > _MOST_SOUND_BEFORE:
        return None
    sound = {reading: are_sound(reading.corners(objects, sizes)) for reading in options}
    fitting = [reading for reading in options if sound[reading].mean() >= _LEAST_SOUND_AFTER]
    if not fitting:
        return None
    confirmed = _confirmed(search, [BoxRepair(side, reading) for reading in fitting])
    reading = confirmed.reading if confirmed else max(fitting, key=lambda each: sound[each].sum())
    gains = sound[reading].astype(np.int64) - before
    inside_out = (objects.xywh[:, 2:] < 0).any(axis=1).sum()
    mostly_inside_out = inside_out >= max(_FEWEST_INSIDE_OUT, len(objects) / 2)
    is_certain = mostly_inside_out or (reading.power and not reading.is_reordered)
    if not (confirmed or is_certain or is_significant(gains)):
        return None

    evidence = tr(
        tr_later(
            "{after:,} of {count:,} boxes checked fit their image and mask instead of {before:,}"
        )
        if masked.any()
        else tr_later("{after:,} of {count:,} boxes checked fit their image instead of {before:,}"),
        after=sound[reading].sum(),
        count=len(objects),
        before=before.sum(),
    )
    example = busiest_image(objects.image, gains)
    only_swapped = reading.y_first and reading.meant == reading.taken_for and not reading.power
    if only_swapped and photos_disagree(search):  # that is the cause, and is reported as such
        return None
    if only_swapped and not (confirmed or masked.any() or any(images.photos)):
        message = tr(
            "With width and height swapped, {evidence}. Either the declared sizes are swapped, "
            "or the boxes are {reading}.",
            evidence=evidence,
            reading=reading.name,
        )
        return Mismatch(("image-size",), message, side, example, blocking=False)
    return _mismatch(search, BoxRepair(side, reading), evidence, example)


def _confirmed(search: Search, repairs: list[BoxRepair]) -> BoxRepair | None:
    """The repair that turns a poor fit with the other set into a sound one, if any does."""
    if not search.is_pair:
        return None
    written = Fit.as_written(search.usual_sample)
    best = max((_Candidate.of(each, written.sample) for each in repairs), key=lambda c: c.fit.grade)
    gains = best.fit.is_sound and best.fit.grade >= written.grade + _LEAST_GAIN
    return best.repair if gains and not written.is_sound else None


def _are_sound(
    corners: Floats, sizes: Floats, outlines: tuple[Floats, ...], masked: Bools
) -> Bools:
    """`outlines` are the bounds of the masks, in each unit that they may have."""
    start, end = corners
    inside = (start >= -_SLACK * sizes) & (start < end) & (end <= (1 + _SLACK) * sizes)
    on_mask = np.max([paired_iou(corners, bounds) for bounds in outlines], axis=0)
    beyond_first_pixels = (end > FRACTION_REACH).any(axis=0)
    fits_mask = ~masked | (on_mask >= _SAME_OBJECT_IOU)
    return np.asarray(inside.all(axis=0) & beyond_first_pixels & fits_mask)


def inside_out_boxes(search: Search, side: int) -> Mismatch | None:
    """Some boxes with a negative size, as tools write that keep the direction of the drag."""
    present = search.present(side)
    flipped = (search.sides[side].objects.xywh[:, 2:] < 0).any(axis=1) & present
    if not search.is_pair or flipped.sum() <= _INSIDE_OUT_SHARES[side] * present.sum():
        return None
    on = np.bincount(search.sides[side].objects.image, flipped, len(search.images)) > 0
    repair, sample = BoxRepair(side, Reading(any_corners=True)), search.sample(among=on)
    written, fit = Fit.as_written(sample), _fit_after(repair, sample)
    if fit.count <= written.count:
        return None
    return _mismatch(search, repair, fit.compared_with(written), fit.example_image(written))


def recorded_repair(sentence: str, side: int, search: Search) -> BoxRepair | None:
    """The repair that a review file of version 1 names, with the values in that name.

    Those files hold only the English sentence. Where two repairs had one, the better fit wins.
    """
    source, named = search.sides[side].source, []
    unit_names: dict[Units, str] = {"fractions": "fractions of the image", "pixels": "pixels"}
    for reading in (each for units in get_args(Units) for each in readings(source, units)):
        if reading.converted or reading.any_corners:
            continue
        read_as = " in ".join(filter(None, (reading.order, unit_names.get(reading.units))))
        for key, placement in placements(reading.in_fractions).items():
            cause = " and ".join(placement.names)
            parts = read_as and f"read the boxes as {read_as}", cause and f"undo {cause}"
            fitted = _fields_of(" and ".join(filter(None, parts)), sentence.lower())
            named += [] if fitted is None else [BoxRepair(side, reading, key, fitted)]
    if len(named) > 1 and search.is_pair:
        named.sort(key=lambda repair: -_fit_after(repair, search.usual_sample).grade)
    return named[0].minding_shapes(search) if named else None


def _fields_of(form: str, sentence: str) -> dict[str, float] | None:
    """The numbers that make a sentence of a form, if any do."""
    names = re.findall(r"\{(\w+):g\}", form)
    words = map(re.escape, re.split(r"\{\w+:g\}", form))
    if not (match := re.fullmatch(r"(-?[\d.]+(?:e[+-]\d+)?)".join(words), sentence)):
        return None
    fields = dict(zip(names, map(float, match.groups()), strict=True))
    return fields if form.format(**fields) == sentence else None

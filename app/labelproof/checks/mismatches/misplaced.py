"""Predicted boxes that miss the ground truth because they are misread, or in another frame."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from labelproof.checks.mismatches import fitting
from labelproof.checks.mismatches.case import Case, Sample
from labelproof.checks.mismatches.correction import Correction
from labelproof.checks.mismatches.evidence import Fit
from labelproof.checks.mismatches.frames import sizes_of
from labelproof.checks.mismatches.mismatch import Mismatch
from labelproof.checks.mismatches.placements import placements
from labelproof.checks.mismatches.readings import readings
from labelproof.formats import Source
from labelproof.metrics.pairing import PREDICTIONS

_FINALISTS = 6
_COST_OF_CAUSE, _COST_OF_VALUE = 1.2, 1.01  # by how much each must raise the grade
_BIAS_MARGIN = 1.1
_LEAST_MOVE = 8  # pixels; a smaller fitted move is the model's own inaccuracy


class _Candidate(NamedTuple):
    correction: Correction
    fit: Fit

    @property
    def merit(self) -> float:
        """The grade, discounted so that the simpler of two like explanations wins."""
        causes = self.correction.reading.is_reordered + len(self.correction.placement.codes)
        values = len(self.correction.values)
        return self.fit.grade / _COST_OF_CAUSE**causes / _COST_OF_VALUE**values


def misplaced_boxes(case: Case) -> Mismatch | None:
    sample = case.usual_sample
    written = Fit.as_written(sample)
    candidates = sorted(_candidates(sample, case.sides[PREDICTIONS].source), key=lambda c: -c.merit)
    best = max(map(_refined, candidates[:_FINALISTS]), key=lambda c: c.merit, default=None)
    if best is None or not best.fit.explains(written) or _is_bias(best, written):
        return None
    correction = best.correction.minding_masks(case, PREDICTIONS)
    return Mismatch(
        correction.codes,
        f"{correction.condition}, {best.fit.compared_with(written)}.",
        PREDICTIONS,
        correction.repair,
        correction.apply,
        best.fit.example_image(written),
    )


def _candidates(sample: Sample, source: Source) -> Iterator[_Candidate]:
    sizes = sizes_of(sample.predictions, sample.images)
    for reading in readings(source, sample.predictions, sample.images):
        corners = reading.corners(sample.predictions, sizes)
        if np.mean((corners[1] > corners[0]).all(axis=0)) < 0.8:  # it turns boxes inside out
            continue
        pairs = fitting.likely_pairs(sample, corners)
        for placement in placements(reading.in_fractions, in_pairs=not reading.is_reordered):
            if (values := fitting.elected(placement, pairs)) is not None:
                correction = Correction(sample.images, reading, placement, values)
                yield _Candidate(correction, fitting.placed(placement, values, sample, corners))


def _refined(candidate: _Candidate) -> _Candidate:
    correction, sample = candidate.correction, candidate.fit.sample
    sizes = sizes_of(sample.predictions, sample.images)
    corners = correction.reading.corners(sample.predictions, sizes)
    values = fitting.refined(correction.placement, correction.values, sample, corners)
    correction = replace(correction, values=values)
    return _Candidate(correction, Fit(sample, correction.corners(sample.predictions)))


def _is_bias(candidate: _Candidate, written: Fit) -> bool:
    """Whether a model that draws its boxes a little off explains the data as well."""
    fit, rival = candidate.fit, written.without_bias().grade
    if not candidate.correction.placement.start:  # a centre taken for a corner is such a bias
        return rival > _BIAS_MARGIN * fit.grade
    moves = np.abs(fit.corners - written.corners).max(axis=(0, 1))[fit.matches.prediction]
    return bool(np.median(moves) < _LEAST_MOVE) or _BIAS_MARGIN * rival > fit.grade

"""Proofread annotations and model output, with metrics that stay exact as you edit."""

from labelproof.data.problems import (
    AmbiguousFormat,
    Finding,
    InputError,
    LabelproofError,
    LockedError,
    LossySave,
    MeaninglessScore,
    ReviewInUse,
    SaveError,
    UnsavedRepair,
)
from labelproof.metrics.kinds import Kind
from labelproof.report import write_report
from labelproof.review import ObjectSet, Review, ReviewObject
from labelproof.review import open_review as open
from labelproof.review.triage import Verdict

__all__ = [
    "AmbiguousFormat",
    "Finding",
    "InputError",
    "Kind",
    "LabelproofError",
    "LockedError",
    "LossySave",
    "MeaninglessScore",
    "ObjectSet",
    "Review",
    "ReviewInUse",
    "ReviewObject",
    "SaveError",
    "UnsavedRepair",
    "Verdict",
    "open",
    "write_report",
]

"""Proofread annotations and model output, with metrics that stay exact as you edit."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from labelproof.data.problems import (
        AmbiguousFormat,
        AmbiguousInput,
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
    from labelproof.gui import show
    from labelproof.metrics.outcomes import Kind
    from labelproof.report.writing import write_report
    from labelproof.review import ObjectSet, Review, ReviewObject
    from labelproof.review import open_review as open
    from labelproof.review.notes import Verdict

__all__ = [
    "AmbiguousFormat",
    "AmbiguousInput",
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
    "show",
    "write_report",
]

_HOMES = {
    "Kind": "metrics.outcomes",
    "ObjectSet": "review",
    "Review": "review",
    "ReviewObject": "review",
    "Verdict": "review.notes",
    "open": "review",
    "show": "gui",
    "write_report": "report.writing",
}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import a name when it is first used, so that each command loads only what it needs."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        home = import_module(f"{__name__}.{_HOMES.get(name, 'data.problems')}")
        return getattr(home, "open_review" if name == "open" else name)

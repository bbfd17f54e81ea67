"""Semantic segmentation: a class for each pixel."""

from labelproof.checks import set_checks as checks
from labelproof.data.words import tr_later
from labelproof.formats.format import Wants
from labelproof.tasks import masks
from labelproof.tasks.task import Task

TASK = Task(
    name="semantic",
    title=tr_later("Semantic segmentation"),
    fits=lambda sets: all(each.is_map for each in sets),
    wants=Wants(painted_shapes=True),
    similarity=masks.TASK.similarity,
    comparisons={
        "score": "maps.semantic:SemanticComparison",
        "assignment": "maps.semantic:SemanticAgreement",
    },
    analyses=dict.fromkeys(("score", "assignment"), "analysis.analyses:SemanticAnalysis"),
    resampler="versus.resampling:SemanticResampler",
    splitter="versus.errors:RegionSplitter",
    ratings="people.units:rate_pixels",
    habits="people.habits:of_pixels",
    suspects="suspects.whole_images:RegionOpinion",
    checks={"score": (checks.one_sided_classes,), "assignment": ()},
    compares_pixels=True,
    counts_pixels=True,
    scores_stuff=True,
    outline=masks.TASK.outline,
    drawing="map_drawing",
    captions={
        "tp": tr_later("Right px"),
        "fp": tr_later("False px"),
        "fn": tr_later("Missed px"),
        "miss": tr_later("Wrong region"),
    },
    explanations={
        "tp": tr_later("Pixels that are given their labelled class."),
        "fp": tr_later("Pixels that are wrongly given the class."),
        "fn": tr_later("Pixels of the class that are given another."),
        "precision": tr_later("The share of the pixels given a class that are labelled with it."),
        "recall": tr_later("The share of the labelled pixels that are given their class."),
    },
)

"""The classes of whole images, one or several each."""

from labelproof.checks import set_checks as checks
from labelproof.data.words import tr_later
from labelproof.formats.format import Wants
from labelproof.metrics.similarity import BoxGeometry
from labelproof.tasks.task import Task

TASK = Task(
    name="classes",
    title=tr_later("Image classes"),
    fits=lambda sets: (
        all(each.labels_images or each.is_empty for each in sets)
        and any(each.labels_images for each in sets)
    ),
    wants=Wants(image_classes=True),
    similarity=lambda pairing: BoxGeometry(),
    comparisons={
        "score": "classification:ClassComparison",
        "assignment": "classification:ClassAgreement",
    },
    analyses={
        "score": "analysis.image_classes:ClassAnalysis",
        "assignment": "analysis.image_classes:PeopleClassAnalysis",
    },
    resampler="versus.resampling:ClassResampler",
    checks={
        "score": (checks.duplicate_labels, checks.one_sided_classes),
        "assignment": (checks.duplicate_labels,),
    },
    suspects="suspects.whole_images:ClassOpinion",
    habits="people.habits:of_images",
    outline=lambda objects, row: None,
    drawing="class_drawing",
    measure="",
)

"""The options that commands share, and the review that they describe."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any

from labelproof.cli.notices import progress_bar, tell
from labelproof.data.parallel import owns_process
from labelproof.data.problems import InputError
from labelproof.data.progress import quietly
from labelproof.data.words import tr, tr_count
from labelproof.formats import FORMAT_NAMES
from labelproof.metrics.protocols import PROTOCOLS
from labelproof.review import Review, open_review
from labelproof.review.store import places
from labelproof.tasks import TASKS


def value(text: str) -> int:
    """Of a label map. No pixel has -1."""
    return -1 if text == "none" else int(text)


def _numbers(text: str) -> list[float]:
    try:
        return [float(number) for number in text.strip("[]()").split(",")]
    except ValueError:
        message = tr("{text!r} is not numbers with commas between them", text=text)
        raise ArgumentTypeError(message) from None


_OPEN_OPTIONS: dict[str, dict[str, Any]] = {
    "images": {"type": Path, "metavar": "DIR", "help": tr("the photos (default: near the labels)")},
    "task": {"choices": list(TASKS), "help": tr("what to compare (default: from the data)")},
    "protocol": {
        "choices": list(PROTOCOLS),
        "help": tr("how to score (default: coco, or lvis for LVIS)"),
    },
    "iou": {"type": float, "help": tr("overlap that a match needs (default: 0.5)")},
    "conf": {"type": float, "help": tr("confidence from which predictions count (default: 0.25)")},
    "ignore": {
        "type": value,
        "action": "append",
        "metavar": "VALUE",
        "help": tr("unscored in label maps (default: 255), or none; may be repeated"),
    },
    "split": {
        "action": "append",
        "metavar": "NAME",
        "help": tr("a part of the dataset, all, or predicted; may be repeated"),
    },
    "encoding": {"metavar": "NAME", "help": tr("of text files that are not Unicode, such as gbk")},
    "sigmas": {"type": _numbers, "metavar": "A,B,...", "help": tr("of the keypoints, for OKS")},
    "max_dets": {"type": int, "metavar": "N", "help": tr("predictions per image and class in AP")},
    "gt_format": {"choices": FORMAT_NAMES, "metavar": "FORMAT", "help": tr("one of: %(choices)s")},
    "pred_format": {"choices": FORMAT_NAMES, "metavar": "FORMAT", "help": tr("as --gt-format")},
    "gt_classes": {"type": Path, "metavar": "FILE", "help": tr("class names for the ground truth")},
    "pred_classes": {
        "type": Path,
        "metavar": "FILE",
        "help": tr("class names for the predictions"),
    },
    "hierarchy": {"type": Path, "metavar": "FILE", "help": tr("Open Images' hierarchy of classes")},
    "fix": {"action": "store_const", "const": True, "help": tr("repair mismatches, in memory")},
    "as_is": {"action": "store_const", "const": True, "help": tr("score despite a mismatch")},
}


def add_path(parser: ArgumentParser, name: str, nargs: str | None = None) -> None:
    """A file or folder of annotations. All of them end up in `arguments.paths`, in order."""
    action = "extend" if nargs in ("*", "+") else "append"
    parser.add_argument(
        "paths", metavar=name, type=Path, nargs=nargs, action=action, help=tr("file or folder")
    )


def add_open_options(parser: ArgumentParser) -> None:
    for option, settings in _OPEN_OPTIONS.items():
        parser.add_argument("--" + option.replace("_", "-"), **settings)


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help=tr("print one JSON object"))


def given_paths(arguments: Namespace) -> list[Path]:
    return [path for path in arguments.paths or [] if path]


def open_options(arguments: Namespace) -> dict[str, Any]:
    """The keyword arguments for `labelproof.open` that the user gave."""
    return {
        name: value for name in _OPEN_OPTIONS if (value := getattr(arguments, name)) is not None
    }


def open_given(arguments: Namespace, **overrides: Any) -> Review:
    paths, options = given_paths(arguments), open_options(arguments) | overrides
    options["read_only"] = True
    if not places.is_review_file(paths[0]) and "by" not in options:
        options.setdefault("people", False)  # a model's figures, even of sets without confidences
    owns_process.set(arguments.owns_process)
    with progress_bar() as progress:
        review = open_review(*paths, progress=progress, **options)
        if progress is not quietly:  # scoring is most of the wait, so the bar must cover it
            review.comparison.prepare(progress)
    if places.is_review_file(paths[0]):
        tell(*review.journal.notices)
    return review


def open_scored(arguments: Namespace, least: int = 2, **overrides: Any) -> Review:
    """As `open_given`, for a command that needs at least so many sets."""
    review = open_given(arguments, **overrides)
    if len(review.sets) < least:
        raise InputError(
            tr_count(
                "Give the ground truth and then predictions, or a review file with them.",
                "Give the ground truth and then {count} sets of predictions, or a review file with "
                "them.",
                least - 1,
            )
        )
    return review

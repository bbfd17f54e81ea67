"""Annotators' results: as `agree --json` prints them, and as a page of what each should fix."""

import re
from collections.abc import Sequence
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path
from typing import Any

from labelproof.data.problems import SaveError
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import tr
from labelproof.formats import write_atomically
from labelproof.formats.names import made_unique
from labelproof.report import json_report
from labelproof.report.contents import (
    gather,
    since_json,
)
from labelproof.report.evaluation import findings
from labelproof.report.since import is_json_report
from labelproof.report.writing import BUNDLES, check_target, errors_csv, write_bundle
from labelproof.review import ObjectSet, Review
from labelproof.review.mistakes import Mistake


def agreement(review: Review) -> dict[str, Any]:
    team, gold = review.team, review.gold
    return {
        "task": review.task,
        "opened": review.summary.data,
        "iou": review.iou,
        "images": len(review.images),
        "gold": None if gold is None else gold.name,
        "annotators": [owner.name for owner in team.annotators],
        "alpha": team.alpha,
        "pairs": [pair._asdict() for pair in team.pairs],
        "scorecards": [] if gold is None else [scorecard(review, own) for own in team.annotators],
        "per_class": team.per_class,
        "per_image": team.per_image,
        "findings": findings(team.findings),
    }


def scorecard(review: Review, annotator: ObjectSet) -> dict[str, Any]:
    card, habits = review.team.scorecard(annotator), review.team.habits(annotator)
    decided = {"advice": card.advice}
    undecided = dict.fromkeys(["decision", "advice", "more_images"])  # a peer is no yardstick
    return (
        asdict(card)
        | (decided if review.gold else undecided)
        | {"habits": [habit._asdict() for habit in habits]}
    )


AnyPath = str | PathLike[str]


def write_feedback(
    review: Review,
    annotator: ObjectSet,
    path: AnyPath,
    since: AnyPath | None = None,
    progress: Progress = quietly,
) -> dict[str, Any] | None:
    """Write a page, and the JSON that a later call can be given as `since`.

    `path` is an HTML file, a zip file or a folder, and the JSON file goes beside it. `review.team`
    gives the pass mark and the reference. Returns what changed `since`, if given.
    """
    from labelproof.report import html_report

    page = _checked(review, Path(path))
    review.saver.refuse_to_overwrite(beside := page.with_suffix(".json"))
    if beside.exists() and not is_json_report(beside):  # nobody named it or agreed to lose it
        message = tr(
            "The feedback would replace {path}. Choose another name for {page}.",
            path=beside,
            page=page,
        )
        raise SaveError(message)
    card = scorecard(review, annotator)
    with review.team.choosing(annotator):
        old = None if since is None else Path(since)
        to_fix = None if review.task_spec.counts_pixels else review.team.mistakes(annotator)
        contents = gather(review, to_fix, old, None, progress)
        contents = replace(contents, everything=contents.errors)
        report, changes = b"".join(json_report.render(contents, card)), since_json(contents)
        if page.suffix.lower() in BUNDLES:
            files = html_report.page_of(contents, card, embedded=False).files()
            write_bundle(page, files, errors_csv(contents, with_flags=False))
        else:
            write_atomically(page, b"".join(html_report.render(contents, card)))
    write_atomically(beside, report)
    return changes


def write_rework(
    review: Review, path: AnyPath, mistakes: Sequence[Mistake], progress: Progress = quietly
) -> None:
    """A page of what a reviewer corrected or flagged: an HTML file, a zip file or a folder."""
    from labelproof.report.html_report import rework_page

    page = _checked(review, Path(path))
    is_bundle = page.suffix.lower() in BUNDLES
    contents = gather(review, None, None, None, progress)
    files = rework_page(contents, mistakes, embedded=not is_bundle).files()
    if is_bundle:
        write_bundle(page, files)
    else:
        write_atomically(page, b"".join(data for _, data in files))


def _checked(review: Review, page: Path) -> Path:
    if page.suffix.lower() not in (".html", *BUNDLES):
        message = tr("This is a page, so end {path} in .html or .zip, or name a folder.", path=page)
        raise SaveError(message)
    review.saver.refuse_to_overwrite(page)
    check_target(page)
    return page


def feedback_names(annotators: list[ObjectSet]) -> list[str]:
    """A distinct file name for each, without an extension, that any file system accepts."""
    stems = (re.sub(r"\.(json|xml|csv|txt)$", "", owner.name) for owner in annotators)
    safe = [re.sub(r"[^\w-]+", "-", stem).strip("-").lower()[:100] for stem in stems]
    return made_unique([f"feedback-{stem}" for stem in safe], range(1, len(safe) + 1))

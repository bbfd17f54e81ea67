"""Annotators' results: as `agree --json` prints them, and as a page of what each should fix."""

import re
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path
from typing import Any

from labelproof.data.problems import SaveError
from labelproof.data.progress import Progress, quietly
from labelproof.formats import write_atomically
from labelproof.formats.names import made_unique
from labelproof.metrics.outcomes import Errors, Kind
from labelproof.metrics.pairing import TRUTH
from labelproof.report import json_report
from labelproof.report.contents import (
    Contents,
    gather,
    since_json,
)
from labelproof.report.evaluation import findings
from labelproof.report.since import is_json_report
from labelproof.report.writing import MAX_ERRORS
from labelproof.review import ObjectSet, Review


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
    """Write an HTML file, and beside it the JSON that a later call can be given as `since`.

    `review.team` gives the pass mark and the reference. Returns what changed `since`, if given.
    """
    from labelproof.report import html_report

    page = Path(path)
    if page.suffix.lower() != ".html":
        raise SaveError(f"Feedback is written as HTML, so end {page} in .html.")
    for target in page, (beside := page.with_suffix(".json")):
        review.saver.refuse_to_overwrite(target)
    if beside.exists() and not is_json_report(beside):  # nobody named it or agreed to lose it
        raise SaveError(f"The feedback would replace {beside}. Choose another name for {page}.")
    card = scorecard(review, annotator)
    with review.team.choosing(annotator):
        contents = _contents(review, None if since is None else Path(since), progress)
        html = b"".join(html_report.render(contents, card))
        report = b"".join(json_report.render(contents, card))
        changes = since_json(contents)
    write_atomically(page, html)
    write_atomically(beside, report)
    return changes


def feedback_names(annotators: list[ObjectSet]) -> list[str]:
    """A distinct file name for each, without an extension, that any file system accepts."""
    stems = (re.sub(r"\.(json|xml|csv|txt)$", "", owner.name) for owner in annotators)
    safe = [re.sub(r"[^\w-]+", "-", stem).strip("-").lower()[:100] for stem in stems]
    return made_unique([f"feedback-{stem}" for stem in safe], range(1, len(safe) + 1))


def _contents(review: Review, since: Path | None, progress: Progress) -> Contents:
    contents = gather(review, _to_fix(review), since, MAX_ERRORS, progress)
    return replace(contents, total=len(contents.errors), filtered=False)


def _to_fix(review: Review) -> Errors | None:
    """A wrong class once, not from both sides, and none of the reference's own faults."""
    if review.task_spec.counts_pixels:
        return None
    errors = review.comparison.all_errors()
    mirrored = (errors.kind == Kind.WRONG_CLASS.value) & (errors.side == TRUTH)
    return errors[~mirrored & (errors.kind != Kind.DUPLICATE_LABEL.value)]

"""A team of annotators as JSON: what `labelproof agree --json` prints."""

from dataclasses import asdict
from typing import Any

from labelproof.report.summary import findings
from labelproof.review import ObjectSet, Review


def agreement(review: Review) -> dict[str, Any]:
    team, gold = review.team, review.gold
    return {
        "task": review.task,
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

"""Annotators: against a gold set, against each other, and merged by consensus."""

from labelproof.metrics.people.habits import Habit
from labelproof.review.team.consensus import Consensus
from labelproof.review.team.disputes import Dispute, Version
from labelproof.review.team.scorecards import PASS_MARK, Decision, Scorecard
from labelproof.review.team.team import PairAgreement, Team

__all__ = [
    "PASS_MARK",
    "Consensus",
    "Decision",
    "Dispute",
    "Habit",
    "PairAgreement",
    "Scorecard",
    "Team",
    "Version",
]

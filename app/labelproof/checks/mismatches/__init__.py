"""Mismatches that make a score meaningless: their causes, the evidence, and the repairs."""

from labelproof.checks.mismatches.class_search import class_map, with_classes_renamed
from labelproof.checks.mismatches.class_votes import ClassSuggestion
from labelproof.checks.mismatches.diagnosis import (
    diagnose,
    recover_repair,
    repair_from,
    repair_name,
    suggest_class_map,
)
from labelproof.checks.mismatches.search import Mismatch, Repair, RepairValues

__all__ = [
    "ClassSuggestion",
    "Mismatch",
    "Repair",
    "RepairValues",
    "class_map",
    "diagnose",
    "recover_repair",
    "repair_from",
    "repair_name",
    "suggest_class_map",
    "with_classes_renamed",
]

"""Mismatches that make a score meaningless: their causes, the evidence, and the repairs."""

from labelproof.checks.mismatches.class_votes import ClassSuggestion
from labelproof.checks.mismatches.diagnosis import diagnose, suggest_class_map
from labelproof.checks.mismatches.mismatch import Mismatch

__all__ = ["ClassSuggestion", "Mismatch", "diagnose", "suggest_class_map"]

"""The open review: its sets, edits, undo, live figures and saving."""

from labelproof.review.opening import open_review
from labelproof.review.review import Review
from labelproof.review.sets import ObjectSet, ReviewObject

__all__ = ["ObjectSet", "Review", "ReviewObject", "open_review"]

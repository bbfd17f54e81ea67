"""What can become of an object in a comparison."""

from enum import IntEnum


class Kind(IntEnum):
    """From DUPLICATE on, a prediction is a false positive and ground truth is a miss."""

    ABSENT = 0  # deleted, or under the confidence threshold
    MATCH = 1
    IGNORED = 2  # a crowd or a difficult object, or a prediction that one excuses
    DUPLICATE = 3
    WRONG_CLASS = 4
    LOCALISATION = 5
    BOTH = 6
    BACKGROUND = 7
    LOW_CONFIDENCE = 8
    MERGED = 9
    SPLIT = 10
    POOR_BOUNDARY = 11
    SPURIOUS = 12
    NOT_FOUND = 13
    DUPLICATE_LABEL = 14  # only in lists: ground truth that nearly coincides with an earlier object
    MISSING = 15  # between people: only the first set has it
    EXTRA = 16  # between people: only the second set has it
    LOOSE_FIT = 17  # only in lists: a match between people with an IoU under TIGHT_IOU
    ATTRIBUTES = 18  # only in lists: a match between people whose attributes differ

    @property
    def key(self) -> str:
        """The name in JSON and CSV."""
        return self.name.lower()

    @property
    def caption(self) -> str:
        return _CAPTIONS.get(self) or self.name.replace("_", " ").capitalize()


_CAPTIONS = {
    Kind.LOCALISATION: "Poor localisation",
    Kind.BOTH: "Class and location",
    Kind.ATTRIBUTES: "Differing attributes",
}

FIRST_ERROR = Kind.DUPLICATE.value
BACKGROUND_IOU = 0.1
"""Objects that overlap less than this have nothing to do with each other."""
TIGHT_IOU = 0.8
"""A match between people that overlaps less than this is a loose fit."""

"""Leaving out the splits of a dataset that no prediction is about."""

from collections.abc import Sequence

from labelproof.formats.image_pairing import pair
from labelproof.formats.source import Source


def touched_splits(truth: Source, others: Sequence[Source]) -> frozenset[str] | None:
    """The splits that the other sets have images of. None if that is all of them, or none."""
    splits = {entry.split for entry in truth.images}
    if len(splits) < 2:
        return None
    found = (at for source in others for at in pair(source, truth.images)[0].tolist() if at >= 0)
    touched = frozenset(truth.images[at].split for at in found)
    return touched if touched and touched != splits else None


def report_splits(narrowed: Source, whole: Source, used: frozenset[str]) -> None:
    unused = [entry.split for entry in whole.images if entry.split not in used]
    message = (
        f"Only the splits that the predictions touch are scored: {', '.join(sorted(used))}. "
        f"The images of {', '.join(sorted(set(unused)))} are left out."
    )
    narrowed.faults.add("image-pairing", "note", message, (str(whole.path), ""), len(unused))

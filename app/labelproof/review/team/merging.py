"""One object out of several people's versions of it."""

from collections import Counter

import numpy as np

from labelproof.data import boxes, rle
from labelproof.data.masks import Mask, Runs, Size
from labelproof.data.objects import Flag, Objects
from labelproof.data.run_maps import VOID, RunMap
from labelproof.formats.records.base import set_mask

_VOTED_FLAGS = Flag.CROWD, Flag.DIFFICULT, Flag.IGNORED, Flag.STUFF


def merged(versions: Objects, classes: list[str], size: Size, with_mask: bool) -> Objects:
    """The class and the flags by vote, the box by the median of each edge, the mask by pixel."""
    votes = Counter(versions.label.tolist())
    label = min(votes, key=lambda label: (-votes[label], classes[label]))
    box = boxes.from_corners(np.median(boxes.corners(versions.xywh), axis=0))
    result = Objects.of_boxes(versions.image[:1], [label], box)
    for flag in _VOTED_FLAGS:
        if 2 * np.count_nonzero(versions.flags & flag) > len(versions):
            result.flags |= flag
    masks = [mask for mask in versions.mask if mask is not None]
    if with_mask and masks and (mask := voted_mask(masks, size)).area:
        set_mask(result, 0, mask)
    return result


def voted_mask(masks: list[Mask], size: Size) -> Mask:
    """The pixels that most of the masks cover."""
    if all(mask == masks[0] for mask in masks):
        return masks[0]
    ends = [rle.decode([mask.runs(size).counts])[0].cumsum() for mask in masks]
    starts = np.unique(np.concatenate([[0], *ends]))[:-1]
    votes = np.sum([own.searchsorted(starts, "right") % 2 for own in ends], axis=0)
    return RunMap(starts, votes, size).mask(2 * votes > len(masks))


def segments(voted: RunMap, image: int) -> Objects:
    """One object for each class of a map."""
    labels = np.setdiff1d(voted.values, [VOID])
    result = Objects.of_boxes(np.full(len(labels), image), labels, np.zeros((len(labels), 4)))
    result.flags |= Flag.STUFF
    for row, label in enumerate(labels.tolist()):
        set_mask(result, row, voted.mask(voted.values == label))
    return result


def without_overlaps(objects: Objects, size: Size) -> Objects:
    """As a label map needs them: a class of stuff is one segment, and smaller ones keep pixels."""
    taken: Runs | None = None
    stuff: dict[int, int] = {}
    for row in np.lexsort((*objects.xywh.T, objects.area)).tolist():
        own = objects.mask[row].runs(size) if objects.mask[row] else None
        if own is not None and taken is not None:
            own -= taken
        objects.flags[row] |= Flag.DELETED
        if own is None or not own.area:
            continue
        taken = own if taken is None else taken | own
        if objects.flags[row] & Flag.STUFF:
            first = stuff.setdefault(int(objects.label[row]), row)
            row, own = first, own if first == row else own | objects.mask[first]
        objects.flags[row] &= 255 ^ Flag.DELETED
        set_mask(objects, row, own)
    return objects[(~objects.has(Flag.DELETED)).nonzero()[0]]

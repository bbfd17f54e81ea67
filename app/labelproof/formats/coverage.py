"""Which of the ground truth's images the predictions are about: some splits, or only a few."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from labelproof.data.problems import AmbiguousInput
from labelproof.data.words import tr
from labelproof.formats.box_agreement import BoxAgreement
from labelproof.formats.image_pairing import ImagePairing, pair
from labelproof.formats.source import ImageEntry, Source
from labelproof.formats.splits import ALL, PREDICTED
from labelproof.formats.writing import backup_of

_FEWEST_UNCOVERED = 5


def touched_splits(truth: Source, others: Sequence[Source]) -> frozenset[str] | None:
    """The splits that the other sets have images of. None if that is all of them, or none."""
    if len({entry.split for entry in truth.images}) < 2:
        return None
    by_split = defaultdict[str, list[ImageEntry]](list)
    for entry in truth.images:
        by_split[entry.split].append(entry)
    touched = frozenset[str]().union(*(_touched_by(other, truth, by_split) for other in others))
    return touched if touched and len(touched) < len(by_split) else None


def _touched_by(source: Source, truth: Source, by_split: dict[str, list[ImageEntry]]) -> set[str]:
    found = pair(source, truth.images)[0]
    touched = {truth.images[at].split for at in found[found >= 0].tolist()}
    if found.min(initial=0) >= 0:
        return touched
    # Splits may repeat each other's names or ids, which then pair with one split alone.
    rows = np.array([entry.split for entry in truth.images])
    readings = {
        name: np.append(np.flatnonzero(rows == name), -1)[pair(source, own)[0]]
        for name, own in by_split.items()
    }
    counts = {name: np.count_nonzero(reading >= 0) for name, reading in readings.items()}
    if (most := max(counts.values())) <= np.count_nonzero(found >= 0):
        return touched
    fitting = sorted((len(by_split[name]), name) for name in counts if counts[name] == most)
    photos = [entry.photo for entry in truth.images]
    boxes = BoxAgreement(truth, np.arange(len(rows)), source, truth.images, photos)
    for _, name in fitting:
        if all(boxes.prefers(readings[name], readings[n]) for _, n in fitting if n != name):
            return {name}
    (size, name), (next_size, _), *_ = fitting
    if size == most < next_size or 2 * size <= next_size:  # they cover one much more fully
        return {name}
    names = sorted(name for _, name in fitting)
    message = tr(
        "The images of {predictions} fit several splits of {truth}: {splits}. Choose one with "
        "--split.",
        predictions=source.path,
        truth=truth.path,
        splits=", ".join(names),
    )
    raise AmbiguousInput(message, {name: {"split": name} for name in names})


def ask_if_few_are_covered(sources: Sequence[Source], pairing: ImagePairing) -> None:
    """A model may have been run on only some images, or have found nothing on the others."""
    truth, count = sources[0], len(pairing.entries)
    labels = np.bincount(pairing.image_of[0][truth.as_written.image] + 1, minlength=count + 1)[1:]
    labels += truth.is_map  # whose objects are not known yet
    for source, image_of in zip(sources[1:], pairing.image_of[1:], strict=True):
        covered = np.isin(np.arange(count), image_of)
        have, lack = (np.count_nonzero(labels[part]) for part in (covered, ~covered))
        if lack <= have or lack < _FEWEST_UNCOVERED or not covered.any():
            continue
        predicted = np.count_nonzero(image_of[source.as_written.image] >= 0)
        # A model that finds few objects anywhere leaves about this many images without any.
        rate = min(predicted / labels.sum(), 1)
        is_sparse = 2 * predicted <= labels[covered].sum() or not have
        is_weak = predicted and is_sparse and (1 - (1 - rate) ** labels).sum() <= 2 * covered.sum()
        if is_weak or backup_of(source.path).exists():  # a save may have deleted the others
            continue
        chosen = sorted(truth.chosen_splits or [""])
        whole = chosen if all(chosen) else [ALL]
        message = tr(
            "{path} has predictions for only {covered:,} of the {count:,} images of the ground "
            "truth. Choose {some} to score only those, or {whole} to count the objects of the "
            "others as misses.",
            path=source.path,
            covered=covered.sum(),
            count=count,
            some=f"--split {PREDICTED}",
            whole=" ".join(f"--split {name}" for name in whole),
        )
        answers: dict[str, dict[str, object]] = {
            tr("Only the images that have predictions"): {"split": PREDICTED},
            tr("All images, with misses on those that have none"): {"split": whole},
        }
        raise AmbiguousInput(message, answers)

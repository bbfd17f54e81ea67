"""Choosing the order of classes that the votes speak for, if they do."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from labelproof.checks.mismatches.class_orders import NewNames
from labelproof.checks.mismatches.class_votes import Votes
from labelproof.checks.mismatches.evidence import SIGMAS, is_significant
from labelproof.data.arrays import Bools, Ints

NO_CLASS = -1
_FAR_BETTER = 5  # times as many right, among the objects whose class changes
_LEAST_KAPPA = 0.3
_NEARLY_ALL = 0.8
_MOST_CONTRADICTED = 0.05


class Renumbering(NamedTuple):
    target: Ints
    """The label that each predicted label becomes, or NO_CLASS."""
    condition: str
    """The start of a sentence that gives the evidence."""
    repair: str | None
    """None if a person must settle some classes."""
    caveat: str = ""


class Ballot(NamedTuple):
    votes: Votes
    classes: list[str]
    in_truth: Bools
    in_use: Bools
    """Which classes the predictions have."""
    sigmas: float = SIGMAS

    def winner(self, orders: Iterable[tuple[str, NewNames]]) -> Renumbering | None:
        """The best of the known orders or, failing that, whatever order the votes settle."""
        settled = self.votes.settled()
        label_of = {None: NO_CLASS} | {name: label for label, name in enumerate(self.classes)}
        targets = (
            (order, self._target({label_of[old]: label_of[new] for old, new in names.items()}))
            for order, names in orders
        )
        order, target = max(targets, key=lambda entry: self.are_right(entry[1]).sum())
        contradicted = [label for label, meant in settled.items() if target[label] != meant]
        is_consistent = np.isin(self.votes.predicted, contradicted).mean() <= _MOST_CONTRADICTED
        if is_consistent and self._explains(target):
            condition = f"With the class numbers read as {order}"
            return Renumbering(target, condition, f"Read the class numbers as {order}")
        return self._as_settled(settled)

    def are_right(self, target: Ints) -> Bools:
        return np.asarray(target[self.votes.predicted] == self.votes.truth)

    def _target(self, changes: dict[int, int]) -> Ints:
        target = np.arange(len(self.classes))
        target[list(changes)] = list(changes.values())
        return target

    def _as_settled(self, settled: dict[int, int]) -> Renumbering | None:
        target = self._target(settled)
        moved = sorted(label for label, meant in settled.items() if label != meant)
        is_one_confusion = len(moved) == 1 and self.in_truth[moved[0]]
        if is_one_confusion or not self._explains(target):
            return None
        shown = ", ".join(f"{self.classes[m]} as {self.classes[target[m]]}" for m in moved[:3])
        condition = f"With the classes reordered ({shown}{', …' if len(moved) > 3 else ''})"
        used = self.in_use.nonzero()[0].tolist()
        if unsettled := set(used) - settled.keys():
            caveat = f" The matches do not settle {len(unsettled):,} of the {len(used):,} classes."
            return Renumbering(target, condition, None, caveat)
        return Renumbering(target, condition, "Give each class the name of the objects it lies on")

    def _explains(self, target: Ints) -> bool:
        """Whether the objects that get another class fare far better, and better than by luck."""
        truth, predicted = self.votes.truth, self.votes.predicted
        changed = target[predicted] != predicted
        before, after = (predicted == truth)[changed], self.are_right(target)[changed]
        far_better = after.sum() >= _FAR_BETTER * before.sum()
        if not (far_better and is_significant(after * 1 - before, self.sigmas)):
            return False
        if after.mean() >= _NEARLY_ALL and not self.in_truth[predicted[changed]].any():
            return True  # as written they cannot match at all; with one class, a guess is right
        shares = np.bincount(truth, minlength=len(target) + 1) / len(truth)
        guessed = float(shares[target[predicted[changed]]].mean())  # the spare is NO_CLASS's
        noise = np.sqrt(guessed * (1 - guessed) / len(after))
        return bool(after.mean() - guessed > max(_LEAST_KAPPA * (1 - guessed), self.sigmas * noise))

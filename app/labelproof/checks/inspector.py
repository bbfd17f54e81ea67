"""Runs the checks, and keeps their findings true through edits."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from labelproof.checks.object_checks import OBJECT_CHECKS, Batch
from labelproof.checks.set_checks import Fault, SetCheck
from labelproof.data.arrays import Bools, Ints, grown
from labelproof.data.images import Images
from labelproof.data.objects import Flag, Objects
from labelproof.data.parallel import in_parallel
from labelproof.data.problems import Finding
from labelproof.data.words import tr
from labelproof.formats import Side
from labelproof.metrics.comparison import Comparison
from labelproof.metrics.pairing import TRUTH

_BATCH = 2**14


class Inspector:
    def __init__(self, sides: Sequence[Side], images: Images) -> None:
        self._sides = sides
        self._images = images
        self._failed = [np.zeros((0, len(OBJECT_CHECKS)), bool) for _ in sides]
        self._stale: list[list[Ints]] = [[] for _ in sides]

    def touch(self, side: int, rows: Ints) -> None:
        self._stale[side].append(rows)

    def findings(
        self, comparison: Comparison, checks: Sequence[SetCheck], of_pixels: bool
    ) -> list[Finding]:
        """What the readers found and what the checks find now."""
        faults = [*self._object_faults(of_pixels)]
        for check in checks:
            faults += check(comparison)
        findings = self._of_readers()
        findings += [self._placed(fault) for fault in faults if len(fault.rows)]
        return findings

    def blocking(self, of_pixels: bool) -> list[Finding]:
        """The findings that would make a score meaningless. These need no comparison."""
        findings = self._of_readers()
        findings += [
            self._placed(fault) for fault in self._object_faults(of_pixels) if len(fault.rows)
        ]
        return [finding for finding in findings if finding.blocking]

    def _of_readers(self) -> list[Finding]:
        """Without the objects that edits and repairs have mended since."""
        findings = []
        for index, side in enumerate(self._sides):
            for finding in side.source.findings(index):
                rows = finding.objects[~self._are_mended(side, finding)]
                if len(rows) == len(finding.objects):
                    findings.append(finding)
                elif len(rows):
                    findings.append(replace(finding, count=len(rows), objects=rows))
        return findings

    def _are_mended(self, side: Side, finding: Finding) -> Bools:
        rows, first = finding.objects, side.source.as_written
        mended = side.objects.has(Flag.DELETED, rows)
        was_read = rows.max(initial=0) < len(first)  # label maps keep no such copy
        if finding.code == "unknown-class" and len(rows):
            listed = [
                label
                for source in (each.source for each in self._sides)
                for label, key in source.binding.keys.items()
                if key in source.class_names
            ]
            labels = side.objects.label[rows]
            mended |= np.isin(labels, listed) & (labels != first.label[rows] if was_read else True)
        elif finding.code in ("degenerate-shape", "stale-area") and was_read:
            mended |= (side.objects.xywh[rows] != first.xywh[rows]).any(axis=1)
            mended |= side.objects.mask[rows] != first.mask[rows]
        return mended

    def _object_faults(self, of_pixels: bool) -> Iterator[Fault]:
        for side in range(len(self._sides)):
            self._recheck(side)
            for check, failed in zip(OBJECT_CHECKS, self._failed[side].T, strict=True):
                blocking = of_pixels and check.blocks_pixels and len(self._sides) > 1
                rows = failed.nonzero()[0]
                yield Fault(check.code, check.severity, tr(check.message), side, rows, blocking)

    def _recheck(self, side: int) -> None:
        """Check the objects that are new or were touched."""
        objects, known = self._sides[side].objects, len(self._failed[side])
        failed = self._failed[side] = grown(self._failed[side], len(objects), False)
        if self._stale[side]:
            rows = np.concatenate(self._stale[side])
            rows = rows[rows < known]
            failed[rows] = self._failures(side, objects[rows])
            self._stale[side].clear()

        def check_new(start: int) -> None:
            batch = slice(start, start + _BATCH)
            failed[batch] = self._failures(side, objects.view(batch))

        in_parallel(check_new, range(known, len(objects), _BATCH))

    def _failures(self, side: int, objects: Objects) -> Bools:
        batch, exists = Batch(objects, self._images), ~objects.has(Flag.DELETED)
        failed = np.zeros((len(objects), len(OBJECT_CHECKS)), bool)
        for column, check in enumerate(OBJECT_CHECKS):
            has_column = check.column is None or check.column in objects.extra
            if has_column and (side == TRUTH or not check.truth_only):
                failed[:, column] = check.fails(batch) & exists
        return failed

    def _placed(self, fault: Fault) -> Finding:
        rows = np.sort(fault.rows)
        return Finding(
            fault.code,
            fault.severity,
            fault.message,
            *self._sides[fault.side].source.locate(int(rows[0])),
            count=len(fault.rows),
            blocking=fault.blocking,
            side=fault.side,
            objects=rows,
        )

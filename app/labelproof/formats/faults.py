"""Collects what reading finds: one finding per cause, with its count and first place."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from msgspec import Struct

from labelproof.data.arrays import Ints
from labelproof.data.problems import Finding, Severity
from labelproof.data.words import tr

Place = tuple[str, str]
"""A file, and where in it."""
_INVALID = "invalid-record"


class _Fault(Struct):
    first: Finding
    records: list[int]
    count: int = 0


class Faults:
    def __init__(self) -> None:
        self._by_message: dict[str, _Fault] = {}
        self.shown_as = "", ""
        """A temporary folder, and the archive that it stands for."""

    def shown(self, file: str) -> str:
        return file.replace(*self.shown_as)

    def add(
        self,
        code: str,
        severity: Severity,
        message: str,
        place: Place,
        count: int = 1,
        records: Iterable[int] = (),
        blocking: bool = False,
    ) -> None:
        if message not in self._by_message:
            first = Finding(code, severity, message, *place, blocking=blocking)
            self._by_message[message] = _Fault(first, [])
        self._by_message[message].records.extend(records)
        self._by_message[message].count += count

    def invalid(self, cause: str, place: Place, count: int = 1) -> None:
        message = tr("{cause}. Left out of the scores, and kept in the file.", cause=cause)
        self.add(_INVALID, "error", message, place, count)

    def block_on_invalid(self, fewest: int) -> None:
        """Make the invalid records forbid a score, if there are at least `fewest`."""
        invalid = [fault for fault in self._by_message.values() if fault.first.code == _INVALID]
        if sum(fault.count for fault in invalid) >= fewest:
            for fault in invalid:
                message = tr("{fault} No record is valid.", fault=fault.first.message)
                fault.first = replace(fault.first, message=message, blocking=True)

    @property
    def forbid_a_score(self) -> bool:
        return any(fault.first.blocking for fault in self._by_message.values())

    def unscored(self, shapes: str, place: Place, count: int = 1) -> None:
        message = tr("{shapes} are not shown or scored. They are kept on saving.", shapes=shapes)
        self.add("unscored-shape", "note", message, place, count)

    def findings(self, side: int, records: Ints) -> list[Finding]:
        """`records` tells which record of the files each object came from."""
        findings = []
        for fault in self._by_message.values():
            rows = np.flatnonzero(np.isin(records, fault.records))
            first = replace(fault.first, file=self.shown(fault.first.file))
            findings.append(replace(first, count=fault.count, side=side, objects=rows))
        return findings

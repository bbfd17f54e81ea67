"""The findings of the sets that are compared, kept true through edits and repairs."""

from collections.abc import Sequence

from labelproof.checks import Inspector
from labelproof.data.arrays import Ints
from labelproof.data.objects import Objects
from labelproof.data.problems import SEVERITIES, Finding
from labelproof.review.repairs import Repairs
from labelproof.review.scoring import Pair
from labelproof.review.workspace import Workspace


class Findings:
    def __init__(self, workspace: Workspace, repairs: Repairs) -> None:
        self._workspace, self._scoring, self._repairs = workspace, workspace.scoring, repairs
        self._found: dict[object, list[Finding]] = {}
        self._inspectors: dict[Pair, Inspector] = {}
        workspace.dataset.watchers.add(self)

    def all(self) -> list[Finding]:
        scoring, task = self._scoring, self._scoring.task
        if (key := (task, scoring.protocol, scoring.pair)) not in self._found:
            checks = task.checks[scoring.roles.matcher]
            found = self._inspector.findings(scoring.comparison(), checks, task.compares_pixels)
            self._found[key] = self._with_mismatches(found)
        return self._found[key]

    def blocking(self) -> list[Finding]:
        """Those that make the score meaningless. Finding them takes no scoring."""
        found = self._inspector.blocking(self._scoring.task.compares_pixels)
        return [finding for finding in self._with_mismatches(found) if finding.blocking]

    def touch(self, number: int, rows: Ints, states: Sequence[Objects]) -> None:
        for pair, inspector in self._inspectors.items():
            if number in pair:
                inspector.touch(pair.index(number), rows)
        self._found.clear()

    def _with_mismatches(self, findings: list[Finding]) -> list[Finding]:
        """Gravest first. A diagnosis stands in for the blocking symptoms of its own kind."""
        diagnosed = self._repairs.findings()
        codes = {finding.code for finding in diagnosed if finding.blocking}
        findings = diagnosed + [f for f in findings if not (f.blocking and f.code in codes)]
        return sorted(findings, key=lambda f: (not f.blocking, SEVERITIES.index(f.severity)))

    @property
    def _inspector(self) -> Inspector:
        if (pair := self._scoring.pair) not in self._inspectors:
            sides = [owner.read for owner in self._workspace.pair]
            self._inspectors[pair] = Inspector(sides, self._workspace.images)
        return self._inspectors[pair]

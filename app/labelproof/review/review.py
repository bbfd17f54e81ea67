"""One open review. The window, the command line and the Python API are all views of it."""

from functools import cached_property
from typing import TYPE_CHECKING

from labelproof.data.problems import Finding
from labelproof.metrics.comparison import Comparison, Figures
from labelproof.metrics.protocols import Protocol
from labelproof.review import summaries
from labelproof.review.change_log import LogEntry, change_log
from labelproof.review.editor import Editor
from labelproof.review.findings import Findings
from labelproof.review.repairs import Repairs
from labelproof.review.saving import Saver
from labelproof.review.sets import ObjectSet
from labelproof.review.summaries import Row
from labelproof.review.triage import Triage
from labelproof.review.workspace import Workspace
from labelproof.tasks import Task

if TYPE_CHECKING:  # imported when first used, which `labelproof eval` never does
    from labelproof.metrics.analysis.analyses import Analysis
    from labelproof.metrics.versions import Diff
    from labelproof.review.appearance import Appearance
    from labelproof.review.audit import Audit
    from labelproof.review.curation import Curation
    from labelproof.review.flags import Flags
    from labelproof.review.health import Health
    from labelproof.review.store.journal import Journal
    from labelproof.review.suspects import Suspects
    from labelproof.review.team import Team
    from labelproof.review.teamwork import Teamwork
    from labelproof.review.threshold_table import Thresholds
    from labelproof.review.versus import Versus


class Review:
    """Sets of objects on the same images. Every figure is exact after every edit.

    It only gathers its parts under one name. None of them knows of it.
    """

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, dataset, scoring = workspace, workspace.dataset, workspace.scoring
        self.images, self.classes, self.history = dataset.images, dataset.classes, workspace.history
        self.sets, self.gold = workspace.sets, workspace.gold
        self.roles = scoring.roles
        self.splits, self.summary = dataset.project.splits, dataset.project.summary
        self.editor = editor = Editor(workspace)
        self.repairs = Repairs(workspace)
        self.triage = Triage(workspace, editor)
        self.saver = saver = Saver(workspace, self.repairs)
        self._findings = Findings(workspace, self.repairs)

        self.choose, self.choosing = workspace.choose, workspace.choosing
        self.offered_classes = workspace.offered_classes
        self.comparison_with, self.read_maps = workspace.comparison_with, dataset.read_maps
        self.set_task, self.set_protocol = scoring.set_task, scoring.set_protocol
        self.figures_on_original_labels = scoring.figures_on_original_labels

        self.move, self.set_box, self.add_box = editor.move, editor.set_box, editor.add_box
        self.set_label, self.set_crowd = editor.set_label, editor.set_crowd
        self.set_attribute, self.delete = editor.set_attribute, editor.delete
        self.set_corners, self.rotate = editor.set_corners, editor.rotate
        self.set_keypoints, self.add_pose = editor.set_keypoints, editor.add_pose
        self.swap_sides, self.adopt, self.refit = editor.swap_sides, editor.adopt, editor.refit
        self.paint, self.erase, self.add_mask = editor.paint, editor.erase, editor.add_mask
        self.add_polygon, self.set_polygons = editor.add_polygon, editor.set_polygons
        self.merge, self.split, self.paint_ignored = (
            editor.merge,
            editor.split,
            editor.paint_ignored,
        )

        self.save, self.save_as, self.losses = saver.save, saver.save_as, saver.losses
        self.discard_edits = saver.discard_edits

    def copy(self) -> "Review":
        """The sets as they are now, to try something on. It is not meant to be saved."""
        return Review(self.workspace.copy())

    # Sets and settings

    @property
    def ground_truth(self) -> ObjectSet:
        return self.workspace.ground_truth

    @property
    def predictions(self) -> ObjectSet | None:
        return self.workspace.predictions

    @property
    def pair(self) -> tuple[ObjectSet, ...]:
        return self.workspace.pair

    @property
    def task(self) -> str:
        return self.task_spec.name

    @property
    def task_spec(self) -> Task:
        """All that the present task declares."""
        return self.workspace.scoring.task

    @property
    def tasks(self) -> list[str]:
        """The tasks that the data allows."""
        return [task.name for task in self.workspace.scoring.tasks]

    @property
    def protocol(self) -> Protocol:
        return self.workspace.scoring.protocol

    @property
    def iou(self) -> float:
        """The overlap that a match needs."""
        return self.workspace.scoring.iou

    @iou.setter
    def iou(self, value: float) -> None:
        self.workspace.scoring.set_thresholds(value, self.conf)

    @property
    def conf(self) -> float:
        """The confidence from which predictions are counted and listed. AP uses them all."""
        return self.workspace.scoring.conf

    @conf.setter
    def conf(self, value: float) -> None:
        self.workspace.scoring.set_thresholds(self.iou, value)

    # Figures

    @property
    def comparison(self) -> Comparison:
        return self.workspace.comparison

    @property
    def metrics(self) -> Figures:
        return {} if self.predictions is None else self.comparison.figures()

    @property
    def counts(self) -> dict[str, int]:
        sizes = [len(owner) + owner.read.left_out for owner in self.pair]
        found = {
            "images": len(self.images),
            "ground_truth": sizes[0],
            "predictions": sum(sizes[1:]),
        }
        return found if self.predictions is None else found | summaries.counts(self.comparison)

    @property
    def overall(self) -> Figures:
        """TP, FP, FN, precision, recall, F1 and mean IoU at the present thresholds."""
        return summaries.overall(self.comparison)

    @property
    def opening_figures(self) -> Figures:
        return self.workspace.scoring.opening_figures

    @property
    def notes(self) -> list[str]:
        """Sentences on how the figures come about."""
        return self.workspace.scoring.notes

    @property
    def per_class(self) -> list[Row]:
        return summaries.per_class(self.comparison)

    @property
    def per_size(self) -> list[Row]:
        return summaries.per_size(self.comparison)

    @property
    def per_image(self) -> list[Row]:
        return summaries.per_image(self.comparison)

    @property
    def findings(self) -> list[Finding]:
        return self._findings.all()

    @property
    def blocking(self) -> list[Finding]:
        return self._findings.blocking()

    def analysis(self, label: int | None = None, size: int | None = None) -> "Analysis":
        """Of one class and one size, or of all. It is good until the next edit."""
        return self.task_spec.analyse(self.roles, self.comparison, label, size)

    @cached_property
    def curation(self) -> "Curation":
        """Edits of many labels, tags, excluded images and subsets."""
        from labelproof.review.curation import Curation

        return Curation(self.workspace, self.editor, self.saver)

    @cached_property
    def health(self) -> "Health":
        """What stands out in the labels, and the photos' faults and copies."""
        from labelproof.review.health import Health

        return Health(self.workspace, self.curation, self.saver)

    @cached_property
    def flags(self) -> "Flags":
        """On labels, spots, regions and images."""
        from labelproof.review.flags import Flags

        return Flags(self.workspace)

    @cached_property
    def audit(self) -> "Audit":
        """The sample of a delivery, its mistakes, and whether it passes."""
        from labelproof.review.audit import Audit

        return Audit(self.workspace, self.saver)

    @cached_property
    def teamwork(self) -> "Teamwork":
        """Reviewers' names, their shares of the images, and joining their reviews."""
        from labelproof.review.teamwork import Teamwork

        return Teamwork(self.workspace, self.saver)

    def diff(self, old: ObjectSet, new: ObjectSet) -> "Diff":
        """What changed between two sets that are versions of the same labels."""
        from labelproof.metrics.versions import diff

        self.read_maps()
        same_format = old.source.format == new.source.format
        return diff(old.annotations, new.annotations, self.images, same_format)

    @cached_property
    def team(self) -> "Team":
        """Scorecards, habits, agreement and consensus, if the sets are people's."""
        from labelproof.review.team import Team

        return Team(self.workspace, self._findings, self.triage, self.saver)

    def versus(self, first: ObjectSet, second: ObjectSet) -> "Versus":
        """Two models side by side."""
        from labelproof.review.versus import Versus

        return Versus(self.workspace, first, second)

    @cached_property
    def suspects(self) -> "Suspects":
        from labelproof.review.suspects import Suspects

        return Suspects(self.workspace, self.editor, self.appearance)

    @cached_property
    def appearance(self) -> "Appearance":
        from labelproof.review.appearance import Appearance

        return Appearance(self.workspace)

    @cached_property
    def thresholds(self) -> "Thresholds":
        from labelproof.review.threshold_table import Thresholds

        return Thresholds(self.workspace)

    # Edits

    def rename_class(self, old: str, new: str) -> None:
        """Onto the name of another class, this merges the two. Locked sets follow in memory."""
        merged_into = self.editor.rename_class(old, new)
        if merged_into is not None:
            self.repairs.merge_classes(old, merged_into)

    def undo(self) -> bool:
        """Take back the last edit. False if there is none."""
        return self.history.undo() is not None

    def redo(self) -> bool:
        return self.history.redo() is not None

    @property
    def change_log(self) -> list[LogEntry]:
        return change_log(self.workspace)

    @property
    def modified(self) -> bool:
        return any(owner.modified for owner in self.sets)

    @property
    def journal(self) -> "Journal":
        """Keeps the review file, if there is one."""
        return self.saver.journal

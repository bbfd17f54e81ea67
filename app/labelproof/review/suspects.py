"""The likely label errors of a review, their corrections, and what the verdicts on them teach."""

from collections.abc import Callable
from dataclasses import fields, replace

import numpy as np

from labelproof.data.arrays import Ints
from labelproof.data.parallel import in_parallel
from labelproof.data.problems import InputError
from labelproof.data.progress import Progress, quietly
from labelproof.data.words import tr
from labelproof.metrics.comparison import Comparison
from labelproof.metrics.outcomes import NOBODY, error_key, region_key
from labelproof.metrics.pairing import PREDICTIONS, TRUTH
from labelproof.metrics.suspects.by_looks import LookOpinion
from labelproof.metrics.suspects.listing import Opinion, SuspectList, Suspicion
from labelproof.metrics.suspects.pooling import RECENT, HitRate, Lessons, suspects
from labelproof.review.appearance import Appearance
from labelproof.review.editor import Editor
from labelproof.review.notes import WHOLE, Verdict
from labelproof.review.sets import ObjectSet, ReviewObject
from labelproof.review.triage import Triage
from labelproof.review.workspace import Watch, Workspace

_STEPS = "adopt", "change_class", "refit", "delete"
"""By `Suspicion`."""


class Suspects:
    """Every model is heard, and the labels' looks once they are known. Sliders have no effect."""

    def __init__(self, workspace: Workspace, editor: Editor, appearance: Appearance) -> None:
        self._appearance = appearance
        self._workspace, self._editor, self._watch = workspace, editor, Watch(workspace)
        self._triage = Triage(workspace, editor)
        self._opinions: list[Opinion] = []
        self._looks: LookOpinion | None = None
        self._found: SuspectList
        """As the models have it."""
        self._ever: SuspectList
        """Each that was ever found, as it was first, so that a mended one still teaches."""
        self._ranked: SuspectList | None = None
        self._verdicts: dict[int, Verdict] = {}
        self._held = np.empty(0, np.int64)

    @property
    def models(self) -> list[ObjectSet]:
        return self._workspace.models

    @property
    def obstacle(self) -> str | None:
        """Why this review can have no suspects, if that is so."""
        if self.models or self._appearance.is_ready:
            return None
        return tr(
            "Finding likely label errors needs a model's predictions, or a look at the pixels."
        )

    def ranked(self, progress: Progress = quietly) -> SuspectList:
        """Most likely first. The same list is returned until a label or a verdict changes."""
        if obstacle := self.obstacle:
            raise InputError(obstacle)
        thresholds = [self._workspace.comparison_with(m).thresholds for m in self.models[:1]]
        edited = self._watch.edited_images(thresholds, self._appearance.sight)
        if edited is None or not (self._opinions or self._looks):
            self._find_anew(progress)
        elif len(edited):
            fresh = _suspects(self._opinions, self._looks, edited)
            self._found = SuspectList.joined(
                self._found[~np.isin(self._found.image, edited)], fresh
            )
            self._ever, self._ranked = _united(self._ever, fresh), None
        if (verdicts := self._verdicts_by_key()) != self._verdicts or self._ranked is None:
            self._verdicts = verdicts
            self._ranked = self._rank()
        return self._ranked

    def so_far(self, progress: Progress = quietly) -> SuspectList:
        """As `ranked`, but empty while there is neither a model nor a look."""
        if not self.obstacle:
            return self.ranked(progress)
        none = {column.name: np.empty(0, np.int64) for column in fields(SuspectList)}
        return SuspectList(**none | {"xywh": np.empty((0, 4))})  # type: ignore[arg-type]

    def hold(self, keys: Ints) -> None:
        """Keep the rows down to the last of these in their order, whatever is learned next."""
        order = self._held if self._ranked is None else self._ranked.keys
        self._held = order[: np.flatnonzero(np.isin(order, keys)).max(initial=-1) + 1]

    def hit_rate(self) -> HitRate:
        found = self.ranked()
        ever = set(self._ever.keys[np.isin(self._ever.keys, [*self._verdicts])].tolist())
        verdicts = [v for key, v in self._verdicts.items() if key in ever and v != Verdict.UNSURE]
        errors = [verdict == Verdict.LABEL_WRONG for verdict in verdicts]
        waiting = found.strength[~np.isin(found.keys, [*self._verdicts])]
        expected = float(waiting[:RECENT].sum())
        return HitRate(len(errors), sum(errors), sum(errors[-RECENT:]), expected, len(waiting))

    def reason(self, found: SuspectList, index: int) -> str:
        by_models = self._reason_of_models(found, index) if found.votes[index] else ""
        by_looks = self._looks.reason(found, index) if self._looks else ""
        return f"{by_models} {by_looks}".strip()

    def _reason_of_models(self, found: SuspectList, index: int) -> str:
        opinion = next(each for each in self._opinions if each.number == found.set[index])
        if (models := len(self._opinions)) == 1:
            return opinion.reason(found, index, tr("The model"))
        reason = opinion.reason(found, index, self._workspace.sets[opinion.number].name)
        votes = tr(
            "Suspected by {votes} of {models} models.", votes=found.votes[index], models=models
        )
        return f"{reason} {votes}"

    def label(self, found: SuspectList, index: int) -> ReviewObject | None:
        """The suspected label, unless it is missing."""
        if found.side[index] != TRUTH:
            return None
        return ReviewObject(self._workspace.ground_truth, found.id.item(index))

    def prediction(self, found: SuspectList, index: int) -> ReviewObject | None:
        """What the model suggests instead. There is none for a spurious label."""
        if found.suspicion[index] == Suspicion.SPURIOUS_LABEL:
            return None
        return self.evidence(found, index)

    def evidence(self, found: SuspectList, index: int) -> ReviewObject | None:
        """The prediction that the reason names."""
        row = (found.other if found.side[index] == TRUTH else found.id).item(index)
        return None if row == NOBODY else ReviewObject(self._workspace.sets[found.set[index]], row)

    def correction(self, found: SuspectList, index: int) -> str:
        """Exactly what `correct` will do."""
        classes, suspicion = self._workspace.classes, found.suspicion[index]
        label, prediction = self.label(found, index), self.prediction(found, index)
        name, said = classes[found.label[index]], classes[found.suggested[index]]
        if found.are_regions:
            return tr("Paint these {pixels:,.0f} px as {said}", pixels=found.area[index], said=said)
        if label is None:
            return tr("Add it as {name}", name=name)
        if suspicion == Suspicion.WRONG_CLASS:
            return tr("Change it to {said}", said=said)
        if prediction is None:
            return tr("Delete {name} #{id}", name=name, id=label.cited)
        return tr("Fit it to prediction #{other}", other=prediction.cited)

    def correct(self, found: SuspectList, index: int) -> ReviewObject | None:
        """Do what a row suggests, as one undo step that is marked as following the model.

        Returns the label, unless it was deleted.
        """
        if not self._still_stands(found, index):
            raise ValueError(tr("This is no longer a suspect."))
        editor, suspicion = self._editor, Suspicion(found.suspicion[index])
        label, prediction = self.label(found, index), self.prediction(found, index)
        model = found.set.item(index) if found.votes[index] else None
        with self._workspace.history.step(_STEPS[suspicion], copied_from=model):
            if found.are_regions:
                with self._workspace.choosing(self._workspace.sets[found.set[index]]):
                    self._triage.corrections.of(found, index).apply()
            elif label is None:
                return editor.adopt(prediction or [])[0]
            elif suspicion == Suspicion.WRONG_CLASS:
                editor.set_label(label, self._workspace.classes[found.suggested[index]])
            elif prediction:
                editor.refit(label, prediction)
            else:
                editor.delete(label)
        return None if label is None or label.deleted else label

    def judge(
        self, found: SuspectList, verdict: Verdict | None, progress: Progress = quietly
    ) -> None:
        """Give suspects a verdict, or none. A wrong label is also corrected."""
        work, verdict = self._workspace, verdict and Verdict(verdict)
        with work.history.step(verdict or "clear_verdict"):
            for number in np.unique(found.set).tolist():
                with work.choosing(work.sets[number]):
                    self._triage.record(self._triage.subjects(found[found.set == number]), verdict)
            for index in range(len(found)) if verdict == Verdict.LABEL_WRONG else ():
                progress(tr("Correcting labels"), index / len(found))
                if self._still_stands(found, index):  # an earlier one may have mended it
                    self.correct(found, index)

    def _still_stands(self, found: SuspectList, index: int) -> bool:
        now = self.ranked()
        now = now[now.keys == found.keys[index]]
        same = (now.suspicion == found.suspicion[index]) & (now.suggested == found.suggested[index])
        return bool(same.any())

    def _rank(self) -> SuspectList:
        decided = {
            k: v == Verdict.LABEL_WRONG for k, v in self._verdicts.items() if v != Verdict.UNSURE
        }
        judged = self._ever[np.isin(self._ever.keys, [*decided])]
        found = self._found
        if len(judged):
            lessons = Lessons.of(judged, np.array([decided[key] for key in judged.keys.tolist()]))
            found = replace(found, strength=lessons.strengths(found))
        _, before, held = np.intersect1d(self._held, found.keys, True, return_indices=True)
        place = np.full(len(found), len(self._held))
        place[held] = before
        return found[np.lexsort((found.keys, -found.strength, place))]

    def _verdicts_by_key(self) -> dict[int, Verdict]:
        """In the order in which they were given."""
        truth, verdicts = self._workspace.ground_truth, dict[int, Verdict]()
        for (number, row, _, seed), (verdict, _) in self._workspace.notebook.notes.items():
            if verdict is None or (seed != WHOLE) != self._found.are_regions:
                continue
            if number != truth.number:
                verdicts[number << 40 | error_key(PREDICTIONS, row)] = verdict
            elif seed == WHOLE:
                verdicts[error_key(TRUTH, row)] = verdict
            else:
                verdicts[region_key(truth.annotations.objects.image.item(row), seed)] = verdict
        return verdicts

    def _find_anew(self, progress: Progress) -> None:
        """If this is cancelled, there are no opinions."""
        work, self._opinions, self._ranked = self._workspace, [], None
        self._looks, sight = None, self._appearance.sight
        work.dataset.read_maps(progress=progress)
        opinions = self._hear(work.comparison_with, progress)
        progress(tr("Ranking the suspects"), None)
        looks = LookOpinion(sight, work.comparison.pairing, work.pair[-1].number) if sight else None
        self._ever = self._found = _suspects(opinions, looks, None)
        if opinions and work.notebook.notes and work.history.changes(work.ground_truth.number):
            # What was mended in an earlier sitting is only found on the labels as they were.
            earlier = self._hear(self._on_original_labels, progress)
            self._ever = _united(suspects(earlier, None), self._found)
        self._opinions, self._looks, self._held = opinions, looks, self._held[:0]

    def _on_original_labels(self, model: ObjectSet) -> Comparison:
        work, truth = self._workspace, self._workspace.ground_truth
        original = work.history.as_opened(truth.number, truth.annotations.objects)
        now = work.comparison_with(model)
        pairing = replace(now.pairing, truth=now.pairing.truth.holding(original))
        geometry = work.scoring.task.similarity(pairing)
        return type(now)(replace(pairing, geometry=geometry), now.iou, now.confidence)

    def _hear(
        self, compare: Callable[[ObjectSet], Comparison], progress: Progress
    ) -> list[Opinion]:
        task = self._workspace.scoring.task
        compared = [(compare(model), model.number) for model in self.models]
        return in_parallel(lambda each: task.opinion(*each, progress), compared)


def _suspects(
    opinions: list[Opinion], looks: LookOpinion | None, images: Ints | None
) -> SuspectList:
    if looks is None:
        return suspects(opinions, images)
    is_heard = not all(opinion.is_silent for opinion in opinions)
    return looks.added_to(suspects(opinions, images) if is_heard else None, images)


def _united(earlier: SuspectList, later: SuspectList) -> SuspectList:
    new = later[~np.isin(later.keys, earlier.keys)]
    return SuspectList.joined(earlier, new) if len(new) else earlier

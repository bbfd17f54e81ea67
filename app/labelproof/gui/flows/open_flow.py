"""Opening and closing reviews."""

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from labelproof.data.problems import AmbiguousFormat, AmbiguousInput, InputError, SaveError
from labelproof.data.progress import Progress
from labelproof.data.words import tr, tr_count
from labelproof.demo import demo_request
from labelproof.gui.flows.flow import Flow, Host, unsaved_files
from labelproof.gui.flows.open_dialog import Job, OpenDialog
from labelproof.gui.flows.preview_dialog import PreviewDialog
from labelproof.gui.flows.save_flow import SaveFlow
from labelproof.gui.jobs import Cancelled
from labelproof.gui.recent import Request, remember, title_of
from labelproof.gui.session import prepare
from labelproof.gui.widgets import dispose
from labelproof.review import Review, open_review
from labelproof.review.mistakes import field_to_split_by
from labelproof.review.store import places
from labelproof.review.store.offers import Offer
from labelproof.tasks import TASKS

_READING = "images", "gt_format", "gt_classes", "split", "ignore", "encoding"
_HEAD_START = 1.0  # seconds of reading label maps, so that a small set opens on its worst image


def _review_file(request: Request) -> Path:
    paths = [Path(path) for path in request.paths]
    return (
        paths[0] if places.is_review_file(paths[0]) else places.usual_place(paths, request.options)
    )


def load(request: Request, progress: Progress, stored: bool = False) -> Review:
    """The window shows mismatches instead of refusing them, and reads label maps as it goes."""
    options: dict[str, Any] = {"as_is": "mismatches", **request.options}
    options |= {"lazy": True, "progress": progress}
    review = open_review(
        *request.paths, review_file=_review_file(request) if stored else None, **options
    )
    scanner = review.workspace.dataset.scanner
    scanner.with_patches = any(TASKS[name].counts_pixels for name in review.tasks)
    deadline = time.monotonic() + _HEAD_START
    while scanner.pending and time.monotonic() < deadline:
        review.read_maps([*islice(scanner.pending, 16)], progress)
    prepare(review, review.task, progress)
    return review


def try_each(choices: dict[str, Request], side: int, progress: Progress) -> dict[str, Review]:
    """The readings that work. If the predictions are unclear too, the labels are shown alone."""
    readings = {}
    for text, request in choices.items():
        for paths in request.paths, request.paths[: side + 1]:
            with suppress(InputError):
                readings[text] = load(Request(paths, request.options), progress)
                break
    return readings


def _described(offer: Offer) -> str:
    text = tr(
        "The work of {date} on {sources}\nEdits: {edits:,}. Notes: {notes:,}.",
        date=f"{offer.changed:%Y-%m-%d %H:%M}",
        sources=", ".join(offer.sources),
        edits=offer.edits,
        notes=offer.notes,
    )
    by = tr("Reviewed by {names}.", names=", ".join(offer.reviewers))
    return f"{text} {by}" if offer.reviewers else text


class OpenFlow(Flow):
    def __init__(self, host: Host, saving: SaveFlow) -> None:
        super().__init__(host)
        self._saving = saving
        self._request: Request | None = None
        self._demo_folder: TemporaryDirectory[str] | None = None
        self._title = ""
        self.is_borrowed = False
        """Whether the open review belongs to a program that goes on using it."""

    @property
    def can_reopen(self) -> bool:
        return self._request is not None

    def ask_and_open(self, dropped: Sequence[Path] = (), job: Job | None = None) -> None:
        if len(dropped) == 1 and places.is_review_file(dropped[0]):
            self.open(Request.of([*dropped], {}))
            return
        dialog = OpenDialog(self.window, self._request if len(dropped) < 2 else None, job)
        dialog.add_paths(list(dropped))
        while dialog.exec() and not self.open(dialog.request):
            pass  # the dialog comes back as it was, to be corrected
        dispose(dialog)

    def open(self, request: Request) -> bool:
        with self.reporting(tr("The files could not be opened.")):
            discard = self._settle_edits()
            request, review = self._read(request)
            if is_chosen := self._takes_earlier_work(review):
                request, review = self._read(request)
            if field := self._annotator_field(request, review):
                request, review = self._read(request.having(by=field))
            goes_on = self.host.open_session and self.review.journal.path == review.journal.path
            if goes_on:
                self._show(None, None, "")  # the new one has resumed its work
                if discard:
                    review.discard_edits()
            self._take_up(review, quietly=bool(goes_on), restores=bool(goes_on or is_chosen))
            self._show(review, request, title_of([each.name for each in review.sets]), discard)
            self.host.say(" ".join(review.journal.notices) if goes_on else "")
            remember(request)
            return True
        return False

    def open_demo(self, name: str = "boxes") -> None:
        folder = TemporaryDirectory(prefix="labelproof-demo-")

        def write_and_load(progress: Progress) -> Review:
            paths, options = demo_request(name, Path(folder.name), progress)
            return load(Request.of(paths, options), progress)

        with self.reporting(tr("The demo could not be opened.")):
            discard = self._settle_edits()
            self._show(self.job(tr("Opening the demo"), write_and_load), None, tr("Demo"), discard)
            self._demo_folder = folder
            self.host.say(
                tr("This demo is generated and temporary. Press Tab to go through its errors.")
            )
            return
        folder.cleanup()

    def borrow(self, review: Review) -> None:
        def get_ready(progress: Progress) -> None:
            review.read_maps(progress=progress)
            prepare(review, review.task, progress)

        with self.reporting(tr("The review could not be shown.")):
            self.job(tr("Opening the review"), get_ready)
            self._show(review, None, title_of([owner.name for owner in review.sets]))
            self.is_borrowed = True

    def close_review(self) -> bool:
        with self.reporting(tr("The review could not be closed.")):
            self._show(None, None, "", self._settle_edits())
            return True
        return False

    def discard_review(self) -> None:
        self._show(None, None, "")

    def switch_task(self, task: str) -> None:
        with self.reporting(tr("The files could not be scored that way.")):
            self.job(tr("Scoring"), partial(prepare, self.review, task))
        self.host.show_review(self.review, self._title)

    def switch_protocol(self, name: str) -> None:
        def score(progress: Progress) -> None:
            self.review.set_protocol(name, progress)
            prepare(self.review, self.review.task, progress)

        with self.reporting(tr("The files could not be scored by that protocol.")):
            self.job(tr("Scoring by the {name} protocol", name=name), score)
        if self._request:
            self._request = self._request.having(protocol=self.review.protocol.name)
        self.host.show_review(self.review, self._title)

    def open_with_earlier_version(self) -> bool:
        """The open labels as the first set, and a version that the user names as the second."""
        assert self._request is not None
        with suppress(Cancelled):
            details = tr("The differences from it to the open labels are then listed.")
            earlier = self.ask_source(tr("Where is the earlier version?"), details)
            kept = {k: v for k, v in self._request.options.items() if k in _READING}
            paths = [self.review.sets[0].source.path, Path(earlier or "")]
            return self.open(Request.of(paths, kept | {"people": True, "as_is": True}))
        return False

    def switch_split(self, split: str) -> None:
        """The edits of the other splits wait in the review file."""
        assert self._request is not None
        if not self.open(self._request.having(split=split)) and self.host.open_session:
            self.host.show_review(self.review, self._title)

    def _settle_edits(self) -> bool:
        if self.is_borrowed:
            self._saving.offer_to_save()
            return False
        return self._saving.settle_edits(is_temporary=self._demo_folder is not None)

    def _read(self, request: Request) -> tuple[Request, Review]:
        """The review, and the request with whatever the user had to settle."""
        while True:
            try:
                title = tr("Opening {title}", title=request.title)
                return request, self.job(title, partial(load, request, stored=True))
            except AmbiguousFormat as doubt:
                request = self._choose_layout(request, doubt)
            except AmbiguousInput as doubt:
                chosen = self.choose(tr("Which is meant?"), str(doubt), [*doubt.answers])
                request = request.having(**[*doubt.answers.values()][chosen])
            except places.MovedSource as gone:
                moved = request.options.get("moved", {}) | {gone.missing: self._locate(gone)}
                request = request.having(moved=moved)

    def _choose_layout(self, request: Request, doubt: AmbiguousFormat) -> Request:
        """Each is shown on the photos."""
        choices = {text: request.having(**options) for text, options in doubt.answers.items()}
        readings = self.job(tr("Trying each layout"), partial(try_each, choices, doubt.side))
        headline = tr("Which layout is right?")
        if not readings:
            return [*choices.values()][self.choose(headline, str(doubt), [*choices])]
        cause = tr("These files can be read in more than one way.")
        dialog = PreviewDialog(
            self.window, headline, cause, readings, 0, [tr("Use this")] * len(readings)
        )
        self.run(dialog)
        return choices[[*readings][dialog.chosen]]

    def _locate(self, gone: places.MovedSource) -> str | None:
        headline = tr("Where is {name} now?", name=Path(gone.missing).name)
        details = tr("This review was made of {path}, which is no longer there.", path=gone.missing)
        return self.ask_source(headline, details, gone.optional)

    def _takes_earlier_work(self, review: Review) -> bool:
        """Offer what was done on the same labels under another name or with other sets."""
        if review.workspace.notebook.tables["assigned"]:  # the team's files are to be joined
            return False
        offers = self.job(tr("Looking for earlier work"), lambda _: review.journal.offers())
        if not offers:
            return False
        in_hand = self.review.journal.path if self.host.open_session else None
        if offers[0].path == in_hand and not (offers[0].is_shared or review.history.done):
            offers[0].accept()  # the user only changed the split, or the other sets
            return True
        details = tr("These labels were reviewed before. No work is deleted, whichever you choose.")
        chosen = self.choose(
            tr("Go on with earlier work?"),
            details,
            [*map(_described, offers), tr("Go on without it")],
        )
        for offer in offers[chosen : chosen + 1]:
            offer.accept()
        return chosen < len(offers)

    def _annotator_field(self, request: Request, review: Review) -> str | None:
        """The field to split a file by, if it seems to hold several people's work."""
        if len(review.sets) > 1 or review.history.done or request.options.keys() & {"by", "people"}:
            return None
        field = self.job(
            tr("Looking at the fields"), lambda _: field_to_split_by(review.sets[0].source)
        )
        details = tr(
            "Its field {field} names several annotators, whose labels may overlap.", field=field
        )
        split = tr("Compare the Annotators")
        if (
            field
            and self.ask(tr("Split this file by annotator?"), details, split, tr("Keep One Set"))
            == split
        ):
            return field
        return None

    def _take_up(self, review: Review, quietly: bool, restores: bool) -> None:
        """Become the writer of a review's file, and say what resuming it found.

        `quietly` is for work that was open a moment ago, and has been asked about. `restores`
        is for unsaved edits that the user has already asked for.
        """
        try:
            self._ask_about(review, quietly, restores)
        except Cancelled:
            review.journal.release()
            raise

    def _ask_about(self, review: Review, quietly: bool, restores: bool) -> None:
        journal = review.journal
        journal.on_problem = lambda _: None  # the banner will say it
        try:
            journal.claim()
        except SaveError as error:
            self.ask(tr("Your work here would not be stored."), str(error), tr("Open Anyway"))
            journal.problem = error
        if journal.notices and not quietly:
            self.ask(tr("About this review"), "\n\n".join(journal.notices), tr("Continue"))
        if review.modified and not (journal.problem or restores):
            names = unsaved_files(review)
            unsaved = {change for owner in review.sets for change in owner.since_saving()[1]}
            count = sum(
                not e.repair and not unsaved.isdisjoint(e.changes) for e in review.history.done
            )
            details = tr_count(
                "This review has {count:,} edit not in {names}. Notes are kept either way.",
                "This review has {count:,} edits not in {names}. Notes are kept either way.",
                max(count, 1),
                names=names,
            )
            discard = tr("Discard")
            if self.ask(tr("Restore your edits?"), details, tr("Restore"), discard) == discard:
                self.job(tr("Discarding edits"), lambda _: review.discard_edits(), can_cancel=False)
        # The first write after resuming covers the whole review, and may take long.
        self.job(tr("Storing the review"), lambda _: journal.flush(), can_cancel=False)

    def _show(
        self, review: Review | None, request: Request | None, title: str, discard: bool = False
    ) -> None:
        if self.host.open_session and not self.is_borrowed:
            if discard:
                self.job(tr("Discarding edits"), lambda _: self.review.discard_edits(), False)
            self.review.journal.release()
        self._request, self._title, self.is_borrowed = request, title, False
        self.host.show_review(review, title)
        if self._demo_folder:
            self._demo_folder.cleanup()
            self._demo_folder = None

"""Two models side by side: their figures, whether the difference is noise, and their errors."""

from concurrent.futures import Future
from functools import partial

from PySide6.QtWidgets import QTabWidget
from shiboken6 import Shiboken

from labelproof.data.progress import Progress
from labelproof.data.words import tr, tr_later
from labelproof.gui.jobs import Background, Cancelled
from labelproof.gui.panels.error_panels import ErrorPanels
from labelproof.gui.panels.listings import Listing, on_image
from labelproof.gui.session import Session
from labelproof.gui.sets.live_panel import LivePanel, RowTable
from labelproof.gui.widgets import Choice, button, column, framed, label, row, tooltip
from labelproof.metrics.comparison import Comparison
from labelproof.metrics.outcomes import Errors
from labelproof.metrics.versus.bootstrap import LEVEL, Bootstrap, Interval, Intervals
from labelproof.metrics.versus.errors import SetErrors
from labelproof.report.two_models import verdict
from labelproof.review import Review
from labelproof.review.summaries import Row, caption
from labelproof.review.versus import Difference, Versus

_LISTS = {
    "fixed": tr_later("Fixed"),
    "regressed": tr_later("Regressed"),
    "wrong_in_both": tr_later("Wrong in both"),
}
_INTERVAL = tr_later(
    "Where B − A lies on resamples of the images. ● marks a difference beyond noise."
)


class VersusListing(Listing):
    """One of the three lists of a `Versus`."""

    def __init__(self, review: Review, versus: Versus, name: str) -> None:
        self._versus, self._list, rules = versus, name, versus.comparisons[0]
        kinds = sorted({*rules.false_positive_kinds, *rules.miss_kinds})
        title = tr(_LISTS[name])
        super().__init__(review, "versus", title, self._read, kinds, prepare=versus.split)

    def reason(self, errors: Errors, index: int) -> str:
        assert isinstance(errors, SetErrors)
        return self._versus.reason(errors, index)

    def _read(self, comparison: Comparison, image: int | None) -> Errors:
        return on_image(getattr(self._versus.split(), self._list), image)


class ModelsPanel(LivePanel[Bootstrap]):
    def __init__(self, session: Session, errors: ErrorPanels) -> None:
        super().__init__(session)
        self._errors = errors
        self.versus = self.review.versus(*self.review.sets[1:3])
        self._intervals: Future[Intervals] | None = None
        self._generation = 0
        self._background = Background(self)
        self.first, self.second = Choice(10), Choice(10)
        for start, choice in enumerate((self.first, self.second)):
            choice.addItems([owner.name for owner in self.review.sets[1:]])
            choice.setCurrentIndex(start)
            choice.activated.connect(self._choose)
        self.verdict = label(wrap=True)
        self.buttons = {
            name: button(tr(title), partial(self._list, name)) for name, title in _LISTS.items()
        }
        columns = (
            ("a", "A", 7),
            ("b", "B", 7),
            ("change", "B − A", 9),
            ("interval", tr("{level:.0%} interval", level=LEVEL), 21),
        )
        self.figures = RowTable(("name", tr("Figure"), 0), *columns, text=["interval"])
        self.classes = RowTable(("name", tr("Class"), 0), *columns, text=["interval"])
        for table in self.figures, self.classes:
            table.horizontalHeader().setToolTip(tooltip(tr(_INTERVAL)))
        tabs = QTabWidget(documentMode=True)
        tabs.addTab(self.figures, tr("Overall"))
        tabs.addTab(self.classes, tr("{figure} by class", figure=caption(self.versus.class_figure)))
        names = row(label("A", "title"), self.first, 8, label("B", "title"), self.second)
        for choice in self.first, self.second:
            names.setStretchFactor(choice, 1)
        card = framed(column(self.verdict, margins=(10, 8)), "card")
        top = column(names, card, row(*self.buttons.values()), margins=(10, 8), spacing=8)
        self.setLayout(column(top, tabs))

        self.classes.on_pick(
            lambda row: session.narrow(label=self.review.classes.index(row["name"]))
        )
        self._background.finished.connect(self._show_intervals)
        session.changed.connect(self._outdate)

    def work_out(self, progress: Progress) -> Bootstrap:
        self.versus.split(progress)
        return self.versus.bootstrap()

    def present(self, facts: Bootstrap) -> None:
        self._outdate()
        for name, errors in self.versus.split()._asdict().items():
            self.buttons[name].setText(f"{tr(_LISTS[name])}  {len(errors):,}")
        self._show_figures(Intervals({}, {}, 0, 0))
        self.verdict.setText(tr("Resampling the images, to tell the difference from noise…") + "\n")
        self._intervals = self._background.start(facts.run, partial(self._go_on, self._generation))

    def _go_on(self, generation: int, step: str, done: float | None) -> None:
        if generation != self._generation or not Shiboken.isValid(self):
            raise Cancelled

    def _outdate(self) -> None:
        self._generation, self._intervals = self._generation + 1, None

    def _show_intervals(self) -> None:
        if self._intervals and self._intervals.done():
            self._show_figures(intervals := self._intervals.result())
            self.verdict.setText(verdict(self.versus, intervals))

    def _show_figures(self, intervals: Intervals) -> None:
        figures = self.versus.figures()
        names = dict.fromkeys([*self.versus.headline, *figures])
        self.figures.show_table(
            [_row(caption(n), figures[n], intervals.figures.get(n)) for n in names]
        )
        per_class = self.versus.per_class().items()
        rows = [_row(name, each, intervals.per_class.get(name)) for name, each in per_class]
        self.classes.show_table(sorted(rows, key=lambda row: row["change"] or 0))

    def _choose(self) -> None:
        """Choosing the model that is on the other side swaps the two."""
        first, second = (self.review.sets[c.currentIndex() + 1] for c in (self.first, self.second))
        if first is second:
            first, second = self.versus.second, self.versus.first
        if self.session.choose(second):
            self.versus = self.review.versus(first, second)
            self.session.set_view(beside=(first.number, second.number))
            self.refresh()
        self.first.setCurrentIndex(self.versus.first.number - 1)
        self.second.setCurrentIndex(self.versus.second.number - 1)

    def _list(self, name: str) -> None:
        self._errors.show_extra(VersusListing(self.review, self.versus, name))


def _row(name: str, difference: Difference, interval: Interval | None) -> Row:
    span = tr("{low:+.3f} to {high:+.3f}", low=interval.low, high=interval.high) if interval else ""
    return {
        "name": name,
        "a": difference.first,
        "b": difference.second,
        "change": difference.change,
        "interval": f"{span}  ●" if interval and interval.beyond_noise else span,
    }

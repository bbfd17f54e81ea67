"""The lists of false positives, misses, duplicates and format findings."""

from collections.abc import Callable, Sequence

import numpy as np
from PySide6.QtWidgets import QTabWidget

from labelproof.data.arrays import Ints
from labelproof.gui.panels.findings import FindingTable
from labelproof.gui.panels.objects import object_swatch
from labelproof.gui.panels.suppression import SuppressionBar
from labelproof.gui.panels.table import NOTHING, Column, Table, alphabetical, number_column
from labelproof.gui.session import Session
from labelproof.gui.widgets import Choice, Segmented, column, framed, row
from labelproof.metrics.errors import Errors, error_key
from labelproof.metrics.kinds import Kind
from labelproof.metrics.links import NOBODY
from labelproof.metrics.maps.semantic import Regions
from labelproof.metrics.protocols import SIZE_NAMES, size_classes
from labelproof.review import ReviewObject

_SIZES = *SIZE_NAMES, NOTHING


class ErrorTable(Table):
    def __init__(
        self,
        session: Session,
        title: str,
        listing: Callable[[int | None], Errors],
        kinds: Sequence[Kind],
    ) -> None:
        self.title, self.listing = title, listing
        self.kind_captions = {kind.value: kind.caption for kind in kinds}
        self.kind: int | None = None
        self._session = session
        self._cursor = 0
        self._visited = NOBODY
        """The key of the error last gone to."""
        self.errors = listing(None)
        names, classes = session.review.images.names, session.review.classes
        image_order = alphabetical(names)
        columns = [
            Column(
                "Kind",
                lambda i: Kind(self.errors.kind[i]).caption,
                lambda: self.errors.kind,
                19,
                icon=lambda i: object_swatch(self.errors.side[i], self.errors.kind[i]),
            ),
            Column(
                "Class",
                lambda i: classes[self.errors.label[i]],
                lambda: alphabetical(classes)[self.errors.label],
                12,
            ),
            number_column("Conf.", lambda: self.errors.score, 7, "The prediction's confidence"),
            number_column("IoU", lambda: self.errors.iou, 6, "With the object in the reason"),
            Column(
                "Size",
                lambda i: _SIZES[size_classes(self.errors.area[i])],
                lambda: self.errors.area,
                9,
            ),
            Column(
                "Pixels",
                lambda i: f"{self.errors.area[i]:,.0f}",
                lambda: self.errors.area,
                10,
                numeric=True,
            ),
            Column(
                "Image",
                lambda i: names[self.errors.image[i]],
                lambda: image_order[self.errors.image],
                19,
            ),
            Column("Reason", lambda i: session.review.comparison.reason_for(self.errors, i)),
        ]
        if isinstance(self.errors, Regions):
            sort, hidden = "Pixels", {"Conf.", "IoU", "Size"}
        elif session.shows_maps:
            sort, hidden = "Pixels", {"Conf.", "Size"}
        elif kinds is session.review.comparison.miss_kinds:
            sort, hidden = "Image", {"Conf.", "Pixels"}
        else:
            sort, hidden = "Conf.", {"Pixels"}
        columns = [each for each in columns if each.title not in hidden]
        super().__init__(columns, sort=[each.title for each in columns].index(sort))
        self.row_picked.connect(self._reveal)
        self.resorted.connect(self.follow_selection)

    def step(self, step: int) -> None:
        """Go to the next or previous row. A row that was mended has made way for the next."""
        if len(self.order):
            here = self._selected() if len(self._selected()) else self._rows_of(self._visited)
            places = np.isin(self.order, here).nonzero()[0]
            place = int(places[0]) + step if len(places) else self._cursor + min(step, 0)
            self._reveal(int(self.order[place % len(self.order)]))

    def follow_selection(self, scroll: bool = True) -> None:
        self.highlight(self._selected()[:1].tolist(), scroll)

    def _selected(self) -> Ints:
        session = self._session
        if isinstance(self.errors, Regions):
            return self._rows_of(self._visited if session.region else NOBODY)
        keys = [error_key(target.owner.side, target.id) for target in session.selection]
        return self._rows_of(keys[0] if len(keys) == 1 else NOBODY)

    def _rows_of(self, key: int) -> Ints:
        return np.flatnonzero(self.errors.keys == key)

    def _reveal(self, index: int) -> None:
        errors = self.errors
        self._visited, self._cursor = int(errors.keys[index]), int(np.argmax(self.order == index))
        target = ReviewObject(
            self._session.review.pair[errors.side.item(index)], errors.id.item(index)
        )
        self._session.reveal(
            target, errors.seed.item(index) if isinstance(errors, Regions) else None
        )


class ErrorPanels(QTabWidget):
    def __init__(self, session: Session) -> None:
        super().__init__(documentMode=True)
        self._session = session
        comparison = session.review.comparison
        repeats = Kind.DUPLICATE, Kind.DUPLICATE_LABEL
        self.false_positives = ErrorTable(
            session, "False positives", comparison.false_positives, comparison.false_positive_kinds
        )
        self.misses = ErrorTable(session, "Misses", comparison.misses, comparison.miss_kinds)
        self.duplicates = ErrorTable(session, "Duplicates", comparison.duplicates, repeats)
        self.findings = FindingTable(session)
        self._tables = [self.false_positives, self.misses] if session.scored else []
        self._tables += [] if session.shows_maps else [self.duplicates]
        self.suppression = SuppressionBar(session)
        duplicates = framed(column(self.suppression, self.duplicates), "")
        duplicates.setParent(self)
        duplicates.hide()
        self.suppression.setVisible(
            session.scored and not session.review.pair[-1].annotations.is_map
        )
        for table in *self._tables, self.findings:
            self.addTab(duplicates if table is self.duplicates else table, "")

        self.scope = Segmented(["Dataset", "Image"])
        self.classes, self.sizes, self.kinds = Choice(5), Choice(4), Choice(4)
        filters = row(self.classes, self.sizes, self.kinds, self.scope, margins=(6, 3), spacing=4)
        self.setCornerWidget(framed(filters, ""))

        self.classes.activated.connect(lambda: session.filter_class(self.classes.currentData()))
        self.sizes.activated.connect(lambda: session.filter_size(self.sizes.currentData()))
        self.kinds.activated.connect(self._choose_kind)
        self.scope.chosen.connect(self.refresh)
        self.currentChanged.connect(self.refresh)
        session.refreshed.connect(self.refresh)
        session.filter_changed.connect(self.refresh)
        session.image_changed.connect(lambda: self.refresh() if self.scope.index else None)
        session.selection_changed.connect(self._follow_selection)
        self.refresh()

    def step(self, step: int) -> None:
        self._session.refresh_now()
        self._current.step(step)

    def next_list(self) -> None:
        self.setCurrentIndex((self.currentIndex() + 1) % self.count())

    @property
    def _current(self) -> ErrorTable | FindingTable:
        tables: list[ErrorTable | FindingTable] = [*self._tables, self.findings]
        return tables[self.currentIndex()]

    def refresh(self) -> None:
        session, current = self._session, self._current
        image = session.image if self.scope.index else None
        for index, table in enumerate(self._tables):
            errors = table.listing(image)
            rows = errors.matching(session.class_filter, session.size_filter, table.kind)
            shown = f"{len(rows):,}" + (f" of {len(errors):,}" if len(rows) < len(errors) else "")
            self.setTabText(index, f"{table.title}  {shown}")
            if table is current:
                table.errors = errors
                where = "on this image" if self.scope.index else "in the dataset"
                table.empty_text = (
                    f"No {table.title.lower()} {'fit the filters' if len(errors) else where}."
                )
                table.show_rows(rows)
                table.follow_selection(scroll=False)
        if not session.in_gesture:
            self.findings.refresh(image, session.class_filter, session.size_filter)
            self.setTabText(len(self._tables), f"Format  {len(self.findings.order):,}")
        self._show_filters()

    def _show_filters(self) -> None:
        table = self._current
        self.classes.offer("All classes", self._session.class_choices(), self._session.class_filter)
        sizes = {index: name.capitalize() for index, name in enumerate(SIZE_NAMES)}
        self.sizes.offer("All sizes", sizes, self._session.size_filter)
        self.kinds.offer("All kinds", table.kind_captions, table.kind)

    def _choose_kind(self) -> None:
        self._current.kind = self.kinds.currentData()
        self.refresh()

    def _follow_selection(self) -> None:
        if isinstance(table := self._current, ErrorTable):
            table.follow_selection()

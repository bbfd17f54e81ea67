"""A small sortable table of plain values."""

from collections.abc import Callable, Sequence

import numpy as np

from labelproof.gui.panels.columns import Column, alphabetical, number
from labelproof.gui.panels.table import Table
from labelproof.review.summaries import Row


class RowTable(Table):
    """Of a list of dictionaries. Each column is a key, a title and a width."""

    def __init__(self, *columns: tuple[str, str, float], text: Sequence[str] = ()) -> None:
        """The first column and those named in `text` hold text, and the others numbers."""
        self.rows: list[Row] = []
        texts = columns[0][0], *text
        super().__init__([self._column(*each, each[0] in texts) for each in columns])

    def show_table(self, rows: list[Row]) -> None:
        self.rows = rows
        self.show_rows(np.arange(len(rows)))

    def show_at_most(self, rows: int) -> None:
        self.setFixedHeight((rows + 1) * self.verticalHeader().defaultSectionSize() + 14)

    def on_pick(self, act: Callable[[Row], object]) -> None:
        self.row_picked.connect(lambda index: act(self.rows[index]))

    def _column(self, key: str, title: str, width: float, is_text: bool) -> Column:
        if is_text:
            return Column(
                title,
                lambda i: self.rows[i][key],
                lambda: alphabetical([row[key] for row in self.rows]),
                width,
            )
        return Column(
            title,
            lambda i: number(self.rows[i][key], 3),
            lambda: np.array([row[key] for row in self.rows], np.float64),
            width,
            numeric=True,
        )

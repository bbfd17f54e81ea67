"""The annotators: a scorecard and the habits of each, and how far they agree."""

from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QDoubleSpinBox, QTabWidget

from labelproof.data.progress import Progress
from labelproof.data.words import tr, tr_count, tr_later
from labelproof.gui.session import Session
from labelproof.gui.sets.live_panel import LivePanel, RowTable
from labelproof.gui.tables import number
from labelproof.gui.widgets import STRETCH, PopupMenu, button, column, framed, label, row, tooltip
from labelproof.review.summaries import Row
from labelproof.review.team import Scorecard

_ALPHA = tr_later(
    "Krippendorff's alpha: 1 is full agreement, and 0 no more than chance would give."
)
_SHARE = tr_later(
    "{share} is the matched objects with the right attributes, out of the matched, missing, extra "
    "and wrongly classed ones."
)
_NO_GOLD = tr_later(
    "Without a gold set, a difference does not show who is right. To pass or reject someone, "
    "settle the disputes in Consensus (F7), export it, and open that as the gold set."
)


class Facts(NamedTuple):
    cards: list[Scorecard]
    habits: dict[str, list[str]]
    alpha: float | None
    matrix: list[list[float]]
    per_class: list[Row]
    per_image: list[Row]
    attributes: list[str]


class TeamPanel(LivePanel[Facts]):
    def __init__(self, session: Session, actions: Mapping[str, QAction]) -> None:
        super().__init__(session)
        review = self.review
        self._facts = Facts([], {}, None, [], [], [], [])
        share = tr("Accuracy") if review.gold else tr("Agreement")
        self.cards = RowTable(
            ("annotator", tr("Annotator"), 0),
            ("accuracy", share, 10),
            ("interval", tr("95% interval"), 13),
            ("advice", tr("Decision") if review.gold else tr("Images"), 27 if review.gold else 9),
            text=["interval", "advice"],
        )
        self.cards.horizontalHeader().setToolTip(tooltip(tr(_SHARE, share=share)))
        self.pass_mark = QDoubleSpinBox(minimum=0.01, maximum=0.99, singleStep=0.01)
        self.pass_mark.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
        self.pass_mark.setValue(review.team.pass_mark)
        self._against, self._name = label(role="muted"), label(role="strong")
        self.summary, self.habits = label(role="muted", wrap=True), label(wrap=True)
        self.habits.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.feedback = button(tr("Feedback Report…"), actions["feedback"].trigger, "primary")
        self.swap = button("", self._swap, "compact")
        mark = [label(tr("Pass mark")), self.pass_mark] if review.gold else [self.swap]
        self.attributes = button("", self._choose_attributes, "compact")
        self.caveat = label(wrap=True)
        self.confirm = button(tr("All of It Was Checked"), self._confirm_gold)
        self._copied = framed(
            column(self.caveat, row(STRETCH, self.confirm), margins=(12, 10), spacing=6), "card"
        )
        self._copied.hide()
        details = row(self._name, STRETCH, self.feedback), self.summary, self.habits
        card = framed(column(*details, margins=(12, 10), spacing=6), "card")
        people = column(
            row(self._against, STRETCH, *mark, margins=(10, 6)),
            self.cards,
            column(self._copied, card, row(self.attributes, STRETCH), margins=(8, 8), spacing=8),
        )
        if not review.gold:
            people.addLayout(column(label(tr(_NO_GOLD), "muted", wrap=True), margins=(20, 4)))
        people.addStretch()
        self.cards.show_at_most(min(len(review.sets) - 1, 10))

        self.alpha = label(role="figure")
        alpha = framed(
            row(self.alpha, label(tr(_ALPHA), "muted", wrap=True), margins=(12, 8), spacing=12),
            "card",
        )
        names = ((str(owner.number), owner.name[:12], 0) for owner in review.sets)
        self.matrix = RowTable(("name", "F1", 0), *names)
        self.matrix.show_at_most(min(len(review.sets), 7))
        agreement = "agreement", tr("Agreement"), 12
        self.classes = RowTable(("class", tr("Class"), 0), ("labels", tr("Labels"), 10), agreement)
        self.images = RowTable(
            ("image", tr("Image"), 0), ("disagreements", tr("Disagreements"), 16), agreement
        )
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.addTab(framed(people, ""), tr("Scorecards"))
        self.tabs.addTab(
            framed(column(column(alpha, margins=(8, 8)), self.matrix, self.classes), ""),
            tr("Agreement"),
        )
        self.tabs.addTab(self.images, tr("Disputed images"))
        self.setLayout(column(self.tabs))

        self.cards.on_pick(lambda row: self._choose(row["annotator"]))
        self.matrix.clicked.connect(
            lambda at: self._compare(self.matrix.order[at.row()], at.column() - 1)
        )
        self.classes.on_pick(lambda row: session.narrow(label=review.classes.index(row["class"])))
        self.images.on_pick(lambda row: session.show_image(review.images.names.index(row["image"])))
        self.pass_mark.valueChanged.connect(self._set_pass_mark)

    def work_out(self, progress: Progress) -> Facts:
        self.review.read_maps(progress=progress)
        team = self.review.team
        judged = [owner for owner in team.annotators if owner is not team.reference]
        habits = {owner.name: [habit.text for habit in team.habits(owner)] for owner in judged}
        cards = [team.scorecard(owner) for owner in judged]
        agreement = team.alpha, team.matrix.tolist(), team.per_class, team.per_image
        return Facts(cards, habits, *agreement, team.attributes)

    def present(self, facts: Facts) -> None:
        review, self._facts = self.review, facts
        reference = review.team.reference.name
        self._against.setText(
            tr("Against the gold set, {name}", name=reference)
            if review.gold
            else tr("Against {name}; there is no gold set", name=reference)
        )
        self.swap.setText(tr("Judge {name} instead", name=reference).replace("&", "&&"))
        self.cards.show_table(
            [
                asdict(card)
                | {
                    "interval": tr(
                        "{low:.2f} to {high:.2f}", low=card.interval[0], high=card.interval[1]
                    ),
                    "advice": card.advice.capitalize() if review.gold else f"{card.images:,}",
                }
                for card in facts.cards
            ]
        )
        self.alpha.setText(f"\N{GREEK SMALL LETTER ALPHA} {number(facts.alpha, 3)}")
        lines = zip((owner.name for owner in review.sets), facts.matrix, strict=True)
        self.matrix.show_table(
            [{"name": name, **{str(n): v for n, v in enumerate(line)}} for name, line in lines]
        )
        self.classes.show_table(facts.per_class)
        self.images.show_table(facts.per_image)
        caveats = [card.caveat for card in facts.cards if card.caveat]
        self.caveat.setText(caveats[0] if caveats else "")
        self._copied.setVisible(bool(caveats))
        counted = [*filter(review.team.rulings.counts, facts.attributes)]
        self.attributes.setVisible(bool(facts.attributes))
        self.attributes.setText(
            tr(
                "Attributes that count: {some} of {all}…",
                some=len(counted),
                all=len(facts.attributes),
            )
        )
        self._present_chosen()

    def _present_chosen(self) -> None:
        chosen = self.review.pair[-1].name
        cards = [(n, card) for n, card in enumerate(self._facts.cards) if card.annotator == chosen]
        self.feedback.setEnabled(bool(cards))
        self._name.setText(tr("Choose an annotator above."))
        self.summary.clear()
        self.habits.clear()
        for index, card in cards:
            self.cards.highlight([index])
            self._name.setText(tr("{annotator}, held against {reference}", **asdict(card)))
            self.summary.setText(_summary(card))
            habits = [f"•  {text[0].upper()}{text[1:]}" for text in self._facts.habits[chosen][:6]]
            self.habits.setText("\n".join(habits) or tr("The evidence supports no habit."))

    def _choose(self, name: str) -> None:
        (chosen,) = (owner for owner in self.review.sets if owner.name == name)
        self.session.choose(chosen, self.review.team.reference)

    def _swap(self) -> None:
        self.session.choose(*self.review.pair)

    def _compare(self, first: int, second: int) -> None:
        if second >= 0 and first != second:
            self.session.choose(self.review.sets[second], self.review.sets[first])

    def _choose_attributes(self) -> None:
        menu, rulings = PopupMenu(self), self.review.team.rulings
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for name in self._facts.attributes:
            entry = menu.addAction(name.replace("&", "&&"))
            entry.setCheckable(True)
            entry.setChecked(rulings.counts(name))
            entry.triggered.connect(partial(self._toggle_attribute, name))
        menu.popup(self.attributes.mapToGlobal(self.attributes.rect().bottomLeft()))

    def _toggle_attribute(self, name: str, _checked: bool = False) -> None:
        rulings = self.review.team.rulings
        names = {*filter(rulings.counts, self._facts.attributes)} ^ {name}
        self.session.edit(lambda _: setattr(rulings, "counted_attributes", names))

    def _confirm_gold(self) -> None:
        self.session.edit(lambda review: setattr(review.team.rulings, "gold_checked", True))

    def _set_pass_mark(self, value: float) -> None:
        self.review.team.pass_mark = value
        self.refresh()


def _summary(card: Scorecard) -> str:
    attributes = tr_count(
        "{count:,} match has a wrong attribute.",
        "{count:,} matches have a wrong attribute.",
        card.differing_attributes,
    )
    upheld = tr_count(
        "{count:,} difference was settled in their favour.",
        "{count:,} differences were settled in their favour.",
        card.upheld,
    )
    counts = tr_count(
        "On {count} image: {matched:,} matched, {missing:,} missing, {extra:,} extra, "
        "{wrong_class:,} of the wrong class, {loose_fits:,} loosely fitted.",
        "On {count:,} images: {matched:,} matched, {missing:,} missing, {extra:,} extra, "
        "{wrong_class:,} of the wrong class, {loose_fits:,} loosely fitted.",
        card.images,
        **asdict(card),
    )
    others = {attributes: card.differing_attributes, upheld: card.upheld}
    return " ".join([counts, *filter(others.get, others)])

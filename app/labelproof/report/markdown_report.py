"""A short summary in Markdown, for a pull request."""

import re
from collections.abc import Iterable, Iterator

from labelproof.data.words import tr, tr_count
from labelproof.report.contents import Contents, corrections, since_json
from labelproof.report.error_rows import shortener
from labelproof.report.overview import ENOUGH_LABELS, Overview
from labelproof.report.wording import Wording, change, number

_MOST_FINDINGS = 5
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$!]")
_REFERENCE = re.compile(r"(?<=[@#])(?=\w)|(?<=:)(?=//)|(?<=www)(?=\.)")


def render(contents: Contents) -> Iterator[bytes]:
    text = "\n\n".join(_blocks(contents, Wording.of(contents.review)))
    yield f"{text}\n".encode(errors="replace")


def _blocks(contents: Contents, words: Wording) -> Iterator[str]:
    review, since = contents.review, since_json(contents)
    shortened = shortener(review)
    yield f"### {words.title}: {_text(review.pair[-1].name)}"
    if review.blocking:
        yield f"> **{tr('These figures may be meaningless.')}**"
    if review.predictions is not None:
        yield from _scores(words, Overview.of(words, contents.progress), since and since["metrics"])
    if since:
        yield tr(
            "Since {file}: {fixed:,} fixed, {still_open:,} still open, {new:,} new.",
            **since | {"file": _text(since["file"])},
        )
        yield from map(_text, since["caveats"])
    if grave := [finding for finding in review.findings if finding.severity != "note"]:
        yield f"**{tr('Findings')}**"
        yield "\n".join(f"- {_text(shortened(own.message))}" for own in grave[:_MOST_FINDINGS])
    errors = tr_count("{count:,} error", "{count:,} errors", len(contents.listed(everything=True)))
    yield f"<sub>{errors} · {_text(review.summary.line)}</sub>"


def _scores(
    words: Wording, overview: Overview, earlier: dict[str, float | None] | None
) -> Iterator[str]:
    review = words.review
    figures = review.metrics | review.overall
    names = [name for name in review.comparison.headline if name in figures]
    yield _text(f"{overview.sentence} {overview.interval}")
    rows = [[tr("Now"), *(number(figures[name]) for name in names)]]
    if earlier:
        rows.append([tr("Change"), *(change(figures[name], earlier.get(name)) for name in names)])
    if edited := corrections(review):
        rows.append([tr("On the original labels"), *(number(edited["original"][n]) for n in names)])
    table = [["", *map(words.figure, names)], *rows]
    yield _table([row[len(rows) == 1 :] for row in table])
    if overview.gains:
        yield f"**{tr('What would gain most')}**"
        gains = enumerate(overview.gains, 1)
        yield "\n".join(f"{n}. {_text(gain.remedy)}: {gain.amount}" for n, gain in gains)
    if overview.worst:
        yield f"**{tr('Worst classes with {count} labels or more', count=ENOUGH_LABELS)}**"
        head = [words.figure(name) for name in ("class", overview.class_figure, "labels")]
        worst = ([own.name, number(own.value), number(own.labels)] for own in overview.worst)
        yield _table([head, *worst])


def _table(rows: list[list[str]]) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    head, *body = (line(map(_text, row)) for row in rows)
    return "\n".join([head, line(["---"] * len(rows[0])), *body])


def _text(text: str) -> str:
    """Users' names stay text: no markup, no link, and nobody is mentioned."""
    return _REFERENCE.sub("\u2060", _MARKUP.sub(r"\\\g<0>", " ".join(text.split())))

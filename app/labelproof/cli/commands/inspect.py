"""Print a dataset's statistics, and the health of its labels and photos."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from labelproof.cli.arguments import add_json, add_open_options, add_path, open_given
from labelproof.cli.gates import DONE, FAILED
from labelproof.cli.notices import progress_bar
from labelproof.data.problems import SaveError
from labelproof.data.words import tr, tr_count
from labelproof.report.inspection import inspection
from labelproof.review import Review
from labelproof.review.selection import all_findings

_MOST_GROUPS = 10


def add_arguments(parser: ArgumentParser) -> None:
    add_path(parser, "DATASET")
    add_path(parser, "PRED", "?")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE.html", help=tr("write a report too")
    )
    add_open_options(parser)
    add_json(parser)


def run(arguments: Namespace) -> int:
    if (page := arguments.output) and page.suffix.lower() != ".html":
        raise SaveError(tr("The report is a web page, so end {path} in .html.", path=page))
    review = open_given(arguments, **({} if arguments.paths[1] else {"as_is": True}))
    with progress_bar() as progress:
        review.health.check_photos(progress)
        if page:
            from labelproof import write_report

            write_report(review, page, progress=progress)
    result = inspection(review)
    if arguments.json:
        print(json.dumps(result))
    else:
        _print(review, result)
    return FAILED if any(row["severity"] == "error" for row in result["findings"]) else DONE


def _print(review: Review, result: dict[str, Any]) -> None:
    from labelproof.cli import terminal

    console, counts, groups = terminal.new_console(), result["counts"], result["copies"]
    terminal.print_opened(console, review)
    splits = [
        {key: row[key] or 0 for key in ("split", "images", "labels")} for row in result["per_split"]
    ]
    for key, rows in ("class", result["per_class"]), ("split", splits):
        if rows:
            console.print(terminal.breakdown(key, [row | {key: str(row[key])} for row in rows]))
    terminal.print_findings(console, all_findings(review))
    lines = [tr("Copies: {names}", names=", ".join(group)) for group in groups[:_MOST_GROUPS]]
    if (more := len(groups) - _MOST_GROUPS) > 0:
        lines.append(
            tr_count(
                "--json lists {count:,} more group.", "--json lists {count:,} more groups.", more
            )
        )
    for name, value in (result["metrics_without_leaked"] or {}).items():
        lines.append(
            tr(
                "{name} is {whole}, and {clean} without the leaked images.",
                name=name,
                whole=terminal.cell(review.metrics.get(name)),
                clean=terminal.cell(value),
            )
        )
    if not counts["photos"]:
        lines.append(tr("No photo was found, so none was checked. --images names their folder."))
    for line in (
        *lines,
        tr(
            "Images: {images:,}. Labels: {labels:,}. Classes: {classes:,}. Findings: {found:,}.",
            found=len(result["findings"]),
            **counts,
        ),
    ):
        console.print(terminal.printable(line))

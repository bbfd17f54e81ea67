"""Print an audit's accuracy, its interval and the decision."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from labelproof.cli.arguments import add_json, add_open_options, add_path, open_given
from labelproof.cli.gates import DONE, FAILED
from labelproof.cli.notices import tell
from labelproof.data.problems import InputError
from labelproof.data.words import tr, tr_count
from labelproof.metrics.versions import CHANGES
from labelproof.report.audits import audit_json, recheck_json
from labelproof.report.rework_files import TOOLS, write_rework_files
from labelproof.review import Review
from labelproof.review.audit import Result
from labelproof.review.flags import KINDS
from labelproof.review.recheck import FATES, Recheck
from labelproof.review.redelivery import open_second
from labelproof.review.store import places

_PRINTED = 50


def add_arguments(parser: ArgumentParser) -> None:
    add_path(parser, "REVIEW")
    parser.add_argument(
        "--pass-mark", type=float, metavar="SHARE", help=tr("in place of the review's own")
    )
    parser.add_argument(
        "--second",
        type=Path,
        metavar="LABELS",
        help=tr("a second delivery: tell which mistakes it has fixed"),
    )
    parser.add_argument("--rework", type=Path, metavar="DIR", help=tr("write what is to be fixed"))
    parser.add_argument(
        "--to", choices=list(TOOLS), help=tr("also as files that this tool imports")
    )
    parser.add_argument(
        "--fail-unless-accepted", action="store_true", help=tr("exit with status 1 otherwise")
    )
    add_open_options(parser)
    add_json(parser)


def run(arguments: Namespace) -> int:
    if not places.is_review_file(arguments.paths[0]):
        raise InputError(
            tr(
                "{path} is not a review file. Audit the labels in the window, and write one with "
                "File > Save Review As.",
                path=arguments.paths[0],
            )
        )
    review = open_given(arguments, as_is=True)
    if arguments.pass_mark is not None:
        try:
            review.audit.pass_mark = arguments.pass_mark
        except ValueError as error:
            raise InputError(str(error)) from error
    result, second, latest = review.audit.result(), None, review
    if arguments.second:
        latest = open_second(review, arguments.second)
        latest.audit.follow(second := review.audit.recheck(latest))
    if arguments.rework:
        tell(*write_rework_files(latest, arguments.rework, arguments.to))
    if arguments.json:
        more = {"second": recheck_json(review, second)} if second else {}
        print(json.dumps(audit_json(review, result) | more))
    else:
        _print(review, result, second)
    is_accepted = result.decision == "accept" and not second
    return FAILED if arguments.fail_unless_accepted and not is_accepted else DONE


def _print(review: Review, result: Result, second: Recheck | None) -> None:
    from labelproof.cli.terminal import new_console, print_opened, printable

    console = new_console()
    print_opened(console, review)
    lines = [tally.line(name) for name, tally in result.per_annotator.items()]
    kinds = ", ".join(f"{tr(KINDS[kind])} {n:,}" for kind, n in result.by_kind.items() if n)
    lines += [tr("Mistakes: {kinds}", kinds=kinds)] if kinds else []
    if count := len(review.teamwork.conflicts):
        lines.append(
            tr_count(
                "{count:,} dispute between reviewers is open, and counts by its first version.",
                "{count:,} disputes between reviewers are open, and count by their first versions.",
                count,
            )
        )
    for line in *lines, result.summary:
        console.print(printable(line))
    console.print(result.advice, style="bold")
    if second is None:
        return
    names = review.images.names
    rows = [
        f"{names[mistake.image]}  {tr(FATES[fate])}: {mistake.caption}  {mistake.label}"
        for mistake, fate in second.mistakes
        if fate != "fixed"
    ]
    rows += [
        f"{names[image]}  {', '.join(tr(CHANGES[kind]) for kind in kinds)}: {label}"
        for image, kinds, label, _ in second.other_changes
    ]
    console.print()
    for row in rows[:_PRINTED]:
        console.print(printable(row))
    if len(rows) > _PRINTED:
        console.print(tr("--json lists all {count:,}.", count=len(rows)))
    console.print(second.summary, style="bold")
    console.print(tr("To accept the second delivery, audit a fresh sample of it."))

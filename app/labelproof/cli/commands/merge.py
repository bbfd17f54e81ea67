"""Join several people's reviews of the same labels."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from labelproof.cli.arguments import add_json
from labelproof.cli.gates import DONE
from labelproof.cli.notices import tell
from labelproof.data.problems import InputError
from labelproof.data.words import tr, tr_count
from labelproof.review import Review, open_review
from labelproof.review.store import places


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("reviews", metavar="REVIEW", type=Path, nargs="+", help=tr("a review file"))
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="OUT", help=tr("a new review file")
    )
    add_json(parser)


def run(arguments: Namespace) -> int:
    paths: list[Path] = arguments.reviews
    for path in (path for path in (*paths, arguments.output) if not places.is_review_file(path)):
        raise InputError(places.wrong_suffix(path))
    first, review = _first_with_its_sources(paths)
    tell(*review.journal.notices)
    if review.journal.set_aside:
        raise InputError(tr("Nothing was joined. Give first the review whose labels are at hand."))
    history = review.history
    history.done = [replace(edit, reviewer=edit.reviewer or first.stem) for edit in history.done]
    review.teamwork.reviewer = ""
    for path in (path for path in paths if path != first):
        tell(*review.teamwork.merge(path))
    written, count = review.journal.store_as(arguments.output), len(review.teamwork.conflicts)
    review.journal.release()
    if arguments.json:
        print(json.dumps({"output": str(arguments.output), "disputes": count}))
        return DONE
    print(tr("Wrote {path}", path=written))
    if count:
        print(
            tr_count(
                "{count:,} object was changed in different ways. All versions are kept: open the "
                "review to settle the dispute.",
                "{count:,} objects were changed in different ways. All versions are kept: open the "
                "review to settle the disputes.",
                count,
            )
        )
    return DONE


def _first_with_its_sources(paths: list[Path]) -> tuple[Path, Review]:
    """Or with all of its work, where several reviews lead to the same files."""
    opened, problem = [], None
    for path in paths:
        try:
            opened.append((path, open_review(path, as_is=True, read_only=True)))
        except places.MovedSource as error:
            problem = problem or error
            continue
        if not opened[-1][1].journal.notices:
            return opened[-1]
    if problem and not opened:
        raise problem
    return min(opened, key=lambda each: each[1].journal.set_aside)

"""Check annotators against a gold set and each other, and merge their labels."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from labelproof.cli.arguments import add_json, add_open_options, add_path, open_given
from labelproof.cli.gates import status
from labelproof.cli.notices import tell
from labelproof.data.problems import InputError
from labelproof.formats import EXPORTS
from labelproof.formats.writing import explained
from labelproof.report.feedback import agreement, feedback_names, write_feedback
from labelproof.review import Review
from labelproof.review.team import PASS_MARK, Decision, Team

_OPTIONS: dict[str, dict[str, Any]] = {
    "--gold": {"type": Path, "metavar": "FILE", "help": "labels known to be right, of any images"},
    "--by": {"metavar": "FIELD", "help": "split files by this field of annotations or images"},
    "--pass-mark": {"type": float, "help": f"accuracy against gold (default: {PASS_MARK})"},
    "--consensus": {"type": Path, "metavar": "OUT", "help": "merge the annotators into a new set"},
    "--to": {"choices": list(EXPORTS), "metavar": "FORMAT", "help": "its format: %(choices)s"},
    "--quorum": {"type": int, "metavar": "N", "help": "votes an object needs (default: most)"},
    "--feedback": {"type": Path, "metavar": "DIR", "help": "write a report for each annotator"},
    "--since": {
        "type": Path,
        "metavar": "OLD",
        "help": "earlier feedback: its JSON, or its folder",
    },
}
_NEEDS = {"to": "consensus", "quorum": "consensus", "since": "feedback"}
_FORMAT_BY_EXTENSION = {".json": "coco", ".csv": "csv", ".xml": "cvat"}


def add_arguments(parser: ArgumentParser) -> None:
    add_path(parser, "LABELS", "+")
    for option, settings in _OPTIONS.items():
        parser.add_argument(option, **settings)
    add_open_options(parser)
    add_json(parser)


def run(arguments: Namespace) -> int:
    review = _open(arguments)
    team = review.team
    result = agreement(review)
    earlier = _earlier(team, arguments.since)
    if arguments.consensus:
        result["consensus"] = _write_consensus(review, arguments.consensus, arguments.to)
    if arguments.feedback:
        result["feedback"] = _write_feedback(review, arguments.feedback, earlier)
    if arguments.json:
        print(json.dumps(result))
    else:
        from labelproof.cli.terminal import print_agreement

        print_agreement(review, result)
    return status(
        [
            f"{card.annotator!r} is rejected: accuracy {card.accuracy:.3f} is clearly under the "
            f"pass mark of {card.pass_mark:g}"
            for card in team.scorecards
            if card.decision == Decision.REJECT
        ]
    )


def _open(arguments: Namespace) -> Review:
    for option, needed in _NEEDS.items():
        if getattr(arguments, option) is not None and getattr(arguments, needed) is None:
            raise InputError(f"--{option} has an effect only together with --{needed}.")
    if arguments.gold:
        arguments.paths.insert(0, arguments.gold)
    gold = True if arguments.gold else None
    review = open_given(arguments, people=True, by=arguments.by, gold=gold)
    if len(review.sets) < 2:
        raise InputError("Give two sets or more, a gold set (--gold), or a field to split (--by).")
    if review.gold is None and (arguments.feedback or arguments.pass_mark is not None):
        raise InputError("--feedback and --pass-mark need --gold. A --consensus can serve as one.")
    team = review.team
    if arguments.pass_mark is not None:
        team.pass_mark = arguments.pass_mark
    team.consensus.quorum = arguments.quorum
    return review


def _earlier(team: Team, since: Path | None) -> list[Path | None]:
    """Each annotator's earlier report."""
    names = feedback_names(team.annotators)
    if since is None or (len(names) == 1 and not since.is_dir()):
        return [since] * len(names)
    found = [path if (path := since / f"{name}.json").is_file() else None for name in names]
    if not any(found):
        raise InputError(
            f"{since} is not a folder with earlier feedback such as {names[0]}.json. A single "
            "report can be named if there is only one annotator."
        )
    return found


def _write_consensus(review: Review, path: Path, format: str | None) -> dict[str, Any]:
    consensus = review.team.consensus
    format = format or _format_named_by(path, consensus.richest_format)
    objects, losses = consensus.export(path, format)
    tell(*(f"not kept: {loss}" for loss in losses))
    names = review.images.names
    disputes = [
        {"image": names[d.image], "box": d.versions[0].object.box, "reason": d.reason}
        for d in consensus.undecided
    ]
    return {"output": str(path), "objects": objects, "disputes": disputes, "losses": losses}


def _format_named_by(path: Path, richest: str) -> str | None:
    """None where the name suits the format that loses nothing."""
    extension, own = path.suffix.lower(), EXPORTS[richest].suffix
    if extension != own and extension in _FORMAT_BY_EXTENSION:
        return _FORMAT_BY_EXTENSION[extension]
    if own not in ("", extension):
        raise InputError(
            f"Cannot tell which format to write to {path}: end it in "
            f"{' or '.join(_FORMAT_BY_EXTENSION)}, or name one with --to."
        )
    return None


def _write_feedback(
    review: Review, folder: Path, earlier: list[Path | None]
) -> list[dict[str, Any]]:
    with explained(folder):
        folder.mkdir(parents=True, exist_ok=True)
    pages = [folder / f"{name}.html" for name in feedback_names(review.team.annotators)]
    return [
        {
            "annotator": owner.name,
            "output": str(page),
            "since": write_feedback(review, owner, page, old),
        }
        for owner, page, old in zip(review.team.annotators, pages, earlier, strict=True)
    ]

"""Check annotators against a gold set and each other, and merge their labels."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from labelproof.cli.arguments import add_json, add_open_options, add_path, open_given
from labelproof.cli.gates import status
from labelproof.cli.notices import tell
from labelproof.data.problems import InputError
from labelproof.data.words import counted
from labelproof.formats import EXPORTS
from labelproof.formats.writing import explained
from labelproof.report.agreement import agreement
from labelproof.report.feedback import feedback_names, write_feedback
from labelproof.review.team import PASS_MARK, Decision, Team

_MOST_ROWS = 10
_HEADINGS = {"class_mismatch": "Other class", "only_a": "Only 1st", "only_b": "Only 2nd"} | {
    name: name.capitalize()
    for name in ("matched", "labels", "agreement", "annotators", "disagreements")
}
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
    team = _open(arguments)
    result = agreement(team)
    earlier = _earlier(team, arguments.since)
    if arguments.consensus:
        result["consensus"] = _write_consensus(team, arguments.consensus, arguments.to)
    if arguments.feedback:
        result["feedback"] = _write_feedback(team, arguments.feedback, earlier)
    if arguments.json:
        print(json.dumps(result))
    else:
        _print(team, result)
    return status(
        [
            f"{card.annotator!r} is rejected: accuracy {card.accuracy:.3f} is clearly under the "
            f"pass mark of {card.pass_mark:g}"
            for card in team.scorecards
            if card.decision == Decision.REJECT
        ]
    )


def _open(arguments: Namespace) -> Team:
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
    return team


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


def _write_consensus(team: Team, path: Path, format: str | None) -> dict[str, Any]:
    consensus = team.consensus
    format = format or _format_named_by(path, consensus.richest_format)
    losses = consensus.losses(format) if format else []
    objects = consensus.write(path, format)
    tell(*(f"not kept: {loss}" for loss in losses))
    names = team.review.images.names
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


def _write_feedback(team: Team, folder: Path, earlier: list[Path | None]) -> list[dict[str, Any]]:
    with explained(folder):
        folder.mkdir(parents=True, exist_ok=True)
    pages = [folder / f"{name}.html" for name in feedback_names(team.annotators)]
    return [
        {
            "annotator": owner.name,
            "output": str(page),
            "since": write_feedback(team.review, owner, page, old),
        }
        for owner, page, old in zip(team.annotators, pages, earlier, strict=True)
    ]


def _print(team: Team, result: dict[str, Any]) -> None:
    from labelproof.cli.terminal import breakdown, cell, new_console, print_findings, printable

    console = new_console()

    def say(text: str, style: str = "") -> None:
        console.print(printable(text), style=style)

    def table(title: str, key: str, rows: list[dict[str, Any]], most: int | None = None) -> None:
        if shown := rows[:most]:
            say(title + f" ({most} of {len(rows):,})" * (len(shown) < len(rows)), "bold")
            named = [{_HEADINGS.get(name, name): cell for name, cell in r.items()} for r in shown]
            console.print(breakdown(key, named))

    print_findings(console, team.findings)
    table("Classes with the least agreement", "class", result["per_class"], _MOST_ROWS)
    disputed = [row for row in result["per_image"] if row["disagreements"]]
    table("Images with the most disagreement", "image", disputed, _MOST_ROWS)
    pairs = [{"pair": f"{p.a} / {p.b}", **dict([*p._asdict().items()][2:])} for p in team.pairs]
    table(f"Pairs, in {'pixels' if result['task'] == 'semantic' else 'objects'}", "pair", pairs)
    people, images = counted(len(team.annotators), "annotator"), counted(result["images"], "image")
    say(f"{people}, {images}; {result['task']}")
    if len(team.annotators) > 1:
        say(f"Krippendorff's alpha {cell(result['alpha'])}", "bold")
    for card in result["scorecards"]:
        low, high = map(cell, card["interval"])
        console.print()
        say(f"{card['annotator']}: {card['advice']}", "bold")
        say(
            f"  accuracy {cell(card['accuracy'])} (95% interval {low} to {high}) on "
            f"{counted(card['images'], 'image')}; pass mark {card['pass_mark']:g}"
        )
        for habit in card["habits"]:
            say(f"  - {habit['text']}")
    if result.keys() & {"consensus", "feedback"}:
        console.print()
    if merged := result.get("consensus"):
        objects, disputes = counted(merged["objects"], "object"), len(merged["disputes"])
        say(f"Wrote {merged['output']}: {objects}; {counted(disputes, 'open dispute')}")
    for written in result.get("feedback", []):
        changes = ": {fixed:,} fixed, {still_open:,} still open, {new:,} new"
        say(f"Wrote {written['output']}{changes.format(**s) if (s := written['since']) else ''}")

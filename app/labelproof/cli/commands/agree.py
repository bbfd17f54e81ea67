"""Check annotators against a gold set and each other, and merge their labels."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from labelproof.cli.arguments import add_json, add_open_options, add_path, open_given
from labelproof.cli.gates import status
from labelproof.cli.notices import tell
from labelproof.data.problems import InputError
from labelproof.data.words import tr, tr_count, tr_later
from labelproof.formats import EXPORTS
from labelproof.formats.capacity import object_count
from labelproof.formats.safe_writing import explained
from labelproof.report.feedback import agreement, feedback_names, write_feedback
from labelproof.review import Review
from labelproof.review.team import PASS_MARK, Decision, Team

_OPTIONS: dict[str, dict[str, Any]] = {
    "--gold": {
        "type": Path,
        "metavar": "FILE",
        "help": tr("labels known to be right, of any images"),
    },
    "--by": {"metavar": "FIELD", "help": tr("split files by this field of annotations or images")},
    "--pass-mark": {
        "type": float,
        "help": tr("accuracy against gold (default: {mark})", mark=PASS_MARK),
    },
    "--attributes": {"metavar": "A,B", "help": tr("those that count, or none (default: all)")},
    "--gold-checked": {
        "action": "store_true",
        "default": None,
        "help": tr("state that every image was checked, in a gold set that began as a copy"),
    },
    "--consensus": {
        "type": Path,
        "metavar": "OUT",
        "help": tr("merge the annotators into a new set"),
    },
    "--to": {"choices": list(EXPORTS), "metavar": "FORMAT", "help": tr("its format: %(choices)s")},
    "--quorum": {"type": int, "metavar": "N", "help": tr("votes an object needs (default: most)")},
    "--with-open-disputes": {
        "action": "store_true",
        "default": None,
        "help": tr("also write the images that are not settled"),
    },
    "--feedback": {"type": Path, "metavar": "DIR", "help": tr("write a report for each annotator")},
    "--all-pictures": {
        "action": "store_true",
        "default": None,
        "help": tr("write each report as a zip file, with a picture of every mistake"),
    },
    "--since": {
        "type": Path,
        "metavar": "OLD",
        "help": tr("earlier feedback: its JSON, or its folder"),
    },
}
_NEEDS = {
    "to": "consensus",
    "quorum": "consensus",
    "with_open_disputes": "consensus",
    "since": "feedback",
    "all_pictures": "feedback",
}
_MOST_ROWS = 10
_HEADINGS = {
    "class_mismatch": tr_later("Other class"),
    "only_a": tr_later("Only 1st"),
    "only_b": tr_later("Only 2nd"),
    "matched": tr_later("Matched"),
    "labels": tr_later("Labels"),
    "agreement": tr_later("Agreement"),
    "annotators": tr_later("Annotators"),
    "disagreements": tr_later("Disagreements"),
}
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
        suffix = ".zip" if arguments.all_pictures else ".html"
        result["feedback"] = _write_feedback(review, arguments.feedback, suffix, earlier)
    if arguments.json:
        print(json.dumps(result))
    else:
        _print(review, result)
    for caveat in filter(None, (card.caveat for card in team.scorecards)):
        tell(caveat + " " + tr("If all of the gold set was checked, add --gold-checked."))
    return status(
        [
            tr(
                "{annotator!r} is rejected: accuracy {accuracy:.3f} is clearly under the "
                "pass mark of {pass_mark:g}",
                **vars(card),
            )
            for card in team.scorecards
            if card.decision == Decision.REJECT
        ]
    )


def _open(arguments: Namespace) -> Review:
    for option, needed in _NEEDS.items():
        if getattr(arguments, option) is not None and getattr(arguments, needed) is None:
            raise InputError(
                tr(
                    "--{option} has an effect only together with --{needed}.",
                    option=option.replace("_", "-"),
                    needed=needed,
                )
            )
    if arguments.gold:
        arguments.paths.insert(0, arguments.gold)
    gold = True if arguments.gold else None
    review = open_given(arguments, people=True, by=arguments.by, gold=gold)
    if len(review.sets) < 2:
        raise InputError(
            tr("Give two sets or more, a gold set (--gold), or a field to split (--by).")
        )
    if review.gold is None and (arguments.feedback or arguments.pass_mark is not None):
        raise InputError(
            tr("--feedback and --pass-mark need --gold. A --consensus can serve as one.")
        )
    team = review.team
    if arguments.pass_mark is not None:
        team.pass_mark = arguments.pass_mark
    if arguments.attributes is not None:
        team.rulings.counted_attributes = _attributes(arguments.attributes, team.attributes)
    if arguments.gold_checked:
        team.rulings.gold_checked = True
    team.consensus.quorum = arguments.quorum
    team.consensus.with_open_disputes = bool(arguments.with_open_disputes)
    return review


def _attributes(given: str, known: list[str]) -> list[str]:
    names = [] if given == "none" else [name.strip() for name in given.split(",")]
    if unknown := [name for name in names if name not in known]:
        raise InputError(
            tr(
                'The sets do not both record "{name}". Give --attributes none, or some of: {known}',
                name=unknown[0],
                known=", ".join(known),
            )
        )
    return names


def _earlier(team: Team, since: Path | None) -> list[Path | None]:
    """Each annotator's earlier report."""
    names = feedback_names(team.annotators)
    if since is None or (len(names) == 1 and not since.is_dir()):
        return [since] * len(names)
    found = [path if (path := since / f"{name}.json").is_file() else None for name in names]
    if not any(found):
        raise InputError(
            tr(
                "{path} is not a folder with earlier feedback such as {name}.json. A single "
                "report can be named if there is only one annotator.",
                path=since,
                name=names[0],
            )
        )
    return found


def _write_consensus(review: Review, path: Path, format: str | None) -> dict[str, Any]:
    consensus = review.team.consensus
    format = format or _format_named_by(path, consensus.richest_format)
    objects, losses = consensus.export(path, format)
    tell(*(tr("not kept: {loss}", loss=loss) for loss in losses))
    tell(*filter(None, [consensus.left_open]))
    names = review.images.names
    disputes = [
        {"image": names[d.image], "box": d.versions[0].object.box, "reason": d.reason}
        for d in consensus.undecided
    ]
    written = {"output": str(path), "objects": objects, "images": len(consensus.images)}
    return written | {"disputes": disputes, "losses": losses}


def _format_named_by(path: Path, richest: str) -> str | None:
    """None where the name suits the format that loses nothing."""
    extension, own = path.suffix.lower(), EXPORTS[richest].suffix
    if extension != own and extension in _FORMAT_BY_EXTENSION:
        return _FORMAT_BY_EXTENSION[extension]
    if own not in ("", extension):
        raise InputError(
            tr(
                "Cannot tell which format to write to {path}: end it in one of {endings}, "
                "or name one with --to.",
                path=path,
                endings=", ".join(_FORMAT_BY_EXTENSION),
            )
        )
    return None


def _write_feedback(
    review: Review, folder: Path, suffix: str, earlier: list[Path | None]
) -> list[dict[str, Any]]:
    with explained(folder):
        folder.mkdir(parents=True, exist_ok=True)
    pages = [folder / (name + suffix) for name in feedback_names(review.team.annotators)]
    return [
        {
            "annotator": owner.name,
            "output": str(page),
            "since": write_feedback(review, owner, page, old),
        }
        for owner, page, old in zip(review.team.annotators, pages, earlier, strict=True)
    ]


def _print(review: Review, result: dict[str, Any]) -> None:
    from labelproof.cli import terminal

    team, console = review.team, terminal.new_console()

    def say(text: str, style: str = "") -> None:
        console.print(terminal.printable(text), style=style)

    def table(title: str, key: str, rows: list[dict[str, Any]], most: int | None = None) -> None:
        if shown := rows[:most]:
            part = tr("{title} ({shown} of {all:,})", title=title, shown=most, all=len(rows))
            say(part if len(shown) < len(rows) else title, "bold")
            headings = {
                name: tr(_HEADINGS[name]) if name in _HEADINGS else name for name in rows[0]
            }
            named = [{headings[name]: value for name, value in row.items()} for row in shown]
            console.print(terminal.breakdown(key, named, review.task_spec.measure))

    terminal.print_opened(console, review)
    terminal.print_findings(console, team.findings)
    table(tr("Classes with the least agreement"), "class", result["per_class"], _MOST_ROWS)
    disputed = [row for row in result["per_image"] if row["disagreements"]]
    table(tr("Images with the most disagreement"), "image", disputed, _MOST_ROWS)
    pairs = [{"pair": f"{p.a} / {p.b}", **dict([*p._asdict().items()][2:])} for p in team.pairs]
    in_pixels = review.task_spec.counts_pixels
    table(tr("Pairs, in pixels") if in_pixels else tr("Pairs, in objects"), "pair", pairs)
    people = tr_count("{count:,} annotator", "{count:,} annotators", len(team.annotators))
    say(f"{people}, {_images(result['images'])}; {result['task']}")
    if len(team.annotators) > 1:
        say(tr("Krippendorff's alpha {alpha}", alpha=terminal.cell(result["alpha"])), "bold")
    for card in result["scorecards"]:
        accuracy, low, high = map(terminal.cell, (card["accuracy"], *card["interval"]))
        say("")
        say(f"{card['annotator']}: {card['advice']}", "bold")
        line = tr(
            "accuracy {accuracy} (95% interval {low} to {high}) on {images}; pass mark {mark:g}",
            accuracy=accuracy,
            low=low,
            high=high,
            images=_images(card["images"]),
            mark=card["pass_mark"],
        )
        for text in line, *(f"- {habit['text']}" for habit in card["habits"]):
            say(f"  {text}")
    if result.keys() & {"consensus", "feedback"}:
        say("")
    if merged := result.get("consensus"):
        counts = {"objects": object_count(merged["objects"]), "images": _images(merged["images"])}
        say(tr("Wrote {path}: {objects} on {images}", path=merged["output"], **counts))
    for written in result.get("feedback", []):
        wrote = tr_later("Wrote {path}: {fixed:,} fixed, {still_open:,} still open, {new:,} new")
        since = written["since"] or {}
        say(tr(wrote if since else tr_later("Wrote {path}"), **since | {"path": written["output"]}))


def _images(count: int) -> str:
    return tr_count("{count:,} image", "{count:,} images", count)

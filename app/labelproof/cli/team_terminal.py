"""What `labelproof agree` prints for a person at a terminal."""

from typing import Any

from labelproof.cli.terminal import breakdown, cell, new_console, print_findings, printable
from labelproof.data.words import counted
from labelproof.review.team import Team

_MOST_ROWS = 10
_HEADINGS = {"class_mismatch": "Other class", "only_a": "Only 1st", "only_b": "Only 2nd"} | {
    name: name.capitalize()
    for name in ("matched", "labels", "agreement", "annotators", "disagreements")
}


def print_agreement(team: Team, result: dict[str, Any]) -> None:
    console = new_console()

    def say(text: str, style: str = "") -> None:
        console.print(printable(text), style=style)

    def table(title: str, key: str, rows: list[dict[str, Any]], most: int | None = None) -> None:
        if shown := rows[:most]:
            say(title + f" ({most} of {len(rows):,})" * (len(shown) < len(rows)), "bold")
            named = [{_HEADINGS.get(name, name): value for name, value in r.items()} for r in shown]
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

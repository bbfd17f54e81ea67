"""Several people's labels as one project, with a side for each person."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from labelproof.data.problems import InputError
from labelproof.data.progress import Progress
from labelproof.formats.image_pairing import examples
from labelproof.formats.people.authorship import Authorship, authorships
from labelproof.formats.people.shares import shares_of
from labelproof.formats.people.uniting import unite_images
from labelproof.formats.project import Project, Side, project_of
from labelproof.formats.source import Source
from labelproof.formats.writing import backup_of


def project_of_people(
    sources: list[Source], photos: Path | None, progress: Progress, by: str | None, gold: bool
) -> Project:
    split = {} if by is None else authorships(sources[gold:], by)
    pairing = unite_images(sources, photos, progress, gold, repeating=split)
    project, sides = project_of(sources, pairing, progress), list[Side]()
    for side in project.sides:
        if side.source in split:
            sides += _shares(side.source, split[side.source], len(sides))
        else:
            side.findings = [replace(finding, side=len(sides)) for finding in side.findings]
            sides.append(side)
    _refuse_disjoint(sides, gold)
    project.sides, project.people, project.gold = sides, True, gold
    return project


def _shares(whole: Source, authorship: Authorship, first_side: int) -> list[Side]:
    return [
        Side(share, share.objects, share.findings(side), 0, share.author, share.given)
        for side, share in enumerate(shares_of(whole, authorship), first_side)
    ]


def _refuse_disjoint(sides: list[Side], gold: bool) -> None:
    given = [side.given for side in sides if side.given is not None]
    if len(given) < 2 or ((np.sum(given, axis=0) > 1) & (given[0] | (not gold))).any():
        return
    if any(backup_of(side.source.path).exists() for side in sides):
        return  # a save may have deleted all that paired
    first, second = (
        f"{side.name or side.source.path} has "
        + examples([side.source.images[own] for own in side.source.own_images.values()])
        for side in sides[:2]
    )
    shared = "of the gold set was given to an annotator" if gold else "is in two of the sets"
    raise InputError(f"No image {shared}, so there is nothing to compare. {first}; {second}.")

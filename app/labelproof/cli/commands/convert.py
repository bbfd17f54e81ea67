"""Write annotations in another format."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from labelproof import formats
from labelproof.cli.arguments import add_json, add_open_options, add_path, open_given
from labelproof.cli.gates import DONE
from labelproof.cli.notices import progress_bar, tell
from labelproof.data.words import tr


def add_arguments(parser: ArgumentParser) -> None:
    add_path(parser, "SRC")
    parser.add_argument("target", metavar="DST", type=Path, help=tr("a new file or folder"))
    parser.add_argument(
        "--to",
        choices=list(formats.EXPORTS),
        required=True,
        metavar="FORMAT",
        help=tr("one of: %(choices)s"),
    )
    parser.add_argument(
        "--photos",
        choices=["copy", "link"],
        help=tr("bring the photos to where the format has them"),
    )
    add_open_options(parser)
    add_json(parser)


def run(arguments: Namespace) -> int:
    review = open_given(arguments)
    review.saver.refuse_to_overwrite(arguments.target)
    review.read_maps()
    truth, shapes = review.ground_truth, review.task_spec.shapes if arguments.task else None
    draft = formats.draft(
        arguments.to, truth.source, truth.annotations.objects, review.classes, shapes=shapes
    )
    losses = draft.losses + (draft.missing_photos() if arguments.photos else [])
    tell(*(tr("not kept: {loss}", loss=loss) for loss in losses))
    with progress_bar() as progress:
        draft.write(arguments.target, progress=progress, photos=arguments.photos)
    if arguments.json:
        written = {"output": str(arguments.target), "format": arguments.to, "losses": losses}
        print(json.dumps(written | {"counts": review.counts}))
    else:
        print(tr("Wrote {path}", path=arguments.target))
    return DONE

"""The options with which a command looks at the labels' pixels."""

import sys
from argparse import ArgumentParser, Namespace

from labelproof.data.words import tr
from labelproof.review import Review


def add_look_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--look", action="store_true", help=tr("compare the labels' pixels, with a vision model")
    )
    parser.add_argument(
        "--model",
        metavar="NAME",
        help=tr("that model's folder, or its name on the Hugging Face hub (implies --look)"),
    )
    parser.add_argument(
        "--download", action="store_true", help=tr("agree to fetch the model, if it is not here")
    )
    parser.add_argument(
        "--embeddings", metavar="FILE", help=tr("your own in place of --look, as .npy or .npz")
    )


def look(review: Review, arguments: Namespace) -> None:
    uses_model = arguments.look or arguments.model
    if arguments.embeddings:
        review.appearance.load(arguments.embeddings)
    elif uses_model and not sys.stderr.isatty():
        review.appearance.look(arguments.model, arguments.download)
    elif uses_model:
        _look_at_terminal(review, arguments)


def _look_at_terminal(review: Review, arguments: Namespace) -> None:
    from rich.console import Console
    from rich.progress import Progress
    from rich.prompt import Confirm

    from labelproof.formats.embeddings import VisionModel

    console, model, agreed = Console(stderr=True), VisionModel(arguments.model), arguments.download
    if not (agreed or model.is_at_hand) and sys.stdin.isatty():
        console.print(model.download_notice, markup=False)
        agreed = Confirm.ask(tr("Download it?"), console=console, default=False)
    with Progress(console=console, transient=True) as bar:
        task = bar.add_task("", total=1)
        review.appearance.look(
            arguments.model,
            agreed,
            lambda step, done: bar.update(task, description=step, completed=done),
        )

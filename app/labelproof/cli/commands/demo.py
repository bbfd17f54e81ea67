"""Open a generated sample project."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from labelproof.cli.gates import DONE
from labelproof.data.problems import SaveError
from labelproof.data.words import tr
from labelproof.tasks import TASKS


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--task", choices=list(TASKS), default="boxes", help=tr("default: boxes"))
    parser.add_argument(
        "--show",
        choices=["models", "annotators", "delivery"],
        help=tr("several sets, or a delivery to audit"),
    )
    parser.add_argument(
        "--write", type=Path, metavar="DIR", help=tr("only write it, to a new folder")
    )


def run(arguments: Namespace) -> int:
    name, folder = arguments.show or arguments.task, arguments.write
    if folder is None:
        from labelproof import gui

        return gui.run([], {}, demo=name)

    from labelproof.demo import demo_request

    try:
        if folder.exists() and any(folder.iterdir()):
            raise SaveError(
                tr("{folder} is not empty. Name a new folder for the demo.", folder=folder)
            )
        paths, options = demo_request(name, folder)
    except OSError as error:
        raise SaveError(
            tr("Cannot write the demo to {folder}: {cause}.", folder=folder, cause=error.strerror)
        ) from None
    words = ["labelproof", *(f'"{path}"' for path in paths), *["--gold"] * options.get("gold", 0)]
    print(tr("Open it with: {command}", command=" ".join(words)))
    return DONE

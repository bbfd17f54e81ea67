"""Open a generated sample project."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from labelproof.cli.gates import DONE
from labelproof.data.problems import SaveError
from labelproof.tasks import TASKS


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--task", choices=list(TASKS), default="boxes", help="default: boxes")
    parser.add_argument("--show", choices=["models", "annotators"], help="several sets instead")
    parser.add_argument("--write", type=Path, metavar="DIR", help="only write it, to a new folder")


def run(arguments: Namespace) -> int:
    if arguments.write is None:
        from labelproof import gui

        return gui.run([], {}, demo=arguments.show or arguments.task)

    from labelproof.demo import write_demo

    try:
        if arguments.write.exists() and any(arguments.write.iterdir()):
            raise SaveError(f"{arguments.write} is not empty. Name a new folder for the demo.")
        written = write_demo(arguments.write)
    except OSError as error:
        raise SaveError(f"Cannot write the demo to {arguments.write}: {error.strerror}.") from None
    print(f'Open it with: labelproof "{written.ground_truth}" "{written.predictions}"')
    return DONE

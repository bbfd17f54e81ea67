"""What each command does. Each returns its exit status."""

import json
import sys
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from labelproof.cli.arguments import open_options
from labelproof.data.problems import InputError, SaveError
from labelproof.report import json_report, report_for, write_report
from labelproof.review import Review, open_review

DONE, FAILED, UNUSABLE_INPUT = 0, 1, 2


def open_window(arguments: Namespace) -> int:
    from labelproof.gui import run

    paths = [path for path in (arguments.ground_truth, arguments.predictions) if path]
    return run(paths, open_options(arguments))


def demo(arguments: Namespace) -> int:
    if arguments.write is None:
        from labelproof.gui import run

        return run([], {"task": arguments.task}, demo=True)

    from labelproof.demo import write_demo

    try:
        if arguments.write.exists() and any(arguments.write.iterdir()):
            raise SaveError(f"{arguments.write} is not empty. Name a new folder for the demo.")
        written = write_demo(arguments.write)
    except OSError as error:
        raise SaveError(f"Cannot write the demo to {arguments.write}: {error.strerror}.") from None
    print(f'Open it with: labelproof "{written.ground_truth}" "{written.predictions}"')
    return DONE


def evaluate(arguments: Namespace) -> int:
    review = _open(arguments)
    failed = _failed_gates(review, arguments)
    if arguments.json:
        _print_json(json_report.evaluation(review) | {"failed_gates": failed})
    else:
        from labelproof.cli.terminal import print_evaluation

        print_evaluation(review)
    return _status(failed)


def check(arguments: Namespace) -> int:
    review = _open(arguments, as_is=True)
    if arguments.json:
        _print_json({"counts": review.counts, "findings": json_report.findings(review.findings)})
    else:
        from labelproof.cli.terminal import print_check

        print_check(review)
    return FAILED if any(finding.severity == "error" for finding in review.findings) else DONE


def report(arguments: Namespace) -> int:
    report_for(arguments.output)  # a wrong extension fails before the work, not after
    review = _open(arguments)
    failed = _failed_gates(review, arguments)
    write_report(review, arguments.output)
    if arguments.json:
        written = {"output": str(arguments.output), "failed_gates": failed}
        _print_json(json_report.evaluation(review) | written)
    else:
        print(f"Wrote {arguments.output}")
    return _status(failed)


def convert(arguments: Namespace) -> int:
    target, arguments.predictions = arguments.predictions, None
    review = _open(arguments)
    losses = review.losses(review.ground_truth, arguments.to)
    for loss in losses:
        print(f"labelproof: not kept: {loss}", file=sys.stderr)
    review.save_as(target, format=arguments.to)
    if arguments.json:
        _print_json(
            {
                "output": str(target),
                "format": arguments.to,
                "losses": losses,
                "counts": review.counts,
            }
        )
    else:
        print(f"Wrote {target}")
    return DONE


COMMANDS: dict[str, Callable[[Namespace], int]] = {
    "open": open_window,
    "demo": demo,
    "eval": evaluate,
    "check": check,
    "report": report,
    "convert": convert,
}


def _open(arguments: Namespace, **overrides: Any) -> Review:
    options = open_options(arguments) | overrides
    if not sys.stderr.isatty():
        return open_review(arguments.ground_truth, arguments.predictions, **options)

    from labelproof.cli.terminal import progress_bar

    with progress_bar() as progress:
        review = open_review(
            arguments.ground_truth, arguments.predictions, progress=progress, **options
        )
        review.comparison.prepare(progress)
    return review


def _failed_gates(review: Review, arguments: Namespace) -> list[str]:
    rates = {name: review.overall[name] for name in ("precision", "recall", "f1", "mean_iou")}
    figures, failed = review.metrics | rates, []
    for name, floor in arguments.fail_under:
        if name not in figures:
            raise InputError(
                f"--fail-under: no metric is called {name!r}. Use {', '.join(figures)}."
            )
        value = figures[name]
        if value is None or value < floor:
            failed.append(
                f"{name} is {'undefined' if value is None else value}, and must reach {floor}"
            )
    return failed


def _status(failed_gates: list[str]) -> int:
    for gate in failed_gates:
        print(f"labelproof: {gate}.", file=sys.stderr)
    return FAILED if failed_gates else DONE


def _print_json(content: dict[str, Any]) -> None:
    print(json.dumps(content))

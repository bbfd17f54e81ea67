"""The `labelproof` command."""

import json
import os
import sys
from collections.abc import Sequence

from labelproof.cli.gates import UNUSABLE_INPUT
from labelproof.cli.parser import parse
from labelproof.data.problems import AmbiguousFormat, LabelproofError, MeaninglessScore
from labelproof.report import json_report


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        arguments = parse(words)
        return int(arguments.run(arguments))
    except LabelproofError as error:
        print(f"labelproof: {error}", file=sys.stderr)
        if "--json" in words:
            findings = error.findings if isinstance(error, MeaninglessScore) else []
            failure = {"error": str(error), "findings": json_report.findings(findings)}
            choices = {"formats": list(error.choices)} if isinstance(error, AmbiguousFormat) else {}
            print(json.dumps(failure | choices))
        return UNUSABLE_INPUT
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as with `| head`; keep Python's last flush from failing too
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141

"""The `labelproof` command."""

import gc
import json
import os
import sys
from collections.abc import Sequence

_OBJECTS_PER_COLLECTION = 1_000_000  # importing and reading make many objects, and little garbage


def main(argv: Sequence[str] | None = None) -> int:
    """Without `argv`, this is taken to be the whole of the process."""
    if argv is not None:
        return _run(list(argv), owns_process=False)
    # No matrix here is large enough for threads, and idle ones spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    status = _run(sys.argv[1:], owns_process=True)
    gc.freeze()  # spares the collections at exit
    return status


def _run(words: list[str], owns_process: bool) -> int:
    from labelproof.cli.notices import tell
    from labelproof.cli.parser import parse
    from labelproof.data.problems import (
        AmbiguousFormat,
        AmbiguousInput,
        LabelproofError,
        MeaninglessScore,
    )
    from labelproof.data.words import tr

    try:
        arguments = parse(words)
        arguments.owns_process = owns_process
        return int(arguments.run(arguments))
    except (LabelproofError, MemoryError) as error:
        from labelproof.cli.gates import UNUSABLE_INPUT
        from labelproof.report import evaluation

        no_memory = tr("There is not enough memory for these files.")
        message = no_memory if isinstance(error, MemoryError) else str(error)
        tell(message)
        if "--json" in words:
            findings = error.findings if isinstance(error, MeaninglessScore) else []
            failure = {"error": message, "findings": evaluation.findings(findings)}
            choices = {"formats": list(error.choices)} if isinstance(error, AmbiguousFormat) else {}
            answers = {"answers": error.answers} if isinstance(error, AmbiguousInput) else {}
            print(json.dumps(failure | choices | answers, default=str))
        return UNUSABLE_INPUT
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as with `| head`; keep Python's last flush from failing too
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141

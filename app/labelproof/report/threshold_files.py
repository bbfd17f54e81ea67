"""A table of confidence thresholds as a file."""

import json
from os import PathLike
from pathlib import Path

from labelproof.formats import write_atomically
from labelproof.report.csv_report import csv_bytes
from labelproof.review import Review
from labelproof.review.threshold_table import COLUMNS, ThresholdTable


def write_thresholds(review: Review, table: ThresholdTable, path: str | PathLike[str]) -> Path:
    """As JSON if the name ends so, and otherwise as CSV."""
    review.saver.refuse_to_overwrite(path := Path(path))
    if path.suffix.lower() == ".json":
        write_atomically(path, json.dumps(table.data, indent=2).encode())
    else:
        rows = [[*row.values(), True] for row in table.rows]
        write_atomically(path, csv_bytes([[*COLUMNS, "tuned_on_these_labels"], *rows]))
    return path

import csv
import io
import json

import lxml.html
import pytest

from labelproof import write_report
from tests.reviews import open_pair


@pytest.fixture
def review(tmp_path):
    """A cat found twice, a dog found badly, a bird missed, and a bird where there is none."""
    labels = [("cat", [10, 10, 40, 40]), ("dog", [100, 20, 60, 100]), ("bird", [20, 150, 20, 20])]
    predictions = [
        ("cat", [10, 10, 40, 40], 0.9),
        ("cat", [12, 10, 40, 40], 0.8),
        ("dog", [100, 20, 60, 30], 0.7),
        ("bird", [200, 160, 30, 30], 0.95),
    ]
    return open_pair(tmp_path, labels, predictions)


@pytest.fixture
def report(tmp_path):
    """Writes a report, and reads it back as a program for that format would."""

    def written(review, name, **options):
        write_report(review, path := tmp_path / name, **options)
        text = path.read_bytes().decode("utf-8-sig")
        if path.suffix == ".csv":
            return list(csv.DictReader(io.StringIO(text, newline="")))
        return json.loads(text) if path.suffix == ".json" else lxml.html.fromstring(text)

    return written

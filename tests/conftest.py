import os
import uuid
from pathlib import Path

import pytest

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ["LANGUAGE"] = "en"
os.environ["YOLO_OFFLINE"] = "true"


@pytest.fixture(autouse=True)
def reviews_folder(tmp_path_factory, monkeypatch):
    """Where the window keeps review files, in place of the user's data folder."""
    folder = tmp_path_factory.getbasetemp() / "reviews" / uuid.uuid4().hex
    monkeypatch.setenv("LABELPROOF_REVIEWS", str(folder))
    monkeypatch.setenv("LABELPROOF_CACHE", str(folder.with_suffix(".cache")))
    return folder


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public test data."""
    folder = os.environ.get("LABELPROOF_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("LABELPROOF_TEST_DATA does not name a folder")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def readers():
    """The Python of an environment with other tools' own readers, from `tests/readers.txt`."""
    python = os.environ.get("LABELPROOF_READERS")
    if not python or not Path(python).is_file():
        pytest.skip("LABELPROOF_READERS does not name a Python")
    return python

import os
from pathlib import Path

import pytest

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public test data."""
    folder = os.environ.get("LABELPROOF_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("LABELPROOF_TEST_DATA does not name a folder")
    return Path(folder).resolve()

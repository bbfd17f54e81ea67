import os
from functools import partial

import pytest

from labelproof import InputError
from labelproof.data.parallel import in_processes


def test_a_worker_that_dies_gives_a_message(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    with pytest.raises(InputError, match="worker process was killed"):
        list(in_processes(lambda status: partial(os._exit, status), [1, 1], seconds=10))

import threading
import time

import pytest

from labelproof.data.parallel import in_parallel


def test_the_caller_shares_the_work_and_results_keep_their_order():
    caller_worked = threading.Event()

    def work(number):
        if threading.current_thread() is threading.main_thread():
            caller_worked.set()
        assert caller_worked.wait(60)
        return -number

    assert in_parallel(work, range(2000)) == [-number for number in range(2000)]


def test_stopping_drops_the_items_not_yet_begun():
    begun = []

    def work(number):
        begun.append(number)
        if threading.current_thread() is not threading.main_thread():
            time.sleep(0.2)

    def stop(step, done):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        in_parallel(work, range(2000), "Working", stop)
    assert 0 < len(begun) < 2000

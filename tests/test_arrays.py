import pytest

from netgain import arrays


@pytest.fixture(autouse=True)
def _threads(monkeypatch):
    monkeypatch.setattr(arrays, "_count_cores", lambda: 3)


def test_blocks_come_back_in_order_and_may_start_jobs_of_their_own():
    found = arrays.blockwise(lambda part: (part.start, len(arrays.blockwise(str, 40, 1))), 95, 10)
    assert found == [(start, 40) for start in range(0, 95, 10)]


def test_a_failure_in_any_block_is_raised():
    with pytest.raises(ZeroDivisionError):
        arrays.blockwise(lambda part: 1 / (part.start - 7), 20, 1)


def test_work_goes_on_after_the_pool_has_closed(monkeypatch):
    closed = arrays._pool.__wrapped__(0)
    closed.shutdown()
    monkeypatch.setattr(arrays, "_pool", lambda _: closed)
    assert arrays.blockwise(lambda part: part.start, 8, 1) == list(range(8))

from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from netgain.errors import InputError
from netgain.files.readers import Needs, Reading, read_table


def timestamps(*cells, dates=None):
    table = read_table({"when": list(cells)}, Needs(timestamps=frozenset({"when"})), Reading(dates=dates))
    return table.frame["when"].to_list()


@pytest.mark.parametrize(
    "cell",
    [
        "2025-09-23",
        "2025/9/23",
        " 23/09/2025",
        "9/23/25",
        "23.09.2025",
        "23. 9. 2025",
        "23-Sep-25",
        "23SEP2025",
        "23rd September 2025",
        "Tuesday, Sept. 23, 2025",
        "2025年9月23日",
    ],
)
def test_spellings_of_a_date(cell):
    assert timestamps(cell) == [date(2025, 9, 23)]


@pytest.mark.parametrize(
    "cell",
    [
        "2025-09-23 14:05:00",
        "2025-09-23T14:05",
        "2025-09-23T14:05:00.000Z",
        "2025-09-23 14:05:00 UTC",
        "2025-09-23T14:05:00+02:00",
        "2025-09-23 14:05:00-05",
        "9/23/2025 2:05 PM",
        "Tue, 23 Sep 2025 14:05:00 GMT",
    ],
)
def test_spellings_of_a_time(cell):
    assert timestamps(cell) == [datetime(2025, 9, 23, 14, 5)]


def test_a_month_is_its_first_day():
    assert timestamps("2025-09", "Sep 2025", "9/2025") == [date(2025, 9, 1)] * 3


def test_an_ambiguous_date_waits_for_the_option():
    with pytest.raises(InputError, match=r"'when'.*'03/04/2025'.*--dates day-first or --dates month-first"):
        timestamps("03/04/2025")
    assert timestamps("03/04/2025", dates="day-first") == [date(2025, 4, 3)]
    assert timestamps("03/04/2025", dates="month-first") == [date(2025, 3, 4)]


def test_one_date_settles_its_column():
    assert timestamps("03/04/2025", "03/14/2025")[0] == date(2025, 3, 4)
    assert timestamps("03/04/2025", "14/03/2025")[0] == date(2025, 4, 3)


def test_both_orders_in_a_column_are_refused():
    with pytest.raises(InputError, match="written in two ways"):
        timestamps("14/03/2025", "03/14/2025")


@pytest.mark.parametrize(
    "cell", ["2025-02-30", "soon", "31/31/2025", "45660", "2025-01-01 25:00", "03-04-0025x"]
)
def test_what_is_no_date_is_refused(cell):
    with pytest.raises(InputError, match=r"must hold a date.*row 3"):
        timestamps("2025-01-01", "2025-01-02", cell)


def test_a_time_column_may_hold_numbers():
    assert timestamps("1", "2.5", "") == [1, 2.5, None]


@given(
    st.lists(st.dates(date(1970, 1, 1), date(2068, 1, 1)), min_size=1, max_size=5),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%y", "%d.%m.%y", "%d %B %Y", "%b %d, %Y", "%Y-%m-%d"]),
)
def test_dates_survive_any_format(days, way):
    order = "month-first" if way.startswith("%m") else "day-first"
    assert timestamps(*(day.strftime(way) for day in days), dates=order) == days

from datetime import UTC, date, datetime, timedelta

import pytest

from logstore.dates import parse_when
from logstore.errors import UsageError
from logstore.sizes import parse_size


@pytest.mark.parametrize(
    "value",
    [
        "2026-03-04",
        " 2026/3/4 ",
        "2026-03-04 0:00",
        "2026-03-04t00:00:00,000z",
        "2026-03-04T01:00+01:00",
        "2026-03-04 00:00 UTC",
        date(2026, 3, 4),
        datetime(2026, 3, 4),
    ],
)
def test_spellings_of_one_moment(value):
    assert parse_when(value) == datetime(2026, 3, 4, tzinfo=UTC)


def test_an_age_and_a_time_of_day_are_relative_to_now():
    before = datetime.now(UTC)
    assert before <= parse_when("7d") + timedelta(days=7) <= datetime.now(UTC)
    assert parse_when("9:30").timetuple()[3:5] == (9, 30)


@pytest.mark.parametrize("value", ["", "03/04/2026", "3M", "2026-13-01", "7", "99999999999d"])
def test_what_is_unclear_is_refused(value):
    with pytest.raises(UsageError, match="Write 2026-03-04"):
        parse_when(value)


def test_sizes_are_decimal_or_binary():
    assert [parse_size(size) for size in ("2GB", "1.5 kib", 7, "3m")] == [2 * 10**9, 1536, 7, 3 * 10**6]
    with pytest.raises(UsageError, match="as a size"):
        parse_size("lots")

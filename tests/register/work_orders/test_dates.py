from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from linepatrol.register.work_orders.dates import infer_orders, parse_date, read_date
from linepatrol.utils.errors import RefusedError

FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d 0:00", "%Y%m%d", "%Y年%m月%d日", "%d.%m.%Y", "%d.%m.%y", "%d-%b-%y"),
    *("%A, %B %d, %Y", "%m/%d/%Y 12:00:00 AM", "%d/%m/%Y", "%m/%d/%y", "%Y-%m-%dT00:00:00"),
)


@given(st.dates(date(2000, 1, 1), date(2099, 12, 31)), st.sampled_from(FORMATS))
def test_date_is_read_in_the_order_of_an_unedited_cell(value, date_format):
    orders = infer_orders([(date(2026, 6, 1).strftime(date_format), "2026-06-01")])
    assert parse_date(value.strftime(date_format), orders, "", "due_date") == value


@given(st.text() | st.text("0123456789/.- ²"))
def test_any_text_gives_only_plausible_dates(text):
    assert all(2000 <= value.year < 2200 for value in read_date(text).values())


def test_serial_number_is_a_date():
    assert parse_date("46174", infer_orders([]), "", "due_date") == date(2026, 6, 1)


@pytest.mark.parametrize(
    ("text", "cause"), [("03/04/2026", "2026-03-04 or 2026-04-03"), ("31/02/2026", "not a date")]
)
def test_ambiguous_or_invalid_date_is_named(text, cause):
    with pytest.raises(RefusedError, match=cause):
        parse_date(text, infer_orders([(text, "")]), "", "due_date")

"""Dates as spreadsheets save them in any locale."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date, timedelta

from linepatrol.utils.errors import RefusedError

# The date that a text means under each field order that it permits, such as "dmy".
type DateReadings = Mapping[str, date]

_ALL_ORDERS = ("ymd", "dmy", "mdy")
_MONTH_PREFIXES = (
    "jan",
    "feb",
    "mar",
    "apr",
    "may",
    "jun",
    "jul",
    "aug",
    "sep",
    "oct",
    "nov",
    "dec",
)
_TIME_PATTERN = re.compile(r"[ t]\d\d?:\d\d.*")
_SPREADSHEET_EPOCH = date(1899, 12, 30)
_YEARS = range(2000, 2200)


def read_date(text: str) -> DateReadings:
    """Return every reading of `text`. It is empty if `text` is not a date."""
    text = _TIME_PATTERN.sub("", unicodedata.normalize("NFKC", text[:60]).casefold().strip())
    if re.fullmatch(r"[0-9]{5}([.,][0-9]+)?", text):  # A date in a cell without a date format.
        serial_date = _SPREADSHEET_EPOCH + timedelta(int(text[:5]))
        return dict.fromkeys(_ALL_ORDERS, serial_date) if serial_date.year in _YEARS else {}
    numbers = re.findall(r"[0-9]+", re.sub(r"^([0-9]{4})([0-9]{2})([0-9]{2})$", r"\1-\2-\3", text))
    words = re.findall(r"[a-z]{3,}", text)
    months = [_MONTH_PREFIXES.index(word[:3]) + 1 for word in words if word[:3] in _MONTH_PREFIXES]
    if len(numbers) + len(months) != 3 or len(months) > 1:
        return {}
    has_year_first = len(numbers[0]) == 4 or "年" in text
    if months:
        order = "ydm" if has_year_first else "dym"
        return _expand_orders(_build_readings([*numbers, str(months[0])], [order]))
    if has_year_first:
        return _expand_orders(_build_readings(numbers, ["ymd"]))
    if "." in text:  # Every locale that separates with points puts the day before the month.
        return _expand_orders(_build_readings(numbers, ["dmy"]))
    return _build_readings(numbers, _ALL_ORDERS)


def infer_orders(samples: Iterable[tuple[str, str]]) -> set[str]:
    """Return the field orders that fit a file. A sample is a cell's text and its exported date."""
    orders = set(_ALL_ORDERS)
    for text, exported in samples:
        if readings := read_date(text):
            unedited = {order for order, value in readings.items() if str(value) == exported}
            orders &= unedited or readings.keys()
    return orders or set(_ALL_ORDERS)


def parse_date(text: str, orders: set[str], exported: str, column: str) -> date:
    """Return the date that `text` means under `orders`, or raise `RefusedError`."""
    readings = read_date(text)
    values = {value for order, value in readings.items() if order in orders} or {*readings.values()}
    values = {value for value in values if str(value) == exported} or values
    if len(values) == 1:
        return values.pop()
    cause = f"could be {' or '.join(map(str, sorted(values)))}" if values else "is not a date"
    raise RefusedError(f"Value {text[:40]!r} of {column} {cause}. Write it as YYYY-MM-DD.")


def _build_readings(numbers: list[str], orders: Iterable[str]) -> DateReadings:
    readings = {}
    for order in orders:
        year, month, day = (numbers[order.index(field)] for field in "ymd")
        with suppress(ValueError, OverflowError):
            value = date(int(f"20{year}" if len(year) == 2 else year), int(month), int(day))
            if value.year in _YEARS:
                readings[order] = value
    return readings


def _expand_orders(readings: DateReadings) -> DateReadings:
    """An unambiguous date says nothing about the order of the others."""
    return {order: value for value in readings.values() for order in _ALL_ORDERS}

"""Finds the columns that hold a series' time, and checks that the rows are in its order."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise, product

from tinyde_hls.data.csv_numbers import is_number, readings
from tinyde_hls.data.csv_table import Row, Table
from tinyde_hls.errors import InputError

_NUMERIC_DAYS = ("%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%Y/%m", "%m/%Y")
_NAMED_DAYS = ("%d %b %Y", "%b %d, %Y", "%b %d %Y", "%d-%b-%Y", "%d-%b-%y", "%b %Y", "%b-%y")
_DAYS = (
    *(form.replace("/", mark) for form, mark in product(_NUMERIC_DAYS, "/.-")),
    *(form.replace("%b", month) for form, month in product(_NAMED_DAYS, ("%b", "%B"))),
)
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")

_Times = Sequence[float]


def time_columns(table: Table, rows: Sequence[Row], candidates: Sequence[int]) -> list[int]:
    """Those of ``candidates`` that hold dates, and the table's first column if it counts up."""
    found = []
    for column in candidates:
        cells = [row.cells[column] for row in rows]
        if all(map(is_number, cells)):
            orders = [_counter(cells)] if column == 0 else []
        else:
            orders = list(_date_readings(table, rows, column))
        if orders := [times for times in orders if times]:
            _check_order(table, rows, column, orders)
            found.append(column)
    return found


def is_date(cell: str) -> bool:
    for parse in _parsers():
        with suppress(ValueError):
            return bool(parse(cell))
    return False


def _counter(cells: Sequence[str]) -> _Times:
    """The numbers if they never fall, or always do, as a time in the wrong order would."""
    values = [next(iter(readings(cell).values())) for cell in cells]
    is_rising = _first_step_back(values) is None and values[0] < values[-1]
    return values if is_rising or all(a > b for a, b in pairwise(values)) else []


def _date_readings(table: Table, rows: Sequence[Row], column: int) -> Iterator[_Times]:
    """The times under each form that fits every row: 01/02/2024 has two."""
    longest: _Times = []
    for parse in _parsers():
        times = []
        try:
            for row in rows:
                times.append(_seconds(parse(row.cells[column])))
        except ValueError:
            longest = max(longest, times, key=len)
        else:
            longest = times
            yield times
    first = rows[0].cells[column]
    if 0 < len(longest) < len(rows) and not is_number(first):
        line, cells = rows[len(longest)]
        raise InputError(
            f"{table.at(line, column)}: {cells[column]!r} is not a date like {first!r} above. "
            "Write every date in one form, or remove the line."
        )


def _parsers() -> Iterator[Callable[[str], datetime]]:
    def parser(form: str) -> Callable[[str], datetime]:
        return lambda cell: datetime.strptime(cell, form)

    yield datetime.fromisoformat
    yield from (parser(day + clock) for day, clock in product(_DAYS, _CLOCKS))


def _seconds(moment: datetime) -> float:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _check_order(table: Table, rows: Sequence[Row], column: int, orders: list[_Times]) -> None:
    faults = [fault for times in orders if (fault := _first_step_back(times)) is not None]
    if len(faults) == len(orders):
        earlier, later = rows[max(faults) - 1], rows[max(faults)]
        raise InputError(
            f"{table.at(later.line, column)}: {later.cells[column]!r} comes after "
            f"{earlier.cells[column]!r}, but a series must run forward in time. Sort the rows "
            "with the oldest first, or remove this column if it is not the time."
        )


def _first_step_back(times: _Times) -> int | None:
    return next((at for at in range(1, len(times)) if times[at] < times[at - 1]), None)

"""A CSV time series becomes windows of its target's changes."""

import numpy as np
import pytest

from tinyde_hls.data import Dataset, Signature, read_data, read_data_for
from tinyde_hls.errors import InputError

LEVELS = (10, 11, 14, 12, 17)
X, Y = [[[1, 3]], [[3, -2]]], [-2, 5]
DAYS = ("2024-01-30", "2024-01-31", "2024-02-01", "2024-02-02", "2024-03-01")
SIGNATURE = Signature((1, 2), "regression", 1, ("level",), "level", window=2)


def table(header, *columns, separator=","):
    rows = (separator.join(map(str, row)) for row in zip(*columns, strict=True))
    return "\n".join([header, *rows]).lstrip()


@pytest.fixture
def file(tmp_path):
    def written(text, name="series.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return written


@pytest.mark.parametrize(
    "text",
    [
        table("date,level", DAYS, LEVELS),
        table("level,date", LEVELS, DAYS),
        table("", DAYS, LEVELS),
        table("level", LEVELS),
        table("year,level", (1990, 1990, 1991, 1992, 1993), LEVELS),
        table(",date,level", range(5), DAYS, LEVELS),
        table("date,level", [f"{day}T08:00:00Z" for day in DAYS], LEVELS),
        table("date,level", ("1/2/24", "1/3/24", "2/1/24", "3/1/24", "3/2/24"), LEVELS),
        table("date,level", [f"{n} March 2024" for n in (1, 2, 9, 10, 20)], LEVELS),
        table("Tag;level", [f"{n}.01.2024 8:00" for n in range(11, 16)], LEVELS, separator=";"),
    ],
)
def test_the_time_is_left_out_in_any_form(file, text):
    for dataset in (read_data(file(text), window=2), read_data_for(file(text), SIGNATURE)):
        assert (dataset.x.tolist(), dataset.y.tolist()) == (X, Y)
        assert (dataset.baseline + dataset.y).tolist() == [12, 17]


def test_without_labels_the_last_window_forecasts_past_the_end(file):
    dataset = read_data_for(file(table("date,level", DAYS, LEVELS)), SIGNATURE, labels="ignored")
    assert (dataset.x.tolist(), dataset.y) == ([*X, [[-2, 5]]], None)
    assert dataset.baseline.tolist() == [14, 12, 17]


def test_other_columns_keep_their_values_and_the_target_comes_last(file):
    path = file(table("date,level,rain", DAYS, LEVELS, (5, 0, 7, 1, 2)))
    dataset = read_data(path, target="level", window=3)
    assert dataset.feature_names == ("rain", "level")
    assert (dataset.x.tolist(), dataset.y.tolist()) == ([[[0, 7, 1], [1, 3, -2]]], [5])
    signature = Signature((2, 3), "regression", 1, ("rain", "level"), "level", window=3)
    for data in (path, dataset):
        np.testing.assert_array_equal(read_data_for(data, signature).x, dataset.x)


def test_windows_do_not_span_files_and_small_changes_survive_a_high_level(file):
    high = table("level", [level + 10**12 for level in LEVELS])
    dataset = read_data([file(table("level", LEVELS)), file(high, "high.csv")], window=2)
    assert (dataset.x.tolist(), dataset.y.tolist()) == (X + X, Y + Y)
    assert dataset.baseline.tolist() == [14, 12, 14 + 10**12, 12 + 10**12]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (table("date,level", DAYS[::-1], LEVELS), "line 3, column 'date': .* oldest first"),
        (table("week,level", range(5, 0, -1), LEVELS), "line 3, column 'week': .* oldest first"),
        (table("date,level", (*DAYS[:4], "Total"), LEVELS), "line 6, .* 'Total' is not a date"),
        (table("date,level", DAYS, (1, 2, "", 4, 5)), "line 4, column 'level': .* is missing"),
        (table("level", LEVELS[:3]), "has 3 rows, but a window of 2 steps and its label needs 4"),
        (table("level", (1, 3e38, -3e38, 1)), "line 4: .* not a finite float32"),
    ],
)
def test_a_broken_series_is_refused(file, text, message):
    with pytest.raises(InputError, match=message):
        read_data(file(text), window=2)
    with pytest.raises(InputError, match=message):
        read_data_for(file(text), SIGNATURE)


def test_misuse_is_explained(file):
    path = file(table("date,level", DAYS, LEVELS))
    with pytest.raises(InputError, match="dates of a time series, train with --window"):
        read_data(path)
    with pytest.raises(InputError, match="cannot have 0 steps"):
        read_data(path, window=0)
    with pytest.raises(InputError, match="this data is arrays"):
        read_data(Dataset(np.zeros((9, 1))), window=2)
    with pytest.raises(InputError, match="forecasts 'level', not 'rain'"):
        read_data_for(path, SIGNATURE, target="rain")
    with pytest.raises(InputError, match="2 columns beside its time, but the model reads 1"):
        read_data_for(file(table("", DAYS, LEVELS, LEVELS)), SIGNATURE)

"""Columns that are no features, and results as a table."""

import csv

import numpy as np
import pytest
from networks import inputs
from torch import nn

import tinyde_hls
from tinyde_hls import Dataset, InputError
from tinyde_hls.data import read_data

X = inputs((2,), 24)


def table(path, extra):
    lines = [f"{a};{extra(n)};{b};{n % 2}".replace(".", ",") for n, (a, b) in enumerate(X)]
    path.write_text("\n".join(["Log of March", "a;note;b;y", *lines]))
    return path


@pytest.mark.parametrize(
    "extra", [lambda n: f"{n // 2 + 1:02}/03/2024", lambda n: f"probe {n}"], ids=["dates", "names"]
)
def test_dates_and_names_are_left_out_with_a_warning(tmp_path, caplog, extra):
    dataset = read_data(table(tmp_path / "log.csv", extra))
    assert np.array_equal(dataset.x, X) and dataset.feature_names == ("a", "b")
    assert "leaving out 'note'" in caplog.text


@pytest.mark.parametrize("extra", [lambda n: "AB"[n % 2], lambda n: f"{n} kg", lambda n: n or "x"])
def test_other_text_is_refused_by_its_column(tmp_path, extra):
    with pytest.raises(InputError, match="line 3, column 'note'"):
        read_data(table(tmp_path / "log.csv", extra))


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_results_as_a_table_keep_their_values_and_names_stay_text(tmp_path):
    names = np.array(["=1+1", '@a,"b"\nc', "größe"])
    data = Dataset(np.repeat(np.eye(3), 10, axis=0), np.repeat(names, 10))
    model = tinyde_hls.train(data, tmp_path / "model.pt", arch="mlp", members=2)
    results = tinyde_hls.predict(model, data, tmp_path / "out.CSV")
    rows = rows_of(tmp_path / "out.CSV")
    assert [row["label"] for row in rows[::10]] == ["'=1+1", "'" + names[1], "größe"]
    assert [float(row["mean_größe"]) for row in rows] == results["mean"][:, 2].tolist()
    assert [float(row["entropy"]) for row in rows] == results["entropy"].tolist()


def test_a_regression_s_table_and_a_map_s_refusal(tmp_path):
    model = tinyde_hls.save(nn.Linear(2, 2), tmp_path / "model.pt", head="mean-variance")
    tinyde_hls.predict(model, Dataset(X), tmp_path / "out.csv")
    assert list(rows_of(tmp_path / "out.csv")[0]) == ["mean", "variance", "aleatoric", "epistemic"]
    tinyde_hls.save(nn.Conv2d(1, 2, 1), model, input_shape=(1, 2, 2))
    with pytest.raises(InputError, match=r"Write a \.npz"):
        tinyde_hls.predict(model, Dataset(inputs((1, 2, 2))), tmp_path / "maps.csv")


def test_a_short_second_file_has_the_first_one_s_features(tmp_path):
    first = table(tmp_path / "first.csv", lambda n: f"probe {n}")
    (tmp_path / "second.csv").write_text("a,note,b,y\n1,probe,2,0\n")
    assert read_data([first, tmp_path / "second.csv"]).x[-1].tolist() == [1, 2]


def test_dates_are_no_default_labels(tmp_path):
    (tmp_path / "log.csv").write_text("a,y,day\n1,0,2024-03-01\n2,1,2024-03-02\n")
    with pytest.raises(InputError, match="column 'day': the last column holds dates"):
        read_data(tmp_path / "log.csv")

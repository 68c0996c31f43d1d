"""A CSV as people save or type it reads like the clean one, or is refused with its line."""

import numpy as np
import pytest

from tinyde_hls.data import read_data
from tinyde_hls.errors import InputError

CLEAN = "mass,depth,load\n1040.5,-2,7.25\n3,0.125,8\n5,6,9.5\n"
X = [[1040.5, -2], [3, 0.125], [5, 6]]
Y = [7.25, 8, 9.5]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **options):
        path = tmp_path / "data.csv"
        path.write_bytes(text.encode(encoding))
        return read_data(path, **options)

    return read


SAME_AS_CLEAN = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "padded cells": CLEAN.replace(",", " , "),
    "decimal commas": EUROPEAN,
    "points group thousands": EUROPEAN.replace("1040", "1.040"),
    "spaces group thousands": EUROPEAN.replace("1040", "1\u202f040"),
    "commas group thousands": CLEAN.replace("1040.5", '"1,040.5"'),
    "both marks, each plain": EUROPEAN.replace("7,25", "7.25"),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "exponents": CLEAN.replace("0.125", "1.25E-01"),
    "quoted cells": '"' + EUROPEAN.replace(";", '";"').replace("\n", '"\n"')[:-1],
    "byte-order mark": "\ufeff" + CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "title": "Beam tests\n\n" + CLEAN,
    "padded title": "Beam tests,,\nExported,today,\n" + CLEAN,
    "title with commas": "Beams, slabs, walls, 2024\n" + EUROPEAN,
    "excel separator line": "sep=;\n" + EUROPEAN,
    "comments": "# by hand, in March, twice\n" + CLEAN + "# end\n",
    "numpy header": "# " + CLEAN,
    "repeated header": CLEAN.replace("5,6", "mass,depth,load\n5,6"),
    "pandas index": ",mass,depth,load\n0,1040.5,-2,7.25\n1,3,0.125,8\n2,5,6,9.5\n",
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_a_form_reads_like_the_clean_file(read, form):
    dataset = read(SAME_AS_CLEAN[form])
    assert (dataset.x.tolist(), dataset.y.tolist()) == (X, Y)
    assert (dataset.x.dtype, dataset.y.dtype) == (np.float32, np.float32)
    assert (dataset.feature_names, dataset.target_name) == (("mass", "depth"), "load")


@pytest.mark.parametrize("above", ["", "Beam tests\n"])
def test_without_a_header_the_first_row_is_a_sample(read, above):
    dataset = read(above + CLEAN.split("\n", 1)[1])
    assert (dataset.x.tolist(), dataset.y.tolist(), dataset.feature_names) == (X, Y, None)


def test_a_line_may_hold_a_whole_image(read):
    assert read(("1.250000000000000000e-01," * 3 * 64 * 64 + "7\n") * 2).x.shape == (2, 3 * 64 * 64)


def test_numbered_columns_are_a_header(read):
    dataset = read("0,1,2,3,target\n5,6,7,8,1\n9,8,7,6,0\n")
    assert dataset.x.tolist() == [[5, 6, 7, 8], [9, 8, 7, 6]]


def test_the_target_is_chosen_by_name_in_any_case(read):
    dataset = read(CLEAN, target="DEPTH")
    assert dataset.y.tolist() == [-2, 0.125, 6]
    assert dataset.feature_names == ("mass", "load")


def test_whole_targets_are_integers_however_they_are_written(read):
    y = read("a,b\n0.5,1.0\n2,0\n").y
    assert (y.dtype, y.tolist()) == (np.int64, [1, 0])


def test_truth_values_are_features(read):
    assert read("a,b,c\n1.5,TRUE,1\n2,false,0\n").x.tolist() == [[1.5, 1], [2, 0]]


@pytest.mark.parametrize("header", ["size,kind\n", ""])
def test_respelled_labels_are_one_class(read, header):
    dataset = read(header + "1,oak\n2,Oak \n3,Ash tree\n4,oak\n5,ash_tree.\n")
    assert dataset.class_names == ("Ash tree", "oak")
    assert dataset.y.tolist() == [1, 1, 0, 1, 0]


def test_case_tells_letters_apart(read):
    assert read("size,letter\n1,a\n2,A\n3,b\n").class_names == ("A", "a", "b")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a;b\n1,040;2,5\n", 1.04),
        ("a;b\n1.040;2,5\n", 1040),
        ("a;b\n1.040;2.5\n", 1.04),
        ('a,b\n"1,040",2.5\n', 1040),
        ("a,b\n1.040,2\n", 1.04),
    ],
)
def test_other_cells_settle_the_decimal_mark(read, text, value):
    assert read(text).x[0, 0] == np.float32(value)


REFUSED = [
    ("", "has no rows of numbers"),
    ("a,b\n", "has no rows of numbers"),
    ("a\n1\n2\n", "has only one column"),
    ("a,b\n1,2\n\nNaN,3\n", "line 4, column 'a': 'NaN' is a missing or infinite value. Replace"),
    ("a,b\n1.5,2\n-inf,3\n", "line 3, column 'a': '-inf' is a missing or infinite value"),
    ("a,b\n1.5,2\n1e39,3\n", "line 3, column 'a': '1e39' is too large for a float32"),
    ("a,b,c\n,,3\n4,5,6\n7,8,9\n", "line 2, column 'a': the value is missing. Fill it in"),
    ("a,b,c\n1,2,3\n4,5\n", "line 3, column 'c': the value is missing"),
    ("1,NA,3\n4,5,6\n", "line 1, column 2: 'NA' is a missing"),
    ("a,b\n1,2\n3,4\n5,6,7\n", "line 4 has 3 values, but the table has 2 columns"),
    ("a,b\n1,2,3\n4,5,6\n", "line 1 has 2 cells, but line 2 has 3. Give every column a name"),
    ("a,b\nkg,m\n1,2\n", "line 2, column 'a': 'kg' is not a number"),
    ("day,b\n2024-01-02,2\n", "line 2, column 'day': '2024-01-02' is not a number"),
    ("a,b\n1,2\n3,4\n5,six\n", "line 4, column 'b': 'six' is not a number"),
    ("a,b\n1,oak\n2,N/A\n", "line 3, column 'b': 'N/A' is a missing"),
    ("a,b\n1,12%\n2,15%\n", "line 2, column 'b': '12%' is not a number. Write a plain number"),
    ("a,b\n" + "".join(f"1,{n} kg\n" for n in range(30)), "30 different texts in 30 rows"),
    ("a;b\n1,040;2\n", "line 2, column 'a': '1,040' may mean 1.04 or 1040. Save the file"),
    ("a;b\n1.040;2\n", "'1.040' may mean 1.04 or 1040"),
    ("depth\n1,5\n2,5\n", "line 2: '1,5' may be two columns or one number"),
    ("a,a,b\n1,2,3\n", "line 1: the name 'a' is used twice"),
    ("a,,b\n1,2,3\n", "line 1: column 2 has no name"),
    ('a,b\n1,2\n3,"oak\n4,ash\n', "line 3 is not valid CSV"),
]


@pytest.mark.parametrize(("text", "message"), REFUSED)
def test_a_fault_is_named_with_its_place(read, text, message):
    with pytest.raises(InputError, match=r"data\.csv") as caught:
        read(text)
    assert message in str(caught.value)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_another_encoding_is_refused_with_the_fix(read, encoding):
    with pytest.raises(InputError, match=r"is not UTF-8 text\. Save it as 'CSV UTF-8'"):
        read(CLEAN.replace("mass", "größe"), encoding)


def test_an_unknown_target_lists_the_columns(read):
    with pytest.raises(InputError, match=r"no column 'cost'.* one of 'mass', 'depth', 'load'"):
        read(CLEAN, target="cost")
    with pytest.raises(InputError, match="has no header, so the target 'cost' cannot be found"):
        read("1,2\n", target="cost")

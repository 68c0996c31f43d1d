"""The labels of segmentation."""

import json
from dataclasses import asdict, replace

import numpy as np
import pytest

from tinyde_hls.data import Dataset, Signature, read_data, read_data_for
from tinyde_hls.errors import InputError

X = np.zeros((2, 1, 2, 3), np.uint8)
MAPS = np.uint8([[[0, 1, 2], [2, 2, 0]], [[1, 255, 0], [0, 0, 255]]])
SIGNATURE = Signature((1, 2, 3), "segmentation", 3, map_shape=(2, 3), ignore_label=255)


def test_maps_stay_compact_through_reading_and_joining(tmp_path):
    np.savez(tmp_path / "a.npz", x=X, y=MAPS[:, None])
    np.savez(tmp_path / "b.npz", x=X, y=MAPS[..., None] > 0)
    y = read_data([tmp_path / "a.npz", tmp_path / "b.npz"]).y
    assert y.dtype == np.uint8
    np.testing.assert_array_equal(y, np.concatenate([MAPS, MAPS > 0]))


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32])
def test_ignored_pixels_get_the_number_of_classes(dtype):
    y = read_data_for(Dataset(X, MAPS.astype(dtype)), SIGNATURE).y
    assert y.dtype == np.uint8
    np.testing.assert_array_equal(y, np.where(MAPS == 255, 3, MAPS))


def test_classes_named_by_numbers_become_indices():
    signature = replace(SIGNATURE, class_names=("1", "2", "255"), ignore_label=0)
    y = read_data_for(Dataset(X, MAPS), signature).y
    assert y.tolist() == [[[3, 0, 1], [1, 1, 3]], [[0, 2, 3], [3, 3, 2]]]


def test_the_signature_survives_json():
    assert Signature(**json.loads(json.dumps(asdict(SIGNATURE)))) == SIGNATURE


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.where(MAPS == 255, 7, MAPS), "row 1: the label 7 is not one .* --ignore-label 7"),
        (MAPS / 2, "row 0: the label 0.5 is not a whole number"),
        (MAPS.transpose(0, 2, 1), r"shape \(2, 3, 2\), but the model labels maps of shape \(2, 3"),
        (np.arange(2), r"y has shape \(2,\), but the model labels maps"),
        (np.zeros((2, 3, 2, 3)), r"\(2, rows, columns\) for a class at every pixel"),
    ],
)
def test_wrong_maps_are_refused(y, message):
    with pytest.raises(InputError, match=message):
        read_data_for(Dataset(X, y), SIGNATURE)

"""Images as users have them give the arrays of a clean .npz."""

import gzip
import os
import pickle
import struct
import tarfile

import numpy as np
import pytest
from PIL import Image

import tinyde_hls
from tinyde_hls import Dataset, InputError, ModelOptions
from tinyde_hls.data import Signature, read_data, read_data_for
from tinyde_hls.model_io.checkpoint import read_checkpoint

RANDOM = np.random.default_rng(0)
COLOUR, GREY = (
    RANDOM.integers(0, 256, (6, *shape), np.uint8) for shape in ((3, 32, 32), (1, 7, 5))
)
LABELS = np.array([0, 0, 2, 2, 10, 10])


def assert_clean(dataset, x, y):
    assert dataset.x.dtype == np.uint8 and np.array_equal(dataset.x, x)
    assert np.array_equal(dataset.y, y)


def for_model(path, shape, **options):
    return read_data_for(path, Signature(shape, "classification", 11, brightest=1), **options)


def write_images(folder, x, names):
    for number, (image, name) in enumerate(zip(x, names, strict=True)):
        (folder / str(name)).mkdir(exist_ok=True)
        Image.fromarray(np.moveaxis(image, 0, -1).squeeze()).save(folder / f"{name}/{number}.PNG")


@pytest.mark.parametrize("x", [COLOUR, GREY], ids=["colour", "grey"])
def test_folders_by_class(tmp_path, x):
    write_images(tmp_path, x, ["cat", "cat", "dog", "dog", "Égret", "Égret"])
    for litter in ("cat/._0.png", "cat/Thumbs.db", "README.txt"):
        (tmp_path / litter).write_text("not an image")
    dataset = read_data(tmp_path)
    assert_clean(dataset, x, [0, 0, 1, 1, 2, 2])
    assert dataset.class_names == ("cat", "dog", "Égret")
    assert read_data(tmp_path / "dog").y is None


def test_folders_named_by_numbers_are_those_classes(tmp_path):
    write_images(tmp_path, GREY, LABELS)
    order = [0, 1, 4, 5, 2, 3]
    assert_clean(for_model(tmp_path, (1, 7, 5)), GREY[order], LABELS[order])


def test_a_photo_is_turned_upright(tmp_path):
    image = Image.fromarray(np.rot90(GREY[0, 0]))
    exif = image.getexif()
    exif[0x0112] = 6
    image.save(tmp_path / "photo.png", exif=exif)
    assert np.array_equal(read_data(tmp_path).x, GREY[:1])


def test_images_of_several_sizes_need_a_shape(tmp_path):
    write_images(tmp_path, [*GREY[:3], *COLOUR[:3]], "aaabbb")
    with pytest.raises(InputError, match=r"3\.PNG is 32x32, but .* is 7x5.*--input-shape"):
        read_data(tmp_path)
    options = ModelOptions("mlp", input_shape=(3, 4, 6))
    model = tinyde_hls.train(tmp_path, tmp_path / "m.pt", members=1, epochs=1, options=options)
    assert len(tinyde_hls.predict(model, tmp_path)["label"]) == 6


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("train/a/0.png", "splits"),
        ("0.png", "both in class folders and beside"),
        ("a/9.png", "9.png"),
    ],
)
def test_folders_that_are_refused(tmp_path, name, message):
    write_images(tmp_path, GREY, "aaabbb")
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("cut")
    with pytest.raises(InputError, match=message):
        read_data(tmp_path)


def write_idx(path, array):
    content = bytes([0, 0, 8, array.ndim]) + struct.pack(f">{array.ndim}I", *array.shape)
    content += array.astype(np.uint8).tobytes()
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)


@pytest.mark.parametrize("ending", ["-idx{}-ubyte.gz", "-idx{}-ubyte", ".idx{}-ubyte"])
def test_mnist(tmp_path, ending):
    for part, rows in (("train", slice(4)), ("t10k", slice(4, 6))):
        write_idx(tmp_path / f"{part}-images{ending.format(3)}", GREY[rows, 0])
        write_idx(tmp_path / f"{part}-labels{ending.format(1)}", LABELS[rows])
    for source in (tmp_path, *tmp_path.glob("train-*")):
        assert_clean(read_data(source), GREY[:4], LABELS[:4])
    assert_clean(for_model(tmp_path, (1, 7, 5)), GREY[4:], LABELS[4:])
    (images,) = tmp_path.glob("train-images*")
    images.write_bytes(images.read_bytes()[:-20])
    with pytest.raises(InputError, match="damaged"):
        read_data(tmp_path)


def test_keras_archive(tmp_path):
    path = tmp_path / "mnist.npz"
    np.savez(path, x_train=GREY[:4, 0], y_train=LABELS[:4], x_test=GREY[4:, 0], y_test=LABELS[4:])
    assert_clean(for_model(path, (1, 7, 5), split="train"), GREY[:4], LABELS[:4])
    assert_clean(for_model(path, (1, 7, 5)), GREY[4:], LABELS[4:])


def python_2_pickle(fields):
    """As in the downloads, where every string is bytes."""
    content = pickle.dumps(fields, 3).replace(b"numpy._core", b"numpy.core")
    return b"\x80\x02" + content[2:]


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("hundred", [False, True])
def test_cifar(tmp_path, binary, hundred):
    folder = tmp_path / "batches"
    folder.mkdir()
    parts = {"data_batch_1": slice(2), "data_batch_2": slice(2, 4), "test_batch": slice(4, 6)}
    for name, rows in ({"train": slice(4), "test": slice(4, 6)} if hundred else parts).items():
        x, y = COLOUR[rows].reshape(-1, 3072), LABELS[rows]
        if binary:
            np.column_stack([*[0 * y] * hundred, y, x]).astype(np.uint8).tofile(
                folder / f"{name}.bin"
            )
        else:
            fields = {b"data": x, b"fine_labels" if hundred else b"labels": y.tolist()}
            (folder / name).write_bytes(python_2_pickle(fields))
    with tarfile.open(tmp_path / "cifar.tar.gz", "w:gz") as archive:
        archive.add(folder, folder.name)
    for source in (folder, tmp_path / "cifar.tar.gz"):
        assert_clean(read_data(source), COLOUR[:4], LABELS[:4])
        assert_clean(for_model(source, (3, 32, 32)), COLOUR[4:], LABELS[4:])
    assert_clean(read_data(next(folder.glob("test*"))), COLOUR[4:], LABELS[4:])


def test_a_cifar_batch_runs_no_code(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    (tmp_path / "test_batch").write_bytes(pickle.dumps({b"data": MakesFolder()}))
    with pytest.raises(InputError, match="mkdir"):
        read_data(tmp_path / "test_batch")
    assert not (tmp_path / "made").exists()


def test_channels_last_train_and_predict_as_channels_first(tmp_path):
    results = []
    for x in (COLOUR, np.moveaxis(COLOUR, 1, -1)):
        data = Dataset(x, LABELS)
        model = tinyde_hls.train(data, tmp_path / "m.pt", arch="tiny-cnn", members=1, epochs=1)
        results.append(tinyde_hls.predict(model, data)["members"])
    assert np.array_equal(*results)
    assert Signature.of(read_checkpoint(model)).brightest == 1


def test_pixels_in_a_table_or_as_floats(tmp_path):
    rows = np.column_stack([GREY.reshape(6, -1), LABELS])
    np.savetxt(tmp_path / "pixels.csv", rows, "%d", ",")
    assert_clean(for_model(tmp_path / "pixels.csv", (1, 7, 5)), GREY, LABELS)
    scaled = (GREY / 255).astype(np.float32)
    assert np.array_equal(for_model(Dataset(scaled), (1, 7, 5)).x, scaled)
    overshooting = GREY.astype(np.float32) - 0.5
    assert for_model(Dataset(overshooting), (1, 7, 5)).x == pytest.approx(overshooting / 255)
    with pytest.raises(InputError, match="Scale them"):
        for_model(Dataset(GREY * 256.0), (1, 7, 5))


@pytest.mark.parametrize("trained_on", [np.uint8, np.float32])
def test_a_model_keeps_the_scale_of_its_pixels(tmp_path, trained_on):
    data = Dataset(GREY.astype(trained_on), LABELS)
    model = tinyde_hls.train(data, tmp_path / "m.pt", arch="mlp", members=1, epochs=1)
    unit = Dataset(GREY / 255 if trained_on is np.uint8 else GREY)
    design = tinyde_hls.generate(model, tmp_path / "build", data=unit).path
    for source in (model, design):
        results = [tinyde_hls.predict(source, Dataset(x))["members"] for x in (GREY, GREY * 1.0)]
        assert np.array_equal(*results)


def test_a_flat_model_reads_channels_last_data_in_the_order_it_was_trained_on(tmp_path):
    (tmp_path / "net.py").write_text("from torch import nn\ndef net(): return nn.Linear(3072, 3)")
    data = Dataset(np.moveaxis(COLOUR, 1, -1), [0, 0, 1, 1, 2, 2])
    model = tinyde_hls.train(data, tmp_path / "m.pt", arch=f"{tmp_path}/net.py:net", members=1)
    assert tinyde_hls.predict(model, data)["label"].tolist() == data.y


def test_a_transparent_picture_is_refused_and_an_opaque_one_is_named_in_results(tmp_path):
    picture = tmp_path / "a.png"
    Image.new("RGBA", (5, 7)).save(picture)
    with pytest.raises(InputError, match="transparent"):
        read_data(tmp_path)
    Image.new("RGBA", (5, 7), "red").save(picture)
    model = tinyde_hls.train(Dataset(GREY, LABELS), tmp_path / "m.pt", arch="mlp", members=1)
    tinyde_hls.predict(model, picture, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines()[1].startswith(f"{picture},")


def test_a_picture_keeps_its_channels_where_both_orders_have_one_shape(tmp_path):
    pixels = np.arange(27, dtype=np.uint8).reshape(3, 3, 3)
    Image.fromarray(pixels).save(tmp_path / "one.png")
    signature = Signature((3, 3, 3), "classification", 2, channels_last=True)
    for source in (tmp_path, Dataset(pixels[None])):
        found = read_data_for(source, signature, labels="ignored").x
        assert np.array_equal(found[0], np.moveaxis(pixels, -1, 0))

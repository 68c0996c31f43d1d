"""``--style tiled`` as a user meets it."""

import json
import runpy
import shutil

import numpy as np
import pytest
from networks import LastState, compile_module, inputs, random_ensemble, small_mlp
from torch import nn

import tinyde_hls
from tinyde_hls import Dataset, InputError
from tinyde_hls.design.folder import MEMORY_IMAGE, open_design
from tinyde_hls.ir.int_graph import Dot
from tinyde_hls.schedule.tiled.builder import Builder
from tinyde_hls.schedule.tiled.instructions import Target
from tinyde_hls.targets.devices import DEVICES

X = inputs((5,))
ONE_LANE = "pynq-z2,dsp=64"


def perceptron(folder, seed=0, **options):
    module = random_ensemble(small_mlp, X, 2, seed=seed)
    return compile_module(module, X, folder, **{"style": "tiled", "device": ONE_LANE} | options)


@pytest.fixture(scope="module")
def design(tmp_path_factory):
    return perceptron(tmp_path_factory.mktemp("tiled"), coverage=0.9)


def test_a_small_design_passes_every_check(design):
    checks = tinyde_hls.verify(design).checks
    assert [(check.name, check.failure) for check in checks if check.failure] == []
    wanted = {"memory stalls", "memory errors", "reset in mid frame", "host driver", "no deadlock"}
    assert wanted <= {check.name for check in checks}


def test_a_u_net_with_strides_on_wide_words_equals_the_golden_model(tmp_path):
    def build():
        unet = tinyde_hls.nn.zoo.ZOO["unet"]((4, 16, 16), 3, width=0.03)
        return nn.Sequential(nn.Conv2d(3, 4, 7, 2, 3), nn.BatchNorm2d(4), nn.ReLU(), unet)

    x = inputs((3, 32, 32), 16)
    options = {"style": "tiled", "device": "kv260", "bits": 8}
    folder = compile_module(random_ensemble(build, x, 2), x, tmp_path, **options)
    assert open_design(folder).external.word_bytes > 8
    golden, cpp = (tinyde_hls.predict(folder, Dataset(x[:2]), engine=e) for e in ("golden", "cpp"))
    assert all(np.array_equal(golden[name], cpp[name]) for name in cpp)


def test_many_input_channels_and_a_head_that_reads_whole_vectors(tmp_path):
    def build():
        layers = nn.Conv1d(20, 6, 3, padding=1), nn.BatchNorm1d(6), nn.Tanh()
        return nn.Sequential(*layers, nn.Flatten(), nn.Linear(42, 4))

    x, options = inputs((20, 7)), {"head": "mean-variance", "style": "tiled", "bits": 12}
    folder = compile_module(random_ensemble(build, x, 3), x, tmp_path, **options)
    golden, cpp = (tinyde_hls.predict(folder, Dataset(x[:4]), engine=e) for e in ("golden", "cpp"))
    assert all(np.array_equal(golden[name], cpp[name]) for name in cpp)


def test_each_weight_is_read_once_for_all_members(tmp_path):
    def build():
        layers = nn.Conv2d(8, 64, 1), nn.BatchNorm2d(64), nn.Conv2d(64, 128, 3), nn.BatchNorm2d(128)
        return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(128, 8))

    x = inputs((8, 8, 8), 16)
    folder = compile_module(random_ensemble(build, x, 5), x, tmp_path, style="tiled", bits=8)
    graph = open_design(folder).graph
    builder = Builder(graph, 8, DEVICES["pynq-z2"], all_outputs=False)
    loads = builder.trial(builder.smallest).program.loads  # neither weights nor inputs fit these
    read = 8 * sum(load.runs.words for load in loads if load.target == Target.WEIGHTS)
    weights = sum(op.weight.size for op in graph.ops if isinstance(op, Dot))
    assert weights > 8 * 8 * builder.smallest.weight_rows
    assert weights <= read <= weights + 3 * 64  # and the unit matrices of the pool and the copies


def test_other_weights_need_only_another_image(tmp_path):
    first, second = (tmp_path / name for name in "ab")
    for seed, folder in enumerate((first, second)):
        folder.mkdir()
        perceptron(folder, seed, bits=8, head="values")

    def files(folder, part):
        return {path.name: path.read_bytes() for path in (folder / "build" / part).iterdir()}

    ids = [open_design(folder / "build").external.design_id for folder in (first, second)]
    assert ids[0] == ids[1] and files(first, "rtl") == files(second, "rtl")
    assert files(first, "host")["memory.bin"] != files(second, "host")["memory.bin"]


def test_a_tiled_design_has_a_report(design, tmp_path):
    folder = shutil.copytree(design, tmp_path / "build")
    tinyde_hls.report(folder, Dataset(X, np.arange(len(X)) % 2))
    assert ">tiled<" in (folder / "report.html").read_text()


class Board:
    """Answers every frame with ``status``."""

    def __init__(self, design, *, status=0, address=0x5000, design_id=None):
        self.registers = {0x20: design_id or design.external.design_id}
        self._port, self._status, self._address, self.images = (
            design.output_port,
            status,
            address,
            [],
        )
        self.read, self.write = self.registers.get, self.registers.__setitem__

    def place(self, image, size):
        self.images.append((image, size))
        return self._address

    def exchange(self, frame, result_bytes):
        slots = np.zeros(result_bytes // 4, "<i4")
        slots[self._port.status_slot] = self._status
        return slots.tobytes()


def driver(folder, **options):
    module = runpy.run_path(str(folder / "host/tinyde_driver.py"))
    board = Board(open_design(folder), **options)
    return module["Kernel"](board), board, module["KernelError"]


def test_the_driver_places_the_image_once_and_says_where(design):
    kernel, board, _ = driver(design, address=0x3_0000_5000)
    kernel.predict(X[:1]), kernel.predict(X[:1])
    size = open_design(design).external.size
    assert board.images == [((design / MEMORY_IMAGE).read_bytes(), size)]
    assert [board.registers[at] for at in (0x30, 0x34, 0x40, 0)] == [0x5000, 3, size, 0x81]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"status": 8}, "An access to the memory failed"),
        ({"address": 0x5008}, "not aligned to 4 KB"),
        ({"design_id": 7}, "holds another design"),
    ],
)
def test_the_driver_reports_a_fault_of_the_board(design, options, message):
    kernel, _, error = driver(design, **options)
    with pytest.raises(error, match=message):
        kernel.predict(X[:1])


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda image: image[:-1], "damaged"),
        (lambda image: image[:-1] + bytes([image[-1] ^ 1]), "damaged"),
        (lambda image: image[:20], "not a memory image"),
        (lambda image: image[:8] + bytes(4) + image[12:], "another design|not the image of"),
        (lambda image: image[:4] + b"\x09" + image[5:], "later release|not the image of"),
    ],
)
def test_a_wrong_or_damaged_image_is_refused(design, tmp_path, edit, message):
    folder = shutil.copytree(design, tmp_path / "build")
    (folder / MEMORY_IMAGE).write_bytes(edit((folder / MEMORY_IMAGE).read_bytes()))
    with pytest.raises(InputError, match=message):
        tinyde_hls.predict(folder, Dataset(X), engine="rtl")
    kernel, board, _ = driver(folder)
    with pytest.raises(ValueError, match=message):
        kernel.predict(X[:1])
    assert not board.images


def test_a_device_takes_the_style_where_nothing_else_fits(tmp_path, caplog):
    x, module = inputs((600,)), nn.Sequential(nn.Linear(600, 300), nn.ReLU(), nn.Linear(300, 2))
    options = {"device": "pynq-z2,lut=20000,bram18=40", "bits": 8}
    model = tinyde_hls.save(module, tmp_path / "model.pt", calibration=x, head="logits")
    with caplog.at_level("INFO"):
        built = tinyde_hls.generate(model, tmp_path / "build", **options)
    assert built.description["style"] == "tiled" and "No folded design fits" in caplog.text
    assert built.description["estimate"]["bram18"] <= 40 and "DRAM" in built.summary()
    limits = {one["layers"][0]: one["limit"] for one in built.description["memory"]["passes"][:-1]}
    assert limits["0"] == "memory" and built.table().row_count == len(limits) + 1
    with pytest.raises(InputError, match=r"No design fits.* --style tiled"):
        tinyde_hls.generate(model, tmp_path / "build", style="folded", **options)
    with pytest.raises(InputError, match=r"No design fits.* --style tiled without --lanes"):
        tinyde_hls.generate(model, tmp_path / "build", lanes=1, **options)


def test_the_head_is_no_faster_than_a_program_can_use(tmp_path):
    folder = compile_module(nn.Linear(5, 3), X, tmp_path, style="tiled")
    tiled = json.loads((folder / "design.json").read_text())["layers"][-1]
    fastest = tinyde_hls.generate(folder / "model.pt", tmp_path / "fast", interval=3)
    assert 2 * tiled["estimate"]["dsp"] < fastest.description["layers"][-1]["estimate"]["dsp"]


def test_an_interval_takes_the_smallest_array_that_meets_it(cnn_checkpoint, tmp_path):
    def described(**options):
        return tinyde_hls.generate(cnn_checkpoint, tmp_path, style="tiled", **options).description

    fastest, slowest = described(device="pynq-z2"), described(interval=10**6)
    assert fastest["lanes"] > slowest["lanes"] == 1
    assert described(interval=slowest["interval_cycles"] - 1)["lanes"] == 2
    passes = json.loads((tmp_path / "design.json").read_text())
    assert sum(one["cycles"] for one in passes["memory"]["passes"]) == passes["interval_cycles"]
    with pytest.raises(InputError, match=r"--interval 500 is out of reach.* Use --interval \d+ or"):
        described(interval=500)


def test_what_the_style_lacks_is_refused_by_name(tmp_path):
    x = inputs((4, 3))
    with pytest.raises(InputError, match=r"'rnn' is a recurrent layer.* Use --style folded"):
        compile_module(LastState(batch_first=True).eval(), x, tmp_path, style="tiled")
    with pytest.raises(InputError, match="Drop --lanes"):
        perceptron(tmp_path, lanes=1)
    with pytest.raises(InputError, match="Drop --reloadable"):
        perceptron(tmp_path, reloadable=True)


def test_a_layer_beyond_the_buffers_is_refused_by_name(tmp_path):
    x, layer = inputs((2400,), 16), nn.Sequential(nn.Linear(2400, 2))
    options = {"style": "tiled", "bits": 8}
    with pytest.raises(InputError, match=r"BRAM18s, of which \d+ in 'tiled array'.* --device pynq"):
        compile_module(layer, x, tmp_path, device="pynq-z2,bram18=9", **options)
    with pytest.raises(InputError, match=r"'0' reads 4,800 bytes.* holds 4,096.* --device pynq-z2"):
        compile_module(layer, x, tmp_path, device="pynq-z2,bram18=31,lut=15000", **options)


def test_a_model_that_waits_for_its_weights_gets_no_idle_lanes(tmp_path):
    module, options = nn.Linear(600, 300), {"style": "tiled", "device": "pynq-z2", "bits": 8}
    folder = compile_module(module, inputs((600,)), tmp_path, head="values", **options)
    assert open_design(folder).external.array["lanes"] == 1


def test_the_driver_says_how_a_tiled_kernel_gets_other_tables(design):
    kernel, _, error = driver(design)
    with pytest.raises(error, match="`tinyde-hls retune`"):
        kernel.saturations()


def test_a_frame_is_stored_no_faster_than_a_slow_memory_allows(tmp_path):
    module = nn.Sequential(nn.Conv2d(8, 2, 1), nn.AdaptiveAvgPool2d(1), nn.Flatten())
    folder = compile_module(module, inputs((8, 8, 8)), tmp_path, style="tiled", device="ecp5-85k")
    memory = open_design(folder).external
    assert memory.passes[0].cycles > memory.passes[0].bytes_moved / memory.bytes_per_cycle

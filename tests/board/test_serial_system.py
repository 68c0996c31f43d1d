"""A design folder's driver, through the serial pins of the simulated system."""

import json
import os
import pty
import runpy
from contextlib import contextmanager

import numpy as np
import pytest
from board_simulation import build_board, powered
from networks import compile_module, inputs, random_ensemble, small_mlp
from torch import nn

import tinyde_hls
from tinyde_hls import Dataset
from tinyde_hls.commands.bitstream import plan_system
from tinyde_hls.design.folder import open_design
from tinyde_hls.design.table_images import image_file, registers_of
from tinyde_hls.engines.rtl_sources import rtl_sources
from tinyde_hls.system.plan import VERILOG, write_system
from tinyde_hls.targets.boards import BOARDS
from tinyde_hls.verification.driver_job import other_tables

BOARD = BOARDS["ulx3s-85f"]
PIXELS = np.random.default_rng(0).integers(0, 256, (16, 5, 15, 15), np.uint8)
FEATURES = inputs((5,))


class Bench:
    def __init__(self, folder, workspace):
        self.design = open_design(folder)
        self.driver = runpy.run_path(str(folder / "host/tinyde_driver.py"))
        self.error = self.driver["KernelError"]
        write_system(plan_system(self.design, BOARD), workspace)
        sources = [workspace / VERILOG, *rtl_sources(self.design, with_probe=False)]
        self._simulator = build_board(self.design, BOARD, sources, workspace)

    def powered(self):
        return powered(self._simulator, self.design, BOARD.baud)

    def transport(self, board, **options):
        return self.driver["SerialTransport"](board.port, **{"timeout": 120} | options)

    @contextmanager
    def kernel(self, board):
        with self.transport(board) as transport:
            yield self.driver["Kernel"](transport)

    def check(self, kernel, x, **options):
        found = kernel.predict(x)
        expected = tinyde_hls.predict(self.design.path, Dataset(x), **options)
        assert found.keys() == expected.keys() - {"members"}
        assert [name for name in found if not np.array_equal(found[name], expected[name])] == []
        return found


@pytest.fixture(scope="module")
def segmenter(tmp_path_factory):
    """Reloadable and named. Frames and results are longer than their queues."""

    def build():
        return nn.Sequential(nn.Conv2d(5, 2, 1), nn.BatchNorm2d(2), nn.ReLU(), nn.Conv2d(2, 2, 1))

    folder = tmp_path_factory.mktemp("segmenter")
    module = random_ensemble(build, (PIXELS / 255).astype(np.float32), 2)
    options = {"reloadable": True, "name": "eye", "clock": 13, "interval": 9000}
    bench = Bench(compile_module(module.eval(), PIXELS, folder, bits=8, **options), folder)
    port = bench.design.input_port
    assert port.beats * port.beat_bytes > 1024 and port.beats * port.beat_bytes % 4
    return bench


@pytest.fixture(scope="module")
def tiled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiled")
    module = random_ensemble(small_mlp, FEATURES, 2)
    options = {"style": "tiled", "device": "ecp5-85k", "interval": 10**6, "clock": 60}
    return Bench(compile_module(module, FEATURES, folder, head="values", **options), folder)


def test_results_and_reloaded_results_equal_the_golden_model(segmenter, tmp_path):
    design, tables = segmenter.design, tmp_path / "tables.bin"
    tables.write_bytes(image_file(other_tables(design).image, registers_of(design)))
    with segmenter.powered() as board, segmenter.kernel(board) as kernel:
        before = segmenter.check(kernel, PIXELS[:2])
        kernel.load_tables(tables)
        after = segmenter.check(kernel, PIXELS[:1], tables=tables)
    assert not np.array_equal(before["mean"][:1], after["mean"])


def test_a_frame_that_was_cut_off_stops_its_connection_and_not_the_next(segmenter):
    with segmenter.powered() as board:
        with segmenter.transport(board) as transport:
            transport._timeout = 0.2
            with pytest.raises(segmenter.error, match=r"No result in 0\.2 s"):
                transport.exchange(bytes(40), 10**6)
            with pytest.raises(segmenter.error, match="was cut off"):
                transport.read(0x20)
        with segmenter.kernel(board) as kernel:
            segmenter.check(kernel, PIXELS[:1])


def test_a_reset_and_lost_words_are_not_silent(segmenter):
    with segmenter.powered() as board:
        with segmenter.kernel(board) as kernel:
            board.press_reset()
            with pytest.raises(segmenter.error, match="The board was reset"):
                kernel.predict(PIXELS[:1])
        with segmenter.transport(board) as transport:
            transport._read(transport._READ_QUEUE, transport._Y, 1)
            with pytest.raises(segmenter.error, match="lost data"):
                transport.exchange(bytes(4), 4)


def test_another_design_on_the_board_is_refused(segmenter, tmp_path):
    facts = json.loads((segmenter.design.path / "host/interface.json").read_text())
    (other := tmp_path / "interface.json").write_text(json.dumps(facts | {"hardware_id": 1}))
    with segmenter.powered() as board:
        with pytest.raises(segmenter.error, match="holds another design"):
            segmenter.transport(board, interface=other)
        with (
            segmenter.transport(board),  # so the refusal has closed the port
            pytest.raises(segmenter.error, match="nothing else has it open"),
        ):
            segmenter.transport(board)


def test_a_tiled_design_runs_from_the_sdram(tiled):
    with tiled.powered() as board, tiled.transport(board) as transport:
        assert transport.place(b"another kernel's image", 5 << 20) == 0
        tiled.check(tiled.driver["Kernel"](transport), FEATURES[:4])
        with pytest.raises(tiled.error, match="of the board's 33,554,432"):
            transport.place(b"", 30 << 20)


def test_an_image_that_reads_back_wrong_is_refused(tiled, monkeypatch):
    with tiled.powered() as board, tiled.transport(board) as transport:
        write = transport._port.write

        def with_a_flipped_bit(sent):
            return write(sent.replace(b"\x55", b"\x54", 1))

        monkeypatch.setattr(transport._port, "write", with_a_flipped_bit)
        with pytest.raises(tiled.error, match="1 of the memory image's 4 words"):
            transport.place(b"\x55" * 16, 16)


def test_a_missing_port_a_silent_one_and_another_device_are_named(tmp_path, monkeypatch):
    from tinyde_hls.templates.host.tinyde_driver import KernelError, SerialTransport

    (interface := tmp_path / "interface.json").write_text("{}")
    with pytest.raises(KernelError, match=r"Cannot open .*no port"):
        SerialTransport(str(tmp_path / "no port"), interface)
    device, port = pty.openpty()
    with pytest.raises(KernelError, match=r"No whole answer .* bitstream is loaded"):
        SerialTransport(os.ttyname(port), interface, timeout=0.1)
    monkeypatch.setattr("serial.Serial.read", lambda _, count: b"?" * count)
    with pytest.raises(KernelError, match="is no bitstream of this release"):
        SerialTransport(os.ttyname(port), interface)
    os.close(device)
    os.close(port)

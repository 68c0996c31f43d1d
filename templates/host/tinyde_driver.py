"""The host's side of a tinyde-hls kernel. It needs Python 3.8, numpy, and interface.json beside it.

from pynq import Overlay
from tinyde_driver import Kernel, PynqTransport

kernel = Kernel(PynqTransport(Overlay("tinyde.bit")))
results = kernel.predict(x)

For a board with the result of `tinyde-hls bitstream`, install pyserial:

kernel = Kernel(SerialTransport("/dev/ttyUSB0"))
"""

from __future__ import annotations

import json
import struct
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

import numpy as np

_IMAGE_HEADER = struct.Struct("<4sIIII")
_IMAGE_MAGIC, _IMAGE_VERSION = b"TDET", 1
_MEMORY_HEADER = struct.Struct("<4sIIIII40x")
_MEMORY_MAGIC, _MEMORY_VERSION = b"TDEM", 1
_PAGE_BYTES = 4096
_START = (0x00, 0x81)  # for the C++ kernel: run, and restart after each frame
_BLANK_FRAMES = 8  # within which a commit takes effect
_OVERSHOOT = 1 / 4  # of the range of a uint8 input: floats further out are out of range


class KernelError(Exception):
    """The kernel is not the expected one, or did not do as asked."""


class Transport(Protocol):
    """Only a reloadable or tiled kernel needs ``read`` and ``write``, of 32-bit registers.

    A tiled one also needs ``place(image, size)``. That copies the bytes ``image`` to the start of
    ``size`` bytes of contiguous memory, and returns their physical address.
    """

    def exchange(self, frame: bytes, result_bytes: int) -> bytes:
        """Sends one frame, with TLAST on its last beat, and returns its result."""

    def read(self, address: int) -> int: ...

    def write(self, address: int, value: int) -> None: ...


class Kernel:
    def __init__(self, transport: Transport, interface: str | Path | None = None) -> None:
        self._transport = transport
        self._interface = Path(interface or Path(__file__).with_name("interface.json"))
        facts = json.loads(self._interface.read_bytes())
        self._memory, self._address = facts.get("memory"), None
        self._model, self._input, self._output = facts["model"], facts["input"], facts["output"]
        self._registers = facts["registers"]
        self.class_names: list[str] | None = self._model["class_names"]

    def predict(self, x: Any) -> dict[str, Any]:
        """As `tinyde-hls predict`: ``x`` is [N, channels, ...] in your units; uint8 is x/255."""
        if self._registers:
            self._start()
        if self._memory:
            self._start_tiled()
        steps, port = self._steps(x), self._input
        results = self.unpack([self._exchange(frame.tobytes()) for frame in self._frames(steps)])
        if self._memory and results.pop("memory_error").any():
            raise KernelError("An access to the memory failed. Load the overlay again.")
        if results.pop("bad_frame").any():
            raise KernelError("A frame had the wrong length. Is this the design of interface.json?")
        if port.get("flags_extremes") is False:  # a kernel for uint8 cannot tell what was clipped
            room = (port["high"] - port["low"]) * _OVERSHOOT
            is_far = (steps < port["low"] - room) | (steps > port["high"] + room)
            for flag in {"out_of_range", "reject"} & results.keys():
                results[flag] |= is_far.any(axis=(1, 2))
        return results

    def pack(self, x: Any) -> Any:
        """A row of TDATA bytes for each sample."""
        return self._frames(self._steps(x))

    def _steps(self, x: Any) -> Any:
        """The codes [N, channels, positions], before they saturate."""
        x, port, shape = np.asarray(x), self._input, tuple(self._model["input_shape"])
        if self._model.get("channels_last") and x.shape[1:] == (*shape[1:], shape[0]):
            x = np.moveaxis(x, -1, 1)
        if x.shape[1:] != shape or not len(x):
            raise ValueError(f"x has shape {x.shape}; give one or more samples of shape {shape}.")
        brightest, is_bytes = self._model["brightest"], x.dtype == np.uint8
        if (brightest == 255 and is_bytes) or (brightest == 1 and not is_bytes and x.max() > 8):
            raise ValueError(
                f"The model reads floats from 0 to {brightest}, and uint8 means x/255."
            )
        precision = np.float64 if self._model.get("reads_float64") else np.float32  # as `predict`
        values = x / 255.0 if is_bytes else x.astype(precision).astype(np.float64)
        if not np.isfinite(values).all():
            raise ValueError("x holds NaN or infinity.")
        values = values.reshape(len(x), shape[0], -1)
        scale, offset = (np.array(port[name])[:, None] for name in ("scale", "offset"))
        return np.floor((values - offset) / scale + 0.5)

    def _frames(self, steps: Any) -> Any:
        port = self._input
        codes = np.clip(steps, port["low"], port["high"])
        if port["order"] == "channels last":
            codes = codes.swapaxes(1, 2)
        size = (len(codes), port["beats"], port["beat_bits"] // port["slot_bits"])
        slots = np.zeros(size, f"<i{port['slot_bits'] // 8}")
        slots[..., : port["codes_per_beat"]] = codes.astype(np.int64).reshape(*size[:2], -1)
        return slots.reshape(len(codes), -1).view(np.uint8)

    def unpack(self, results: list[bytes]) -> dict[str, Any]:
        """The outputs in your units, and the flags of the status word that the kernel has."""
        port, maps = self._output, self._model["map_shape"]
        slots = np.frombuffer(b"".join(results), f"<i{port['slot_bits'] // 8}")
        slots = slots.reshape(len(results), -1).astype(np.int64)
        starts = np.arange(port["positions"]).reshape(maps) * port["position_slots"]
        found = {}
        for name, places in port["slots"].items():
            codes = slots[:, np.add.outer(np.array(places), starts)]
            kind, step = name.rpartition(".")[2], 2.0 ** -port["fraction_bits"][name]
            found[name] = codes if kind == "label" else codes * step
            if kind == "members":
                found[name] = found[name].swapaxes(0, 1)
        tasks = {part["name"] + ".": part["task"] for part in self._model.get("parts", ())}
        for prefix, task in (tasks or {"": self._model["task"]}).items():
            if task == "multilabel":
                found[prefix + "label"] = (found[prefix + "mean"] > 0.5).astype(np.int64)
            if task == "regression":
                scale, offset = np.array(port[prefix + "scale"]), np.array(port[prefix + "offset"])
                for name in {prefix + "mean", prefix + "members"} & found.keys():
                    predictions = found[name][..., : len(scale)]
                    predictions[...] = predictions * scale + offset
                for name in ("variance", "aleatoric", "epistemic"):
                    if prefix + name in found:
                        found[prefix + name] *= scale**2
        status = port["status"]
        for flag in ("bad_frame", "out_of_range", "reject", "memory_error"):
            # A design of format version 1 has no out_of_range.
            if flag in status and (flag != "reject" or port["reject"]):
                found[flag] = (slots[:, status["slot"]] >> status[flag] & 1).astype(bool)
        return found

    def load_tables(self, path: str | Path) -> None:
        """Loads an image from `tinyde-hls retune`. It holds until the next one, or a reset."""
        words, transport = self.image_words(path), self._transport
        offsets = self._registers["offsets"]
        self._start()
        for index, word in enumerate(words):
            transport.write(offsets["tables"] + 4 * index, word)
        commit = transport.read(offsets["applied"]) % 0xFFFF_FFFF + 1
        transport.write(offsets["commit"], commit)
        for _ in range(_BLANK_FRAMES):
            self._send_blank_frame()
            if transport.read(offsets["applied"]) == commit:
                return
        raise KernelError("The kernel did not apply the tables.")

    def image_words(self, path: str | Path) -> list[int]:
        registers, content = self._reloadable(), Path(path).read_bytes()
        header, words = content[: _IMAGE_HEADER.size], content[_IMAGE_HEADER.size :]
        if len(header) < _IMAGE_HEADER.size or not header.startswith(_IMAGE_MAGIC):
            raise ValueError(f"{path} is not a table image from `tinyde-hls retune`.")
        _, version, design_id, count, checksum = _IMAGE_HEADER.unpack(header)
        if version != _IMAGE_VERSION or design_id != registers["design_id"]:
            raise ValueError(f"{path} is for another design, or from a later release.")
        if (
            not len(words) == 4 * count == 4 * registers["table_words"]
            or zlib.crc32(words) != checksum
        ):
            raise ValueError(f"{path} is damaged.")
        return [word for (word,) in struct.iter_unpack("<I", words)]

    def saturations(self) -> dict[str, int]:
        """By layer, the values that saturated since the reset, modulo 2**32."""
        registers = self._reloadable()
        first, layers = registers["offsets"]["saturations"], registers["counters"]
        return {layer: self._transport.read(first + 4 * n) for n, layer in enumerate(layers)}

    def memory_image(self) -> bytes:
        """A tiled kernel's program, weights and tables, from memory.bin beside the interface."""
        path, memory = self._interface.with_name("memory.bin"), self._memory
        content = path.read_bytes()
        if len(content) < _MEMORY_HEADER.size or not content.startswith(_MEMORY_MAGIC):
            raise ValueError(f"{path} is not a memory image from `tinyde-hls generate`.")
        _, version, design_id, length, size, checksum = _MEMORY_HEADER.unpack_from(content)
        own = (_MEMORY_VERSION, memory["design_id"], memory["size"], memory["checksum"])
        if (version, design_id, size, checksum) != own:
            raise ValueError(f"{path} is not the image of {self._interface}. Copy both together.")
        if length != len(content) or zlib.crc32(content[_MEMORY_HEADER.size :]) != checksum:
            raise ValueError(f"{path} is damaged.")
        return content

    def _start_tiled(self) -> None:
        """Before every prediction, as a reset or another Kernel may have changed the registers."""
        transport: Any = self._transport
        offsets, size = self._memory["offsets"], self._memory["size"]
        if transport.read(offsets["design_id"]) not in (0, self._memory["design_id"]):
            raise KernelError("The FPGA holds another design than this memory image is for.")
        address = self._address
        if address is None:
            address = transport.place(self.memory_image(), size)
        if address % _PAGE_BYTES:
            raise KernelError(f"The memory at {address:#x} is not aligned to 4 KB.")
        self._address = address
        transport.write(offsets["memory"], address & 0xFFFF_FFFF)
        transport.write(offsets["memory"] + 4, address >> 32)
        transport.write(offsets["size"], size)
        self._start()

    def _start(self) -> None:
        registers = self._registers or self._memory
        address, expected = registers["offsets"]["design_id"], registers["design_id"]
        self._transport.write(*_START)
        if self._transport.read(address) == 0:
            self._send_blank_frame()
        found = self._transport.read(address)
        if found != expected:
            raise KernelError(f"The FPGA holds the design {found:#x}, and not {expected:#x}.")

    def _send_blank_frame(self) -> None:
        """The C++ kernel updates its registers, and sees a commit, only when a frame arrives."""
        self._exchange(bytes(self._input["beats"] * self._input["beat_bits"] // 8))

    def _reloadable(self) -> Any:
        if self._memory:
            raise KernelError(
                "A tiled kernel has its tables in memory.bin, and counts no saturations. "
                "`tinyde-hls retune` makes a host folder for other tables."
            )
        if self._registers is None:
            raise KernelError("This kernel has no registers. Generate it with --reloadable.")
        return self._registers

    def _exchange(self, frame: bytes) -> bytes:
        expected = self._output["beats"] * self._output["beat_bits"] // 8
        result = self._transport.exchange(frame, expected)
        if len(result) != expected:
            raise KernelError(f"A result has {len(result)} bytes, and not {expected}.")
        return result


class PynqTransport:
    """Over the AXI DMA of vivado/block_design.tcl. ``dma`` and ``kernel`` name the overlay's IP."""

    def __init__(
        self, overlay: Any, dma: str = "dma", kernel: str = "kernel", timeout: float = 10.0
    ) -> None:
        from pynq import allocate

        self._allocate = allocate
        self._buffers: dict[tuple[str, int], Any] = {}
        self._overlay, self._kernel, self._timeout = overlay, kernel, timeout
        self._dma = getattr(overlay, dma)

    def exchange(self, frame: bytes, result_bytes: int) -> bytes:
        source, sink = self._buffer("frame", len(frame)), self._buffer("result", result_bytes)
        source[:] = np.frombuffer(frame, np.uint8)
        # The receiver goes first, as a long result starts before its frame has ended.
        self._dma.recvchannel.transfer(sink)
        self._dma.sendchannel.transfer(source)
        deadline = time.monotonic() + self._timeout
        for channel in (self._dma.sendchannel, self._dma.recvchannel):
            while not (channel.idle or channel.error):  # wait() alone would never give up
                if time.monotonic() > deadline:
                    raise KernelError(f"No result in {self._timeout} s. Load the overlay again.")
            channel.wait()
        return bytes(sink[: self._dma.recvchannel.transferred])

    def place(self, image: bytes, size: int) -> int:
        memory = self._buffers["memory", len(self._buffers)] = self._allocate((size,), np.uint8)
        memory[: len(image)] = np.frombuffer(image, np.uint8)
        memory.flush()
        return int(memory.device_address)

    def read(self, address: int) -> int:
        return int(getattr(self._overlay, self._kernel).read(address))

    def write(self, address: int, value: int) -> None:
        getattr(self._overlay, self._kernel).write(address, value)

    def _buffer(self, role: str, size: int) -> Any:
        if (role, size) not in self._buffers:
            self._buffers[role, size] = self._allocate((size,), np.uint8)
        return self._buffers[role, size]


class SerialTransport:
    """Over the serial port of a `tinyde-hls bitstream`. Connecting resets the kernel.

    ``timeout`` is the most seconds to wait without progress.
    """

    # The commands of LiteX's uartbone, and the system's addresses, which count words.
    _WRITE, _READ, _WRITE_QUEUE, _READ_QUEUE = 1, 2, 3, 4
    _IDENTITY, _RESTART, _STATUS, _X, _Y = 0, 3, 4, 5, 6
    _CONTROL, _MEMORY = 1 << 26, 2 << 26
    _SIGNATURE = 0x54444531
    _COUNT_BITS, _READY, _LOST, _OPEN = 12, 1 << 24, 1 << 25, 1 << 26
    _BURST_WORDS = 120  # the line has no flow control, and an FT231X holds 512 bytes
    _SETTLING = 0.15  # seconds, in which the bridge gives up a command that was cut off

    def __init__(
        self,
        port: str,
        interface: str | Path | None = None,
        *,
        baud: int = 3_000_000,
        timeout: float = 10.0,
    ) -> None:
        try:
            from serial import Serial
        except ImportError as error:
            raise KernelError("A serial port needs pyserial: `pip install pyserial`.") from error

        path = Path(interface or Path(__file__).with_name("interface.json"))
        expected = json.loads(path.read_bytes()).get("hardware_id")
        self._name, self._timeout, self._is_cut_off = port, timeout, False
        try:
            self._port = Serial(port, baud, timeout=timeout, write_timeout=timeout, exclusive=True)
        except OSError as error:
            raise KernelError(
                f"Cannot open {port}: {error}. Check the cable, your right to use the port, and "
                "that nothing else has it open."
            ) from error
        try:
            with self._whole():
                self._connect(expected, path)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> SerialTransport:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._port.close()

    def exchange(self, frame: bytes, result_bytes: int) -> bytes:
        """Sends and receives in turns, as a long result starts before its frame has ended."""
        unsent, result = self._words(frame), b""
        deadline = time.monotonic() + self._timeout
        with self._whole():
            while len(unsent) or len(result) < result_bytes:
                sent, unsent = unsent[: self._room], unsent[self._room :]
                self._write(self._WRITE_QUEUE, self._X, sent)
                waiting = self._status() >> self._COUNT_BITS & (1 << self._COUNT_BITS) - 1
                result += self._read(self._READ_QUEUE, self._Y, waiting).astype("<u4").tobytes()
                if len(sent) or waiting:
                    deadline = time.monotonic() + self._timeout
                elif time.monotonic() > deadline:
                    raise KernelError(
                        f"No result in {self._timeout} s. A slow design needs a longer timeout."
                    )
        return result

    def place(self, image: bytes, size: int) -> int:
        """Reads the image back, as neither the line nor the SDRAM detects an error."""
        address, words = self._free, self._words(image)
        if address + size > self._memory_bytes:
            raise KernelError(
                f"The design needs {size:,} bytes of the board's {self._memory_bytes:,}, and "
                f"earlier images hold {address:,}. Connecting again frees those."
            )
        with self._whole():
            self._write(self._WRITE, self._MEMORY + address // 4, words)
            found = self._read(self._READ, self._MEMORY + address // 4, len(words))
            if wrong := np.count_nonzero(found != words):
                raise KernelError(
                    f"{wrong:,} of the memory image's {len(words):,} words read back wrong. The "
                    "serial line or the SDRAM is at fault, or the board has another SDRAM chip."
                )
        self._free += -(-size // _PAGE_BYTES) * _PAGE_BYTES
        return address

    def read(self, address: int) -> int:
        with self._whole():
            return int(self._read(self._READ, self._CONTROL + address // 4, 1)[0])

    def write(self, address: int, value: int) -> None:
        with self._whole():
            self._write(self._WRITE, self._CONTROL + address // 4, np.array([value], np.uint32))

    def _connect(self, expected: int | None, interface: Path) -> None:
        # Only some ports have this mode. Without it an FTDI chip holds each reply back for 16 ms.
        with suppress(AttributeError, NotImplementedError, ValueError):
            self._port.set_low_latency_mode(True)
        time.sleep(self._SETTLING)
        self._port.reset_input_buffer()
        signature, found, self._memory_bytes = self._read(self._READ, self._IDENTITY, 3).tolist()
        if signature != self._SIGNATURE:
            raise KernelError(
                f"What answers on {self._name} is no bitstream of this release of tinyde-hls. "
                "Check the port and the baud rate, and load the bitstream."
            )
        if found != expected:
            raise KernelError(
                f"The FPGA holds another design than that of {interface}. Run `tinyde-hls "
                "bitstream` on that design, and load the result."
            )
        self._write(self._WRITE, self._RESTART, np.ones(1, np.uint32))
        self._free, deadline = 0, time.monotonic() + self._timeout
        while not self._status() & self._READY:
            if time.monotonic() > deadline:
                raise KernelError("The kernel's clock does not start. Load the bitstream again.")

    @contextmanager
    def _whole(self) -> Iterator[None]:
        """After a transfer that was cut off, a result could be an earlier frame's."""
        if self._is_cut_off:
            raise KernelError("An earlier transfer was cut off. Close this port and connect again.")
        self._is_cut_off = True
        try:
            yield
        except OSError as error:
            raise KernelError(f"{self._name} failed: {error}. Connect again.") from error
        self._is_cut_off = False

    def _status(self) -> int:
        status = int(self._read(self._READ, self._STATUS, 1)[0])
        if not status & self._OPEN:
            raise KernelError("The board was reset or loaded anew. Connect again.")
        if status & self._LOST:
            raise KernelError("The board lost data from the serial line. Connect again.")
        self._room: int = status & (1 << self._COUNT_BITS) - 1
        return status

    def _write(self, command: int, address: int, words: Any) -> None:
        for start in range(0, len(words), self._BURST_WORDS):
            burst = words[start : start + self._BURST_WORDS]
            at = address + start * (command == self._WRITE)
            header = struct.pack(">BBI", command, len(burst), at)
            self._port.write(header + burst.astype(">u4").tobytes())

    def _read(self, command: int, address: int, count: int) -> Any:
        replies = bytearray()
        for start in range(0, count, self._BURST_WORDS):
            length = min(count - start, self._BURST_WORDS)
            at = address + start * (command == self._READ)
            self._port.write(struct.pack(">BBI", command, length, at))
            replies += self._port.read(4 * length)
            if len(replies) < 4 * (start + length):
                raise KernelError(
                    f"No whole answer from {self._name} in {self._timeout} s. Check the port and "
                    "the baud rate, and that the bitstream is loaded."
                )
        return np.frombuffer(replies, ">u4")

    @staticmethod
    def _words(content: bytes) -> Any:
        return np.frombuffer(content + bytes(-len(content) % 4), "<u4")

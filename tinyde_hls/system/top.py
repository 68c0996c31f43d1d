"""The kernel behind a serial port. SerialTransport in the host driver has the same addresses."""

from collections.abc import Callable
from typing import Any

from litex.gen import LiteXModule
from litex.soc.cores.uart import RS232PHY, Stream2Wishbone
from litex.soc.interconnect import axi, stream, wishbone
from migen import Case, Cat, ClockDomainsRenamer, ClockSignal, If, Instance, ResetSignal, Signal

from tinyde_hls.system.clocks import Clocks
from tinyde_hls.system.plan import KERNEL, SYSTEM_MHZ, Plan
from tinyde_hls.system.sdram import Sdram
from tinyde_hls.system.streams import Frames, Results

_REGION_SHIFT = 26  # addresses count words
_OWN, _CONTROL, _MEMORY = range(3)
_SIGNATURE_AT, _HARDWARE_ID_AT, _MEMORY_BYTES_AT, _RESTART_AT, _STATUS_AT, _X_AT, _Y_AT = range(7)
_SIGNATURE = int.from_bytes(b"TDE1")  # the digit is the version of these addresses
_COUNT_BITS = 12

_ADDRESS_FIELDS = ("addr", "len", "size", "burst")
_MEMORY_FIELDS = {
    "aw": _ADDRESS_FIELDS,
    "w": ("data", "strb", "last"),
    "b": ("resp", "id"),
    "ar": _ADDRESS_FIELDS,
    "r": ("data", "last", "resp", "id"),
}
_CONTROL_FIELDS = {
    "aw": ("addr",),
    "w": ("data", "strb"),
    "b": ("resp",),
    "ar": ("addr",),
    "r": ("data", "resp"),
}


class Link(LiteXModule):
    """LiteX's uartbone, with a queue for the bytes that arrive while the bus waits."""

    def __init__(self, pads: Any, baud: int) -> None:
        self.phy = RS232PHY(pads, SYSTEM_MHZ * 1e6, baud)
        self.received = stream.SyncFIFO([("data", 8)], 32)
        self.bridge = Stream2Wishbone(clk_freq=SYSTEM_MHZ * 1e6)
        self.comb += [
            self.phy.source.connect(self.received.sink),
            self.received.source.connect(self.bridge.sink),
            self.bridge.source.connect(self.phy.sink),
        ]
        self.drops = self.received.sink.valid & ~self.received.sink.ready


class System(LiteXModule):
    def __init__(self, platform: Any, plan: Plan) -> None:
        self.clocks = Clocks(platform, plan)
        self.link = ClockDomainsRenamer("link")(Link(platform.request("serial"), plan.board.baud))
        self.comb += [platform.request(pin).eq(1) for pin in plan.board.high_pins]
        self.frames = Frames(plan.x_bits, plan.x_beats)
        self.results = Results(plan.y_bits, plan.y_beats)

        ports, regions, is_ready = self._stream_ports(plan), {}, ~ResetSignal("sys")
        if plan.control_address_bits:
            regions[_CONTROL], control = self._control(plan.control_address_bits)
            ports |= _bus_ports("s_axi_control", control, _CONTROL_FIELDS, is_master=False)
        if plan.memory_bits:
            self.sdram = Sdram(platform.request("sdram"), plan)
            regions[_MEMORY], is_ready = self.sdram.bus, is_ready & self.sdram.ready
            ports |= _bus_ports("m_axi_memory", self.sdram.port, _MEMORY_FIELDS, is_master=True)
            for name in ("o_m_axi_memory_AWADDR", "o_m_axi_memory_ARADDR"):
                wide = Signal(64)
                self.comb += ports[name].eq(wide)
                ports[name] = wide
        regions[_OWN] = self._registers(plan, is_ready)
        slaves = [(_selects(region), bus) for region, bus in regions.items()]
        self.decoder = wishbone.Decoder(self.link.bridge.wishbone, slaves)

        # Kept apart, the kernel's netlist can be simulated alone, as it is placed.
        apart = [("keep_hierarchy", 1)]
        self.specials += Instance(plan.kernel, name=KERNEL, attr=apart, **ports)

    def _stream_ports(self, plan: Plan) -> dict[str, Any]:
        x, y, whole = self.frames.source, self.results.sink, 2 ** (plan.x_bits // 8) - 1
        runs, bytes_used = Signal(), Signal(plan.x_bits // 8, reset=whole)
        self.sync.kernel += runs.eq(1)
        ports = {"i_ap_clk": ClockSignal(KERNEL), "i_ap_rst_n": runs}
        ports |= {"i_x_TDATA": x.data, "i_x_TVALID": x.valid, "o_x_TREADY": x.ready}
        ports |= {"i_x_TLAST": x.last, "i_x_TKEEP": bytes_used, "i_x_TSTRB": bytes_used}
        return ports | {"o_y_TDATA": y.data, "o_y_TVALID": y.valid, "i_y_TREADY": y.ready}

    def _control(self, address_bits: int) -> tuple[Any, Any]:
        """The host's end and the kernel's end of the way to its registers."""
        bus = wishbone.Interface(address_width=address_bits)
        slow, fast = (axi.AXILiteInterface(address_width=address_bits) for _ in range(2))
        self.control = axi.Wishbone2AXILite(bus, slow)
        self.control_crossing = axi.AXILiteClockDomainCrossing(slow, fast, "sys", KERNEL)
        return bus, fast

    def _registers(self, plan: Plan, is_ready: Any) -> Any:
        """They answer at once. The status tells the host how much it may write and read."""
        bus, x, y = wishbone.Interface(), self.frames.queue, self.results.queue
        room, waiting = Signal(_COUNT_BITS), Signal(_COUNT_BITS)
        has_lost, is_open = Signal(), Signal()
        at, status = bus.adr[:3], Cat(room, waiting, is_ready, has_lost, is_open)
        words = {_SIGNATURE_AT: _SIGNATURE, _HARDWARE_ID_AT: plan.hardware_id}
        words |= {_MEMORY_BYTES_AT: plan.board.sdram_bytes if plan.memory_bits else 0}
        words |= {_STATUS_AT: status, _Y_AT: y.source.data}
        self.comb += [
            bus.ack.eq(bus.cyc & bus.stb),
            Case(at, {place: bus.dat_r.eq(word) for place, word in words.items()}),
            room.eq(x.depth - x.level),
            waiting.eq(y.level),
            self.clocks.restart.eq(bus.ack & bus.we & (at == _RESTART_AT)),
            x.sink.valid.eq(bus.ack & bus.we & (at == _X_AT)),
            x.sink.data.eq(bus.dat_w),
            y.source.ready.eq(bus.ack & ~bus.we & (at == _Y_AT)),
        ]
        misses = (x.sink.valid & ~x.sink.ready) | (y.source.ready & ~y.source.valid)
        self.sync += If(self.link.drops | misses, has_lost.eq(1))
        # The host restarts the kernel as it connects, and so can tell of any later reset.
        self.sync.link += If(self.clocks.restart, is_open.eq(1))
        return bus


def _selects(region: int) -> Callable[[Any], Any]:
    return lambda address: address[_REGION_SHIFT:] == region


def _bus_ports(
    prefix: str, bus: Any, fields: dict[str, tuple[str, ...]], *, is_master: bool
) -> dict[str, Any]:
    """The kernel's ports for an AXI bus, as Instance takes them."""
    ports = {}
    for name, own in fields.items():
        channel, sends = getattr(bus, name), is_master == (name in ("aw", "w", "ar"))
        for field in ("valid", "ready", *own):
            direction = "o" if sends != (field == "ready") else "i"
            ports[f"{direction}_{prefix}_{name.upper()}{field.upper()}"] = getattr(channel, field)
    return ports

"""A tiled kernel's memory: LiteDRAM, and the start-up that a CPU's firmware would do."""

from math import ceil
from typing import Any

from litedram import modules
from litedram.core.controller import LiteDRAMController
from litedram.core.crossbar import LiteDRAMCrossbar
from litedram.frontend.axi import LiteDRAMAXI2Native
from litedram.frontend.wishbone import LiteDRAMWishbone2Native
from litedram.phy import GENSDRPHY
from litex.gen import LiteXModule
from litex.soc.interconnect import axi, stream, wishbone
from migen import Case, ClockDomainsRenamer, If, ResetInserter, Signal

from tinyde_hls.system.plan import KERNEL, SYSTEM_MHZ, Plan

_POWER_UP_US = 200
_REFRESHES = 8  # some makers ask for two, and some for eight
_STEP_BITS = 4  # a command every 16 cycles, which is longer than any of them takes
# {RAS#, CAS#, WE#}
_PRECHARGE, _REFRESH, _LOAD_MODE, _NOTHING = 0b010, 0b001, 0b000, 0b111
_ALL_BANKS, _CAS_LATENCY_SHIFT = 1 << 10, 4


class Sdram(LiteXModule):
    """``bus`` is the host's port, and ``port`` the kernel's. Both wait until it is ``ready``."""

    def __init__(self, pads: Any, plan: Plan) -> None:
        hz = SYSTEM_MHZ * 1e6
        chip = getattr(modules, plan.board.sdram)(hz, "1:1")
        self.phy = GENSDRPHY(pads, hz)
        self.controller = ResetInserter()(
            LiteDRAMController(self.phy.settings, chip.geom_settings, chip.timing_settings, hz)
        )
        self.crossbar = LiteDRAMCrossbar(self.controller.interface)
        self.ready = Signal()
        self.comb += [
            self.controller.reset.eq(~self.ready),
            If(self.ready, self.controller.dfi.connect(self.phy.dfi)).Else(*self._start_up()),
        ]

        self.bus = wishbone.Interface()
        native = self.crossbar.get_port(data_width=self.bus.data_width)
        self.host = LiteDRAMWishbone2Native(self.bus, native)

        address_bits = (plan.board.sdram_bytes - 1).bit_length()
        self.port, slow = (axi.AXIInterface(plan.memory_bits, address_bits) for _ in range(2))
        self.bursts = LiteDRAMAXI2Native(slow, self.crossbar.get_port(data_width=plan.memory_bits))
        # The AXI side crosses, as the controller's own port cannot wait for late data.
        for name in ("aw", "w", "ar"):
            self._cross(getattr(self.port, name), getattr(slow, name), KERNEL, "sys")
        for name in ("b", "r"):
            self._cross(getattr(slow, name), getattr(self.port, name), "sys", KERNEL)

    def _start_up(self) -> list[Any]:
        """Precharges, refreshes, and sets the CAS latency and bursts of one word."""
        mode = self.phy.settings.cl << _CAS_LATENCY_SHIFT
        commands = [(_PRECHARGE, _ALL_BANKS), *[(_REFRESH, 0)] * _REFRESHES, (_LOAD_MODE, mode)]
        first = ceil(_POWER_UP_US * SYSTEM_MHZ / 2**_STEP_BITS)
        end = first + len(commands) << _STEP_BITS
        cycle, pins = Signal(max=end + 1), self.phy.dfi.p0
        self.sync += If(cycle == end, self.ready.eq(1)).Else(cycle.eq(cycle + 1))
        command, address = Signal(3, reset=_NOTHING), Signal.like(pins.address)
        steps = {
            step << _STEP_BITS: [command.eq(code), address.eq(value)]
            for step, (code, value) in enumerate(commands, first)
        }
        self.comb += Case(cycle, steps)
        strobes = [pin.eq(command[n]) for n, pin in enumerate((pins.we_n, pins.cas_n, pins.ras_n))]
        return [pins.cke.eq(1), pins.cs_n.eq(0), pins.address.eq(address), *strobes]

    def _cross(self, source: Any, sink: Any, sender: str, receiver: str) -> None:
        crossing = stream.ClockDomainCrossing(source.description, sender, receiver, depth=8)
        buffer = ClockDomainsRenamer(KERNEL)(stream.Buffer(source.description, pipe_ready=True))
        stages = (buffer, crossing) if sender == KERNEL else (crossing, buffer)
        self.submodules += [*stages, stream.Pipeline(source, *stages, sink)]

"""The clocks and resets."""

from itertools import product
from typing import Any

from litex.build.io import DDROutput
from litex.gen import LiteXModule
from litex.soc.cores.clock import ECP5PLL
from migen import ClockDomain, ClockSignal, If, Signal
from migen.genlib.cdc import MultiReg
from migen.genlib.resetsync import AsyncResetSynchronizer

from tinyde_hls.system.plan import KERNEL, SYSTEM_MHZ, Plan

_RESTART_CYCLES = 255  # long enough for the slowest kernel clock to empty every synchronizer
_EXACT = 1e-9


class Clocks(LiteXModule):
    """`link` and `sys` share a clock, but ``restart`` leaves `link`, the serial bridge, running.

    The kernel has a PLL of its own, so that its rate does not depend on the SDRAM's.
    """

    def __init__(self, platform: Any, plan: Plan) -> None:
        self.restart = Signal()
        self.cd_link, self.cd_sys = ClockDomain("link"), ClockDomain("sys")
        self.cd_kernel = ClockDomain(KERNEL)
        crystal = platform.request(platform.default_clk_name)
        crystal_hz = 1e9 / platform.default_clk_period
        button = platform.request(plan.board.reset_pin)

        self.system_pll, self.fast_pll = plls = ECP5PLL(), ECP5PLL()
        for pll in plls:
            pll.register_clkin(crystal, crystal_hz)
            self.comb += pll.reset.eq(button)
        self.system_pll.create_clkout(self.cd_link, SYSTEM_MHZ * 1e6, margin=_EXACT)
        self.kernel_hz = _nearest_below(plan.kernel_mhz * 1e6, crystal_hz)
        self.fast_pll.create_clkout(self.cd_kernel, self.kernel_hz, margin=_EXACT, with_reset=False)
        # nextpnr reports a clock under any of its net's names, so all of them must be the kernel's.
        self.fast_pll.clkouts[0][0].name_override = f"{KERNEL}_pll_clk"

        left = Signal(max=_RESTART_CYCLES + 1, reset=_RESTART_CYCLES)
        resets = Signal(reset=1)
        self.sync.link += [
            If(self.restart | ~self._locked(self.fast_pll), left.eq(_RESTART_CYCLES)).Elif(
                left != 0, left.eq(left - 1)
            ),
            resets.eq(left != 0),
        ]
        self.comb += [self.cd_sys.clk.eq(self.cd_link.clk), self.cd_sys.rst.eq(resets)]
        self.specials += AsyncResetSynchronizer(self.cd_kernel, resets)

        if plan.memory_bits:
            # The SDRAM samples a quarter of a cycle after the pins have changed.
            self.cd_sdram = ClockDomain("sdram", reset_less=True)
            self.system_pll.create_clkout(
                self.cd_sdram, SYSTEM_MHZ * 1e6, phase=90, margin=_EXACT, with_reset=False
            )
            self.specials += DDROutput(1, 0, platform.request("sdram_clock"), ClockSignal("sdram"))

    def _locked(self, pll: Any) -> Any:
        locked = Signal()
        self.specials += MultiReg(pll.locked, locked, "link")
        return locked


def _nearest_below(hz: float, crystal_hz: float) -> float:
    """The highest rate up to ``hz`` that the PLL can make."""
    references = (crystal_hz / n for n in range(*ECP5PLL.clki_div_range))
    references = (one for one in references if one >= ECP5PLL.pfd_freq_range[0])
    low, high = ECP5PLL.vco_freq_range
    oscillators = (one * n for one, n in product(references, range(*ECP5PLL.clkfb_div_range)))
    dividers = range(*ECP5PLL.clko_div_range)
    rates = (one / n for one in oscillators if low <= one <= high for n in dividers)
    return max(rate for rate in rates if rate <= hz)

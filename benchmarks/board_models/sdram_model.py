"""Writes LiteDRAM's SDRAM model, with its checks of the timing, as the Verilog of a chip.

python sdram_model.py CHIP MHZ
"""

import sys

from litedram import modules
from litedram.phy.model import SDRAM_VERBOSE_STD, SDRAMPHYModel, get_sdram_phy_settings
from litex.gen.fhdl.verilog import convert
from migen import ClockDomain

PINS = ("cs_n", "ras_n", "cas_n", "we_n", "address", "bank", "wrdata", "wrdata_mask")

hz = float(sys.argv[2]) * 1e6
settings = get_sdram_phy_settings("SDR", 16, hz)
settings.read_latency = settings.cl  # the chip's alone: the PHY and its registers are in the system
chip = getattr(modules, sys.argv[1])(hz, "1:1")
model = SDRAMPHYModel(chip, settings, clk_freq=hz, verbosity=SDRAM_VERBOSE_STD)
model.clock_domains.cd_sys = ClockDomain("sys", reset_less=True)
ports = {name: getattr(model.dfi.p0, name) for name in (*PINS, "rddata", "rddata_valid")}
for name, signal in ports.items():
    signal.name_override = name


class NoPlatform:
    device = "none"


ios = {model.cd_sys.clk, *ports.values()}
convert(model, ios, "sdram_model", NoPlatform, regular_comb=False).write("sdram_model.v")

"""The chains of DSPs: as they are simulated, and as UltraScale+ designs instantiate them."""

import re
from pathlib import Path

import numpy as np
import pytest

from tinyde_hls.backends.verilog import LIBRARY
from tinyde_hls.hw_tests.words import draw, pack
from tinyde_hls.ir.formats import Range
from tinyde_hls.tools import cocotb_run, toolchain

WORDS = 200

# No free model of the DSP48E2 is packaged. This one is Yosys's model of its predecessor, which does
# the same where the W multiplexer is off and the wide operands fit 25 bits.
DSP48E2 = """
module DSP48E2 #(parameter AMULTSEL = "A", {parameters}) (
    input [29:0] A, ACIN, input [17:0] B, BCIN, input [26:0] D, input [47:0] C, PCIN,
    input [8:0] OPMODE, input [4:0] INMODE, input [3:0] ALUMODE, input [2:0] CARRYINSEL,
    input {flags}, output [47:0] P, PCOUT
);
  always @(posedge CLK) begin
    if (OPMODE[8:7] || A[26:25] != {{2{{A[24]}}}} || D[26:25] != {{2{{D[24]}}}}) $fatal;
  end
  DSP48E1 #(.USE_DPORT(AMULTSEL == "AD" ? "TRUE" : "FALSE"), {overrides}) model (
      .D(D[24:0]), .OPMODE(OPMODE[6:0]), {connections}
  );
endmodule
"""
REGISTERS = "A ACASC AD ALUMODE B BCASC C CARRYIN CARRYINSEL D INMODE M OPMODE P"
FLAGS = (
    "CLK CARRYIN CARRYCASCIN MULTSIGNIN CEA1 CEA2 CEAD CEALUMODE CEB1 CEB2 CEC CECARRYIN CECTRL "
    "CED CEINMODE CEM CEP RSTA RSTALLCARRYIN RSTALUMODE RSTB RSTC RSTCTRL RSTD RSTINMODE RSTM RSTP"
)
WORD_PORTS = "A ACIN B BCIN C PCIN INMODE ALUMODE CARRYINSEL P PCOUT"


def primitive_model():
    cells = Path(toolchain.require("yosys")).resolve().parents[1] / "share/yosys/xilinx/cells_sim.v"
    registers = [f"{name}REG" for name in REGISTERS.split()]
    return re.search(r"(?ms)^module DSP48E1\b.*?^endmodule", cells.read_text())[0] + DSP48E2.format(
        parameters=", ".join(f"{name} = 1" for name in registers),
        overrides=", ".join(f".{name}({name})" for name in registers),
        flags=", ".join(FLAGS.split()),
        connections=", ".join(f".{name}({name})" for name in f"{FLAGS} {WORD_PORTS}".split()),
    )


def check_chain(bench, generator, *, xs, ws, codes, weights, length, field_bits, wide_bits):
    x, w = (
        draw(generator, codes, (WORDS, length, xs)),
        draw(generator, weights, (WORDS, length, ws)),
    )
    for word in range(2 ** (xs + ws)):  # the extreme sums, in every field and with every sign
        ends = word >> np.arange(xs + ws) & 1
        x[word] = np.where(ends[:xs], codes.low, codes.high)
        w[word] = np.where(ends[xs:], weights.low, weights.high)
    sums = np.einsum("nki,nkj->nji", x, w)
    x, w = (np.stack([np.roll(a[:, k], k, axis=0) for k in range(length)], axis=1) for a in (x, w))
    widths = {"X_BITS": codes.bits, "X_SIGNED": codes.signed, "W_BITS": weights.bits}
    widths |= {"FIELD_BITS": field_bits, "WIDE_BITS": wide_bits}
    # A word's sum is there once its last link has had its operands.
    late = [None] * (length - 1) + pack(sums, field_bits, ws * xs)[: WORDS - length + 1]
    bench.pipeline(
        {"LENGTH": length, "XS": xs, "WS": ws, **widths},
        {"x": pack(x, codes.bits, length * xs), "w": pack(w, weights.bits, length * ws)},
        {"sums": late},
        latency=3 + (ws == 2 or (xs == 2 and codes.signed)),
    )


def case(ways, codes, weights, *, links, field, port=27):
    operands = {"xs": ways[0], "ws": ways[1], "codes": Range(*codes), "weights": Range(*weights)}
    return operands | {"length": links, "field_bits": field, "wide_bits": port}


CHAINS = {
    "two weights that fill 25 bits": case(
        (1, 2), (0, 255), (-127, 127), links=2, field=17, port=25
    ),
    "two signed inputs": case((2, 1), (-128, 127), (-128, 127), links=3, field=17),
    "four signed products": case((2, 2), (-8, 7), (-8, 7), links=4, field=10),
}
PRIMITIVES = {
    "with the pre-adder": case((1, 2), (-64, 63), (-64, 63), links=3, field=15),
    "without it, and the wider weight": case((1, 1), (-99, 99), (-512, 511), links=3, field=19),
}


@pytest.mark.module("tde_multiply_chain")
@pytest.mark.parametrize("chain", CHAINS.values(), ids=CHAINS)
def test_a_chain_keeps_its_sums_apart(bench, generator, chain):
    check_chain(bench, generator, **chain)


class TestThePrimitive:
    @pytest.fixture
    def build(self, tmp_path):
        def build(module, *overrides):
            (model := tmp_path / "model.v").write_text(primitive_model())
            sources = [model, LIBRARY / "tde_dsp.sv", LIBRARY / f"{module}.sv"]
            flags = ("-DTDE_DSP48E2", "-Wno-lint", "-Wno-style", "-Wno-fatal", *overrides)
            return cocotb_run.build(sources, module, tmp_path / "build", *flags, optimization="-O0")

        return build

    @pytest.mark.module("tde_multiply_chain")
    @pytest.mark.parametrize("chain", PRIMITIVES.values(), ids=PRIMITIVES)
    def test_it_equals_the_simulated_dsp(self, bench, generator, chain):
        check_chain(bench, generator, **chain)

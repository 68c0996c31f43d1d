"""Which flip-flops move into an ECP5's block RAMs."""

import json
from collections import Counter

from tinyde_hls.tools import yosys

# Each memory has a read port and a register behind it, and the two differ in one way from `plain`.
PORTS = {
    "plain": ("", "late <= word", "late"),
    "wide": ("", "late <= word", "late"),
    "paused_read": ("if (go)", "late <= word", "late"),
    "enabled": ("", "if (go) late <= word", "late"),
    "cleared": ("", "late <= go ? 0 : word", "late"),
    "tapped": ("", "late <= word", "late ^ word"),
}


def test_only_a_plain_register_behind_a_free_running_port_moves(tmp_path):
    lines = ["module top(input clk, go, input [8:0] to, from, input [31:0] x, output [191:0] y);"]
    for n, (name, (reads, holds, sends)) in enumerate(PORTS.items()):
        top_bit = 31 if name == "wide" else 7
        lines.append(f"""if (1) begin : {name}
            (* ram_style = "block", no_rw_check *) reg [{top_bit}:0] rows[0:511];
            reg [{top_bit}:0] word, late;
            always @(posedge clk) begin rows[to] <= x; {reads} word <= rows[from]; {holds}; end
            assign y[{32 * n}+:32] = {sends};
        end""")
    (tmp_path / "top.sv").write_text("\n".join([*lines, "endmodule"]))
    usage = yosys.synthesize(["top.sv"], "top", tmp_path, "ecp5", tmp_path / "netlist.json")
    cells = json.loads((tmp_path / "netlist.json").read_text())["modules"]["top"]["cells"]
    modes = {
        name.partition(".")[0]: [cell["parameters"][f"REGMODE_{port}"] for port in "AB"]
        for name, cell in cells.items()
        if cell["type"] == "DP16KD"
    }
    moved = {"plain": ["NOREG", "OUTREG"], "wide": ["OUTREG", "OUTREG"]}
    assert modes == {name: ["NOREG", "NOREG"] for name in PORTS} | moved
    assert Counter(cell["type"] for cell in cells.values())["TRELLIS_FF"] == usage["ff"] - 8 - 32

// out_data is in_data as it was CYCLES enabled cycles ago. No reset, so that it maps to SRLs.
// An SRL's output is a nanosecond slower than a flip-flop's. KEPT keeps all registers in flip-flops,
// which take no LUT, and ENDS_IN_FF the last.
`default_nettype none

module tde_delay #(
    parameter int WIDTH      = 8,
    parameter int CYCLES     = 2,
    parameter bit KEPT       = 0,
    parameter bit ENDS_IN_FF = 0
) (
    input  wire              clk,
    input  wire              enable,
    input  wire  [WIDTH-1:0] in_data,
    output logic [WIDTH-1:0] out_data
);
  if (WIDTH < 1 || CYCLES < 0) begin : g_check
    $error("WIDTH must be at least 1, and CYCLES at least 0");
  end

  localparam int Last = CYCLES < 0 ? 0 : CYCLES;  // so that the check above is what fails

  for (genvar i = 0; i <= Last; i++) begin : g_tap
    logic [WIDTH-1:0] held;
    if (i == 0) begin : g_input
      wire unused_without_registers = &{clk, enable, KEPT, ENDS_IN_FF};
      assign held = in_data;
    end else if (KEPT || (ENDS_IN_FF && i == CYCLES)) begin : g_kept
      (* keep *) always_ff @(posedge clk) if (enable) held <= g_tap[i-1].held;
    end else begin : g_register
      always_ff @(posedge clk) if (enable) held <= g_tap[i-1].held;
    end
  end

  assign out_data = g_tap[Last].held;
endmodule

`default_nettype wire

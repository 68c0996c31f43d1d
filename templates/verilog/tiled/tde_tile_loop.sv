// Counts the rounds of a loop from 0 to `last`, again and again; `load` starts it anew. `ends` is
// high in the last round, and comes straight from a register.
`default_nettype none

module tde_tile_loop #(
    parameter int BITS = 16
) (
    input  wire             clk,
    input  wire             load,
    input  wire             step,
    input  wire  [BITS-1:0] last,
    output logic            ends
);
  if (BITS < 2) begin : g_check
    $error("BITS must be at least 2");
  end

  logic [BITS-1:0] left;

  always_ff @(posedge clk) begin
    if (load || step) begin
      left <= load || ends ? last : left - 1'b1;
      ends <= load || ends ? last == '0 : left == BITS'(1);
    end
  end
endmodule

`default_nettype wire

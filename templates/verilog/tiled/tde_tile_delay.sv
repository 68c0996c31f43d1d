// A delay that never stalls, and ends in a flip-flop of its own. Synthesis shares that with no
// other of the same value, so it can be placed beside its readers.
`default_nettype none

module tde_tile_delay #(
    parameter int WIDTH  = 8,
    parameter int CYCLES = 2
) (
    input  wire              clk,
    input  wire  [WIDTH-1:0] in_data,
    output logic [WIDTH-1:0] out_data
);
  if (WIDTH < 1) begin : g_check
    $error("WIDTH must be at least 1");
  end

  tde_delay #(.WIDTH(WIDTH), .CYCLES(CYCLES), .ENDS_IN_FF(1)) u_delay (
      .clk, .enable(1'b1), .in_data, .out_data
  );
endmodule

`default_nettype wire

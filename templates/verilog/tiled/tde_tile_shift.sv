// y = x >>> places, for a signed x. Latency 1 + DEEP: first by multiples of 4, then by the rest.
`default_nettype none

module tde_tile_shift #(
    parameter int BITS       = 48,
    parameter int PLACE_BITS = 6,
    parameter int DEEP       = 1
) (
    input  wire                          clk,
    input  wire signed  [      BITS-1:0] x,
    input  wire         [PLACE_BITS-1:0] places,
    output logic signed [      BITS-1:0] y
);
  localparam int FineBits = PLACE_BITS > 1 ? 2 : 1;

  if (BITS < 1 || PLACE_BITS < 1) begin : g_check
    $error("BITS and PLACE_BITS must be at least 1");
  end

  logic signed [BITS-1:0] near;
  logic [FineBits-1:0] rest;
  wire signed [BITS-1:0] coarse = x >>> (places >> FineBits << FineBits);

  tde_delay #(.WIDTH(BITS + FineBits), .CYCLES(DEEP)) u_near (
      .clk, .enable(1'b1), .in_data({coarse, places[FineBits-1:0]}), .out_data({near, rest})
  );
  always_ff @(posedge clk) y <= near >>> rest;
endmodule

`default_nettype wire

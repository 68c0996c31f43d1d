// y = min(max(x, low), high), all signed. Latency 1 + DEEP: first to compare, then to choose.
`default_nettype none

module tde_tile_saturate #(
    parameter int IN_BITS  = 45,
    parameter int OUT_BITS = 32,
    parameter int DEEP     = 1
) (
    input  wire                        clk,
    input  wire signed  [ IN_BITS-1:0] x,
    input  wire signed  [OUT_BITS-1:0] low,
    input  wire signed  [OUT_BITS-1:0] high,
    output logic        [OUT_BITS-1:0] y
);
  if (IN_BITS < OUT_BITS) begin : g_check
    $error("IN_BITS must be at least OUT_BITS");
  end

  logic [OUT_BITS-1:0] late_code, late_low, late_high;
  logic fits, negative, is_under, is_over;
  wire signed [OUT_BITS-1:0] code = x[OUT_BITS-1:0];
  wire [IN_BITS-OUT_BITS:0] excess = x[IN_BITS-1:OUT_BITS-1];
  wire is_narrow = excess == '0 || excess == '1;

  tde_delay #(.WIDTH(4 + 3 * OUT_BITS), .CYCLES(DEEP)) u_compared (
      .clk, .enable(1'b1),
      .in_data({is_narrow, x[IN_BITS-1], code < low, code > high, code, low, high}),
      .out_data({fits, negative, is_under, is_over, late_code, late_low, late_high})
  );

  wire below = fits ? is_under : negative;
  wire above = fits ? is_over : !negative;

  always_ff @(posedge clk) y <= below ? late_low : above ? late_high : late_code;
endmodule

`default_nettype wire

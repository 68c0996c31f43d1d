// y = min(max(x, low), high) for a signed x. Only OUT_BITS are compared; the bits above them just
// say whether x is out of reach. Latency 1.
`default_nettype none

module tde_saturate #(
    parameter int IN_BITS  = 12,
    parameter int OUT_BITS = 8,
    parameter bit SIGNED   = 0    // low, high and y
) (
    input  wire                        clk,
    input  wire                        enable,
    input  wire signed  [ IN_BITS-1:0] x,
    input  wire         [OUT_BITS-1:0] low,
    input  wire         [OUT_BITS-1:0] high,
    output logic        [OUT_BITS-1:0] y
);
  localparam logic [OUT_BITS-1:0] Lift = OUT_BITS'(SIGNED) << (OUT_BITS - 1);

  // As gates: on a carry chain, a comparison with a constant would not fold away.
  function automatic logic less(input logic [OUT_BITS-1:0] a, input logic [OUT_BITS-1:0] b);
    less = 1'b0;
    for (int i = 0; i < OUT_BITS; i++) less = a[i] == b[i] ? less : b[i];
  endfunction

  wire negative = x[IN_BITS-1];
  wire [OUT_BITS-1:0] code = OUT_BITS'(x);
  wire signed [IN_BITS-1:0] excess = x >>> (SIGNED ? OUT_BITS - 1 : OUT_BITS);
  wire fits = excess == '0 || (SIGNED && excess == '1);
  wire below = fits ? less(code ^ Lift, low ^ Lift) : negative;
  wire above = fits ? less(high ^ Lift, code ^ Lift) : !negative;

  always_ff @(posedge clk) if (enable) y <= below ? low : above ? high : code;
endmodule

`default_nettype wire

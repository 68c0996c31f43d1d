// Two products from one multiplier: ((high << PRODUCT_BITS) + low) * shared. Latency 3.
//
// A negative low product would borrow from the high one. Adding half the low field's range, in
// the DSP's own adder, prevents that; inverting the field's top bit takes it off again.
// Each product must fit PRODUCT_BITS, signed.
`default_nettype none

module tde_multiply_pair #(
    parameter int PAIR_BITS    = 8,
    parameter bit PAIR_SIGNED  = 0,
    parameter int SHARED_BITS  = 8,
    parameter int PRODUCT_BITS = 16
) (
    input  wire                            clk,
    input  wire                            enable,
    input  wire         [   PAIR_BITS-1:0] low,
    input  wire         [   PAIR_BITS-1:0] high,
    input  wire signed  [ SHARED_BITS-1:0] shared,
    output logic signed [PRODUCT_BITS-1:0] low_product,
    output logic signed [PRODUCT_BITS-1:0] high_product
);
  localparam int BothBits = 2 * PRODUCT_BITS;
  localparam logic [PRODUCT_BITS-1:0] Half = PRODUCT_BITS'(1) << (PRODUCT_BITS - 1);

  wire low_sign = PAIR_SIGNED && low[PAIR_BITS-1];
  wire [PAIR_BITS:0] upper = {PAIR_SIGNED && high[PAIR_BITS-1], high} - (PAIR_BITS + 1)'(low_sign);
  wire [PRODUCT_BITS-1:0] lower = PRODUCT_BITS'($signed({low_sign, low}));
  logic [BothBits-1:0] both, lifted;

  tde_multiply #(
      .A_BITS(PAIR_BITS + 1 + PRODUCT_BITS), .B_BITS(SHARED_BITS), .PRODUCT_BITS(BothBits)
  ) u_multiply (
      .clk(clk), .enable(enable), .a({upper, lower}), .b(shared), .product(both)
  );

  always_ff @(posedge clk) if (enable) lifted <= both + BothBits'(Half);

  assign low_product  = lifted[PRODUCT_BITS-1:0] ^ Half;
  assign high_product = lifted[BothBits-1:PRODUCT_BITS];
endmodule

`default_nettype wire

// y = a * b for probabilities with FRACTION_BITS, rounding half up. Interval 1.
// Latency CYCLES, as for tde_product.
`default_nettype none

module tde_fraction_product #(
    parameter int FRACTION_BITS = 23,
    parameter int CYCLES        = 3
) (
    input  wire                    clk,
    input  wire                    enable,
    input  wire  [FRACTION_BITS:0] a,
    input  wire  [FRACTION_BITS:0] b,
    output logic [FRACTION_BITS:0] y
);
  localparam int Bits = FRACTION_BITS + 1;
  localparam int ProductBits = 2 * FRACTION_BITS + 1;
  localparam logic [ProductBits-1:0] Half = ProductBits'(1) << (FRACTION_BITS - 1);

  if (FRACTION_BITS < 1) begin : g_check
    $error("FRACTION_BITS must be at least 1");
  end

  logic [ProductBits-1:0] product;

  tde_product #(.A_BITS(Bits + 1), .B_BITS(Bits + 1), .Y_BITS(ProductBits), .CYCLES(CYCLES)) u_product (
      .clk(clk), .enable(enable), .a({1'b0, a}), .b({1'b0, b}), .c(Half), .y(product)
  );

  assign y = Bits'(product >> FRACTION_BITS);
endmodule

`default_nettype wire

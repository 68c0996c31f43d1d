// product = the low PRODUCT_BITS of a * b, all signed. Latency 2: a DSP's operand and product
// registers.
`default_nettype none

module tde_multiply #(
    parameter int A_BITS       = 9,
    parameter int B_BITS       = 8,
    parameter int PRODUCT_BITS = A_BITS + B_BITS
) (
    input  wire                            clk,
    input  wire                            enable,
    input  wire signed  [      A_BITS-1:0] a,
    input  wire signed  [      B_BITS-1:0] b,
    output logic signed [PRODUCT_BITS-1:0] product
);
  logic signed [A_BITS-1:0] a_held;
  logic signed [B_BITS-1:0] b_held;

  always_ff @(posedge clk) begin
    if (enable) begin
      a_held  <= a;
      b_held  <= b;
      product <= PRODUCT_BITS'(a_held * b_held);
    end
  end
endmodule

`default_nettype wire

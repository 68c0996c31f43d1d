// product = the low PRODUCT_BITS of a * b, all signed, without a DSP: a row of adders for each bit
// of b, spread evenly over CYCLES cycles. Latency CYCLES.
//
// Each row subtracts -a where it could add a. Synthesis then wires the running sum to the carry
// chain's direct input, and merges the row's AND with b into the adder's LUTs.
`default_nettype none

module tde_multiply_luts #(
    parameter int A_BITS       = 9,
    parameter int B_BITS       = 8,
    parameter int PRODUCT_BITS = A_BITS + B_BITS,
    parameter int CYCLES       = 2
) (
    input  wire                            clk,
    input  wire                            enable,
    input  wire signed  [      A_BITS-1:0] a,
    input  wire signed  [      B_BITS-1:0] b,
    output logic signed [PRODUCT_BITS-1:0] product
);
  localparam int Bits = A_BITS + 1;

  if (A_BITS < 1 || PRODUCT_BITS < 1) begin : g_check
    $error("A_BITS and PRODUCT_BITS must be at least 1");
  end else if (CYCLES < 2 || B_BITS < CYCLES) begin : g_check
    $error("CYCLES must be from 2 to B_BITS, for a row of adders in each cycle");
  end

  wire [Bits-1:0] negated = -(Bits'(a));

  for (genvar row = 0; row < B_BITS; row++) begin : g_row
    localparam int Cycle = row * CYCLES / B_BITS;
    logic [Bits+row-1:0] sum;
    if (row == 0) begin : g_first
      assign sum = b[0] ? Bits'(a) : '0;
    end else begin : g_next
      logic [Bits+row-2:0] so_far;
      logic [Bits-1:0] operand;
      logic counts;
      tde_delay #(.WIDTH(Bits + row - 1), .CYCLES(Cycle - (row - 1) * CYCLES / B_BITS)) u_so_far (
          .clk(clk), .enable(enable), .in_data(g_row[row-1].sum), .out_data(so_far)
      );
      // The top bit of b has a negative weight.
      tde_delay #(.WIDTH(Bits), .CYCLES(Cycle)) u_operand (
          .clk(clk), .enable(enable), .in_data(row == B_BITS - 1 ? Bits'(a) : negated), .out_data(operand)
      );
      tde_delay #(.WIDTH(1), .CYCLES(Cycle), .KEPT(CYCLES > 2)) u_counts (
          .clk(clk), .enable(enable), .in_data(b[row]), .out_data(counts)
      );
      wire [Bits-1:0] less = counts ? operand : '0;
      assign sum = {{so_far[Bits+row-2], so_far[Bits+row-2:row]} - less, so_far[row-1:0]};
    end
  end

  // verilator lint_off UNUSEDSIGNAL
  // The product may be narrower than its operands allow.
  wire signed [A_BITS+B_BITS-1:0] whole = g_row[B_BITS-1].sum;
  // verilator lint_on UNUSEDSIGNAL

  tde_delay #(.WIDTH(PRODUCT_BITS), .CYCLES(1), .KEPT(CYCLES > 2)) u_product (
      .clk(clk), .enable(enable), .in_data(PRODUCT_BITS'(whole)), .out_data(product)
  );
endmodule

`default_nettype wire

// product = the low PRODUCT_BITS of a * b, all signed. Latency 2: a DSP's operand and product
// registers.
//
// With WIDE_BITS, the second register holds the products of pieces that each fit a DSP of WIDE_BITS
// by 18, and their sum follows it, as several DSPs cannot multiply and add in one fast cycle.
// TDE_SPLIT_PRODUCTS does that to every product, for the ECP5's 18 by 18.
`default_nettype none

module tde_multiply #(
    parameter int A_BITS       = 9,
    parameter int B_BITS       = 8,
    parameter int PRODUCT_BITS = A_BITS + B_BITS,
    parameter int WIDE_BITS    = 0
) (
    input  wire                            clk,
    input  wire                            enable,
    input  wire signed  [      A_BITS-1:0] a,
    input  wire signed  [      B_BITS-1:0] b,
    output logic signed [PRODUCT_BITS-1:0] product
);
  if (A_BITS < 1 || B_BITS < 1 || PRODUCT_BITS < 1) begin : g_check
    $error("A_BITS, B_BITS and PRODUCT_BITS must be at least 1");
  end

`ifdef TDE_SPLIT_PRODUCTS
  localparam int WideBits = 18;
  wire unused_wide_bits = WIDE_BITS > 0;
`else
  localparam int WideBits = WIDE_BITS;
`endif

  if (WideBits == 0) begin : g_whole
    logic signed [A_BITS-1:0] a_held;
    logic signed [B_BITS-1:0] b_held;
    always_ff @(posedge clk) if (enable) {a_held, b_held} <= {a, b};
    always_ff @(posedge clk) if (enable) product <= PRODUCT_BITS'(a_held * b_held);
  end else begin : g_split
    // The ports are signed, and all pieces but the top one are unsigned: they get 17 bits.
    localparam int Step = 17;
    localparam int APort = A_BITS < B_BITS ? Step + 1 : WideBits;
    localparam int BPort = A_BITS < B_BITS ? WideBits : Step + 1;
    localparam int APieces = A_BITS > APort ? 2 + (A_BITS - APort - 1) / Step : 1;
    localparam int BPieces = B_BITS > BPort ? 2 + (B_BITS - BPort - 1) / Step : 1;

    for (genvar n = 0; n < APieces * BPieces; n++) begin : g_piece
      localparam int ALow = n % APieces * Step, BLow = n / APieces * Step;
      localparam bit ATop = n % APieces == APieces - 1, BTop = n / APieces == BPieces - 1;
      localparam int ABits = ATop ? A_BITS - ALow : Step + 1, BBits = BTop ? B_BITS - BLow : Step + 1;

      wire signed [ABits-1:0] x = a[ALow+:ABits] & {ABits{1'b1}} >> !ATop;
      wire signed [BBits-1:0] y = b[BLow+:BBits] & {BBits{1'b1}} >> !BTop;
      logic signed [ABits+BBits-1:0] partial;
      logic [PRODUCT_BITS-1:0] sum;
      wire [PRODUCT_BITS-1:0] term =
          PRODUCT_BITS'((A_BITS + B_BITS + PRODUCT_BITS)'(partial) << ALow + BLow);

      tde_multiply_piece #(.A_BITS(ABits), .B_BITS(BBits)) u_piece (
          .clk(clk), .enable(enable), .a(x), .b(y), .product(partial)
      );
      if (n == 0) begin : g_first
        assign sum = term;
      end else begin : g_next
        assign sum = g_piece[n-1].sum + term;
      end
    end

    assign product = g_piece[APieces*BPieces-1].sum;
  end
endmodule

`default_nettype wire

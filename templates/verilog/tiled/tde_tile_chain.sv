// Two dot products of four terms from four DSPs, each of which adds its product to the cascade.
//
// DSP i takes its operands i cycles after the first. x is signed. Its `pairs` operand is the odd
// output's weight times 2**SPACING plus the even one's, so the cascade carries both sums. The even
// sum starts from half of its range, so that it never borrows from the odd one.
//
// The even sum has 18 bits. With a SPACING of 16 its top two overlap the odd sum. So LUTs compute
// the odd sum modulo 4 from the low bits of its weights, `odd_lows`, and that tells them apart.
// Latency 6, or 7 with a SPACING of 16.
`default_nettype none

module tde_tile_chain #(
    parameter int SPACING = 16,

    localparam int Links    = 4,
    localparam int XBits    = 9,
    localparam int PairBits = SPACING + XBits,
    localparam int LowBits  = 2,
    localparam int SumBits  = 18
) (
    input  wire                       clk,
    input  wire  [   Links*XBits-1:0] x,
    input  wire  [Links*PairBits-1:0] pairs,
    input  wire  [ Links*LowBits-1:0] odd_lows,
    output logic [       SumBits-1:0] even,
    output logic [       SumBits-1:0] odd
);
  localparam int Bits = SPACING + SumBits;
  localparam logic [SumBits-1:0] Half = SumBits'(1) << (SumBits - 1);

  if (SPACING != SumBits && SPACING != SumBits - LowBits) begin : g_check
    $error("SPACING must be 16 or 18");
  end

  for (genvar i = 0; i < Links; i++) begin : g_link
    logic signed [Bits-1:0] product, so_far, sum;
    logic [LowBits-1:0] low_so_far, low_sum;
    wire [LowBits-1:0] a = x[i*XBits+:LowBits], b = odd_lows[i*LowBits+:LowBits];

    if (i == 0) begin : g_first
      assign {so_far, low_so_far} = {Bits'(Half), LowBits'(0)};
    end else begin : g_next
      assign {so_far, low_so_far} = {g_link[i-1].sum, g_link[i-1].low_sum};
    end
    tde_multiply #(.A_BITS(PairBits), .B_BITS(XBits)) u_multiply (
        .clk, .enable(1'b1), .a(pairs[i*PairBits+:PairBits]), .b(x[i*XBits+:XBits]), .product
    );
    always_ff @(posedge clk) begin
      sum <= so_far + product;
      // low_so_far + a * b, as gates: two LUTs and no carry chain.
      low_sum <=
          low_so_far ^ {^{a[1] & b[0], a[0] & b[1], &{a[0], b[0], low_so_far[0]}}, a[0] & b[0]};
    end
  end

  wire [Bits-1:0] both = g_link[Links-1].sum;

  if (SPACING == SumBits) begin : g_apart
    wire unused_low_sum = &g_link[Links-1].low_sum;
    assign {odd, even} = both ^ Bits'(Half);
  end else begin : g_overlapping
    logic [LowBits-1:0] odd_low;
    wire [LowBits-1:0] overlap = both[SPACING+:LowBits];
    wire [LowBits-1:0] even_top = overlap ^ odd_low ^ {!overlap[0] && odd_low[0], 1'b0};
    // The odd sum's low bits are known, so only the carry out of the overlap is taken off.
    wire carried = overlap < odd_low;

    tde_tile_delay #(.WIDTH(LowBits), .CYCLES(2)) u_low (
        .clk, .in_data(g_link[Links-1].low_sum), .out_data(odd_low)
    );
    always_ff @(posedge clk) begin
      even <= {even_top, both[SPACING-1:0]} ^ Half;
      odd  <= {both[Bits-1:SumBits] - SPACING'(carried), odd_low};
    end
  end
endmodule

`default_nettype wire

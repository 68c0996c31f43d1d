// Two dot products of four terms from four DSPs, each of which adds its product to the cascade.
//
// DSP i takes its operands i cycles after the first. x is signed. Its `pairs` operand is the odd
// output's weight times 2**SPACING plus the even one's, so the cascade carries both sums.
//
// The even sum has 18 bits. With a SPACING of 18 it starts from half of its range, so that it never
// borrows from the odd one. With 16, its top two bits overlap the odd sum. So LUTs compute that sum
// modulo 4 from the low bits of its weights, `odd_lows`, which tells the two apart.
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
  localparam int Bits = SPACING + SumBits, CascadeBits = 48;
  localparam logic [Bits-1:0] Start = SPACING == SumBits ? Bits'(1) << (SumBits - 1) : '0;

  if (SPACING != SumBits && SPACING != SumBits - LowBits) begin : g_check
    $error("SPACING must be 16 or 18");
  end

  for (genvar i = 0; i < Links; i++) begin : g_link
    // verilator lint_off UNUSEDSIGNAL
    // The last DSP gives its sum, and the others their cascade.
    logic [CascadeBits-1:0] so_far, cascade;
    logic signed [Bits-1:0] sum;
    // verilator lint_on UNUSEDSIGNAL
    logic [LowBits-1:0] low_so_far, low_sum;
    wire [LowBits-1:0] a = x[i*XBits+:LowBits], b = odd_lows[i*LowBits+:LowBits];

    if (i == 0) begin : g_first
      assign {so_far, low_so_far} = '0;
    end else begin : g_next
      assign {so_far, low_so_far} = {g_link[i-1].cascade, g_link[i-1].low_sum};
    end
    tde_dsp #(
        .A_BITS(PairBits), .B_BITS(XBits), .SUM_BITS(Bits), .PRE_ADDS(0), .CASCADED(i > 0),
        .START(Start)
    ) u_dsp (
        .clk, .enable(1'b1), .a(pairs[i*PairBits+:PairBits]), .d({PairBits{1'b0}}),
        .b(x[i*XBits+:XBits]), .in_cascade(so_far), .out_cascade(cascade), .sum
    );
    // low_so_far + a * b, as gates: two LUTs and no carry chain.
    always_ff @(posedge clk) low_sum <=
        low_so_far ^ {^{a[1] & b[0], a[0] & b[1], &{a[0], b[0], low_so_far[0]}}, a[0] & b[0]};
  end

  wire [Bits-1:0] both = g_link[Links-1].sum;

  if (SPACING == SumBits) begin : g_apart
    wire unused_low_sum = &g_link[Links-1].low_sum;
    assign {odd, even} = both ^ Start;
  end else begin : g_overlapping
    logic [LowBits-1:0] odd_low;
    wire [LowBits-1:0] overlap = both[SPACING+:LowBits];
    wire signed [LowBits-1:0] even_top = overlap ^ odd_low ^ {!overlap[0] && odd_low[0], 1'b0};

    tde_tile_delay #(.WIDTH(LowBits), .CYCLES(2)) u_low (
        .clk, .in_data(g_link[Links-1].low_sum), .out_data(odd_low)
    );
    always_ff @(posedge clk) begin
      even <= {even_top, both[SPACING-1:0]};
      odd  <= both[Bits-1:SPACING] - SumBits'(even_top);
    end
  end
endmodule

`default_nettype wire

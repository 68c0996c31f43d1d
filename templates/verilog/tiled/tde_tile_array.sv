// The multipliers: each cycle, LANES vectors of BYTES inputs meet one BYTES x BYTES block of
// weights. Nothing here stalls.
//
// Two outputs share each DSP if its wide port has room for two weights. An input's bytes, highest
// first, make up a term. A window's terms are summed, or the largest is kept. `lifts` multiplies
// the sum by 256 first, for the next byte of wide weights. Sums wrap at SUM_BITS, and come LEAD
// cycles after `announces`. Latency DotCycles + 2, interval 1.
// inputs is [LANES][BYTES], weights is [outputs][inputs], and sums is [LANES][BYTES][SUM_BITS].
`default_nettype none

module tde_tile_array #(
    parameter int LANES     = 2,
    parameter int BYTES     = 8,
    parameter int LUT_PAIRS = 1,   // of the first lane's outputs, whose multipliers are in LUTs
    parameter int DSP_BITS  = 25,  // of the wide port
    parameter int DEEP      = 1,
    parameter int SUM_BITS  = 32,
    parameter int LEAD      = 2,
    parameter bit MAXIMA    = 1,   // whether any step takes a maximum
    parameter bit LIFTS     = 1,   // whether any weight has several bytes

    localparam int Byte = 8
) (
    input  wire                             clk,
    input  wire                             rst_n,
    input  wire                             in_valid,
    input  wire  [    LANES*BYTES*Byte-1:0] inputs,
    input  wire  [               LANES-1:0] is_padding,
    input  wire  [    BYTES*BYTES*Byte-1:0] weights,
    input  wire                             has_sign,
    input  wire                             takes_maximum,
    input  wire                             first_byte,
    input  wire                             last_byte,
    input  wire                             first_tap,
    input  wire                             lifts,
    input  wire                             last_tap,
    output logic                            announces,
    output logic [LANES*BYTES*SUM_BITS-1:0] sums
);
  localparam int XBits = Byte + 1, Levels = $clog2(BYTES), DotBits = 2 * Byte + Levels;
  // As in tde_tile_chain.
  localparam int Links = 4, Chains = BYTES / Links, ChainBits = 18, LowBits = 2;
  localparam bit Packs = DSP_BITS >= 2 * Byte + XBits;
  localparam int Spacing = DSP_BITS >= ChainBits + XBits ? ChainBits : 2 * Byte;
  localparam int PairBits = Spacing + XBits;
  // The cycles to a dot product in LUTs and in DSPs. The faster kind waits for the slower.
  localparam int LutCycles = Levels + 5;
  localparam int DspCycles = Levels + (!Packs ? 3 : Spacing == ChainBits ? 5 : 6);
  localparam int SlowerCycles = LUT_PAIRS > 0 && LutCycles > DspCycles ? LutCycles : DspCycles;
  localparam int DotCycles = DEEP + SlowerCycles;
  localparam int TermMarks = 2, SumMarks = 4, Marks = TermMarks + SumMarks;

  if (LANES < 1 || BYTES % Links != 0 || SUM_BITS < DotBits) begin : g_check
    $error("LANES must be at least 1, BYTES a multiple of 4, and SUM_BITS enough for a dot product");
  end

  // Between a term's bytes the walk may wait, and what comes meanwhile must not count.
  logic [TermMarks-1:0] term_marks;
  logic [SumMarks-1:0] sum_marks;
  wire seeks_larger = MAXIMA && takes_maximum && !first_tap;

  tde_delay #(.WIDTH(TermMarks), .CYCLES(DotCycles - 2)) u_term (
      .clk, .enable(1'b1), .in_data({in_valid, first_byte}), .out_data(term_marks)
  );
  tde_delay #(.WIDTH(SumMarks), .CYCLES(DotCycles - 1)) u_sum (
      .clk, .enable(1'b1), .out_data(sum_marks),
      .in_data({in_valid && last_byte, first_tap || seeks_larger, seeks_larger, lifts})
  );
  tde_valid_delay #(.CYCLES(DotCycles + 2 - LEAD)) u_valid (
      .clk, .rst_n, .enable(1'b1), .in_valid(in_valid && last_tap), .out_valid(announces)
  );

  // Padding is 0 in a sum, and the lowest code in a maximum.
  wire [Byte-1:0] padding = {MAXIMA && takes_maximum && has_sign, {(Byte - 1) {1'b0}}};

  // The weights of two outputs, for all lanes.
  for (genvar pair = 0; pair < BYTES / 2; pair++) begin : g_weights
    // verilator lint_off UNUSEDSIGNAL
    // They are needed one by one only for multipliers that are not packed.
    logic [2*BYTES*Byte-1:0] plain;
    // verilator lint_on UNUSEDSIGNAL

    tde_delay #(.WIDTH(2 * BYTES * Byte), .CYCLES(DEEP)) u_plain (
        .clk, .enable(1'b1), .in_data(weights[2*pair*BYTES*Byte+:2*BYTES*Byte]), .out_data(plain)
    );
    if (Packs) begin : g_packed
      // verilator lint_off UNUSEDSIGNAL
      // With one lane, some pairs may be in LUTs only.
      logic [BYTES*PairBits-1:0] pairs;
      logic [BYTES*LowBits-1:0] odd_lows;
      // verilator lint_on UNUSEDSIGNAL

      for (genvar i = 0; i < BYTES; i++) begin : g_input
        wire signed [Byte-1:0] even = weights[(2*pair*BYTES+i)*Byte+:Byte];
        wire signed [Byte-1:0] odd = weights[((2*pair+1)*BYTES+i)*Byte+:Byte];
        // A negative even weight takes 1 from the odd one above it.
        wire [XBits-1:0] lessened = XBits'(odd) - XBits'(even[Byte-1]);
        logic signed [Byte-1:0] low;
        logic [XBits-1:0] high;

        tde_tile_delay #(.WIDTH(XBits + Byte), .CYCLES(DEEP + i % Links)) u_skew (
            .clk, .in_data({lessened, even}), .out_data({high, low})
        );
        assign pairs[i*PairBits+:PairBits] = {high, Spacing'(low)};
        assign odd_lows[i*LowBits+:LowBits] =
            high[LowBits-1:0] ^ {high[0] && low[Byte-1], low[Byte-1]};
      end
    end
  end

  for (genvar lane = 0; lane < LANES; lane++) begin : g_lane
    // verilator lint_off UNUSEDSIGNAL
    // Packed multipliers take the skewed inputs, and the others the plain ones.
    logic [BYTES*XBits-1:0] plain, skewed;
    // verilator lint_on UNUSEDSIGNAL
    logic [Marks-1:0] marks;

    for (genvar i = 0; i < BYTES; i++) begin : g_input
      wire [Byte-1:0] code = is_padding[lane] ? padding : inputs[(lane*BYTES+i)*Byte+:Byte];

      tde_delay #(.WIDTH(XBits), .CYCLES(DEEP)) u_plain (
          .clk, .enable(1'b1), .in_data({has_sign && code[Byte-1], code}),
          .out_data(plain[i*XBits+:XBits])
      );
      tde_tile_delay #(.WIDTH(XBits), .CYCLES(Packs ? i % Links : 0)) u_skew (
          .clk, .in_data(plain[i*XBits+:XBits]), .out_data(skewed[i*XBits+:XBits])
      );
    end
    // The marks spread through a register for each lane, and then one for each pair of outputs.
    tde_tile_delay #(.WIDTH(Marks), .CYCLES(1)) u_marks (
        .clk, .in_data({term_marks, sum_marks}), .out_data(marks)
    );

    for (genvar pair = 0; pair < BYTES / 2; pair++) begin : g_pair
      localparam bit InLuts = lane == 0 && pair < LUT_PAIRS;
      logic [2*DotBits-1:0] early_dots, dots;
      logic moves_term, starts_term, adds_term, starts_sum, compares, lifts_sum;

      if (Packs && !InLuts) begin : g_packed
        logic [Chains*2*ChainBits-1:0] parts;
        logic unused_valid;

        for (genvar n = 0; n < Chains; n++) begin : g_chain
          tde_tile_chain #(.SPACING(Spacing)) u_chain (
              .clk, .x(skewed[n*Links*XBits+:Links*XBits]),
              .pairs(g_weights[pair].g_packed.pairs[n*Links*PairBits+:Links*PairBits]),
              .odd_lows(g_weights[pair].g_packed.odd_lows[n*Links*LowBits+:Links*LowBits]),
              .even(parts[2*n*ChainBits+:ChainBits]), .odd(parts[(2*n+1)*ChainBits+:ChainBits])
          );
        end
        tde_reduce #(
            .WAYS(Chains), .ITEMS(2), .STEPS(1), .FOLDS(1), .IN_BITS(ChainBits), .OUT_BITS(DotBits)
        ) u_dots (
            .clk, .rst_n, .enable(1'b1), .in_valid(1'b1), .in_data(parts),
            .out_valid(unused_valid), .out_data(early_dots)
        );
      end else begin : g_single
        for (genvar half = 0; half < 2; half++) begin : g_half
          tde_tile_dot #(.BYTES(BYTES), .IN_LUTS(InLuts)) u_dot (
              .clk, .rst_n, .x(plain), .weights(g_weights[pair].plain[half*BYTES*Byte+:BYTES*Byte]),
              .dot(early_dots[half*DotBits+:DotBits])
          );
        end
      end
      tde_tile_delay #(
          .WIDTH(2 * DotBits), .CYCLES(SlowerCycles - (InLuts ? LutCycles : DspCycles))
      ) u_wait (.clk, .in_data(early_dots), .out_data(dots));
      tde_tile_delay #(.WIDTH(Marks), .CYCLES(1)) u_marks (
          .clk, .in_data(marks),
          .out_data({moves_term, starts_term, adds_term, starts_sum, compares, lifts_sum})
      );

      for (genvar half = 0; half < 2; half++) begin : g_output
        logic signed [SUM_BITS-1:0] term, sum;
        wire signed [DotBits-1:0] dot = dots[half*DotBits+:DotBits];
        wire [SUM_BITS-1:0] so_far = starts_sum ? '0 : LIFTS && lifts_sum ? sum << Byte : sum;

        always_ff @(posedge clk) begin
          if (moves_term) term <= (starts_term ? '0 : term << Byte) + SUM_BITS'(dot);
          if (adds_term && (!(MAXIMA && compares) || term > sum)) sum <= so_far + term;
        end
        assign sums[(lane*BYTES+2*pair+half)*SUM_BITS+:SUM_BITS] = sum;
      end
    end
  end
endmodule

`default_nettype wire

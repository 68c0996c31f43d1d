// One unit of a GRU for one member, with s the sigmoid curve and t(z) = 2 s(z) - 1. Terms and sums
// are for the gates r, z, n, and each sum is first rounded to sum / 2**GATE_SHIFT.
//   candidate = t(term_n + round(s(term_r + sum_r) * (sum_n + bias)))
//   cell = candidate + round(s(term_z + sum_z) * (old_cell - candidate))      state = round(cell)
// Gates and cells have FRACTION_BITS fractional bits, and the state STATE_BITS - 1. Rounds half up.
// After the terms, bias is needed in 1 cycle and old_cell in 18; new_cell comes after 21 and state
// after 22. If DEEP, the last three are 27, 31 and 32. Interval 1.
`default_nettype none

module tde_gru_cell #(
    parameter     BASES         = "bases.mem",
    parameter     RISES         = "rises.mem",
    parameter int TERM_BITS     = 20,
    parameter int SUM_BITS      = 18,
    parameter int BIAS_BITS     = 14,
    parameter int RECALLED_BITS = 17,  // holds sum_n + bias
    parameter int GATE_SHIFT    = 2,   // a negative one shifts left
    parameter int GATE_BITS     = 17,
    parameter int FRACTION_BITS = 16,
    parameter int STATE_BITS    = 8,
    parameter bit DEEP          = 0,
    parameter int INPUT_BITS    = 17,
    parameter int SEGMENT_BITS  = 8,
    parameter int STEP_BITS     = 8,
    parameter int RISE_BITS     = 12
) (
    input  wire                             clk,
    input  wire                             enable,
    input  wire         [  3*TERM_BITS-1:0] terms,
    input  wire         [   3*SUM_BITS-1:0] sums,
    input  wire signed  [    BIAS_BITS-1:0] bias,
    input  wire signed  [FRACTION_BITS+1:0] old_cell,
    output logic signed [FRACTION_BITS+1:0] new_cell,
    output logic        [   STATE_BITS-1:0] state
);
  localparam int Left = GATE_SHIFT < 0 ? -GATE_SHIFT : 0;
  localparam int Right = GATE_SHIFT > 0 ? GATE_SHIFT : 0;
  localparam int Wide = SUM_BITS + Left + Right + RECALLED_BITS;
  localparam int Bits = FRACTION_BITS + 2;  // of a gate, a tanh or a cell, signed
  localparam int KeptBits = 2 * Bits + 1;
  localparam int Extra = DEEP ? 1 : 0, WideBits = DEEP ? 25 : 0;
  localparam int StateShift = FRACTION_BITS + 1 - STATE_BITS;
  localparam logic signed [Bits-1:0] One = Bits'(1);
  localparam logic signed [Bits-1:0] Highest = (One << (STATE_BITS - 1)) - One;
  localparam logic signed [Wide-1:0] SumHalf = Wide'(1) << Right >> 1;

  if (STATE_BITS < 1 || StateShift < 1) begin : g_check
    $error("STATE_BITS must be from 1 to FRACTION_BITS");
  end else if (RECALLED_BITS < BIAS_BITS) begin : g_check
    $error("RECALLED_BITS must be at least BIAS_BITS, as it holds a sum with the bias");
  end

  // The reset gate r and the update gate z.
  for (genvar i = 0; i < 2; i++) begin : g_gate
    logic [Bits-2:0] y;

    tde_gate #(
        .BASES(BASES), .RISES(RISES), .TERM_BITS(TERM_BITS), .SUM_BITS(SUM_BITS),
        .SHIFT(GATE_SHIFT), .GATE_BITS(GATE_BITS), .Y_BITS(Bits - 1), .INPUT_BITS(INPUT_BITS),
        .SEGMENT_BITS(SEGMENT_BITS), .STEP_BITS(STEP_BITS), .RISE_BITS(RISE_BITS), .DEEP(DEEP)
    ) u_gate (
        .clk(clk), .enable(enable),
        .term(terms[i*TERM_BITS+:TERM_BITS]), .sum(sums[i*SUM_BITS+:SUM_BITS]), .y(y)
    );
  end

  // What the last state adds to the candidate, times r, and then the candidate.
  logic signed [RECALLED_BITS-1:0] aligned, recalled;
  logic signed [RECALLED_BITS+Bits-1:0] early_reset, after_reset;
  logic signed [TERM_BITS-1:0] late_term;
  logic [Bits-2:0] probability;

  wire signed [Wide-1:0] sum = Wide'($signed(sums[2*SUM_BITS+:SUM_BITS]));

  always_ff @(posedge clk) if (enable) aligned <= RECALLED_BITS'(((sum <<< Left) + SumHalf) >>> Right);

  tde_delay #(.WIDTH(RECALLED_BITS), .CYCLES(DEEP ? 11 : 7)) u_recalled (
      .clk(clk), .enable(enable), .in_data(aligned + RECALLED_BITS'(bias)), .out_data(recalled)
  );
  tde_multiply #(.A_BITS(RECALLED_BITS), .B_BITS(Bits), .WIDE_BITS(WideBits)) u_reset (
      .clk(clk), .enable(enable), .a(recalled), .b({1'b0, g_gate[0].y}), .product(early_reset)
  );
  tde_delay #(.WIDTH(RECALLED_BITS + Bits), .CYCLES(Extra)) u_after_reset (
      .clk(clk), .enable(enable), .in_data(early_reset), .out_data(after_reset)
  );
  tde_delay #(.WIDTH(TERM_BITS), .CYCLES(DEEP ? 15 : 10), .ENDS_IN_FF(DEEP)) u_late_term (
      .clk(clk), .enable(enable), .in_data(terms[2*TERM_BITS+:TERM_BITS]), .out_data(late_term)
  );
  tde_gate #(
      .BASES(BASES), .RISES(RISES), .TERM_BITS(TERM_BITS), .SUM_BITS(RECALLED_BITS + Bits),
      .SHIFT(FRACTION_BITS), .GATE_BITS(GATE_BITS), .Y_BITS(Bits - 1), .INPUT_BITS(INPUT_BITS),
      .SEGMENT_BITS(SEGMENT_BITS), .STEP_BITS(STEP_BITS), .RISE_BITS(RISE_BITS), .DEEP(DEEP)
  ) u_candidate (
      .clk(clk), .enable(enable), .term(late_term), .sum(after_reset), .y(probability)
  );

  // z mixes the candidate with the old cell.
  logic [Bits-2:0] update;
  logic signed [Bits-1:0] late_candidate;
  logic signed [KeptBits-1:0] early_kept, kept;

  wire signed [Bits-1:0] candidate = {probability, 1'b0} - (One << FRACTION_BITS);
  wire signed [Bits:0] change = (Bits + 1)'(old_cell) - (Bits + 1)'(candidate);
  wire signed [Bits-1:0] rounded = (new_cell + (One << (StateShift - 1))) >>> StateShift;

  tde_delay #(.WIDTH(Bits - 1), .CYCLES(DEEP ? 15 : 10), .ENDS_IN_FF(DEEP)) u_update (
      .clk(clk), .enable(enable), .in_data(g_gate[1].y), .out_data(update)
  );
  tde_multiply #(.A_BITS(Bits + 1), .B_BITS(Bits)) u_keep (
      .clk(clk), .enable(enable), .a(change), .b({1'b0, update}), .product(early_kept)
  );
  tde_delay #(.WIDTH(KeptBits), .CYCLES(Extra)) u_kept (
      .clk(clk), .enable(enable), .in_data(early_kept), .out_data(kept)
  );
  tde_delay #(.WIDTH(Bits), .CYCLES(2 + Extra), .KEPT(DEEP)) u_late_candidate (
      .clk(clk), .enable(enable), .in_data(candidate), .out_data(late_candidate)
  );

  // The half that rounds lies below the candidate, so one adder does both.
  wire [KeptBits-1:0] raised = KeptBits'({late_candidate, 1'b1}) << (FRACTION_BITS - 1);

  always_ff @(posedge clk) begin
    if (enable) begin
      new_cell <= Bits'((raised + kept) >> FRACTION_BITS);
      state    <= STATE_BITS'(rounded > Highest ? Highest : rounded);
    end
  end
endmodule

`default_nettype wire

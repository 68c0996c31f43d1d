// One of the two measures of spread, summed over a word's WAYS probabilities and over STEPS words:
// the entropy -p ln p, from a curve, or with VARIANCE round(p * (1 - p)).
// Latency CURVE_CYCLES + TREE_CYCLES + 1 from the last of those words, interval 1.
`default_nettype none

module tde_spread #(
    parameter     BASES         = "bases.mem",
    parameter     RISES         = "rises.mem",
    parameter bit VARIANCE      = 0,
    parameter int WAYS          = 2,
    parameter int STEPS         = 3,
    parameter int FRACTION_BITS = 23,
    parameter int TOTAL_BITS    = 27,
    parameter int INPUT_BITS    = 24,
    parameter int SEGMENT_BITS  = 5,
    parameter int STEP_BITS     = 0,
    parameter int RISE_BITS     = 18,
    parameter int CURVE_CYCLES  = 3,
    parameter int TREE_CYCLES   = 0
) (
    input  wire                               clk,
    input  wire                               rst_n,
    input  wire                               enable,
    input  wire                               in_valid,
    input  wire  [WAYS*(FRACTION_BITS+1)-1:0] in_data,
    output logic [            TOTAL_BITS-1:0] total
);
  localparam int Bits = FRACTION_BITS + 1;
  // With cycles to spare, 1 - p gets a register before it travels to the multiplier.
  localparam int EarlyCycles = VARIANCE && CURVE_CYCLES > 6 ? 1 : 0;
  localparam int TermCycles = VARIANCE && CURVE_CYCLES > 5 ? 5 + EarlyCycles : CURVE_CYCLES;
  localparam logic [Bits-1:0] One = Bits'(1) << FRACTION_BITS;

  if (INPUT_BITS < Bits) begin : g_check
    $error("INPUT_BITS must exceed FRACTION_BITS, for the curve to reach a probability of 1.0");
  end

  logic [WAYS*Bits-1:0] terms;
  logic [TOTAL_BITS-1:0] early_total;
  logic terms_valid, unused_total_valid;

  for (genvar i = 0; i < WAYS; i++) begin : g_term
    wire [Bits-1:0] p = in_data[i*Bits+:Bits];

    if (VARIANCE) begin : g_variance
      wire unused_curve = &{BASES, RISES, SEGMENT_BITS, STEP_BITS, RISE_BITS};
      logic [Bits-1:0] a, b;
      tde_delay #(.WIDTH(2 * Bits), .CYCLES(EarlyCycles)) u_operands (
          .clk(clk), .enable(enable), .in_data({p, One - p}), .out_data({a, b})
      );
      tde_fraction_product #(.FRACTION_BITS(FRACTION_BITS), .CYCLES(TermCycles - EarlyCycles))
      u_variance (.clk(clk), .enable(enable), .a(a), .b(b), .y(terms[i*Bits+:Bits]));
    end else begin : g_entropy
      tde_curve #(
          .BASES(BASES), .RISES(RISES), .X_BITS(Bits), .Y_BITS(Bits), .INPUT_BITS(INPUT_BITS),
          .SEGMENT_BITS(SEGMENT_BITS), .STEP_BITS(STEP_BITS), .RISE_BITS(RISE_BITS),
          .CYCLES(TermCycles)
      ) u_entropy (
          .clk(clk), .enable(enable), .x(p), .y(terms[i*Bits+:Bits])
      );
    end
  end

  tde_valid_delay #(.CYCLES(TermCycles)) u_terms_valid (
      .clk(clk), .rst_n(rst_n), .enable(enable), .in_valid(in_valid), .out_valid(terms_valid)
  );
  tde_reduce #(
      .OPERATION("sum"), .WAYS(WAYS), .ITEMS(1), .STEPS(STEPS), .FOLDS(1),
      .SIGNED(0), .IN_BITS(Bits), .OUT_BITS(TOTAL_BITS), .TREE_CYCLES(TREE_CYCLES)
  ) u_total (
      .clk(clk), .rst_n(rst_n), .enable(enable), .in_valid(terms_valid), .in_data(terms),
      .out_valid(unused_total_valid), .out_data(early_total)
  );
  tde_delay #(.WIDTH(TOTAL_BITS), .CYCLES(CURVE_CYCLES - TermCycles), .ENDS_IN_FF(1)) u_late (
      .clk(clk), .enable(enable), .in_data(early_total), .out_data(total)
  );
endmodule

`default_nettype wire

// Each member's probabilities: power = exp(-(largest logit - logit)), and
// p = round(power * reciprocal(the sum of the powers - 1)), where exp and reciprocal are curves.
// A vector is FOLDS words, which wait in block RAM if IN_BLOCK. If DEEP, a cycle has one adder or
// comparison, and otherwise up to three or two. kernels/softmax.py adds up the latency. Interval 1.
// in_data is [LANES][ITEMS][IN_BITS]; out_data is [LANES][ITEMS][FRACTION_BITS + 1].
`default_nettype none

module tde_softmax #(
    parameter     EXP_BASES               = "exp_bases.mem",
    parameter     EXP_RISES               = "exp_rises.mem",
    parameter     RECIPROCAL_BASES        = "reciprocal_bases.mem",
    parameter     RECIPROCAL_RISES        = "reciprocal_rises.mem",
    parameter int LANES                   = 1,
    parameter int ITEMS                   = 2,
    parameter int FOLDS                   = 5,
    parameter int IN_BITS                 = 16,
    parameter bit IN_SIGNED               = 1,
    parameter int FRACTION_BITS           = 23,
    parameter int EXP_INPUT_BITS          = 13,
    parameter int EXP_SEGMENT_BITS        = 6,
    parameter int EXP_STEP_BITS           = 1,
    parameter int EXP_RISE_BITS           = 18,
    parameter int RECIPROCAL_INPUT_BITS   = 27,
    parameter int RECIPROCAL_SEGMENT_BITS = 6,
    parameter int RECIPROCAL_STEP_BITS    = 14,
    parameter int RECIPROCAL_RISE_BITS    = 17,
    parameter bit IN_BLOCK                = 0,
    parameter bit DEEP                    = 0
) (
    input  wire                                      clk,
    input  wire                                      rst_n,
    input  wire                                      in_valid,
    output logic                                     in_ready,
    input  wire  [          LANES*ITEMS*IN_BITS-1:0] in_data,
    output logic                                     out_valid,
    input  wire                                      out_ready,
    output logic [LANES*ITEMS*(FRACTION_BITS+1)-1:0] out_data
);
  localparam int Bits = FRACTION_BITS + 1;
  localparam int SumBits = Bits + $clog2(ITEMS * FOLDS);
  localparam int CurveCycles = DEEP ? 10 : 3, ReciprocalCycles = DEEP ? 10 : 2;
  localparam int ProductCycles = DEEP ? 5 : 2;
  localparam int Levels = $clog2(ITEMS);
  localparam int LargestCycles = DEEP ? Levels : Levels / 2;
  // Taking 1 off a sum touches only its top bits, so that counts as no adder.
  localparam int SumCycles = DEEP ? Levels : (Levels - (FOLDS > 1 ? 0 : 1)) / 3;
  localparam logic [SumBits-1:0] One = SumBits'(1) << FRACTION_BITS;

  if (LANES < 1 || ITEMS < 1 || FOLDS < 1 || IN_BITS < 1) begin : g_check
    $error("LANES, ITEMS, FOLDS and IN_BITS must be at least 1");
  end

  logic [LANES*ITEMS*IN_BITS-1:0] logits;
  logic [LANES*IN_BITS-1:0] largest;
  logic [LANES*ITEMS*Bits-1:0] powers, summed_powers, late_powers;
  logic [LANES*SumBits-1:0] sums;
  logic logits_valid, powers_valid, sums_valid;

  assign in_ready = !out_valid || out_ready;

  tde_with_total #(
      .OPERATION("max"), .LANES(LANES), .ITEMS(ITEMS), .FOLDS(FOLDS), .SIGNED(IN_SIGNED),
      .BITS(IN_BITS), .TOTAL_BITS(IN_BITS), .TREE_CYCLES(LargestCycles), .IN_BLOCK(IN_BLOCK)
  ) u_largest (
      .clk(clk), .rst_n(rst_n), .enable(in_ready), .in_valid(in_valid), .in_data(in_data),
      .out_valid(logits_valid), .out_data(logits), .out_total(largest)
  );
  tde_valid_delay #(.CYCLES(1 + CurveCycles)) u_powers_valid (
      .clk(clk), .rst_n(rst_n), .enable(in_ready), .in_valid(logits_valid), .out_valid(powers_valid)
  );
  tde_with_total #(
      .OPERATION("sum"), .LANES(LANES), .ITEMS(ITEMS), .FOLDS(FOLDS), .SIGNED(0),
      .BITS(Bits), .TOTAL_BITS(SumBits), .TREE_CYCLES(SumCycles), .IN_BLOCK(IN_BLOCK)
  ) u_sums (
      .clk(clk), .rst_n(rst_n), .enable(in_ready), .in_valid(powers_valid), .in_data(powers),
      .out_valid(sums_valid), .out_data(summed_powers), .out_total(sums)
  );
  tde_delay #(.WIDTH(LANES * ITEMS * Bits), .CYCLES(1 + ReciprocalCycles)) u_late_powers (
      .clk(clk), .enable(in_ready), .in_data(summed_powers), .out_data(late_powers)
  );
  tde_valid_delay #(.CYCLES(1 + ReciprocalCycles + ProductCycles)) u_valid (
      .clk(clk), .rst_n(rst_n), .enable(in_ready), .in_valid(sums_valid), .out_valid(out_valid)
  );

  for (genvar lane = 0; lane < LANES; lane++) begin : g_lane
    logic [SumBits-1:0] rivals;
    logic [Bits-1:0] reciprocal;

    always_ff @(posedge clk) if (in_ready) rivals <= sums[lane*SumBits+:SumBits] - One;

    tde_curve #(
        .BASES(RECIPROCAL_BASES), .RISES(RECIPROCAL_RISES), .X_BITS(SumBits), .Y_BITS(Bits),
        .INPUT_BITS(RECIPROCAL_INPUT_BITS), .SEGMENT_BITS(RECIPROCAL_SEGMENT_BITS),
        .STEP_BITS(RECIPROCAL_STEP_BITS), .RISE_BITS(RECIPROCAL_RISE_BITS), .CYCLES(ReciprocalCycles)
    ) u_reciprocal (
        .clk(clk), .enable(in_ready), .x(rivals), .y(reciprocal)
    );

    for (genvar i = lane * ITEMS; i < (lane + 1) * ITEMS; i++) begin : g_item
      logic [IN_BITS-1:0] behind;

      always_ff @(posedge clk) begin
        if (in_ready) behind <= largest[lane*IN_BITS+:IN_BITS] - logits[i*IN_BITS+:IN_BITS];
      end

      tde_curve #(
          .BASES(EXP_BASES), .RISES(EXP_RISES), .X_BITS(IN_BITS), .Y_BITS(Bits),
          .INPUT_BITS(EXP_INPUT_BITS), .SEGMENT_BITS(EXP_SEGMENT_BITS),
          .STEP_BITS(EXP_STEP_BITS), .RISE_BITS(EXP_RISE_BITS), .CYCLES(CurveCycles)
      ) u_exp (
          .clk(clk), .enable(in_ready), .x(behind), .y(powers[i*Bits+:Bits])
      );
      tde_fraction_product #(.FRACTION_BITS(FRACTION_BITS), .CYCLES(ProductCycles)) u_probability (
          .clk(clk), .enable(in_ready),
          .a(late_powers[i*Bits+:Bits]), .b(reciprocal), .y(out_data[i*Bits+:Bits])
      );
    end
  end
endmodule

`default_nettype wire

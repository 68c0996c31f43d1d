// A classifier's uncertainty, from the probabilities p of M = PASSES * LANES members. With
// h(p) = -p ln p and v(p) = p (1 - p), both summed over the classes:
//   mean = sum(p) / M     label = the first largest mean      entropy = h(mean)
//   mutual_information = max(entropy - sum(h(p)) / M, 0)      max_disagreement = max(p_m - p_n)
//   aleatoric = sum(v(p)) / M                                 epistemic = max(v(mean) - aleatoric, 0)
//
// Input words run by pass, then fold, and are [LANES][ITEMS][FRACTION_BITS + 1]. One word leaves
// for each fold: [ITEMS means, the label, then the scores in the order above][OUT_BITS]. Only the
// scores whose WITH_ parameter is set are built and sent. They and the label mean something only in
// the last fold's word. Rounds half up.
// If DEEP, a cycle has one adder or comparison, and otherwise up to three or two. Latency `Cycles`,
// from a word of the last pass. One input word a cycle.
`default_nettype none

module tde_class_head #(
    parameter     ENTROPY_BASES           = "entropy_bases.mem",
    parameter     ENTROPY_RISES           = "entropy_rises.mem",
    parameter int LANES                   = 2,
    parameter int PASSES                  = 3,
    parameter int ITEMS                   = 2,
    parameter int FOLDS                   = 5,
    parameter int FRACTION_BITS           = 23,
    parameter int OUT_BITS                = 27,
    parameter int ENTROPY_INPUT_BITS      = 24,
    parameter int ENTROPY_SEGMENT_BITS    = 5,
    parameter int ENTROPY_STEP_BITS       = 0,
    parameter int ENTROPY_RISE_BITS       = 18,
    parameter bit WITH_ENTROPY            = 1,
    parameter bit WITH_MUTUAL_INFORMATION = 1,
    parameter bit WITH_MAX_DISAGREEMENT   = 1,
    parameter bit WITH_ALEATORIC          = 1,
    parameter bit WITH_EPISTEMIC          = 1,
    parameter bit DEEP                    = 0,

    // The places in the output word.
    localparam int EntropyAt      = ITEMS + 1,
    localparam int InformationAt  = EntropyAt + int'(WITH_ENTROPY),
    localparam int DisagreementAt = InformationAt + int'(WITH_MUTUAL_INFORMATION),
    localparam int AleatoricAt    = DisagreementAt + int'(WITH_MAX_DISAGREEMENT),
    localparam int EpistemicAt    = AleatoricAt + int'(WITH_ALEATORIC),
    localparam int OutItems       = EpistemicAt + int'(WITH_EPISTEMIC)
) (
    input  wire                                      clk,
    input  wire                                      rst_n,
    input  wire                                      in_valid,
    output logic                                     in_ready,
    input  wire  [LANES*ITEMS*(FRACTION_BITS+1)-1:0] in_data,
    output logic                                     out_valid,
    input  wire                                      out_ready,
    output logic [            OutItems*OUT_BITS-1:0] out_data
);
  localparam int Members = LANES * PASSES;
  localparam int Bits = FRACTION_BITS + 1;
  localparam int SumBits = Bits + $clog2(Members);
  localparam int TotalBits = OUT_BITS + $clog2(Members);
  localparam int LabelBits = $clog2(ITEMS * FOLDS);
  localparam int RankBits = Bits + LabelBits;
  localparam int ProductCycles = DEEP ? 5 : 4;
  localparam int DivideCycles = Members == 2 ** $clog2(Members) ? 0 : ProductCycles;
  localparam int Adders = 3, Comparisons = 2;
  localparam bit SpreadOfMean = WITH_ENTROPY || WITH_MUTUAL_INFORMATION || WITH_EPISTEMIC;
  localparam bit SpreadOfMembers = WITH_MUTUAL_INFORMATION || WITH_ALEATORIC || WITH_EPISTEMIC;
  // The mean's entropy alone, of so few classes, is summed in its curves' last cycle.
  localparam int FewClasses = 5;
  localparam bit IsLean = !SpreadOfMembers && FOLDS == 1 && ITEMS <= FewClasses;
  localparam int CurveCycles = DEEP ? 10 : IsLean ? 2 : 3;

  // The latency of a tde_reduce that may have `in_a_row` levels in a cycle. Steps take one more.
  function automatic int reducing(input int ways, input int steps, input int in_a_row);
    reducing = ($clog2(ways) - (steps > 1 || ways == 1 ? 0 : 1)) / (DEEP ? 1 : in_a_row) + 1;
  endfunction

  function automatic int later(input int a, input int b);
    later = a > b ? a : b;
  endfunction

  localparam int MemberSumCycles = reducing(LANES, PASSES, Adders);
  localparam int MemberMaxCycles = reducing(LANES, PASSES, Comparisons);
  localparam int ClassSumCycles = reducing(ITEMS, FOLDS, Adders);
  localparam int ClassMaxCycles = reducing(ITEMS, FOLDS, Comparisons);
  localparam int WholeSumCycles = reducing(LANES * ITEMS, PASSES * FOLDS, Adders);

  // From the input to each result.
  localparam int ToMean = MemberSumCycles + DivideCycles;
  localparam int ToLabel = ToMean + ClassMaxCycles;
  localparam int ToDisagreement = MemberMaxCycles + 1 + ClassMaxCycles;
  localparam int ToSpreadOfMean = ToMean + CurveCycles + ClassSumCycles;
  localparam int ToSpreadOfMembers = CurveCycles + WholeSumCycles + 1 + DivideCycles;
  localparam int ToSpreads =
      later(SpreadOfMean ? ToSpreadOfMean : 0, SpreadOfMembers ? ToSpreadOfMembers : 0);
  localparam int Cycles = later(
      later(ToLabel, WITH_MAX_DISAGREEMENT ? ToDisagreement : 0),
      ToSpreads + int'(WITH_MUTUAL_INFORMATION || WITH_EPISTEMIC)
  );

  if (LANES < 1 || PASSES < 1 || ITEMS < 1 || FOLDS < 1) begin : g_check
    $error("LANES, PASSES, ITEMS and FOLDS must be at least 1");
  end else if (ITEMS * FOLDS < 2) begin : g_check
    $error("ITEMS * FOLDS must be at least 2 classes; tde_binary makes two of one logit");
  end else if (OUT_BITS < Bits || OUT_BITS < LabelBits) begin : g_check
    $error("OUT_BITS must hold a probability of 1.0, and a label");
  end

  assign in_ready = !out_valid || out_ready;

  // The mean and the label. Half a step below each probability adds up to the half that rounds.
  logic [LANES*ITEMS*(Bits+1)-1:0] lifted;
  logic [ITEMS*(SumBits+1)-1:0] sums;
  logic [ITEMS*Bits-1:0] means, late_means;
  logic [ITEMS*RankBits-1:0] ranks;
  logic [LabelBits-1:0] first_label, best_label;
  // verilator lint_off UNUSEDSIGNAL
  // Only the label is wanted of the best rank.
  logic [RankBits-1:0] best;
  // verilator lint_on UNUSEDSIGNAL
  logic sums_valid, means_valid, last_fold, unused_best_valid;

  for (genvar i = 0; i < LANES * ITEMS; i++) begin : g_member
    assign lifted[i*(Bits+1)+:Bits+1] = {in_data[i*Bits+:Bits], 1'b1};
  end

  tde_reduce #(
      .OPERATION("sum"), .WAYS(LANES), .ITEMS(ITEMS), .STEPS(PASSES), .FOLDS(FOLDS),
      .SIGNED(0), .IN_BITS(Bits + 1), .OUT_BITS(SumBits + 1), .TREE_CYCLES(MemberSumCycles - 1)
  ) u_sums (
      .clk(clk), .rst_n(rst_n), .enable(in_ready),
      .in_valid(in_valid), .in_data(lifted), .out_valid(sums_valid), .out_data(sums)
  );

  for (genvar i = 0; i < ITEMS; i++) begin : g_class
    wire [LabelBits-1:0] label = first_label + LabelBits'(i);

    tde_divide #(
        .DIVISOR(Members), .X_BITS(SumBits), .Y_BITS(Bits), .ROUNDS(0), .PRODUCT_CYCLES(ProductCycles)
    ) u_mean (
        .clk(clk), .enable(in_ready),
        .x(SumBits'(sums[i*(SumBits+1)+:SumBits+1] >> 1)), .y(means[i*Bits+:Bits])
    );
    // The inverted label breaks ties toward the first class.
    assign ranks[i*RankBits+:RankBits] = {means[i*Bits+:Bits], ~label};
    assign out_data[i*OUT_BITS+:OUT_BITS] = OUT_BITS'(late_means[i*Bits+:Bits]);
  end

  tde_valid_delay #(.CYCLES(DivideCycles)) u_means_valid (
      .clk(clk), .rst_n(rst_n), .enable(in_ready), .in_valid(sums_valid), .out_valid(means_valid)
  );
  tde_last #(.COUNT(FOLDS)) u_fold (
      .clk(clk), .rst_n(rst_n), .step(in_ready && means_valid), .last(last_fold)
  );
  always_ff @(posedge clk) begin
    if (!rst_n) first_label <= '0;
    else if (in_ready && means_valid) first_label <= last_fold ? '0 : first_label + LabelBits'(ITEMS);
  end
  tde_reduce #(
      .OPERATION("max"), .WAYS(ITEMS), .ITEMS(1), .STEPS(FOLDS), .FOLDS(1),
      .SIGNED(0), .IN_BITS(RankBits), .OUT_BITS(RankBits), .TREE_CYCLES(ClassMaxCycles - 1)
  ) u_best (
      .clk(clk), .rst_n(rst_n), .enable(in_ready),
      .in_valid(means_valid), .in_data(ranks), .out_valid(unused_best_valid), .out_data(best)
  );
  tde_delay #(.WIDTH(LabelBits), .CYCLES(Cycles - ToLabel)) u_late_label (
      .clk(clk), .enable(in_ready), .in_data(~best[LabelBits-1:0]), .out_data(best_label)
  );
  tde_delay #(.WIDTH(ITEMS * Bits), .CYCLES(Cycles - ToMean), .ENDS_IN_FF(1)) u_late_means (
      .clk(clk), .enable(in_ready), .in_data(means), .out_data(late_means)
  );
  tde_valid_delay #(.CYCLES(Cycles - ToMean)) u_valid (
      .clk(clk), .rst_n(rst_n), .enable(in_ready), .in_valid(means_valid), .out_valid(out_valid)
  );
  assign out_data[ITEMS*OUT_BITS+:OUT_BITS] = OUT_BITS'(best_label);

  if (WITH_MAX_DISAGREEMENT) begin : g_disagreement
    logic [ITEMS*Bits-1:0] highest, lowest, gaps;
    logic [Bits-1:0] widest, late_widest;
    logic ends_valid, gaps_valid, unused_lowest_valid, unused_widest_valid;

    tde_reduce #(
        .OPERATION("max"), .WAYS(LANES), .ITEMS(ITEMS), .STEPS(PASSES), .FOLDS(FOLDS),
        .SIGNED(0), .IN_BITS(Bits), .OUT_BITS(Bits), .TREE_CYCLES(MemberMaxCycles - 1)
    ) u_highest (
        .clk(clk), .rst_n(rst_n), .enable(in_ready),
        .in_valid(in_valid), .in_data(in_data), .out_valid(ends_valid), .out_data(highest)
    );
    tde_reduce #(
        .OPERATION("min"), .WAYS(LANES), .ITEMS(ITEMS), .STEPS(PASSES), .FOLDS(FOLDS),
        .SIGNED(0), .IN_BITS(Bits), .OUT_BITS(Bits), .TREE_CYCLES(MemberMaxCycles - 1)
    ) u_lowest (
        .clk(clk), .rst_n(rst_n), .enable(in_ready),
        .in_valid(in_valid), .in_data(in_data), .out_valid(unused_lowest_valid), .out_data(lowest)
    );
    for (genvar i = 0; i < ITEMS; i++) begin : g_class
      logic [Bits-1:0] gap;
      always_ff @(posedge clk) if (in_ready) gap <= highest[i*Bits+:Bits] - lowest[i*Bits+:Bits];
      assign gaps[i*Bits+:Bits] = gap;
    end
    tde_valid_delay #(.CYCLES(1)) u_gaps_valid (
        .clk(clk), .rst_n(rst_n), .enable(in_ready), .in_valid(ends_valid), .out_valid(gaps_valid)
    );
    tde_reduce #(
        .OPERATION("max"), .WAYS(ITEMS), .ITEMS(1), .STEPS(FOLDS), .FOLDS(1),
        .SIGNED(0), .IN_BITS(Bits), .OUT_BITS(Bits), .TREE_CYCLES(ClassMaxCycles - 1)
    ) u_widest (
        .clk(clk), .rst_n(rst_n), .enable(in_ready),
        .in_valid(gaps_valid), .in_data(gaps), .out_valid(unused_widest_valid), .out_data(widest)
    );
    tde_delay #(.WIDTH(Bits), .CYCLES(Cycles - ToDisagreement), .ENDS_IN_FF(1)) u_late_widest (
        .clk(clk), .enable(in_ready), .in_data(widest), .out_data(late_widest)
    );
    assign out_data[DisagreementAt*OUT_BITS+:OUT_BITS] = OUT_BITS'(late_widest);
  end

  // The entropy, and then the variance: of the mean, of the members, and how far the first exceeds
  // the second. The entropy is sent as that of the mean, and the variance as that of the members.
  for (genvar measure = 0; measure < 2; measure++) begin : g_measure
    localparam bit Variance = measure == 1;
    localparam bit SendsSpread = Variance ? WITH_ALEATORIC : WITH_ENTROPY;
    localparam bit SendsExcess = Variance ? WITH_EPISTEMIC : WITH_MUTUAL_INFORMATION;
    localparam int SpreadAt = Variance ? AleatoricAt : EntropyAt;
    localparam int ExcessAt = Variance ? EpistemicAt : InformationAt;

    for (genvar source = 0; source < 2; source++) begin : g_source
      localparam bit OfMembers = source == 1, IsSent = SendsSpread && OfMembers == Variance;
      localparam int Ways = OfMembers ? LANES * ITEMS : ITEMS;
      localparam int SpreadBits = OfMembers ? TotalBits : OUT_BITS;

      if (IsSent || SendsExcess) begin : g_built
        logic [SpreadBits-1:0] total;
        logic [OUT_BITS-1:0] early_spread, spread;

        tde_spread #(
            .BASES(ENTROPY_BASES), .RISES(ENTROPY_RISES), .VARIANCE(Variance),
            .WAYS(Ways), .STEPS(OfMembers ? PASSES * FOLDS : FOLDS),
            .FRACTION_BITS(FRACTION_BITS), .TOTAL_BITS(SpreadBits),
            .INPUT_BITS(ENTROPY_INPUT_BITS), .SEGMENT_BITS(ENTROPY_SEGMENT_BITS),
            .STEP_BITS(ENTROPY_STEP_BITS), .RISE_BITS(ENTROPY_RISE_BITS), .CURVE_CYCLES(CurveCycles),
            .TREE_CYCLES((OfMembers ? WholeSumCycles : ClassSumCycles) - 1)
        ) u_total (
            .clk(clk), .rst_n(rst_n), .enable(in_ready), .in_valid(OfMembers ? in_valid : means_valid),
            .in_data(OfMembers ? (Ways * Bits)'(in_data) : (Ways * Bits)'(means)), .total(total)
        );
        tde_divide #(
            .DIVISOR(OfMembers ? Members : 1), .X_BITS(SpreadBits), .Y_BITS(OUT_BITS),
            .ROUNDS(OfMembers), .PRODUCT_CYCLES(ProductCycles)
        ) u_spread (
            .clk(clk), .enable(in_ready), .x(total), .y(early_spread)
        );
        tde_delay #(
            .WIDTH(OUT_BITS), .CYCLES(ToSpreads - (OfMembers ? ToSpreadOfMembers : ToSpreadOfMean)),
            .ENDS_IN_FF(1)
        ) u_in_step (
            .clk(clk), .enable(in_ready), .in_data(early_spread), .out_data(spread)
        );
        if (IsSent) begin : g_sent
          tde_delay #(.WIDTH(OUT_BITS), .CYCLES(Cycles - ToSpreads)) u_late (
              .clk(clk), .enable(in_ready),
              .in_data(spread), .out_data(out_data[SpreadAt*OUT_BITS+:OUT_BITS])
          );
        end
      end
    end

    if (SendsExcess) begin : g_excess
      wire [OUT_BITS:0] difference =
          {1'b0, g_source[0].g_built.spread} - {1'b0, g_source[1].g_built.spread};
      tde_delay #(.WIDTH(OUT_BITS), .CYCLES(Cycles - ToSpreads)) u_excess (
          .clk(clk), .enable(in_ready), .in_data(difference[OUT_BITS] ? '0 : OUT_BITS'(difference)),
          .out_data(out_data[ExcessAt*OUT_BITS+:OUT_BITS])
      );
    end
  end

  wire unused_without_entropy = &{
    ENTROPY_BASES, ENTROPY_RISES,
    ENTROPY_INPUT_BITS, ENTROPY_SEGMENT_BITS, ENTROPY_STEP_BITS, ENTROPY_RISE_BITS
  };
endmodule

`default_nettype wire

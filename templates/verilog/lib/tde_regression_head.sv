// A regressor's uncertainty, from the predictions x of M = PASSES * LANES members:
//   mean = sum(x) / M                        epistemic = (M * sum(x * x) - sum(x)**2) / M**2
//   aleatoric = sum(max(softplus(z), 1 LSB)) / M, or 0 without variance outputs z
//   variance = aleatoric + epistemic
// where softplus(z) = max(z, 0) + curve(|z|). Variances have 2 * FRACTION_BITS fractional bits.
//
// Input words run by pass, then fold, and are [LANES][x, then z if HAS_VARIANCE][ITEMS][IN_BITS].
// One word leaves for each fold: [mean, variance, aleatoric, epistemic][ITEMS][OUT_BITS], signed. Only
// the variances whose WITH_ parameter is set are built and sent. Rounds half up.
// If DEEP, a cycle has one adder, and otherwise up to two. Latency `Cycles`, from a word of the last
// pass. One input word a cycle.
`default_nettype none

module tde_regression_head #(
    parameter     SOFTPLUS_BASES        = "softplus_bases.mem",
    parameter     SOFTPLUS_RISES        = "softplus_rises.mem",
    parameter int LANES                 = 2,
    parameter int PASSES                = 3,
    parameter int ITEMS                 = 2,
    parameter int FOLDS                 = 1,
    parameter int IN_BITS               = 16,
    parameter bit IN_SIGNED             = 1,
    parameter int OUT_BITS              = 32,
    parameter bit HAS_VARIANCE          = 1,
    parameter int FRACTION_BITS         = 11,
    parameter int SOFTPLUS_INPUT_BITS   = 16,
    parameter int SOFTPLUS_SEGMENT_BITS = 6,
    parameter int SOFTPLUS_STEP_BITS    = 4,
    parameter int SOFTPLUS_RISE_BITS    = 16,
    parameter bit WITH_VARIANCE         = 1,
    parameter bit WITH_ALEATORIC        = 1,
    parameter bit WITH_EPISTEMIC        = 1,
    parameter bit DEEP                  = 0,

    // The places in the output word.
    localparam int VarianceAt  = ITEMS,
    localparam int AleatoricAt = VarianceAt + ITEMS * int'(WITH_VARIANCE),
    localparam int EpistemicAt = AleatoricAt + ITEMS * int'(WITH_ALEATORIC),
    localparam int OutItems    = EpistemicAt + ITEMS * int'(WITH_EPISTEMIC)
) (
    input  wire                                                    clk,
    input  wire                                                    rst_n,
    input  wire                                                    in_valid,
    output logic                                                   in_ready,
    input  wire  [LANES*(HAS_VARIANCE ? 2 : 1)*ITEMS*IN_BITS-1:0] in_data,
    output logic                                                   out_valid,
    input  wire                                                    out_ready,
    output logic [                          OutItems*OUT_BITS-1:0] out_data
);
  localparam int Members = LANES * PASSES;
  localparam int LaneItems = HAS_VARIANCE ? 2 * ITEMS : ITEMS;
  localparam int TotalBits = IN_BITS + $clog2(Members);
  localparam int SquaresBits = IN_BITS + TotalBits;
  localparam int VariancesBits = OUT_BITS + $clog2(Members);
  localparam int ScatterBits = 2 * TotalBits;
  localparam bit NeedsAleatoric = HAS_VARIANCE && (WITH_VARIANCE || WITH_ALEATORIC);
  localparam bit NeedsEpistemic = WITH_VARIANCE || WITH_EPISTEMIC;
  localparam int WidePort = 25;  // of a DSP; a wider square has more than two pieces
  localparam int CurveCycles = DEEP ? 10 : 3, ProductCycles = DEEP ? 5 : 4;
  localparam int SquareCycles = DEEP || TotalBits >= WidePort ? ProductCycles : 2;
  localparam int DivideCycles = Members == 2 ** $clog2(Members) ? 0 : ProductCycles;
  localparam int SumCycles = ($clog2(LANES) - (PASSES > 1 || LANES == 1 ? 0 : 1)) / (DEEP ? 1 : 2) + 1;

  function automatic int later(input int a, input int b);
    later = a > b ? a : b;
  endfunction

  // From the input to each result.
  localparam int ToMean = SumCycles + 1 + DivideCycles;
  localparam int ToAleatoric = 1 + CurveCycles + 1 + SumCycles + 1 + DivideCycles;
  localparam int ToEpistemic = SquareCycles + SumCycles + DivideCycles + 1 + DivideCycles;
  localparam int ToParts = later(NeedsAleatoric ? ToAleatoric : 0, NeedsEpistemic ? ToEpistemic : 0);
  localparam int AddCycles = HAS_VARIANCE && WITH_VARIANCE ? 1 : 0;
  localparam int Cycles = later(ToMean, ToParts + AddCycles);
  // Adding this offset makes the predictions unsigned, and does not change their variance.
  localparam logic [IN_BITS-1:0] Lift = IN_BITS'(IN_SIGNED) << (IN_BITS - 1);

  if (LANES < 1 || PASSES < 1 || ITEMS < 1 || IN_BITS < 1 || OUT_BITS < 1) begin : g_check
    $error("LANES, PASSES, ITEMS, IN_BITS and OUT_BITS must be at least 1");
  end else if (HAS_VARIANCE && FRACTION_BITS < 1) begin : g_check
    $error("HAS_VARIANCE needs FRACTION_BITS of at least 1, for the softplus's curve");
  end

  logic [LANES*ITEMS*IN_BITS-1:0] lifted;
  logic [ITEMS*TotalBits-1:0] totals;
  logic [ITEMS*OUT_BITS-1:0] aleatorics, epistemics;  // both after ToParts cycles
  logic totals_valid;

  assign in_ready = !out_valid || out_ready;

  for (genvar i = 0; i < LANES * ITEMS; i++) begin : g_member
    assign lifted[i*IN_BITS+:IN_BITS] = in_data[(i/ITEMS*LaneItems+i%ITEMS)*IN_BITS+:IN_BITS] ^ Lift;
  end

  tde_reduce #(
      .OPERATION("sum"), .WAYS(LANES), .ITEMS(ITEMS), .STEPS(PASSES), .FOLDS(FOLDS),
      .SIGNED(0), .IN_BITS(IN_BITS), .OUT_BITS(TotalBits), .TREE_CYCLES(SumCycles - 1)
  ) u_totals (
      .clk(clk), .rst_n(rst_n), .enable(in_ready), .in_valid(in_valid), .in_data(lifted),
      .out_valid(totals_valid), .out_data(totals)
  );
  tde_valid_delay #(.CYCLES(Cycles - SumCycles)) u_valid (
      .clk(clk), .rst_n(rst_n), .enable(in_ready), .in_valid(totals_valid), .out_valid(out_valid)
  );

  if (NeedsAleatoric) begin : g_aleatoric
    logic [LANES*ITEMS*OUT_BITS-1:0] variances;
    logic [ITEMS*VariancesBits-1:0] sums;
    logic variances_valid, unused_sums_valid;

    for (genvar i = 0; i < LANES * ITEMS; i++) begin : g_member
      wire [IN_BITS-1:0] z = in_data[(i/ITEMS*LaneItems+ITEMS+i%ITEMS)*IN_BITS+:IN_BITS];
      wire negative = IN_SIGNED && z[IN_BITS-1];
      logic [IN_BITS-1:0] magnitude, ramp;
      logic [2*FRACTION_BITS-1:0] bend;
      logic [OUT_BITS-1:0] variance;
      wire [OUT_BITS-1:0] softplus = (OUT_BITS'(ramp) << FRACTION_BITS) + OUT_BITS'(bend);

      always_ff @(posedge clk) begin
        if (in_ready) begin
          magnitude <= negative ? -z : z;
          variance  <= softplus | OUT_BITS'(ramp == '0 && bend == '0);
        end
      end

      tde_curve #(
          .BASES(SOFTPLUS_BASES), .RISES(SOFTPLUS_RISES),
          .X_BITS(IN_BITS), .Y_BITS(2 * FRACTION_BITS),
          .INPUT_BITS(SOFTPLUS_INPUT_BITS), .SEGMENT_BITS(SOFTPLUS_SEGMENT_BITS),
          .STEP_BITS(SOFTPLUS_STEP_BITS), .RISE_BITS(SOFTPLUS_RISE_BITS), .CYCLES(CurveCycles)
      ) u_bend (
          .clk(clk), .enable(in_ready), .x(magnitude), .y(bend)
      );
      tde_delay #(.WIDTH(IN_BITS), .CYCLES(1 + CurveCycles), .ENDS_IN_FF(1)) u_ramp (
          .clk(clk), .enable(in_ready), .in_data(negative ? '0 : z), .out_data(ramp)
      );
      assign variances[i*OUT_BITS+:OUT_BITS] = variance;
    end

    tde_valid_delay #(.CYCLES(1 + CurveCycles + 1)) u_valid (
        .clk(clk), .rst_n(rst_n), .enable(in_ready), .in_valid(in_valid), .out_valid(variances_valid)
    );
    tde_reduce #(
        .OPERATION("sum"), .WAYS(LANES), .ITEMS(ITEMS), .STEPS(PASSES), .FOLDS(FOLDS),
        .SIGNED(0), .IN_BITS(OUT_BITS), .OUT_BITS(VariancesBits), .TREE_CYCLES(SumCycles - 1)
    ) u_sums (
        .clk(clk), .rst_n(rst_n), .enable(in_ready), .in_valid(variances_valid), .in_data(variances),
        .out_valid(unused_sums_valid), .out_data(sums)
    );

    for (genvar i = 0; i < ITEMS; i++) begin : g_output
      logic [OUT_BITS-1:0] aleatoric;

      tde_divide #(
          .DIVISOR(Members), .X_BITS(VariancesBits), .Y_BITS(OUT_BITS), .PRODUCT_CYCLES(ProductCycles)
      ) u_aleatoric (
          .clk(clk), .enable(in_ready), .x(sums[i*VariancesBits+:VariancesBits]), .y(aleatoric)
      );
      tde_delay #(.WIDTH(OUT_BITS), .CYCLES(ToParts - ToAleatoric), .ENDS_IN_FF(1)) u_in_step (
          .clk(clk), .enable(in_ready),
          .in_data(aleatoric), .out_data(aleatorics[i*OUT_BITS+:OUT_BITS])
      );
    end
  end else begin : g_no_aleatoric
    wire unused_without_softplus = &{
      in_data, SOFTPLUS_BASES, SOFTPLUS_RISES, VariancesBits,
      SOFTPLUS_INPUT_BITS, SOFTPLUS_SEGMENT_BITS, SOFTPLUS_STEP_BITS, SOFTPLUS_RISE_BITS
    };
    assign aleatorics = '0;
  end

  if (NeedsEpistemic) begin : g_epistemic
    localparam int Half = Members * Members / 2;  // of the divisor, so that the division rounds

    logic [LANES*ITEMS*2*IN_BITS-1:0] squares;
    logic [ITEMS*SquaresBits-1:0] sums;
    logic squares_valid, unused_sums_valid;

    for (genvar i = 0; i < LANES * ITEMS; i++) begin : g_member
      wire [IN_BITS:0] x = {1'b0, lifted[i*IN_BITS+:IN_BITS]};

      tde_product #(
          .A_BITS(IN_BITS + 1), .B_BITS(IN_BITS + 1), .Y_BITS(2 * IN_BITS), .CYCLES(SquareCycles)
      ) u_square (
          .clk(clk), .enable(in_ready), .a(x), .b(x), .c('0), .y(squares[i*2*IN_BITS+:2*IN_BITS])
      );
    end

    tde_valid_delay #(.CYCLES(SquareCycles)) u_valid (
        .clk(clk), .rst_n(rst_n), .enable(in_ready), .in_valid(in_valid), .out_valid(squares_valid)
    );
    tde_reduce #(
        .OPERATION("sum"), .WAYS(LANES), .ITEMS(ITEMS), .STEPS(PASSES), .FOLDS(FOLDS),
        .SIGNED(0), .IN_BITS(2 * IN_BITS), .OUT_BITS(SquaresBits), .TREE_CYCLES(SumCycles - 1)
    ) u_sums (
        .clk(clk), .rst_n(rst_n), .enable(in_ready), .in_valid(squares_valid), .in_data(squares),
        .out_valid(unused_sums_valid), .out_data(sums)
    );

    for (genvar i = 0; i < ITEMS; i++) begin : g_output
      wire [SquaresBits-1:0] sum = sums[i*SquaresBits+:SquaresBits];
      logic [TotalBits-1:0] total;
      logic [ScatterBits-1:0] scaled_sum, total_squared, scatter;
      logic [OUT_BITS-1:0] epistemic;

      if (DivideCycles == 0) begin : g_shift
        assign scaled_sum = ScatterBits'(sum) << $clog2(Members);
      end else begin : g_multiply
        localparam int CountBits = $clog2(Members) + 1;
        tde_product #(
            .A_BITS(SquaresBits + 1), .B_BITS(CountBits), .Y_BITS(ScatterBits), .CYCLES(DivideCycles)
        ) u_scale (
            .clk(clk), .enable(in_ready),
            .a({1'b0, sum}), .b(CountBits'(Members)), .c('0), .y(scaled_sum)
        );
      end
      tde_delay #(.WIDTH(TotalBits), .CYCLES(DivideCycles)) u_total (
          .clk(clk), .enable(in_ready), .in_data(totals[i*TotalBits+:TotalBits]), .out_data(total)
      );
      tde_product #(
          .A_BITS(TotalBits + 1), .B_BITS(TotalBits + 1), .Y_BITS(ScatterBits), .CYCLES(SquareCycles)
      ) u_square (
          .clk(clk), .enable(in_ready),
          .a({1'b0, total}), .b({1'b0, total}), .c(ScatterBits'(-Half)), .y(total_squared)
      );
      always_ff @(posedge clk) if (in_ready) scatter <= scaled_sum - total_squared;
      tde_divide #(
          .DIVISOR(Members * Members), .X_BITS(ScatterBits), .Y_BITS(OUT_BITS),
          .ROUNDS(0), .PRODUCT_CYCLES(ProductCycles)
      ) u_epistemic (
          .clk(clk), .enable(in_ready), .x(scatter), .y(epistemic)
      );
      tde_delay #(.WIDTH(OUT_BITS), .CYCLES(ToParts - ToEpistemic), .ENDS_IN_FF(1)) u_in_step (
          .clk(clk), .enable(in_ready),
          .in_data(epistemic), .out_data(epistemics[i*OUT_BITS+:OUT_BITS])
      );
    end
  end else begin : g_no_epistemic
    wire unused_without_squares = &{SquaresBits, ScatterBits};
    assign epistemics = '0;
  end

  for (genvar i = 0; i < ITEMS; i++) begin : g_output
    // verilator lint_off UNUSEDSIGNAL
    // Not every choice of variances reads both.
    wire [OUT_BITS-1:0] aleatoric = aleatorics[i*OUT_BITS+:OUT_BITS];
    wire [OUT_BITS-1:0] epistemic = epistemics[i*OUT_BITS+:OUT_BITS];
    // verilator lint_on UNUSEDSIGNAL
    logic [IN_BITS-1:0] lifted_mean, mean;

    tde_divide #(
        .DIVISOR(Members), .X_BITS(TotalBits), .Y_BITS(IN_BITS), .PRODUCT_CYCLES(ProductCycles)
    ) u_mean (
        .clk(clk), .enable(in_ready), .x(totals[i*TotalBits+:TotalBits]), .y(lifted_mean)
    );
    tde_delay #(.WIDTH(IN_BITS), .CYCLES(Cycles - ToMean), .ENDS_IN_FF(1)) u_late_mean (
        .clk(clk), .enable(in_ready), .in_data(lifted_mean ^ Lift), .out_data(mean)
    );
    assign out_data[i*OUT_BITS+:OUT_BITS] = OUT_BITS'($signed({IN_SIGNED && mean[IN_BITS-1], mean}));

    if (WITH_VARIANCE) begin : g_variance
      tde_delay #(.WIDTH(OUT_BITS), .CYCLES(AddCycles)) u_variance (
          .clk(clk), .enable(in_ready),
          .in_data(aleatoric + epistemic), .out_data(out_data[(VarianceAt+i)*OUT_BITS+:OUT_BITS])
      );
    end
    if (WITH_ALEATORIC) begin : g_aleatoric
      tde_delay #(.WIDTH(OUT_BITS), .CYCLES(AddCycles)) u_aleatoric (
          .clk(clk), .enable(in_ready),
          .in_data(aleatoric), .out_data(out_data[(AleatoricAt+i)*OUT_BITS+:OUT_BITS])
      );
    end
    if (WITH_EPISTEMIC) begin : g_epistemic
      tde_delay #(.WIDTH(OUT_BITS), .CYCLES(AddCycles)) u_epistemic (
          .clk(clk), .enable(in_ready),
          .in_data(epistemic), .out_data(out_data[(EpistemicAt+i)*OUT_BITS+:OUT_BITS])
      );
    end
  end
endmodule

`default_nettype wire

// A regressor's uncertainty, from the predictions x of M = PASSES * LANES members:
//   mean = sum(x) / M                        epistemic = (M * sum(x * x) - sum(x)**2) / M**2
//   aleatoric = sum(max(softplus(z), one step)) / M, or 0 without variance outputs z
//   variance = aleatoric + epistemic
// where softplus(z) = max(z, 0) + curve(|z|). Variances have 2 * FRACTION_BITS fractional bits.
//
// Input words run by pass, then fold, and are [LANES][x, then z if HAS_VARIANCE][ITEMS][IN_BITS].
// One word leaves for each fold: [mean, variance, aleatoric, epistemic][ITEMS][OUT_BITS], signed.
// Rounds half up. Latency $clog2(LANES) + 10, and 6 more with variances. One input word a cycle.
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
    parameter int SOFTPLUS_RISE_BITS    = 16
) (
    input  wire                                                    clk,
    input  wire                                                    rst_n,
    input  wire                                                    in_valid,
    output logic                                                   in_ready,
    input  wire  [LANES*(HAS_VARIANCE ? 2 : 1)*ITEMS*IN_BITS-1:0] in_data,
    output logic                                                   out_valid,
    input  wire                                                    out_ready,
    output logic [                           4*ITEMS*OUT_BITS-1:0] out_data
);
  localparam int Members = LANES * PASSES;
  localparam int LaneItems = HAS_VARIANCE ? 2 * ITEMS : ITEMS;
  localparam int TermBits = 2 * IN_BITS > OUT_BITS ? 2 * IN_BITS : OUT_BITS;
  localparam int SumBits = TermBits + $clog2(Members);
  localparam int TotalBits = IN_BITS + $clog2(Members);
  localparam int TermCycles = HAS_VARIANCE ? 8 : 2;
  // Lifting the predictions by this makes them unsigned, and leaves their variance as it is.
  localparam logic [IN_BITS-1:0] Lift = IN_BITS'(IN_SIGNED) << (IN_BITS - 1);

  logic [LANES*ITEMS*3*TermBits-1:0] terms;
  logic [ITEMS*3*SumBits-1:0] sums;
  logic terms_valid, sums_valid;

  assign in_ready = !out_valid || out_ready;

  for (genvar i = 0; i < LANES * ITEMS; i++) begin : g_member
    localparam int At = i / ITEMS * LaneItems + i % ITEMS;

    wire [IN_BITS-1:0] lifted = in_data[At*IN_BITS+:IN_BITS] ^ Lift;
    logic [IN_BITS-1:0] x, late_x;
    logic [2*IN_BITS-1:0] square;
    logic [TermBits-1:0] variance;

    if (HAS_VARIANCE) begin : g_variance
      wire [IN_BITS-1:0] z = in_data[(At+ITEMS)*IN_BITS+:IN_BITS];
      wire negative = IN_SIGNED && z[IN_BITS-1];
      logic [IN_BITS-1:0] magnitude, ramp;
      logic [2*FRACTION_BITS-1:0] bend;
      wire [TermBits-1:0] softplus = (TermBits'(ramp) << FRACTION_BITS) + TermBits'(bend);

      always_ff @(posedge clk) begin
        if (in_ready) begin
          magnitude <= negative ? -z : z;
          variance  <= softplus == '0 ? TermBits'(1) : softplus;
        end
      end

      tde_curve #(
          .BASES(SOFTPLUS_BASES), .RISES(SOFTPLUS_RISES),
          .X_BITS(IN_BITS), .Y_BITS(2 * FRACTION_BITS),
          .INPUT_BITS(SOFTPLUS_INPUT_BITS), .SEGMENT_BITS(SOFTPLUS_SEGMENT_BITS),
          .STEP_BITS(SOFTPLUS_STEP_BITS), .RISE_BITS(SOFTPLUS_RISE_BITS)
      ) u_bend (
          .clk(clk), .enable(in_ready), .x(magnitude), .y(bend)
      );
      tde_delay #(.WIDTH(IN_BITS), .CYCLES(TermCycles - 1)) u_ramp (
          .clk(clk), .enable(in_ready), .in_data(negative ? '0 : z), .out_data(ramp)
      );
      tde_delay #(.WIDTH(IN_BITS), .CYCLES(TermCycles - 2)) u_x (
          .clk(clk), .enable(in_ready), .in_data(lifted), .out_data(x)
      );
    end else begin : g_no_variance
      assign variance = '0;
      assign x = lifted;
    end

    tde_multiply #(.A_BITS(IN_BITS + 1), .B_BITS(IN_BITS + 1), .PRODUCT_BITS(2 * IN_BITS)) u_square (
        .clk(clk), .enable(in_ready), .a({1'b0, x}), .b({1'b0, x}), .product(square)
    );
    tde_delay #(.WIDTH(IN_BITS), .CYCLES(2)) u_late_x (
        .clk(clk), .enable(in_ready), .in_data(x), .out_data(late_x)
    );
    assign terms[i*3*TermBits+:3*TermBits] = {variance, TermBits'(square), TermBits'(late_x)};
  end

  tde_valid_delay #(.CYCLES(TermCycles)) u_terms_valid (
      .clk(clk), .rst_n(rst_n), .enable(in_ready), .in_valid(in_valid), .out_valid(terms_valid)
  );
  tde_reduce #(
      .OPERATION("sum"), .WAYS(LANES), .ITEMS(3 * ITEMS), .STEPS(PASSES), .FOLDS(FOLDS),
      .SIGNED(0), .IN_BITS(TermBits), .OUT_BITS(SumBits)
  ) u_sums (
      .clk(clk), .rst_n(rst_n), .enable(in_ready),
      .in_valid(terms_valid), .in_data(terms), .out_valid(sums_valid), .out_data(sums)
  );
  tde_valid_delay #(.CYCLES(7)) u_valid (
      .clk(clk), .rst_n(rst_n), .enable(in_ready), .in_valid(sums_valid), .out_valid(out_valid)
  );

  for (genvar i = 0; i < ITEMS; i++) begin : g_output
    wire [TotalBits-1:0] total = TotalBits'(sums[i*3*SumBits+:SumBits]);
    wire [2*TotalBits-1:0] squares = (2 * TotalBits)'(sums[(i*3+1)*SumBits+:SumBits]);
    logic [2*TotalBits-1:0] late_squares, scaled_squares, total_squared, scatter;
    logic [OUT_BITS-1:0] early_mean, early_aleatoric, lifted_mean, aleatoric, epistemic;
    logic [4*OUT_BITS-1:0] results;

    tde_multiply #(
        .A_BITS(TotalBits + 1), .B_BITS(TotalBits + 1), .PRODUCT_BITS(2 * TotalBits)
    ) u_square (
        .clk(clk), .enable(in_ready), .a({1'b0, total}), .b({1'b0, total}), .product(total_squared)
    );
    tde_divide #(.DIVISOR(Members * Members), .X_BITS(2 * TotalBits), .Y_BITS(OUT_BITS)) u_epistemic (
        .clk(clk), .enable(in_ready), .x(scatter), .y(epistemic)
    );
    tde_divide #(.DIVISOR(Members), .X_BITS(TotalBits), .Y_BITS(OUT_BITS)) u_mean (
        .clk(clk), .enable(in_ready), .x(total), .y(early_mean)
    );
    tde_divide #(.DIVISOR(Members), .X_BITS(SumBits), .Y_BITS(OUT_BITS)) u_aleatoric (
        .clk(clk), .enable(in_ready), .x(sums[(i*3+2)*SumBits+:SumBits]), .y(early_aleatoric)
    );
    tde_delay #(.WIDTH(2 * OUT_BITS), .CYCLES(3)) u_wait (
        .clk(clk), .enable(in_ready),
        .in_data({early_mean, early_aleatoric}), .out_data({lifted_mean, aleatoric})
    );

    always_ff @(posedge clk) begin
      if (in_ready) begin
        late_squares   <= squares;
        scaled_squares <= late_squares * (2 * TotalBits)'(Members);
        scatter        <= scaled_squares - total_squared;
        results <= {epistemic, aleatoric, aleatoric + epistemic, lifted_mean - OUT_BITS'(Lift)};
      end
    end

    for (genvar kind = 0; kind < 4; kind++) begin : g_kind
      assign out_data[(kind*ITEMS+i)*OUT_BITS+:OUT_BITS] = results[kind*OUT_BITS+:OUT_BITS];
    end
  end
endmodule

`default_nettype wire

// A sample of a Bayesian layer:
//   out = mean + round(root(variance) * gaussian(place ^ (KEY + frame * KeyStep)) / 2**SHIFT)
// where place = (position * members + member) * channels + channel, and frames count from reset.
// So a sample does not depend on the lanes, the folding or any stall. SHIFT may be negative.
//
// A frame is VECTORS runs, by position and pass, of FOLDS times TURNS words. With several TURNS,
// each word of a fold serves other members.
// IN_LANES is 1 where the trunk ends, and otherwise LANES. Latency 11, or 13 if DEEP. Interval 1.
// in_data is [IN_LANES][ITEMS][variance, mean]; out_data is [LANES][ITEMS][OUT_BITS].
`default_nettype none

module tde_sample #(
    parameter     ROOT_BASES        = "bases.mem",
    parameter     ROOT_RISES        = "rises.mem",
    parameter     QUANTILES         = "quantiles.mem",
    parameter int LANES             = 2,
    parameter int IN_LANES          = 1,
    parameter int ITEMS             = 2,
    parameter int TURNS             = 1,
    parameter int FOLDS             = 3,
    parameter int VECTORS           = 4,
    parameter int MEAN_BITS         = 18,
    parameter bit MEAN_SIGNED       = 1,
    parameter int VARIANCE_BITS     = 16,
    parameter int DEVIATION_BITS    = 10,
    parameter int SHIFT             = 1,
    parameter int OUT_BITS          = 19,
    parameter int KEY               = 1,
    parameter bit DEEP              = 0,
    parameter int ROOT_INPUT_BITS   = 16,
    parameter int ROOT_SEGMENT_BITS = 3,
    parameter int ROOT_STEP_BITS    = 0,
    parameter int ROOT_RISE_BITS    = 7
) (
    input  wire                                                 clk,
    input  wire                                                 rst_n,
    input  wire                                                 in_valid,
    output logic                                                in_ready,
    input  wire  [IN_LANES*ITEMS*(MEAN_BITS+VARIANCE_BITS)-1:0] in_data,
    output logic                                                out_valid,
    input  wire                                                 out_ready,
    output logic [                    LANES*ITEMS*OUT_BITS-1:0] out_data
);
  localparam int KeyBits = 32, NoiseBits = 8;  // tde_gaussian's input and output
  localparam logic [KeyBits-1:0] KeyStep = 'h9E3779B9;
  localparam int PairBits = MEAN_BITS + VARIANCE_BITS;
  localparam int Channels = FOLDS * ITEMS;
  localparam int PlaceBits = $clog2(longint'(VECTORS) * TURNS * LANES * Channels + 1);
  localparam int TurnStep = LANES * Channels;
  localparam int FoldStep = ITEMS - (TURNS - 1) * TurnStep;
  localparam int VectorStep = ITEMS + (LANES - 1) * Channels;
  localparam int Left = SHIFT < 0 ? -SHIFT : 0, Right = SHIFT > 0 ? SHIFT : 0;
  localparam int ProductBits = DEVIATION_BITS + NoiseBits;
  localparam int Extra = DEEP ? 2 : 0;
  localparam int SumBits = OUT_BITS + ProductBits + Right;

  if (LANES < 1 || ITEMS < 1 || MEAN_BITS < 1 || OUT_BITS < 1) begin : g_check
    $error("LANES, ITEMS, MEAN_BITS and OUT_BITS must be at least 1");
  end else if (IN_LANES != 1 && IN_LANES != LANES) begin : g_check
    $error("IN_LANES must be LANES, or 1 for all lanes to share");
  end

  logic [KeyBits-1:0] key;
  logic [PlaceBits-1:0] place;
  logic last_turn, last_fold, last_vector;

  assign in_ready = !out_valid || out_ready;

  wire takes = in_valid && in_ready;
  wire ends_vector = takes && last_turn && last_fold;

  tde_valid_delay #(.CYCLES(11 + Extra)) u_valid (
      .clk(clk), .rst_n(rst_n), .enable(in_ready), .in_valid(in_valid), .out_valid(out_valid)
  );
  tde_last #(.COUNT(TURNS)) u_turn (.clk(clk), .rst_n(rst_n), .step(takes), .last(last_turn));
  tde_last #(.COUNT(FOLDS)) u_fold (
      .clk(clk), .rst_n(rst_n), .step(takes && last_turn), .last(last_fold)
  );
  tde_last #(.COUNT(VECTORS)) u_vector (
      .clk(clk), .rst_n(rst_n), .step(ends_vector), .last(last_vector)
  );

  always_ff @(posedge clk) begin
    if (!rst_n) key <= KEY;
    else if (ends_vector && last_vector) key <= key + KeyStep;
    if (!rst_n || (ends_vector && last_vector)) place <= '0;
    else if (takes) begin
      place <= place + PlaceBits'(!last_turn ? TurnStep : !last_fold ? FoldStep : VectorStep);
    end
  end

  for (genvar i = 0; i < IN_LANES * ITEMS; i++) begin : g_input
    logic [DEVIATION_BITS-1:0] root, deviation;
    logic [MEAN_BITS-1:0] mean;
    tde_curve #(
        .BASES(ROOT_BASES), .RISES(ROOT_RISES), .X_BITS(VARIANCE_BITS), .Y_BITS(DEVIATION_BITS),
        .INPUT_BITS(ROOT_INPUT_BITS), .SEGMENT_BITS(ROOT_SEGMENT_BITS),
        .STEP_BITS(ROOT_STEP_BITS), .RISE_BITS(ROOT_RISE_BITS), .CYCLES(DEEP ? 10 : 6)
    ) u_root (.clk(clk), .enable(in_ready), .x(in_data[i*PairBits+:VARIANCE_BITS]), .y(root));
    tde_delay #(.WIDTH(DEVIATION_BITS), .CYCLES(2 - Extra)) u_deviation (
        .clk(clk), .enable(in_ready), .in_data(root), .out_data(deviation)
    );
    tde_delay #(.WIDTH(MEAN_BITS), .CYCLES(10 + Extra), .ENDS_IN_FF(DEEP)) u_mean (
        .clk(clk), .enable(in_ready), .in_data(in_data[i*PairBits+VARIANCE_BITS+:MEAN_BITS]),
        .out_data(mean)
    );
  end

  for (genvar i = 0; i < LANES * ITEMS; i++) begin : g_item
    localparam int Input = i % (IN_LANES * ITEMS);
    wire [PlaceBits-1:0] own_place = place + PlaceBits'(i / ITEMS * Channels + i % ITEMS);
    wire [MEAN_BITS-1:0] code = g_input[Input].mean;
    // verilator lint_off UNUSEDSIGNAL
    // The added sign bit is spare where the sample is no wider than its mean.
    wire signed [MEAN_BITS:0] mean = {MEAN_SIGNED && code[MEAN_BITS-1], code};
    // verilator lint_on UNUSEDSIGNAL
    logic [KeyBits-1:0] word;
    logic signed [NoiseBits-1:0] drawn, noise;
    logic signed [ProductBits-1:0] product;

    tde_gaussian #(.QUANTILES(QUANTILES)) u_noise (
        .clk(clk), .enable(in_ready), .word(word), .value(drawn)
    );
    tde_delay #(.WIDTH(NoiseBits), .CYCLES(Extra)) u_late_noise (
        .clk(clk), .enable(in_ready), .in_data(drawn), .out_data(noise)
    );
    tde_multiply #(
        .A_BITS(DEVIATION_BITS + 1), .B_BITS(NoiseBits), .PRODUCT_BITS(ProductBits)
    ) u_multiply (
        .clk(clk), .enable(in_ready), .a({1'b0, g_input[Input].deviation}), .b(noise),
        .product(product)
    );
    wire signed [SumBits-1:0] raised = (SumBits'(product) <<< Left) + (SumBits'(1) <<< Right >>> 1);

    always_ff @(posedge clk) begin
      if (in_ready) begin
        word <= key ^ KeyBits'(own_place);
        out_data[i*OUT_BITS+:OUT_BITS] <= OUT_BITS'(mean) + OUT_BITS'(raised >>> Right);
      end
    end
  end
endmodule

`default_nettype wire

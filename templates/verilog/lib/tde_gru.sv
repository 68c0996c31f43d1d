// A GRU over LENGTH steps, from a zero state. tde_recurrence is its loop, and tde_gru_cell has the
// equations. BIASES has a row for each unit.
//
// Words run by step, pass and unit. A time step of a pass takes FOLDS * STEPS cycles, and its next
// one can start the dot's latency + 24 cycles later.
// in_data is [LANES][r, z, n][TERM_BITS]; out_data is [LANES][IN_BITS].
`default_nettype none

module tde_gru #(
    parameter     WEIGHTS              = "weights.mem",
    parameter     SIGMOID_BASES        = "bases.mem",
    parameter     SIGMOID_RISES        = "rises.mem",
    parameter     BIASES               = "biases.mem",
    parameter int LANES                = 2,
    parameter int TAPS                 = 1,
    parameter int ITEMS                = 2,
    parameter int OUTPUTS              = 3,
    parameter int STEPS                = 3,
    parameter int FOLDS                = 6,
    parameter int IN_BITS              = 8,
    parameter bit IN_SIGNED            = 1,
    parameter int WEIGHT_BITS          = 8,
    parameter int PRODUCT_BITS         = 16,
    parameter int OUT_BITS             = 18,
    parameter bit PAIR_LANES           = 1,
    parameter bit PAIR_OUTPUTS         = 0,
    parameter bit IN_LUTS              = 0,
    parameter bit IN_BLOCK             = 0,
    parameter bit DISTANT              = 0,
    parameter int SUMS_DEPTH           = 16,
    parameter int SUMS_SLACK           = 4,
    parameter bit DEEP                 = 0,
    parameter int PASSES               = 2,
    parameter int LENGTH               = 5,
    parameter int TERM_BITS            = 20,
    parameter int BIAS_BITS            = 14,
    parameter int RECALLED_BITS        = 17,
    parameter int GATE_SHIFT           = 2,
    parameter int GATE_BITS            = 17,
    parameter int FRACTION_BITS        = 16,
    parameter int SIGMOID_INPUT_BITS   = 17,
    parameter int SIGMOID_SEGMENT_BITS = 8,
    parameter int SIGMOID_STEP_BITS    = 8,
    parameter int SIGMOID_RISE_BITS    = 12
) (
    input  wire                          clk,
    input  wire                          rst_n,
    input  wire                          in_valid,
    output logic                         in_ready,
    input  wire  [LANES*3*TERM_BITS-1:0] in_data,
    output logic                         out_valid,
    input  wire                          out_ready,
    output logic [    LANES*IN_BITS-1:0] out_data
);
  if (OUTPUTS != 3 && OUTPUTS != 4) begin : g_check
    $error("OUTPUTS must be 3 for one unit's gates, or 4 with an idle one so that they pair up");
  end

  localparam int CellBits = FRACTION_BITS + 2;

  // verilator lint_off UNUSEDSIGNAL
  // A fourth sum is not read.
  logic [LANES*OUTPUTS*OUT_BITS-1:0] sums;
  // verilator lint_on UNUSEDSIGNAL
  logic [LANES*CellBits-1:0] old_cells, new_cells;
  logic [BIAS_BITS-1:0] bias;
  logic advance;

  tde_recurrence #(
      .WEIGHTS(WEIGHTS), .LANES(LANES), .TAPS(TAPS), .ITEMS(ITEMS), .OUTPUTS(OUTPUTS),
      .STEPS(STEPS), .FOLDS(FOLDS), .IN_BITS(IN_BITS), .IN_SIGNED(IN_SIGNED),
      .WEIGHT_BITS(WEIGHT_BITS), .PRODUCT_BITS(PRODUCT_BITS), .OUT_BITS(OUT_BITS),
      .PAIR_LANES(PAIR_LANES), .PAIR_OUTPUTS(PAIR_OUTPUTS),
      .IN_LUTS(IN_LUTS), .IN_BLOCK(IN_BLOCK), .DISTANT(DISTANT), .PASSES(PASSES), .LENGTH(LENGTH),
      .SUMS_DEPTH(SUMS_DEPTH), .SUMS_SLACK(SUMS_SLACK), .DEEP(DEEP),
      .CELL_BITS(CellBits), .OLD_CYCLES(DEEP ? 27 : 18), .NEW_CYCLES(DEEP ? 31 : 21),
      .STATE_CYCLES(DEEP ? 32 : 22)
  ) u_loop (
      .clk(clk), .rst_n(rst_n), .in_valid(in_valid), .in_ready(in_ready),
      .out_valid(out_valid), .out_ready(out_ready), .advance(advance), .sums(sums),
      .old_cells(old_cells), .new_cells(new_cells), .new_states(out_data)
  );
  tde_table #(.FILE(BIASES), .WIDTH(BIAS_BITS), .DEPTH(FOLDS)) u_biases (
      .clk(clk), .rst_n(rst_n), .enable(advance), .valid(in_valid && in_ready), .data(bias)
  );

  for (genvar lane = 0; lane < LANES; lane++) begin : g_lane
    tde_gru_cell #(
        .BASES(SIGMOID_BASES), .RISES(SIGMOID_RISES), .TERM_BITS(TERM_BITS), .SUM_BITS(OUT_BITS),
        .BIAS_BITS(BIAS_BITS), .RECALLED_BITS(RECALLED_BITS), .GATE_SHIFT(GATE_SHIFT),
        .GATE_BITS(GATE_BITS), .FRACTION_BITS(FRACTION_BITS), .STATE_BITS(IN_BITS),
        .INPUT_BITS(SIGMOID_INPUT_BITS), .SEGMENT_BITS(SIGMOID_SEGMENT_BITS),
        .STEP_BITS(SIGMOID_STEP_BITS), .RISE_BITS(SIGMOID_RISE_BITS), .DEEP(DEEP)
    ) u_cell (
        .clk(clk), .enable(advance), .terms(in_data[lane*3*TERM_BITS+:3*TERM_BITS]),
        .sums(sums[lane*OUTPUTS*OUT_BITS+:3*OUT_BITS]), .bias(bias),
        .old_cell(old_cells[lane*CellBits+:CellBits]),
        .new_cell(new_cells[lane*CellBits+:CellBits]), .state(out_data[lane*IN_BITS+:IN_BITS])
    );
  end
endmodule

`default_nettype wire

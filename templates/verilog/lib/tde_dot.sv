// out[lane][o] = the sum over STEPS words, and over i, of weight[o][i] * in[lane][i]. Exact.
//
// One row of weights is read for each word and serves all lanes. The rows run by fold, then step,
// and each is [OUTPUTS][TAPS][ITEMS][WEIGHT_BITS]. With PAIR_LANES two members share a multiplier
// and a weight; with PAIR_OUTPUTS two channels share a multiplier and an input.
//
// Latency $clog2(TAPS * ITEMS) + 4, and 1 more when paired. One input word a cycle.
// in_data is [TAPS][LANES][ITEMS][IN_BITS]; out_data is [LANES][OUTPUTS][OUT_BITS].
`default_nettype none

module tde_dot #(
    parameter     WEIGHTS      = "weights.mem",
    parameter int LANES        = 2,
    parameter int TAPS         = 1,
    parameter int ITEMS        = 3,
    parameter int OUTPUTS      = 2,
    parameter int STEPS        = 2,
    parameter int FOLDS        = 2,
    parameter int IN_BITS      = 8,
    parameter bit IN_SIGNED    = 0,
    parameter int WEIGHT_BITS  = 8,
    parameter int PRODUCT_BITS = 16,
    parameter int OUT_BITS     = 19,
    parameter bit PAIR_LANES   = 1,
    parameter bit PAIR_OUTPUTS = 0
) (
    input  wire                                 clk,
    input  wire                                 rst_n,
    input  wire                                 in_valid,
    output logic                                in_ready,
    input  wire  [TAPS*LANES*ITEMS*IN_BITS-1:0] in_data,
    output logic                                out_valid,
    input  wire                                 out_ready,
    output logic [  LANES*OUTPUTS*OUT_BITS-1:0] out_data
);
  localparam int Inputs = TAPS * ITEMS;
  localparam int Sums = LANES * OUTPUTS;
  localparam int TermBits = PRODUCT_BITS < OUT_BITS ? PRODUCT_BITS : OUT_BITS;
  localparam int LaneStep = PAIR_LANES ? 2 : 1;
  localparam int OutputStep = PAIR_OUTPUTS ? 2 : 1;

  logic [TAPS*LANES*ITEMS*IN_BITS-1:0] inputs;
  logic [OUTPUTS*Inputs*WEIGHT_BITS-1:0] weights;
  logic [Inputs*Sums*TermBits-1:0] terms;
  logic terms_valid;

  assign in_ready = !out_valid || out_ready;

  always_ff @(posedge clk) if (in_ready) inputs <= in_data;

  tde_table #(.FILE(WEIGHTS), .WIDTH(OUTPUTS * Inputs * WEIGHT_BITS), .DEPTH(FOLDS * STEPS))
  u_weights (.clk(clk), .rst_n(rst_n), .enable(in_ready), .valid(in_valid), .data(weights));

  for (genvar i = 0; i < Inputs; i++) begin : g_input
    for (genvar lane = 0; lane < LANES; lane += LaneStep) begin : g_lane
      for (genvar o = 0; o < OUTPUTS; o += OutputStep) begin : g_output
        localparam int Input = (i / ITEMS * LANES + lane) * ITEMS + i % ITEMS;
        localparam int Weight = o * Inputs + i;
        localparam int Term = i * Sums + lane * OUTPUTS + o;

        wire [IN_BITS-1:0] x = inputs[Input*IN_BITS+:IN_BITS];
        wire [WEIGHT_BITS-1:0] w = weights[Weight*WEIGHT_BITS+:WEIGHT_BITS];
        // verilator lint_off UNUSEDSIGNAL
        // Where the sums are narrower than a product's field, its top bits are not needed.
        logic [PRODUCT_BITS-1:0] product, second;
        // verilator lint_on UNUSEDSIGNAL
        assign terms[Term*TermBits+:TermBits] = TermBits'(product);

        if (PAIR_LANES) begin : g_two_lanes
          tde_multiply_pair #(
              .PAIR_BITS(IN_BITS), .PAIR_SIGNED(IN_SIGNED),
              .SHARED_BITS(WEIGHT_BITS), .PRODUCT_BITS(PRODUCT_BITS)
          ) u_multiply (
              .clk(clk), .enable(in_ready),
              .low(x), .high(inputs[(Input+ITEMS)*IN_BITS+:IN_BITS]), .shared(w),
              .low_product(product), .high_product(second)
          );
          assign terms[(Term+OUTPUTS)*TermBits+:TermBits] = TermBits'(second);
        end else if (PAIR_OUTPUTS) begin : g_two_outputs
          tde_multiply_pair #(
              .PAIR_BITS(WEIGHT_BITS), .PAIR_SIGNED(1),
              .SHARED_BITS(IN_BITS + 1), .PRODUCT_BITS(PRODUCT_BITS)
          ) u_multiply (
              .clk(clk), .enable(in_ready),
              .low(w), .high(weights[(Weight+Inputs)*WEIGHT_BITS+:WEIGHT_BITS]),
              .shared({IN_SIGNED && x[IN_BITS-1], x}),
              .low_product(product), .high_product(second)
          );
          assign terms[(Term+1)*TermBits+:TermBits] = TermBits'(second);
        end else begin : g_alone
          assign second = '0;
          tde_multiply #(
              .A_BITS(IN_BITS + 1), .B_BITS(WEIGHT_BITS), .PRODUCT_BITS(PRODUCT_BITS)
          ) u_multiply (
              .clk(clk), .enable(in_ready),
              .a({IN_SIGNED && x[IN_BITS-1], x}), .b(w), .product(product)
          );
        end
      end
    end
  end

  tde_valid_delay #(.CYCLES(PAIR_LANES || PAIR_OUTPUTS ? 4 : 3)) u_valid (
      .clk(clk), .rst_n(rst_n), .enable(in_ready), .in_valid(in_valid), .out_valid(terms_valid)
  );
  tde_reduce #(
      .OPERATION("sum"), .WAYS(Inputs), .ITEMS(Sums), .STEPS(STEPS), .FOLDS(1),
      .SIGNED(1), .IN_BITS(TermBits), .OUT_BITS(OUT_BITS)
  ) u_sums (
      .clk(clk), .rst_n(rst_n), .enable(in_ready),
      .in_valid(terms_valid), .in_data(terms), .out_valid(out_valid), .out_data(out_data)
  );
endmodule

`default_nettype wire

// The sum, largest or least value over a word's WAYS and over STEPS words.
//
// Each step has FOLDS words in a row. Each fold has its own results, which leave after its word of
// the last step. Sums wrap at OUT_BITS. Latency TREE_CYCLES + 1, interval 1.
// in_data is [WAYS][ITEMS][IN_BITS]; out_data is [ITEMS][OUT_BITS].
`default_nettype none

module tde_reduce #(
    parameter     OPERATION   = "sum",  // "sum", "max" or "min"
    parameter int WAYS        = 3,
    parameter int ITEMS       = 2,
    parameter int STEPS       = 2,
    parameter int FOLDS       = 2,
    parameter bit SIGNED      = 1,
    parameter int IN_BITS     = 8,
    parameter int OUT_BITS    = 11,
    parameter int TREE_CYCLES = $clog2(WAYS)  // with fewer, a cycle has several levels
) (
    input  wire                           clk,
    input  wire                           rst_n,
    input  wire                           enable,
    input  wire                           in_valid,
    input  wire  [WAYS*ITEMS*IN_BITS-1:0] in_data,
    output logic                          out_valid,
    output logic [    ITEMS*OUT_BITS-1:0] out_data
);
  localparam bit Adds = OPERATION == "sum";
  localparam bit Least = OPERATION == "min";

  if (STEPS < 1 || FOLDS < 1) begin : g_check
    $error("STEPS and FOLDS must be at least 1");
  end

  logic tree_valid, first_step, last_step, last_fold;
  logic [ITEMS*OUT_BITS-1:0] of_ways, earlier, updated;
  wire update = enable && tree_valid;

  tde_tree #(
      .OPERATION(OPERATION), .WAYS(WAYS), .ITEMS(ITEMS), .SIGNED(SIGNED),
      .IN_BITS(IN_BITS), .OUT_BITS(OUT_BITS), .CYCLES(TREE_CYCLES)
  ) u_ways (
      .clk(clk), .enable(enable), .in_data(in_data), .out_data(of_ways)
  );

  for (genvar item = 0; item < ITEMS; item++) begin : g_item
    wire [OUT_BITS-1:0] newest = of_ways[item*OUT_BITS+:OUT_BITS];
    wire [OUT_BITS-1:0] so_far = earlier[item*OUT_BITS+:OUT_BITS];
    wire signed [OUT_BITS:0] a = {SIGNED && newest[OUT_BITS-1], newest};
    wire signed [OUT_BITS:0] b = {SIGNED && so_far[OUT_BITS-1], so_far};
    wire is_less = 1'((a - b) >> OUT_BITS);  // quicker than a signed `<`
    wire restart = STEPS == 1 || first_step;
    // a + b, or a alone on a restart. Written as a subtraction, it makes synthesis wire `a` to the
    // carry chain's direct input, and merge the restart's gating of b into the adder's LUTs.
    wire [OUT_BITS+1:0] doubled_sum = {a, 1'b0} - {~b | {(OUT_BITS + 1) {restart}}, 1'b1};
    assign updated[item*OUT_BITS+:OUT_BITS] =
        Adds ? OUT_BITS'(doubled_sum >> 1) : OUT_BITS'(restart || is_less == Least ? a : b);
  end

  tde_valid_delay #(.CYCLES(TREE_CYCLES)) u_valid (
      .clk(clk), .rst_n(rst_n), .enable(enable), .in_valid(in_valid), .out_valid(tree_valid)
  );

  // A fold's results come round again after FOLDS updates. They start and end in a register.
  if (FOLDS < 4) begin : g_few_folds
    tde_delay #(.WIDTH(ITEMS * OUT_BITS), .CYCLES(FOLDS - 1)) u_partial (
        .clk(clk), .enable(update), .in_data(out_data), .out_data(earlier)
    );
  end else begin : g_folds
    // For UltraScale+, Yosys 0.69 fails on a LUT RAM with one address and more than 256 words. Such
    // a ring gets a word more, and is written behind the place where it is read.
    localparam bit Trails = FOLDS - 2 > 256;
    localparam int Words = FOLDS - 2 + int'(Trails);
    (* ram_style = "distributed" *) logic [ITEMS*OUT_BITS-1:0] partial[0:Words-1];
    logic [$clog2(Words)-1:0] at, behind;
    tde_counter #(.COUNT(Words)) u_at (.clk(clk), .rst_n(rst_n), .step(update), .index(at));
    always_ff @(posedge clk) begin
      if (update) begin
        behind                        <= at;
        partial[Trails ? behind : at] <= out_data;
        earlier                       <= partial[at];
      end
    end
  end

  tde_last #(.COUNT(FOLDS)) u_folds (.clk(clk), .rst_n(rst_n), .step(update), .last(last_fold));
  tde_last #(.COUNT(STEPS)) u_steps (
      .clk(clk), .rst_n(rst_n), .step(update && last_fold), .last(last_step)
  );

  always_ff @(posedge clk) begin
    if (update) out_data <= updated;
    if (!rst_n) begin
      first_step <= 1'b1;
      out_valid  <= 1'b0;
    end else if (enable) begin
      if (tree_valid && last_fold) first_step <= last_step;
      out_valid <= tree_valid && last_step;
    end
  end
endmodule

`default_nettype wire

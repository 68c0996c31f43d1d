// Holds each vector of FOLDS words until its sum or maximum is known, then sends it on with that
// total beside every word. Interval 1. Latency TREE_CYCLES from a vector's last word to its first, with
// no register after tde_tree's last levels; with several FOLDS 2 more, or 3 from block RAM.
// in_data and out_data are [LANES][ITEMS][BITS]; out_total is [LANES][TOTAL_BITS].
`default_nettype none

module tde_with_total #(
    parameter     OPERATION   = "sum",
    parameter int LANES       = 2,
    parameter int ITEMS       = 2,
    parameter int FOLDS       = 3,
    parameter bit SIGNED      = 0,
    parameter int BITS        = 8,
    parameter int TOTAL_BITS  = 11,
    parameter int TREE_CYCLES = 1,
    parameter bit IN_BLOCK    = 0
) (
    input  wire                         clk,
    input  wire                         rst_n,
    input  wire                         enable,
    input  wire                         in_valid,
    input  wire  [LANES*ITEMS*BITS-1:0] in_data,
    output logic                        out_valid,
    output logic [LANES*ITEMS*BITS-1:0] out_data,
    output logic [LANES*TOTAL_BITS-1:0] out_total
);
  localparam int Width = LANES * ITEMS * BITS;

  if (LANES < 1 || ITEMS < 1 || FOLDS < 1 || BITS < 1) begin : g_check
    $error("LANES, ITEMS, FOLDS and BITS must be at least 1");
  end

  logic [Width-1:0] by_item;

  for (genvar i = 0; i < LANES * ITEMS; i++) begin : g_item
    assign by_item[(i%ITEMS*LANES+i/ITEMS)*BITS+:BITS] = in_data[i*BITS+:BITS];
  end

  if (FOLDS == 1) begin : g_one_word
    wire unused_without_a_memory = IN_BLOCK;

    tde_tree #(
        .OPERATION(OPERATION), .WAYS(ITEMS), .ITEMS(LANES), .SIGNED(SIGNED),
        .IN_BITS(BITS), .OUT_BITS(TOTAL_BITS), .CYCLES(TREE_CYCLES)
    ) u_total (
        .clk(clk), .enable(enable), .in_data(by_item), .out_data(out_total)
    );
    tde_delay #(.WIDTH(Width), .CYCLES(TREE_CYCLES), .ENDS_IN_FF(OPERATION != "sum")) u_words (
        .clk(clk), .enable(enable), .in_data(in_data), .out_data(out_data)
    );
    tde_valid_delay #(.CYCLES(TREE_CYCLES)) u_valid (
        .clk(clk), .rst_n(rst_n), .enable(enable), .in_valid(in_valid), .out_valid(out_valid)
    );
  end else begin : g_folds
    // Totals are at least FOLDS cycles apart, so each finds the vector before it sent, and the ring
    // never holds more than this.
    localparam int Depth = 2 ** $clog2(FOLDS + TREE_CYCLES + 2);

    logic [$clog2(Depth)-1:0] write_at, read_at;
    logic [Width-1:0] word;
    logic [LANES*TOTAL_BITS-1:0] total, held_total;
    logic total_valid, midway, last_fold;
    wire sends = total_valid || midway;
    wire write = enable && in_valid, read = enable && sends;

    tde_reduce #(
        .OPERATION(OPERATION), .WAYS(ITEMS), .ITEMS(LANES), .STEPS(FOLDS), .FOLDS(1),
        .SIGNED(SIGNED), .IN_BITS(BITS), .OUT_BITS(TOTAL_BITS), .TREE_CYCLES(TREE_CYCLES)
    ) u_total (
        .clk(clk), .rst_n(rst_n), .enable(enable), .in_valid(in_valid), .in_data(by_item),
        .out_valid(total_valid), .out_data(total)
    );
    tde_counter #(.COUNT(Depth)) u_write_at (.clk(clk), .rst_n(rst_n), .step(write), .index(write_at));
    tde_counter #(.COUNT(Depth)) u_read_at (.clk(clk), .rst_n(rst_n), .step(read), .index(read_at));
    tde_last #(.COUNT(FOLDS)) u_fold (.clk(clk), .rst_n(rst_n), .step(read), .last(last_fold));
    tde_ram #(.WIDTH(Width), .DEPTH(Depth), .IN_BLOCK(IN_BLOCK)) u_words (
        .clk(clk), .write(write), .write_at(write_at), .in_data(in_data),
        .read(enable), .read_at(read_at), .out_data(word)
    );
    tde_delay #(.WIDTH(Width + LANES * TOTAL_BITS), .CYCLES(int'(IN_BLOCK))) u_after_block (
        .clk(clk), .enable(enable), .in_data({word, held_total}), .out_data({out_data, out_total})
    );
    tde_valid_delay #(.CYCLES(1 + int'(IN_BLOCK))) u_valid (
        .clk(clk), .rst_n(rst_n), .enable(enable), .in_valid(sends), .out_valid(out_valid)
    );

    always_ff @(posedge clk) begin
      if (enable && total_valid) held_total <= total;
      if (!rst_n) midway <= 1'b0;
      else if (enable) midway <= sends && !last_fold;
    end
  end
endmodule

`default_nettype wire

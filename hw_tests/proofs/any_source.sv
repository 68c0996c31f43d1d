// Every master that keeps the AXI rules: it offers any word at any time, and holds it until it is
// taken. It is built that way, so a proof needs no assumption. `fresh` marks a word's first cycle.
//
// It asserts that a word waits for at most PATIENCE cycles, not counting those that are `excused`.
module any_source #(
    parameter int WIDTH    = 1,
    parameter int PATIENCE = 1
) (
    input  wire             clk,
    input  wire             rst_n,
    output wire             valid,
    input  wire             ready,
    output wire [WIDTH-1:0] data,
    output wire             fresh,
    input  wire             excused
);
  wire offers = $anyseq;
  wire [WIDTH-1:0] any_word = $anyseq;
  logic held;
  logic [WIDTH-1:0] held_word;
  logic [$clog2(PATIENCE+2)-1:0] waited;

  assign fresh = offers && !held;
  assign valid = offers || held;
  assign data  = held ? held_word : any_word;

  always_ff @(posedge clk) begin
    held      <= rst_n && valid && !ready;
    held_word <= data;
    waited    <= rst_n && valid && !ready ? waited + !excused : '0;
  end

  always_comb begin
    if (rst_n) begin
      takes_the_word_in_time: assert (waited <= PATIENCE);
      takes_a_word_that_waited: cover (held && ready);
    end
  end
endmodule

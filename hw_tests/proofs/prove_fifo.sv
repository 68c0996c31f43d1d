// The FIFO passes every word on, and takes DEPTH + 1 of them even if none leaves.
module prove_fifo #(
    parameter int WIDTH    = 2,
    parameter int DEPTH    = 3,
    parameter bit IN_BLOCK = 0
) (
    input wire clk,
    input wire out_ready
);
  wire rst_n, in_valid, in_ready, fresh, out_valid;
  wire [WIDTH-1:0] in_data, out_data;
  logic [$clog2(DEPTH+3)-1:0] stored;

  any_reset u_reset (.*);
  tde_fifo #(.WIDTH(WIDTH), .DEPTH(DEPTH), .IN_BLOCK(IN_BLOCK)) u_fifo (.*);
  any_source #(.WIDTH(WIDTH), .PATIENCE(1)) u_in (
      .*, .valid(in_valid), .ready(in_ready), .data(in_data), .excused(out_valid && !out_ready)
  );
  checked_stream #(.WIDTH(WIDTH), .CAPACITY(DEPTH + 2), .PATIENCE(2)) u_out (
      .*, .count(fresh), .words(in_data), .valid(out_valid), .ready(out_ready), .data(out_data),
      .excused(1'b0)
  );

  always_ff @(posedge clk) begin
    stored <= rst_n ? stored + (in_valid && in_ready) - (out_valid && out_ready) : '0;
  end

  always_comb if (rst_n) has_its_depth: assert (in_ready || stored > DEPTH);
endmodule

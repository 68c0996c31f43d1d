// The FIFO passes every word on, and takes its depth even if none leaves. With SLACK, the source
// waits for no handshake, but sends at most that many words while in_ready is low.
module prove_fifo #(
    parameter int WIDTH         = 2,
    parameter int DEPTH         = 3,
    parameter int SLACK         = 0,
    parameter bit FALLS_THROUGH = 0,
    parameter bit DISTANT       = 0,
    parameter bit IN_BLOCK      = 0
) (
    input wire clk,
    input wire out_ready
);
  localparam int Registers = FALLS_THROUGH ? 0 : 1 + DISTANT;

  wire rst_n, offered, in_ready, fresh, out_valid;
  wire [WIDTH-1:0] in_data, out_data;
  logic [$clog2(DEPTH+4)-1:0] stored, late;

  wire may_send = in_ready || late < SLACK;
  wire in_valid = offered && (SLACK == 0 || may_send);
  wire sends = offered && may_send;

  any_reset u_reset (.*);
  tde_fifo #(
      .WIDTH(WIDTH), .DEPTH(DEPTH), .SLACK(SLACK), .FALLS_THROUGH(FALLS_THROUGH),
      .DISTANT(DISTANT), .IN_BLOCK(IN_BLOCK)
  ) u_fifo (.*);
  any_source #(.WIDTH(WIDTH), .PATIENCE(SLACK + 1)) u_in (
      .*, .valid(offered), .ready(may_send), .data(in_data), .excused(out_valid && !out_ready)
  );
  checked_stream #(
      .WIDTH(WIDTH), .CAPACITY(DEPTH + Registers + 1), .PATIENCE(Registers + !FALLS_THROUGH)
  ) u_out (
      .*, .count(fresh), .words(in_data), .valid(out_valid), .ready(out_ready), .data(out_data),
      .excused(1'b0)
  );

  always_ff @(posedge clk) begin
    stored <= rst_n ? stored + sends - (out_valid && out_ready) : '0;
    late   <= !rst_n || in_ready ? '0 : late + sends;
  end

  always_comb begin
    if (rst_n) begin
      has_its_depth: assert (in_ready || stored >= DEPTH - SLACK + !FALLS_THROUGH);
      fills_up: cover (stored == DEPTH + Registers);
    end
  end
endmodule

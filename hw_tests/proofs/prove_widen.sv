// Each output word is the next RATIO input words, lane by lane.
module prove_widen #(
    parameter int LANES     = 2,
    parameter int LANE_BITS = 1,
    parameter int RATIO     = 3
) (
    input wire clk,
    input wire out_ready
);
  localparam int Width = LANES * LANE_BITS;

  wire rst_n, in_valid, in_ready, fresh, out_valid;
  wire [Width-1:0] in_data;
  wire [RATIO*Width-1:0] out_data, parts;

  for (genvar i = 0; i < RATIO * LANES; i++) begin : g_part
    assign parts[i*LANE_BITS+:LANE_BITS] = out_data[(i%LANES*RATIO+i/LANES)*LANE_BITS+:LANE_BITS];
  end

  any_reset u_reset (.*);
  tde_widen #(.LANES(LANES), .LANE_BITS(LANE_BITS), .RATIO(RATIO)) u_widen (.*);
  any_source #(.WIDTH(Width), .PATIENCE(0)) u_in (
      .*, .valid(in_valid), .ready(in_ready), .data(in_data), .excused(out_valid && !out_ready)
  );
  checked_stream #(.WIDTH(Width), .TAKES(RATIO), .CAPACITY(RATIO + 1), .PATIENCE(1)) u_out (
      .*, .count(fresh), .words(in_data), .valid(out_valid), .ready(out_ready), .data(parts),
      .excused(1'b0)
  );
endmodule

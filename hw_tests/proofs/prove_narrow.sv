// Each input word leaves as RATIO words, lane by lane.
module prove_narrow #(
    parameter int LANES     = 2,
    parameter int LANE_BITS = 1,
    parameter int RATIO     = 3
) (
    input wire clk,
    input wire out_ready
);
  localparam int Width = LANES * LANE_BITS;

  wire rst_n, in_valid, in_ready, fresh, out_valid;
  wire [RATIO*Width-1:0] in_data, parts;
  wire [Width-1:0] out_data;

  for (genvar i = 0; i < RATIO * LANES; i++) begin : g_part
    assign parts[i*LANE_BITS+:LANE_BITS] = in_data[(i%LANES*RATIO+i/LANES)*LANE_BITS+:LANE_BITS];
  end

  any_reset u_reset (.*);
  tde_narrow #(.LANES(LANES), .LANE_BITS(LANE_BITS), .RATIO(RATIO)) u_narrow (.*);
  any_source #(.WIDTH(RATIO * Width), .PATIENCE(RATIO - 1)) u_in (
      .*, .valid(in_valid), .ready(in_ready), .data(in_data), .excused(out_valid && !out_ready)
  );
  checked_stream #(.WIDTH(Width), .PUTS(RATIO), .CAPACITY(2 * RATIO), .PATIENCE(1)) u_out (
      .*, .count($clog2(RATIO + 1)'(fresh ? RATIO : 0)), .words(parts), .valid(out_valid),
      .ready(out_ready), .data(out_data), .excused(1'b0)
  );
endmodule

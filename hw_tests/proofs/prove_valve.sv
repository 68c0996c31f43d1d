// In front of pipelines that are always ready, the valve passes every word on. It is closed in the
// cycle after one without `room`, and the last words of two groups are at least PERIOD cycles apart.
module prove_valve #(
    parameter int GROUP  = 2,
    parameter int PERIOD = 5
) (
    input wire clk,
    input wire room
);
  wire rst_n, in_valid, in_ready, out_valid;
  logic [$clog2(GROUP+1)-1:0] place;
  logic [$clog2(PERIOD+1)-1:0] since;  // cycles from the last group's end, up to PERIOD
  logic had_room;

  wire ends_group = out_valid && place == GROUP - 1;

  any_reset u_reset (.*);
  tde_valve #(.GROUP(GROUP), .PERIOD(PERIOD)) u_valve (.*, .out_ready(1'b1));
  any_source #(.PATIENCE(PERIOD - GROUP)) u_in (
      .*, .valid(in_valid), .ready(in_ready), .data(), .fresh(), .excused(!had_room)
  );

  always_ff @(posedge clk) begin
    had_room <= !rst_n || room;
    place    <= !rst_n || ends_group ? '0 : place + out_valid;
    since    <= !rst_n ? PERIOD : ends_group ? 1 : since + (since < PERIOD);
  end

  always_comb begin
    if (rst_n) begin
      passes_each_word_once: assert (out_valid == (in_valid && in_ready));
      closes_without_room: assert (had_room || !out_valid);
      keeps_the_pace: assert (!ends_group || since == PERIOD);
    end
  end
endmodule
